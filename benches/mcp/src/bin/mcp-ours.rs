//! Our server.

use agent_core::{tool, tools};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Sum {
    sum: i64,
}

/// Add two numbers.
#[tool(read_only)]
async fn add(a: i32, b: i32) -> Sum {
    Sum { sum: i64::from(a) + i64::from(b) }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let server = agent_tools::mcp::Server::new(tools![add]);
    if std::env::args().len() == 1 {
        return server.stdio().await;
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    server.http(listener).await
}
