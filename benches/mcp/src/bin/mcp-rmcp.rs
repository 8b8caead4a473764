//! A plain rmcp server. It keeps its router, which `#[tool_handler]` would else make anew for each call.

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Terms {
    a: i32,
    b: i32,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Sum {
    sum: i64,
}

struct Server(ToolRouter<Self>);

#[tool_router]
impl Server {
    /// Add two numbers.
    #[tool]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> Json<Sum> {
        Json(Sum { sum: i64::from(a) + i64::from(b) })
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Server {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Server(Server::tool_router()).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
