//! Reads what the model wrote between `<tool_call>` and `</tool_call>`.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Call;

#[derive(Deserialize)]
struct Whole<'a> {
    name: String,
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// Any other key may be the arguments under a wrong name, and the tool must not run without them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NameOnly {
    name: String,
}

static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?s)"name"\s*:\s*"(?<name>[^"]*)"(?:\s*,\s*"arguments"\s*:\s*(?<arguments>[^\s}].*?)\}?$)?"#,
    )
    .expect("the pattern is valid")
});

/// Nothing is repaired: a malformed call keeps its text, so that the run can tell the model what is
/// wrong with it. Its name is empty when none can be found.
pub(crate) fn parse(text: &str) -> Call {
    let text = text.trim();
    if text.starts_with('{') {
        if let Ok(Whole { name, arguments }) = serde_json::from_str(text) {
            // The model now and then writes the object inside a string, as Chat Completions does.
            let unquoted = serde_json::from_str::<String>(arguments.get()).ok();
            let object = unquoted.as_deref().filter(|text| text.starts_with('{'));
            return Call::new(name, object.unwrap_or(arguments.get()));
        }
        if let Ok(NameOnly { name }) = serde_json::from_str(text) {
            return Call::new(name, "{}");
        }
    }
    let found = BROKEN.captures(text);
    let group = |name| Some(found.as_ref()?.name(name)?.as_str());
    Call::new(group("name").unwrap_or_default(), group("arguments").unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_the_text_that_was_written() {
        for (text, arguments) in [
            (
                "\n{\"name\": \"f\", \"arguments\": {\"a\":  1.50, \"b\": 1e999}}\n",
                r#"{"a":  1.50, "b": 1e999}"#,
            ),
            (r#"{"arguments": {"name": "g"}, "name": "f", "id": 1}"#, r#"{"name": "g"}"#),
            (r#"{"name": "f", "arguments": "{\"a\": 1}"}"#, r#"{"a": 1}"#),
            (r#"{"name": "f", "arguments": ""}"#, r#""""#),
            (r#"{"name": "f"}"#, "{}"),
        ] {
            assert_eq!(parse(text), Call::new("f", arguments));
        }
    }

    #[test]
    fn a_malformed_call_is_not_repaired() {
        for (text, name, arguments) in [
            (r#"{"name": "f", "arguments": {"a": 1/3}}"#, "f", Some(r#"{"a": 1/3}"#)),
            (r#"{"name": "f", "arguments": {"zone": "no"#, "f", Some(r#"{"zone": "no"#)),
            (r#"{"name": "f", "arguments": {"a": 1}"#, "f", Some(r#"{"a": 1"#)),
            (r#"{"name": "f", "arguments": }"#, "f", None),
            (r#"{"name": "f", "parameters": {"a": 1}}"#, "f", None),
            (r#"["f", {}]"#, "", None),
            ("f(1)", "", None),
            ("", "", None),
        ] {
            assert_eq!(parse(text), Call::new(name, arguments.unwrap_or(text)));
        }
    }
}
