//! Tells a model that it is going round in circles.

use super::CallRecord;
use crate::message::{ToolCall, ToolResult};
use crate::tool::{ToolError, ToolOutput};

/// The cycles in a row after which the model is told.
const CYCLES: usize = 3;

/// How far back the calls are compared, so that a reply with thousands of them stays cheap.
const MOST_COMPARED: usize = 64;

const NOTE: &str = "You have now made this same call at least three times in a row, with the same result. \
    Unless you are waiting for it to change, do something else or answer.";

type Outcome = Result<ToolOutput, ToolError>;

/// Whether each of the cycles just before `cycle` had the same call, with the same outcome.
pub(super) fn is_stuck(records: &[CallRecord], cycle: usize, call: &ToolCall, outcome: &Outcome) -> bool {
    let told = |outcome: &Outcome| {
        outcome.as_ref().map_or_else(|error| error.to_result(call), |it| it.to_result(call))
    };
    let is_same = |record: &CallRecord| {
        record.name == call.name
            && record.arguments == call.arguments
            && told(&record.outcome) == told(outcome)
    };
    (1..CYCLES).rev().all(|back| {
        records
            .iter()
            .rev()
            .take(MOST_COMPARED)
            .any(|record| record.iteration + back == cycle && is_same(record))
    })
}

pub(super) fn tell(result: &mut ToolResult, call: &ToolCall, outcome: &Outcome) {
    match outcome {
        Ok(_) => {
            result.text.extend(["\n", NOTE]);
            result.is_json = false;
        }
        // The text of an error has to stay one JSON object.
        Err(error) => {
            *result = error.clone().with_message(format!("{} {NOTE}", error.message())).to_result(call)
        }
    }
}
