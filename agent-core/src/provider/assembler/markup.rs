//! Notices a call that a server failed to parse, and left in the text in its model's own markup.

use std::borrow::Cow;

use crate::provider::wire::Raw;

/// What begins a call, in the chat templates of the open models and in what others fall back on.
const OPENINGS: [&str; 16] = [
    "<tool_call>",
    "<tool_calls>",
    "<tool_use>",
    "<TOOLCALL>",
    "<seed:tool_call>",
    "<minimax:tool_call>",
    "<function=",
    "<function_call",
    "<start_function_call>",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<|channel|>commentary to=",
    "<｜tool▁call",
    "<｜DSML｜",
];

/// Whether `text` is an attempt to call a tool. Markup that is quoted as code is talk about calls.
pub(super) fn has_call<'a, Names: Iterator<Item = Cow<'a, str>>>(
    text: &str,
    offered: impl Fn() -> Names,
) -> bool {
    let text = text.trim();
    if OPENINGS.iter().any(|opening| text.starts_with(opening)) {
        return true;
    }
    // Llama writes a bare object, and Gemma a fenced block of its own kind.
    if let Ok([name, arguments, parameters]) = Raw::new(text).fields(["name", "arguments", "parameters"]) {
        return arguments.or(parameters).is_set() && offered().any(|tool| tool == name.label());
    }
    let names_a_tool = |rest: &str| offered().any(|tool| rest.contains(&*tool));
    if text.strip_prefix("```tool_code").is_some_and(names_a_tool) {
        return true;
    }
    let prose = text.split("```").step_by(2).flat_map(|unfenced| unfenced.split('`').step_by(2));
    let mut markup = prose.filter_map(|prose| {
        let start = OPENINGS.iter().filter_map(|opening| prose.find(opening)).min()?;
        Some(&prose[start..])
    });
    markup.any(names_a_tool)
}
