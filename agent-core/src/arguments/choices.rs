//! Words the refusal of a value that is not among a caller's choices.

use std::collections::HashSet;

use serde_json::Value;

use super::faults::{Refusal, key_step, shortened};

/// A list of up to this many is named whole.
const MOST_NAMED: usize = 24;
const NEAREST: usize = 8;
/// Comparing two texts takes the product of their lengths.
const COMPARED_CHARACTERS: usize = 48;

pub(crate) fn not_among(parameter: &str, given: &Value, choices: &[Value]) -> Refusal {
    let mut seen = HashSet::new();
    let mut choices: Vec<&Value> = choices.iter().filter(|choice| seen.insert(*choice)).collect();
    let count = choices.len();
    let echo = |value: &Value| shortened(&value.to_string(), 80).into_owned();
    let named = |values: &[&Value]| values.iter().copied().map(echo).collect::<Vec<_>>().join(", ");
    let problem = match count {
        0 => format!("got {}, and there is nothing to choose from", echo(given)),
        1..=MOST_NAMED => format!("got {}, expected one of {}", echo(given), named(&choices)),
        _ => {
            let sought = compared(given);
            choices.sort_by_cached_key(|choice| match (given.as_f64(), choice.as_f64()) {
                // The bits of numbers that are not negative have their order.
                (Some(given), Some(choice)) => (given - choice).abs().to_bits(),
                _ => agent_text::distance(&sought, &compared(choice)) as u64,
            });
            let nearest = named(&choices[..NEAREST]);
            format!("got {}, which is not among the {count} choices. The nearest are {nearest}", echo(given))
        }
    };
    Refusal::at(&key_step(parameter), &problem)
}

fn compared(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text.to_lowercase().chars().take(COMPARED_CHARACTERS).collect()
}
