//! Serves an API's read-only operations over MCP on stdio. Its arguments are the OpenAPI document and the API's URL.

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let (document, url) = arguments.next().zip(arguments.next()).ok_or("give a document and a URL")?;
    let catalog = agent_tools::openapi::OpenApi::load(document)?.base_url(url).catalog()?;
    Ok(agent_tools::mcp::Server::new(catalog.read_only()?).stdio().await?)
}
