//! Two tools that a model has to use in order. `cargo run --example currency [PROMPT]`

use agent_core::{Agent, ToolError, tool, tools};
use agent_examples::{model, print_calls, prompt};

const RATES: [(&str, &str, f64); 3] = [("USD", "JPY", 149.5), ("EUR", "USD", 1.08), ("EUR", "JPY", 161.46)];

/// Look up the exchange rate between two currencies.
#[tool(read_only)]
async fn get_exchange_rate(
    /// ISO code of the currency held, such as USD.
    #[arg(pattern = "^[A-Za-z]{3}$")]
    base: &str,
    /// ISO code of the currency wanted.
    #[arg(pattern = "^[A-Za-z]{3}$")]
    target: &str,
) -> Result<f64, ToolError> {
    let base = base.to_uppercase();
    let target = target.to_uppercase();
    let mut both_ways = RATES.iter().flat_map(|&(from, to, rate)| {
        [(from, to, rate), (to, from, 1.0 / rate), (from, from, 1.0), (to, to, 1.0)]
    });
    let found = both_ways.find(|(from, to, _)| *from == base && *to == target);
    found
        .map(|(.., rate)| rate)
        .ok_or_else(|| ToolError::not_found("Rates are known for USD, EUR and JPY only."))
}

/// Convert an amount at a known rate.
///
/// # Arguments
///
/// * `amount` - The sum to convert.
/// * `rate` - The rate that get_exchange_rate returned.
#[tool(read_only, after = get_exchange_rate)]
fn convert_currency(#[arg(range(min = 0.0))] amount: f64, rate: f64) -> f64 {
    (amount * rate * 100.0).round() / 100.0
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder(model())
        .system("Never calculate yourself.")
        .tools(tools![get_exchange_rate, convert_currency])
        // A large model finds the order alone. This small one would guess a rate, so `after` enforces
        // the order, and the second tool stays hidden until the first has succeeded.
        .hide_locked_tools()
        .build()?;
    let result = agent.run(prompt("Convert 250 USD to JPY")).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}
