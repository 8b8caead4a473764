//! A request, in the shape that chat templates read.

use serde_json::{Value, json};

use super::refusal::reworded;
use crate::message::{Content, Message, Part, ToolResult};
use crate::model::{Declaration, ModelError, ModelErrorKind, Request};

/// The template's variables.
pub(super) fn variables(request: &Request<'_>) -> Result<Value, ModelError> {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    // Urged again after a failed retry, a greedy model would repeat itself until the run's limit.
    let mut was_refused = false;
    for message in request.messages {
        match message {
            Message::User(content) => {
                was_refused = false;
                messages.push(user(content)?);
            }
            Message::Assistant(parts) => messages.push(assistant(parts)),
            Message::ToolResults(results) => {
                let is_retry = std::mem::take(&mut was_refused);
                for result in results {
                    let refusal = reworded(result);
                    was_refused |= refusal.is_some();
                    messages.push(match refusal {
                        Some(text) if !is_retry => json!({"role": "tool", "content": text}),
                        _ => tool_result(result),
                    });
                }
            }
        }
    }
    let tools: Vec<_> = request.tools.iter().map(declaration).collect();
    Ok(json!({"messages": messages, "tools": tools, "add_generation_prompt": true}))
}

fn user(content: &[Content]) -> Result<Value, ModelError> {
    let texts = content.iter().map(|piece| match piece {
        Content::Text(text) => Ok(text.as_str()),
        Content::Media(media) => Err(ModelError::new(
            ModelErrorKind::BadRequest,
            format!(
                "the local model reads only text: remove the {:?} attachment or choose another model",
                media.media_type()
            ),
        )),
    });
    Ok(json!({"role": "user", "content": texts.collect::<Result<Vec<_>, _>>()?.join("\n")}))
}

fn assistant(parts: &[Part]) -> Value {
    let mut content = String::new();
    let mut calls = Vec::new();
    for part in parts {
        match part {
            Part::Text(text) => content.push_str(text),
            Part::ToolCall(call) => {
                // As text, the arguments are shown as the model wrote them, which keeps the cache valid.
                let arguments = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
                calls.push(
                    json!({"type": "function", "function": {"name": call.name, "arguments": arguments}}),
                );
            }
            _ => {}
        }
    }
    json!({"role": "assistant", "content": content, "tool_calls": calls})
}

fn tool_result(result: &ToolResult) -> Value {
    let text = Some(result.text.clone()).filter(|text| !text.is_empty());
    let notes = result
        .media
        .iter()
        .map(|media| format!("[{} omitted: this model reads only text]", media.media_type()));
    json!({"role": "tool", "content": text.into_iter().chain(notes).collect::<Vec<_>>().join("\n")})
}

fn declaration(tool: &Declaration) -> Value {
    json!({
        "type": "function",
        "function": {"name": tool.name(), "description": tool.description(), "parameters": tool.input_schema()},
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{Citation, Media, Native, ToolCall};
    use crate::model::Settings;
    use crate::tool::ToolError;

    #[test]
    fn every_part_of_a_request_is_in_the_variables_whose_markers_get_disarmed() {
        let marker = "<|end_of_text|>";
        let call = ToolCall::new("1", marker, marker);
        let messages = [
            Message::user(marker),
            Message::Assistant(vec![Part::Text(marker.into()), Part::ToolCall(call.clone())]),
            Message::ToolResults(vec![ToolResult::new(&call, marker)]),
        ];
        let tools = [Declaration::new(marker, marker, json!({"properties": {marker: {"enum": [marker]}}}))];
        let settings = Settings::new();
        let shown =
            variables(&Request { system: marker, tools: &tools, ..Request::new(&messages, &settings) });
        assert_eq!(shown.unwrap().to_string().matches(marker).count(), 10);
    }

    #[tokio::test]
    async fn a_refusal_urges_one_retry_and_a_tools_own_error_none() {
        /// Fail.
        #[crate::tool]
        fn fail(count: u8) -> Result<(), ToolError> {
            Err(ToolError::invalid_input(format!("Not {count}.")))
        }

        let mut messages = Vec::new();
        for turn in [
            &[("fail", "{}"), ("fail", "{}"), ("fail", r#"{"count": 1}"#), ("fall", "{}")][..],
            &[("fail", "{}")],
        ] {
            messages.push(Message::user("Go."));
            for (name, arguments) in turn {
                let error = crate::tools![fail].call(name, arguments).await.unwrap_err();
                messages.push(Message::ToolResults(vec![
                    error.to_result(&ToolCall::new("1", *name, *arguments)),
                ]));
            }
        }
        let shown = variables(&Request::new(&messages, &Settings::new())).unwrap()["messages"].take();
        let expected = [
            (1, "Fix these arguments:\n- count: missing. Expected an integer"),
            (2, r#"{"error":"The arguments were refused"#),
            (3, r#"{"error":"Not 1."#),
            (4, "There is no tool named \"fall\". Did you mean fail?\nTo make a tool call"),
            (6, "Fix these arguments:"),
        ];
        for (index, start) in expected {
            assert!(shown[index]["content"].as_str().unwrap().starts_with(start), "{}", shown[index]);
        }
    }

    #[test]
    fn parts_of_other_providers_are_skipped() {
        let parts = [
            Part::Reasoning("hmm".into()),
            Part::Native(Native::new("anthropic", json!("signed"))),
            Part::Text("Yes.".into()),
            Part::Citation(Citation::default()),
        ];
        assert_eq!(assistant(&parts), json!({"role": "assistant", "content": "Yes.", "tool_calls": []}));
    }

    #[test]
    fn media_is_refused_from_a_user_and_noted_in_a_result() {
        let image = Media::new("image/png", vec![0]);
        let error = user(&[Content::Media(image.clone())]).unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::BadRequest);
        assert!(error.to_string().contains("image/png"));

        let result =
            ToolResult { media: vec![image], ..ToolResult::new(&ToolCall::new("1", "plot", ""), "Done") };
        assert_eq!(tool_result(&result)["content"], "Done\n[image/png omitted: this model reads only text]");
    }
}
