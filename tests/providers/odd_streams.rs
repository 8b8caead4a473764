//! What a proxy or a compatible server can make of a reply.

use std::time::Duration;

use agent_core::message::{Message, Part};
use agent_core::model::{
    Declaration, DeltaSink, Model, ModelError, ModelErrorKind, Reply, Request, Settings,
};
use serde_json::{Value, json};

use crate::support::server::{Answer, Server, Step};
use crate::support::{Api, End, Listener, Say, ask, ask_streamed, calls, frame, sse, walk};

/// The outcome of `answer` for a model that was offered `moor` and `purge`, and the text that was heard.
async fn outcome_of(api: Api, answer: Answer) -> (Result<Reply, ModelError>, String) {
    let server = Server::start([answer]).await;
    let tools = ["moor", "purge"].map(|name| Declaration::new(name, "Do it.", json!({"type": "object"})));
    let messages = [Message::user("Go")];
    let settings = Settings::new();
    let listener = Listener::default();
    let mut request = Request::new(&messages, &settings);
    request.tools = &tools;
    request.deltas = Some(&listener as &dyn DeltaSink);
    (api.model(&server).respond(request).await, listener.text())
}

/// The calls that these events come to, or `None` if the reply is refused.
async fn calls_of(api: Api, events: &[Value]) -> Option<Value> {
    match outcome_of(api, Answer::chunks(events.iter().map(sse))).await.0 {
        Ok(reply) => Some(json!(calls(&reply))),
        Err(error) => {
            assert_eq!(error.kind(), ModelErrorKind::BadResponse, "{error}");
            None
        }
    }
}

async fn chat_calls(pieces: &Value) -> Option<Value> {
    let rows: Vec<[Value; 4]> = serde_json::from_value(pieces.clone()).unwrap();
    let chunk = |[index, id, name, arguments]: [Value; 4]| {
        let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        json!({"choices": [{"delta": {"tool_calls": [call]}}]})
    };
    let end = json!({"choices": [{"finish_reason": "tool_calls"}]});
    calls_of(Api::Chat, &rows.into_iter().map(chunk).chain([end]).collect::<Vec<_>>()).await
}

