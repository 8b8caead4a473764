//! A coordinator that asks two specialists, who share one catalog.

use agent_core::{Agent, ToolError, tool, tools};
use agent_examples::{model, print_calls, prompt};

/// Name, mean radius in km, and the year of the first fly-by.
const PLANETS: [(&str, u32, u32); 4] =
    [("Venus", 6052, 1962), ("Mars", 3390, 1965), ("Jupiter", 69911, 1973), ("Saturn", 58232, 1979)];

fn planet(name: &str) -> Result<(&str, u32, u32), ToolError> {
    let found = PLANETS.into_iter().find(|planet| planet.0.eq_ignore_ascii_case(name));
    found.ok_or_else(|| ToolError::not_found("The archive covers Venus, Mars, Jupiter and Saturn."))
}

/// Get the radius of a planet.
#[tool(read_only)]
fn get_radius(planet: &str) -> Result<String, ToolError> {
    self::planet(planet).map(|(_, radius, _)| format!("{radius} km"))
}

/// Get the year in which a spacecraft first visited a planet.
#[tool(read_only)]
fn get_first_visit(planet: &str) -> Result<u32, ToolError> {
    self::planet(planet).map(|(.., year)| year)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let archive = tools![get_radius, get_first_visit];
    let specialist = |name, description| {
        Agent::builder(model())
            .name(name)
            .description(description)
            .system("Use the tools to answer.")
            .tools(&archive)
            .build()
    };
    let coordinator = Agent::builder(model())
        .system("Use the tools to answer.")
        .tools(specialist("astronomer", "Ask the astronomer about the size of a planet.")?)
        .tools(specialist("historian", "Ask the historian about space flights.")?)
        .build()?;
    // A large model needs only the two questions. The small one has to be told whom to ask.
    let question = prompt(concat!(
        r#"Ask the astronomer "Get the radius of Mars." "#,
        r#"and ask the historian "Get the year of the first visit to Mars.""#
    ));
    let result = coordinator.run(question).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}
