//! What a program can read of a saved run, as JSON.

use agent_core::agent::{CallRecord, RunResult};
use serde_json::{Value, json};

pub fn report(run: &RunResult) -> Value {
    json!({
        "stop": run.stop,
        "output": run.output,
        "reason": run.reason,
        "handed_to": run.handed_to,
        "calls": run.tool_calls.iter().map(call).collect::<Value>(),
        "pending": run.pending.iter().map(|call| json!([call.id, call.name, call.arguments])).collect::<Value>(),
        "in_flight": run.in_flight,
        "citations": run.citations,
        "cycles": run.metrics.total_cycles,
        "tokens": run.metrics.usage.total_tokens(),
        "messages": run.conversation.messages(),
    })
}

fn call(call: &CallRecord) -> Value {
    let outcome = match &call.outcome {
        Ok(output) => json!(output.as_str()),
        Err(error) => json!([error.kind(), error.message()]),
    };
    let decision = call.decided.as_ref().map(|decided| &decided.decision);
    let decision = decision.map(|it| json!([it.is_approval(), it.edited_arguments(), it.decided_by()]));
    json!([call.id, call.name, call.arguments, outcome, decision])
}
