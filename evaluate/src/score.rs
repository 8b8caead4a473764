//! The looser matching of BFCL's checker, applied at every depth. `agent_core::eval` does the scoring.

use agent_core::eval::{self, Call, Expected};
use serde_json::Value;

use crate::cases::{Accepted, Case};

/// Whether the calls pair off one to one with the accepted ones, in any order.
pub fn is_right(case: &Case, calls: &[Call]) -> bool {
    let expected = case.accepted.iter().cloned().map(|Accepted { name, arguments }| {
        let schema = case.schema(&name).cloned().unwrap_or_default();
        Expected::call(name).matching(move |sent| {
            let lists: Vec<_> = arguments.iter().map(|(key, list)| (key, list.as_slice())).collect();
            object_matches(sent, &lists, &schema)
        })
    });
    expected.fold(eval::Case::new(&case.id).exact(), eval::Case::expect).accepts(calls)
}

fn object_matches(sent: &Value, lists: &[(&String, &[Value])], schema: &Value) -> bool {
    let Some(sent) = sent.as_object() else { return false };
    let is_required =
        |key: &str| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|k| k == key));
    sent.keys().all(|key| lists.iter().any(|(listed, _)| *listed == key))
        && lists.iter().all(|&(key, list)| match sent.get(key) {
            Some(value) => list.iter().any(|accepted| matches(value, accepted, &schema["properties"][key])),
            None => list.iter().any(|accepted| accepted == "") && !is_required(key),
        })
}

fn matches(sent: &Value, accepted: &Value, schema: &Value) -> bool {
    match (sent, accepted) {
        (_, Value::Object(lists)) => {
            let lists = lists.iter().map(|(key, list)| Some((key, list.as_array()?.as_slice())));
            lists.collect::<Option<Vec<_>>>().is_some_and(|lists| object_matches(sent, &lists, schema))
        }
        (Value::Array(sent), Value::Array(accepted)) => {
            sent.len() == accepted.len()
                && sent.iter().zip(accepted).all(|(sent, accepted)| matches(sent, accepted, &schema["items"]))
        }
        (Value::String(sent), Value::String(accepted)) => standardised(sent) == standardised(accepted),
        // An integer may stand for a number, and not the other way round.
        (Value::Number(sent), Value::Number(accepted)) if sent.is_f64() != accepted.is_f64() => {
            sent.as_f64() == accepted.as_f64() && !(sent.is_f64() && schema["type"] == "integer")
        }
        _ => sent == accepted,
    }
}

fn standardised(text: &str) -> String {
    text.to_lowercase().replace([' ', ',', '.', '/', '-', '_', '*', '^'], "").replace('\'', "\"")
}
