//! Whether some calls are a right answer. These are the rules of BFCL's checker, applied at every depth.

use serde_json::Value;

use crate::cases::{Accepted, Call, Case};

/// Whether the calls pair off one to one with the accepted ones, in any order.
pub fn is_right(case: &Case, calls: &[Call]) -> bool {
    if calls.len() != case.accepted.len() {
        return false;
    }
    let fits = |call: &Call, Accepted { name, arguments }: &Accepted| {
        let lists: Vec<_> = arguments.iter().map(|(key, list)| (key, list.as_slice())).collect();
        call.name == *name
            && case.schema(name).is_some_and(|schema| object_matches(&call.arguments, &lists, schema))
    };
    let fitting: Vec<Vec<_>> = calls
        .iter()
        .map(|call| case.accepted.iter().map(|accepted| fits(call, accepted)).collect())
        .collect();
    let mut partners = vec![None; calls.len()];
    (0..calls.len()).all(|call| pair(call, &fitting, &mut partners, &mut vec![false; calls.len()]))
}

/// Finds a partner for `call`, and if that one is taken, another for the call that has it.
fn pair(call: usize, fitting: &[Vec<bool>], partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    for accepted in (0..partners.len()).filter(|accepted| fitting[call][*accepted]) {
        if !std::mem::replace(&mut tried[accepted], true)
            && partners[accepted].is_none_or(|other| pair(other, fitting, partners, tried))
        {
            partners[accepted] = Some(call);
            return true;
        }
    }
    false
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
