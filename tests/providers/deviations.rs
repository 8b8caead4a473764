//! The ways in which servers that are compatible with Chat Completions depart from it.

use agent_core::message::Part;
use agent_core::model::Reply;
use serde_json::{Value, json};

use crate::support::server::{Answer, Server};
use crate::support::{Api, ask_streamed, calls, sse};

/// The reply to a stream of these deltas, which gives no finish reason.
async fn reply_to(deltas: impl IntoIterator<Item = Value>) -> Reply {
    let filter_report = sse(&json!({"id": "", "choices": [], "prompt_filter_results": [], "usage": null}));
    let events = deltas
        .into_iter()
        .map(|delta| sse(&json!({"choices": [{"index": null, "delta": delta, "finish_reason": ""}]})));
    let server = Server::start([Answer::chunks(
        [filter_report].into_iter().chain(events).chain([b"data: [DONE]".into()]),
    )])
    .await;
    ask_streamed(&Api::Chat.model(&server)).await.unwrap()
}

#[tokio::test]
async fn two_calls_come_out_however_their_fragments_are_labelled() {
    let part = |index: Value, id: Value, name: Value, arguments: Value| json!({"content": null, "tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let streams = [
        // Every call has index 0, or none.
        json!([[0, "a", "f", "{\"n\":1}"], [0, "b", "f", "{\"n\":2}"]]),
        json!([[null, "a", "f", "{\"n\":"], [null, null, null, "1}"], [null, "b", "f", "{\"n\":2}"]]),
        json!([
            [null, "a", "f", "{\"n\":"],
            [null, "b", "f", "{\"n\":"],
            [null, "a", null, "1}"],
            [null, "b", null, "2}"]
        ]),
        // No ids, and arguments as an object.
        json!([[0, "", "f", {"n": 1}], [0, "", "f", {"n": 2}]]),
        // The id and name in every fragment, or a new id in each.
        json!([[1, "a", "f", "{\"n\":"], [1, "a", "f", "1}"], [2, "b", "f", "{\"n\":"], [2, "x", "", "2}"]]),
        // The name after the first arguments.
        json!([
            [0, "a", null, "{\"n\":"],
            [0, null, "f", "1}"],
            [-1, "b", "f", null],
            [-1, null, null, "{\"n\":2}"]
        ]),
        // An empty object in advance of the arguments.
        json!([
            [0, "a", "f", "{}"],
            [0, null, null, "{\"n\":1}"],
            [1, "b", "f", "{}"],
            [1, "b", "f", "{\"n\":2}"]
        ]),
    ];
    for stream in streams {
        let rows: Vec<[Value; 4]> = serde_json::from_value(stream.clone()).unwrap();
        let reply =
            reply_to(rows.into_iter().map(|[index, id, name, arguments]| part(index, id, name, arguments)))
                .await;
        assert_eq!(calls(&reply), [("f".into(), json!({"n": 1})), ("f".into(), json!({"n": 2}))], "{stream}");
    }
}

#[tokio::test]
async fn a_call_without_arguments_has_an_empty_object() {
    for arguments in [json!(""), json!(null), json!("null")] {
        let reply =
            reply_to([json!({"tool_calls": [{"function": {"name": "f", "arguments": arguments}}]})]).await;
        assert_eq!(calls(&reply), [("f".into(), json!({}))]);
    }
}

#[tokio::test]
async fn reasoning_is_kept_out_of_the_text_under_any_of_its_names() {
    let pieces = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]);
    for delta in [
        json!({"reasoning": "Hm"}),
        json!({"reasoning_content": "Hm", "reasoning": "Hm"}),
        json!({"content": pieces}),
    ] {
        let reply = reply_to([delta, json!({"content": "Yes", "tool_calls": null})]).await;
        assert_eq!((&reply.parts[0], reply.text().as_str()), (&Part::Reasoning("Hm".into()), "Yes"));
    }
}

#[tokio::test]
async fn a_call_that_groq_refuses_is_the_reply_and_text_that_it_refuses_is_not() {
    let failed = |written: &str| {
        let error = json!({"code": "tool_use_failed", "message": "Failed to call a function.", "failed_generation": written});
        Answer::json(400, &json!({"error": error}))
    };
    let server =
        Server::start([failed("<function=f>{n: 1"), failed(r#"{"name": "f", "arguments": {"m": 1}}"#)]).await;
    let reply = ask_streamed(&Api::Chat.hasty_model(&server)).await.unwrap();
    assert_eq!(calls(&reply), [("f".into(), json!({"m": 1}))]);
}

#[tokio::test]
async fn a_chunk_that_has_the_message_so_far_adds_nothing_twice() {
    let message = json!({"content": "At noon.", "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]});
    let events = [json!({"delta": message}), json!({"message": message, "finish_reason": "stop"})];
    let server =
        Server::start([Answer::chunks(events.map(|choice| sse(&json!({"choices": [choice]}))))]).await;
    let reply = ask_streamed(&Api::Chat.model(&server)).await.unwrap();
    assert_eq!((reply.text().as_str(), calls(&reply).len()), ("At noon.", 1));
}

#[tokio::test]
async fn a_call_in_the_retired_form_is_an_error_and_not_an_empty_answer() {
    let delta = json!({"function_call": {"name": "f", "arguments": "{}"}});
    let event = sse(&json!({"choices": [{"delta": delta, "finish_reason": "function_call"}]}));
    let server = Server::start([Answer::chunks([event, b"data: [DONE]\n\n".into()])]).await;
    let error = ask_streamed(&Api::Chat.model(&server)).await.unwrap_err();
    assert!(error.to_string().contains("no `tool_calls`"), "{error}");
}
