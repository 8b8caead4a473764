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
    agent_tools::mcp::Server::new(tools![add]).stdio().await
}