#[tokio::test]
async fn a_call_is_one_call_however_its_pieces_come_or_repeat() {
    let whole = r#"{"a":3,"b":4}"#;
    let pieces = [json!([0, "c1", "moor", r#"{"a":3,"#]), json!([0, null, null, r#""b":4}"#])];
    let then = |last: Value| json!([pieces[0], pieces[1], last]);
    for stream in [
        then(json!([0, "c1", "moor", whole])),
        then(json!([1, "c1", "moor", whole])),
        then(json!([null, "c1", "moor", {"b": 4, "a": 3}])),
        then(json!([0, null, null, r#"{ "b": 4, "a": 3 }"#])),
        then(json!([0, "c1", "moor", ""])),
        then(pieces[0].clone()),
        json!([pieces[0], [0, "c1", "moor", whole]]),
        json!([[0, "c1", "moor", ""], [1, "c1", "moor", whole]]),
        json!([[0, "c", "mo", ""], [0, "1", "or", ""], [0, null, null, whole], [1, "c1", "moor", whole]]),
        json!([[0, null, "mo", ""], [0, null, "or", whole]]),
        json!([[0, "c1", "mo", ""], [0, "c1", "moor", whole]]),
        json!([[0, null, "moor", whole], [0, "c1", "moor", whole]]),
    ] {
        assert_eq!(chat_calls(&stream).await, Some(json!([["moor", {"a": 3, "b": 4}]])), "{stream}");
    }
}

#[tokio::test]
async fn calls_that_only_look_alike_are_all_kept() {
    for (stream, expected) in [
        (json!([[0, "a", "moor", "{}"], [1, "b", "moor", "{}"]]), json!([["moor", {}], ["moor", {}]])),
        (json!([[0, "", "moor", "{}"], [1, "", "moor", "{}"]]), json!([["moor", {}], ["moor", {}]])),
        (
            json!([[0, "a", "moor", {"n": 1}], [1, "a", "moor", {"n": 2}]]),
            json!([["moor", {"n": 1}], ["moor", {"n": 2}]]),
        ),
        (json!([[0, "", "moor", ""], [0, "", "purge", ""]]), json!([["moor", {}], ["purge", {}]])),
        (
            json!([[0, "a", "moor", r#"{"n":"#], [0, "a", "moor", r#"{"n":1}"#], [0, "a", "moor", "}"]]),
            json!([["moor", {"n": {"n": 1}}]]),
        ),
    ] {
        assert_eq!(chat_calls(&stream).await, Some(expected), "{stream}");
    }
}

#[tokio::test]
async fn calls_that_cannot_be_told_apart_are_refused() {
    for stream in [
        json!([[0, "a", "moor", {"n": 1}], [0, "a", "moor", {"n": 2}]]),
        json!([[0, "", "moor", {"n": 1}], [0, "", "moor", {"n": 1}]]),
        json!([[0, "a", "purge", ""], [1, "b", "moor", ""], [null, null, null, {"n": 1}]]),
        json!([[0, "a", "purge", ""], [1, null, null, {"n": 1}]]),
        json!([]),
    ] {
        assert_eq!(chat_calls(&stream).await, None, "{stream}");
    }
}

#[tokio::test]
async fn responses_has_each_call_once_from_all_that_it_says() {
    let call = |id: &str, n: u8| json!({"type": "function_call", "call_id": id, "name": "moor", "arguments": json!({"n": n}).to_string()});
    let done = |item: Value| json!({"type": "response.output_item.done", "output_index": 0, "item": item});
    let end = |output: Value| json!({"type": "response.completed", "response": {"output": output}});
    let both = Some(json!([["moor", {"n": 1}], ["moor", {"n": 2}]]));
    let added = json!({"type": "response.output_item.added", "item": call("a", 1)});
    for (events, expected) in [
        (vec![done(call("a", 1)), done(call("a", 1)), end(json!([call("a", 1), call("b", 2)]))], &both),
        (vec![done(call("a", 1)), end(json!([call("b", 2)]))], &both),
        (vec![done(call("a", 1)), done(call("b", 2)), end(json!([call("x", 1), call("y", 2)]))], &both),
        (vec![done(call("a", 1)), end(json!([call("a", 2)]))], &None),
        (vec![added, end(json!([]))], &None),
    ] {
        assert_eq!(calls_of(Api::Responses, &events).await, *expected, "{events:?}");
    }
    let text = json!({"type": "response.output_text.delta", "delta": "At noon."});
    let (reply, heard) = outcome_of(Api::Responses, Answer::chunks([sse(&text), sse(&end(json!([])))])).await;
    assert_eq!([reply.unwrap().text(), heard], ["At noon."; 2]);

    let message = json!({"type": "message", "content": [{"text": "At noon."}]});
    let mut again = done(message.clone());
    again["output_index"] = 1.into();
    let events = [done(message.clone()), again, end(json!([message]))];
    assert_eq!(
        outcome_of(Api::Responses, Answer::chunks(events.iter().map(sse))).await.0.unwrap().text(),
        "At noon."
    );
}

#[tokio::test]
async fn anthropics_blocks_need_no_index_of_their_own() {
    let begin = || json!({"type": "message_start", "message": {"content": []}});
    let start = |index: Value, id: &str| json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use", "id": id, "name": "purge", "input": {}}});
    let delta = |index: Value, n: u8| json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": json!({"n": n}).to_string()}});
    let text =
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hm"}});
    let both = Some(json!([["purge", {"n": 1}], ["purge", {"n": 2}]]));
    let pair = |index: Value| {
        vec![start(index.clone(), "a"), delta(index.clone(), 1), start(index.clone(), "b"), delta(index, 2)]
    };
    for (blocks, expected) in [
        (pair(json!(0)), both.clone()),
        (pair(json!(null)), both),
        (vec![text, start(json!(1), "a"), delta(json!(null), 1)], Some(json!([["purge", {"n": 1}]]))),
        (vec![start(json!(0), "a"), start(json!(0), "b"), delta(json!(0), 1)], None),
        (
            vec![start(json!(1), "a"), delta(json!(1), 1), begin(), start(json!(0), "b"), delta(json!(0), 1)],
            None,
        ),
    ] {
        let end = [
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
            json!({"type": "message_stop"}),
        ];
        let events: Vec<_> = [begin()].into_iter().chain(blocks).chain(end).collect();
        assert_eq!(calls_of(Api::Anthropic, &events).await, expected, "{events:?}");
    }
}

#[tokio::test]
async fn geminis_calls_are_whole_and_not_repeated() {
    let chunk = |calls: &[&Value]| json!({"candidates": [{"content": {"parts": calls.iter().map(|call| json!({"functionCall": call})).collect::<Value>()}}]});
    let call = json!({"name": "purge", "args": {"n": 1}});
    for (mut events, expected) in [
        (vec![chunk(&[&call, &call])], Some(json!([["purge", {"n": 1}], ["purge", {"n": 1}]]))),
        (vec![chunk(&[&call]), chunk(&[&call])], None),
        (vec![chunk(&[&json!({"name": "purge", "willContinue": true})])], None),
    ] {
        events.push(json!({"candidates": [{"finishReason": "STOP"}]}));
        assert_eq!(calls_of(Api::Gemini, &events).await, expected, "{events:?}");
    }
}

#[tokio::test]
async fn a_filter_of_geminis_that_is_named_for_no_harm_is_a_refusal() {
    let answer = Answer::json(200, &json!({"candidates": [{"finishReason": "ESCALATION"}]}));
    assert_eq!(outcome_of(Api::Gemini, answer).await.0.unwrap_err().kind(), ModelErrorKind::Refusal);
}

#[tokio::test]
async fn think_tags_are_reasoning_wherever_a_stream_splits_them() {
    let text = "\n<think>Tides <b> turn.</think>\n\nAt noon.";
    let chunk =
        |piece: &str| sse(&json!({"choices": [{"delta": {"content": piece}, "finish_reason": "stop"}]}));
    let splits =
        (0..=text.len()).map(|at| (Api::Chat, Answer::chunks([chunk(&text[..at]), chunk(&text[at..])])));
    let letters = (Api::Chat, Answer::chunks((0..text.len()).map(|at| chunk(&text[at..=at]))));
    let others = Api::all()
        .flat_map(|api| [false, true].map(|it| (api, api.answer(&[Say::Text(text)], End::Stop, it))));
    for (api, answer) in splits.chain([letters]).chain(others) {
        let (reply, heard) = outcome_of(api, answer).await;
        let reply = reply.unwrap();
        assert_eq!(reply.parts[0], Part::Reasoning("Tides <b> turn.".into()), "{api:?}");
        assert_eq!([reply.text(), heard], ["At noon."; 2], "{api:?}");
    }
    for text in ["<thi", "<think> is a tag.", "Write <think>a</think>."] {
        let (reply, heard) =
            outcome_of(Api::Chat, Api::Chat.answer(&[Say::Text(text)], End::Stop, true)).await;
        assert_eq!([reply.unwrap().text(), heard], [text; 2]);
    }
}

#[tokio::test]
async fn a_call_that_is_written_as_text_is_neither_run_nor_an_answer() {
    let marked = [
        r#"<tool_call>{"name": "moor", "arguments": {"berth": 3}}</tool_call>"#,
        r#"I will do that. <function=moor>{"berth": 3}</function>"#,
        r#"<think>Hm</think>[TOOL_CALLS]dock[ARGS]{"berth": 3}"#,
        r#"{"name": "moor", "parameters": {"berth": 3}}"#,
    ];
    let talk = ["Qwen writes `<tool_call>moor`.", "```\n<tool_call>moor\n```", r#"{"name": "moor"}"#];
    for api in Api::all() {
        for text in marked {
            let error = outcome_of(api, api.says(&[Say::Text(text)])).await.0.unwrap_err();
            assert!(error.to_string().contains("wrote a tool call as text"), "{error}");
        }
        for text in talk {
            assert_eq!(outcome_of(api, api.says(&[Say::Text(text)])).await.0.unwrap().text(), text);
        }
    }
}

#[tokio::test]
async fn an_odd_count_never_fails_a_reply() {
    for api in Api::all() {
        let whole = api.whole(&[Say::Text("Hi")], End::Stop);
        let output = walk("", &whole).into_iter().find(|(_, value)| **value == 3).unwrap().0;
        for (odd, read) in [("-7", 0), ("3.0", 3), ("\"3\"", 3), ("1e999", 0), ("[]", 0), ("null", 0)] {
            let body = whole.to_string().replace(&format!("\"{output}\":3"), &format!("\"{output}\":{odd}"));
            let usage = outcome_of(api, Answer::new(200, body)).await.0.unwrap().usage;
            assert_eq!((usage.input_tokens, usage.output_tokens), (7, read), "{api:?}: {odd}");
        }
    }
}

#[tokio::test]
async fn events_that_add_nothing_do_not_hold_off_the_idle_limit() {
    for api in Api::all() {
        let empty = match api {
            Api::Responses => sse(&json!({"type": "response.output_text.delta", "delta": ""})),
            Api::Chat => sse(&json!({"choices": [{"delta": {}}]})),
            Api::Anthropic => sse(&json!({"type": "message_delta", "delta": {}})),
            Api::Gemini => sse(&json!({"candidates": [{"content": {"parts": [{"text": ""}]}}]})),
            Api::Bedrock => frame("event", "contentBlockDelta", &json!({"delta": {"text": ""}})),
        };
        let server = Server::start([Answer::steps([Step::Repeat(empty)])]).await;
        // Were these progress, the reply would end as too large.
        let builder = api.builder(&server).idle_timeout(Duration::from_millis(50)).max_response_bytes(20_000);
        let error = ask_streamed(&builder.max_retries(0).build().unwrap()).await.unwrap_err();
        assert!(error.to_string().contains("idle_timeout"), "{error}");
    }
}

#[tokio::test]
async fn a_mass_of_small_values_is_kept_as_text_or_refused() {
    let zeros = format!("[{}0]", "0,".repeat(100_000));
    for api in Api::all() {
        let call = api.whole(&[Say::Call("a", "plot", r#"{"points":7777}"#)], End::Stop);
        let thought = api.whole(&[Say::Thought("Hm", "7777")], End::Stop);
        let server = Server::start([
            Answer::new(200, call.to_string().replace("7777", &zeros)),
            Answer::new(200, thought.to_string().replace("\"7777\"", &zeros)),
        ])
        .await;
        let model = api.model(&server);
        let reply = ask(&model, None).await.unwrap();
        assert!(reply.tool_calls().next().unwrap().arguments.contains(&zeros), "{api:?}");
        let error = ask(&model, None).await.unwrap_err();
        assert!(api == Api::Bedrock || error.to_string().contains("ten times its size"), "{error}");
    }
}
