//! What the examples have in common, and the tools of the larger ones, where tests can reach them.

#[cfg(feature = "prebuilt")]
pub mod analyst;
#[cfg(feature = "prebuilt")]
pub mod coder;
pub mod events;
pub mod helpdesk;
#[cfg(feature = "incidents")]
pub mod incidents;
#[cfg(feature = "shop")]
pub mod shop;
#[cfg(feature = "transaction")]
pub mod transaction;
#[cfg(feature = "warehouse")]
pub mod warehouse;
pub mod weather;

use agent_core::agent::Event;

/// The model string in `AGENT_MODEL`, or else the model that runs inside the process.
pub fn model() -> String {
    std::env::var("AGENT_MODEL").ok().filter(|model| !model.is_empty()).unwrap_or_else(|| "local".into())
}

/// The program's arguments as one prompt, or else `default`.
pub fn prompt(default: &str) -> String {
    let words: Vec<String> = std::env::args().skip(1).collect();
    if words.is_empty() { default.to_owned() } else { words.join(" ") }
}

/// Prints each call with its result, and those of an agent used as a tool under its name.
pub fn print_calls(event: &Event) {
    match event {
        Event::CallFinished(call) => println!("{call}"),
        Event::Nested { agent, event, .. } => {
            if let Event::CallFinished(call) = &**event {
                println!("  [{agent}] {call}");
            }
        }
        _ => {}
    }
}
