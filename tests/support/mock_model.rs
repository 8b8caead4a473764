//! A Chat Completions server on loopback that gives prepared replies.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

pub struct MockModel {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
    _runtime: tokio::runtime::Runtime,
}

pub fn text(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

pub fn calls(calls: &[(&str, &str)]) -> Value {
    let call = |(index, (name, arguments)): (usize, &(&str, &str))| json!({ "index": index, "id": format!("c{index}"), "type": "function", "function": { "name": name, "arguments": arguments } });
    json!({ "role": "assistant", "tool_calls": calls.iter().enumerate().map(call).collect::<Value>() })
}

impl MockModel {
    /// Every reply gives `stop` as its reason, even with calls, as some servers do.
    pub fn start(replies: impl IntoIterator<Item = Value>) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let seen = requests.clone();
        let answer = async move |Json(request): Json<Value>| {
            let streams = request["stream"] == true;
            seen.lock().unwrap().push(request);
            let Some(message) = replies.lock().unwrap().pop_front() else {
                return (
                    StatusCode::BAD_REQUEST,
                    Json(json!({ "error": { "message": "no reply is left" } })),
                )
                    .into_response();
            };
            let key = if streams { "delta" } else { "message" };
            let choices = json!([{ "index": 0, key: message, "finish_reason": "stop" }]);
            let reply =
                json!({ "choices": choices, "usage": { "prompt_tokens": 10, "completion_tokens": 2 } });
            if streams {
                ([("content-type", "text/event-stream")], format!("data: {reply}\n\ndata: [DONE]\n\n"))
                    .into_response()
            } else {
                Json(reply).into_response()
            }
        };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        runtime.spawn(
            axum::serve(listener, Router::new().route("/v1/chat/completions", post(answer))).into_future(),
        );
        Self { url, requests, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}
