//! Finds the cases that no model could pass or fail, before anything is paid for.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::case::{Case, Expected};
use super::tools::{Tools, did_you_mean};
use crate::arguments::fault_in;
use crate::catalog::Entry;
use crate::schema::Schema;

/// Pairing calls off takes cubic time at the worst.
const MOST_CALLS: usize = 100;
const MOST_FAULTS_LISTED: usize = 20;

/// Takes each case, or why it could not be read, with where it stands. The error has a line for each fault.
pub(super) fn checked(
    tools: &Tools,
    found: impl Iterator<Item = (String, Result<Case, String>)>,
) -> Result<Vec<Case>, String> {
    let mut ids = HashSet::new();
    let mut cases = Vec::new();
    let mut faults = Vec::new();
    for (place, case) in found {
        match case.and_then(|case| check(&case, tools, &mut ids).map(|()| with_defaults(case, tools))) {
            Ok(case) => cases.push(case),
            Err(fault) => faults.push(format!("{place}: {fault}")),
        }
        if faults.len() == MOST_FAULTS_LISTED {
            faults.push("Checking stopped here.".into());
            break;
        }
    }
    if faults.is_empty() { Ok(cases) } else { Err(faults.join("\n")) }
}

/// A hook sees a call only after the defaults of its fields have been written in.
fn with_defaults(mut case: Case, tools: &Tools) -> Case {
    for call in case.calls.iter_mut().flatten().chain(&mut case.forbid) {
        let Some(arguments) = call.arguments.as_ref().map(Value::to_string) else { continue };
        let filled = tools.named(&call.name).iter().find_map(|entry| entry.with_field_defaults(&arguments));
        call.filled = filled.and_then(|filled| filled.parse().ok());
    }
    case
}

fn check(case: &Case, tools: &Tools, ids: &mut HashSet<String>) -> Result<(), String> {
    if let Some(id) = case.id.as_ref().filter(|id| !ids.insert((*id).clone())) {
        return Err(format!("an earlier case has the id {id:?}"));
    }
    if case.prompt.trim().is_empty() {
        return Err("the prompt is empty".into());
    }
    if case.answer_contains.iter().chain(&case.answer_excludes).any(String::is_empty) {
        return Err("every answer contains the empty text: give a word to look for".into());
    }
    if case.in_order && case.calls.is_none() {
        return Err("`in_order` needs `calls`".into());
    }
    if case.expected().len().max(case.forbid.len()) > MOST_CALLS {
        return Err(format!("a case can expect or forbid at most {MOST_CALLS} calls"));
    }
    for forbidden in &case.forbid {
        if forbidden.result.is_some() {
            return Err(format!("the forbidden call of {} cannot have a result", forbidden.name));
        }
        if let Some(expected) = case.expected().iter().find(|expected| covers(forbidden, expected)) {
            return Err(format!("{expected} is both expected and forbidden"));
        }
    }
    case.expected().iter().chain(&case.forbid).try_for_each(|call| check_call(call, tools))
}

fn covers(forbidden: &Expected, expected: &Expected) -> bool {
    forbidden.name == expected.name
        && forbidden.test.is_none()
        && (forbidden.arguments.is_none() || forbidden.arguments == expected.arguments)
}

fn check_call(call: &Expected, tools: &Tools) -> Result<(), String> {
    tools.check_name(&call.name)?;
    let arguments = match &call.arguments {
        None => return Ok(()),
        Some(Value::Object(arguments)) => arguments,
        Some(_) => return Err(format!("the arguments of {} have to be an object", call.name)),
    };
    let verdicts = tools.named(&call.name).iter().map(|entry| check_arguments(arguments, entry));
    verdicts.reduce(Result::or).unwrap_or(Ok(()))
}

fn check_arguments(arguments: &Map<String, Value>, entry: &Entry) -> Result<(), String> {
    let tool = &entry.spec.name;
    let published = &entry.spec.input_schema;
    let is_closed = published["additionalProperties"] == false && published["patternProperties"].is_null();
    let object = &entry.schema[Schema::ROOT].object;
    for (key, value) in arguments {
        match object.property(key) {
            // It stands for an argument that is left out.
            Some(property) if value.is_null() && !property.required => {}
            Some(property) => {
                if let Some(fault) = fault_in(&entry.schema, property.node, value) {
                    return Err(format!("{tool} would refuse this value of `{key}`: {fault}"));
                }
            }
            None if is_closed => {
                let advice = did_you_mean(key, object.properties.iter().map(|property| &*property.name));
                return Err(format!("{tool} has no parameter {key:?}{advice}"));
            }
            None => {}
        }
    }
    Ok(())
}
