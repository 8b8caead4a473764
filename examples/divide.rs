//! Two calls in one turn, one of which fails. The model reads the error and reports both.

use agent_core::{Agent, ToolError, tool, tools};
use agent_examples::{model, print_calls, prompt};

/// Divide a by b.
///
/// Args:
///     a: The dividend.
///     b: The divisor.
#[tool(read_only)]
fn divide(a: f64, b: f64) -> Result<f64, ToolError> {
    if b == 0.0 { Err(ToolError::invalid_input("cannot divide by zero")) } else { Ok(a / b) }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder(model()).system("Never calculate yourself.").tools(tools![divide]).build()?;
    let prompt = prompt("What is 100 divided by 0? And what is 100 divided by 3?");
    let result = agent.run(prompt).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}
