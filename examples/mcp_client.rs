//! Some tools of an MCP server beside a local one.
//!
//! The server is the `mcp_server` example, which has to be built first, unless `MCP_CONFIG` names an
//! `mcpServers` file. `MCP_TOOLS` lists the patterns of the tools to keep, with commas between them.

use std::env;

use agent_core::{Agent, tool, tools};
use agent_examples::{model, print_calls, prompt};
use agent_tools::mcp::{Config, Remote, matching};

/// Convert a temperature from Fahrenheit to Celsius.
#[tool(read_only)]
fn fahrenheit_to_celsius(fahrenheit: f64) -> f64 {
    (fahrenheit - 32.0) * 5.0 / 9.0
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (remote, wanted) = match env::var_os("MCP_CONFIG") {
        Some(file) => (Config::load(file)?.catalog().await?, "*"),
        None => {
            (Remote::command(env::current_exe()?.with_file_name("mcp_server")).catalog().await?, "miles_*")
        }
    };
    let wanted = env::var("MCP_TOOLS").unwrap_or(wanted.into());
    let catalog =
        tools![fahrenheit_to_celsius].merge(remote.filter(matching(wanted.split(',').map(str::trim)))?)?;
    println!("tools: {catalog:?}\n");

    let agent = Agent::builder(model()).system("Never calculate yourself.").tools(catalog).build()?;
    let prompt = prompt("Convert 10 miles to kilometres. And convert 212 Fahrenheit to Celsius.");
    let result = agent.run(prompt).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}
