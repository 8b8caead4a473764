//! A complete MCP server. A desktop client starts it from this entry of its configuration:
//! `{"mcpServers": {"units": {"command": "/path/to/mcp_server"}}}`

/// Convert a distance from miles to kilometres.
#[agent_core::tool(read_only)]
fn miles_to_km(miles: f64) -> f64 {
    miles * 1.609344
}

/// Convert a weight from pounds to kilograms.
#[agent_core::tool(read_only)]
fn pounds_to_kg(pounds: f64) -> f64 {
    pounds * 0.45359237
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    agent_tools::mcp::Server::new(agent_core::tools![miles_to_km, pounds_to_kg]).stdio().await
}
