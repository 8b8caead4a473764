//! Ollama's own API.

use agent_core::agent::History;
use agent_core::model::{Finish, ModelErrorKind, Reasoning, Settings, Usage};
use agent_core::{Agent, tool, tools};
use serde_json::{Value, json};

use crate::support::server::{Answer, Server};
use crate::support::{Listener, ask, calls};

/// Moor a ship.
#[tool]
fn moor(berth: u8) -> u8 {
    berth
}

/// Give the depth of a berth in metres.
#[tool]
fn depth(berth: u8) -> u8 {
    berth.saturating_add(14)
}

fn piece(message: Value) -> String {
    format!("{}\n", json!({"message": message, "done": false}))
}

fn end(reason: &str) -> String {
    format!(
        "{}\n",
        json!({"message": {}, "done": true, "done_reason": reason, "prompt_eval_count": 7, "eval_count": 3})
    )
}

pub fn says(text: &str) -> Answer {
    Answer::chunks([piece(json!({"content": text})), end("stop")])
}

fn call() -> String {
    piece(
        json!({"tool_calls": [{"id": "call_1", "function": {"index": 0, "name": "moor", "arguments": {"berth": 3}}}]}),
    )
}

#[tokio::test]
async fn a_run_goes_through_its_own_api_and_forbids_dropping_messages() {
    let server = Server::start([
        Answer::chunks([piece(json!({"thinking": "Hm"})), call(), end("stop")]),
        says("Done"),
    ])
    .await;
    let settings = Settings::new()
        .max_tokens(9)
        .reasoning(Reasoning::Low)
        .body_field("options", json!({"num_ctx": 32768}));
    let agent =
        Agent::builder(server.model("ollama/m").build().unwrap()).tools(tools![moor]).settings(settings);
    assert_eq!(agent.build().unwrap().run("Go").await.unwrap().output, "Done");
    let mut body = server.last().body;
    assert_eq!(body["tools"].take()[0]["function"]["name"], "moor");
    let call = json!({"id": "call_1", "function": {"name": "moor", "arguments": {"berth": 3}}});
    let expected = json!({
        "model": "m", "tools": null, "truncate": false, "shift": false, "stream": false, "think": true,
        "options": {"num_predict": 9, "num_ctx": 32768},
        "messages": [
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": "", "thinking": "Hm", "tool_calls": [call]},
            {"role": "tool", "content": "3", "tool_name": "moor", "tool_call_id": "call_1"},
        ],
    });
    assert_eq!(body, expected);
}

#[tokio::test]
async fn a_stream_is_read_wherever_it_is_split_and_never_when_it_is_cut() {
    let server = Server::start([]).await;
    let model = server.model("ollama/m").max_retries(0).build().unwrap();
    let stream =
        [piece(json!({"content": "Tromsø }\""})), call(), call(), end("length")].concat().into_bytes();
    for at in 1..stream.len() - 1 {
        server.answer(Answer::chunks(<[_; 2]>::from(stream.split_at(at))));
        let listener = Listener::default();
        let reply = ask(&model, Some(&listener)).await.unwrap();
        assert_eq!([reply.text(), listener.text()], ["Tromsø }\""; 2]);
        assert_eq!(calls(&reply), [("moor".into(), json!({"berth": 3}))]);
        assert_eq!((reply.finish, reply.usage), (Finish::Length, Usage::new(7, 3)));

        server.answer(Answer::chunks([&stream[..at]]));
        assert!(ask(&model, None).await.unwrap_err().to_string().contains("cut off"));
    }
    server.answer(Answer::chunks([end("unload")]));
    assert_eq!(ask(&model, None).await.unwrap_err().kind(), ModelErrorKind::BadResponse);
}

#[tokio::test]
#[ignore = "needs an Ollama at OLLAMA_HOST that has the model `granite`"]
async fn a_real_server_refuses_a_history_that_does_not_fit() {
    let settings = Settings::new().max_tokens(1).body_field("options", json!({"num_ctx": 256}));
    let agent = Agent::builder("ollama/granite").settings(settings).history(History::Whole).build().unwrap();
    let error = agent.run("tide ".repeat(400)).await.unwrap_err().to_string();
    assert!(error.contains("for a larger context"), "{error}");
}

#[tokio::test]
#[ignore = "needs an Ollama at OLLAMA_HOST that has the model `granite`"]
async fn a_real_server_makes_a_call_and_reads_its_result() {
    let agent = Agent::builder("ollama/granite").tools(tools![depth]).build().unwrap();
    for is_streamed in [false, true] {
        let run = agent.run("How deep is berth 3? Use the tool.");
        let result = if is_streamed { run.stream().finish().await } else { run.await }.unwrap();
        assert_eq!(result.tool_calls[0].arguments, r#"{"berth":3}"#);
        assert!(result.output.contains("17") && result.metrics.usage.input_tokens > 0, "{}", result.output);
    }
}
