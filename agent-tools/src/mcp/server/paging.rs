//! Tells whether a result that was cut is a page, whose cursor would lead a client past what was cut.

use agent_core::ToolError;
use agent_core::tool::{ToolOutput, ToolSpec};
use serde_json::Value;

const PAGING_WORDS: [&str; 5] = ["cursor", "next", "offset", "page", "continuation"];

/// The error that takes the place of `output`, if it is such a page.
pub(super) fn refusal(output: &ToolOutput, spec: &ToolSpec) -> Option<ToolError> {
    if !(output.is_cut() && output.is_json()) {
        return None;
    }
    let parameters = spec.input_schema()["properties"].as_object().filter(|all| !all.is_empty())?;
    let value: Value = output.as_str().parse().ok()?;
    let is_list_cut = has_cut_list(&value);
    // A write cannot be made again, so its result is given up only where it names a way to go on.
    let is_page = names_paging(&value)
        || (is_list_cut && parameters.keys().any(|name| is_about_paging(name)))
        || (is_list_cut && spec.is_read_only() && has_scalar(&value));
    is_page.then(|| {
        ToolError::failed(format!(
            "The tool ran, but its result has {} bytes, and the limit is {}. Ask for a smaller page.",
            output.whole().map_or(0, str::len),
            spec.max_result()
        ))
    })
}

fn is_about_paging(name: &str) -> bool {
    let name = name.to_lowercase();
    PAGING_WORDS.iter().any(|word| name.starts_with(word) || name.ends_with(word))
}

/// Looks outside lists alone, since a row can have any key.
fn names_paging(value: &Value) -> bool {
    let mut members = value.as_object().into_iter().flatten();
    members.any(|(key, value)| (is_about_paging(key) && is_scalar(value)) || names_paging(value))
}

/// Whether it could be a cursor.
fn is_scalar(value: &Value) -> bool {
    value.is_number() || value.as_str().is_some_and(|text| !text.contains("[cut: "))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members.chain(value.as_array().into_iter().flatten())
}

fn has_scalar(value: &Value) -> bool {
    is_scalar(value) || (!is_cut_list(value) && children(value).any(has_scalar))
}

fn is_cut_list(value: &Value) -> bool {
    children(value).last().and_then(Value::as_str).is_some_and(|last| last.starts_with("[cut: "))
}

fn has_cut_list(value: &Value) -> bool {
    is_cut_list(value) || children(value).any(has_cut_list)
}
