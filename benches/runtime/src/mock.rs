//! A Chat Completions server on loopback that follows the script. The model's name is the number of cycles.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use agent_core::provider::HttpModel;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::serve::ListenerExt;
use bench_work::Contender;
use bench_work::script::{self, PROMPT, SPARE_DESCRIPTION, SYSTEM, Say, Script};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const ROLE: &str = "mock";

/// It runs in a process of its own, so that its CPU time is nobody's.
pub struct Mock {
    pub base_url: String,
    process: Child,
}

impl Mock {
    pub fn start() -> Self {
        let mut process = crate::ourselves_as(ROLE).stdout(Stdio::piped()).spawn().expect("the mock starts");
        let mut lines = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Self { base_url: lines.next().and_then(Result::ok).expect("the mock says where it is"), process }
    }

    pub fn our_client(&self, script: Script, is_streamed: bool) -> Contender {
        let model = HttpModel::builder(format!("openai-chat/{}", script.cycles)).base_url(&self.base_url);
        bench_ours::on_model(
            model.api_key("none").build().expect("the address is valid"),
            script,
            is_streamed,
        )
    }

    /// The cost of the transport alone: it posts bodies that were written beforehand, and reads only the last reply.
    pub fn bare_client(&self, name: &'static str, script: Script, is_streamed: bool) -> Contender {
        let client = reqwest::Client::new();
        let bodies = bodies(script, is_streamed);
        let url = reqwest::Url::parse(&format!("{}/chat/completions", self.base_url)).expect("it is a URL");
        let work = async move || {
            let mut reply = Bytes::new();
            for body in &bodies {
                let response = client.post(url.clone()).body(body.clone()).send().await;
                reply = response.expect("the mock answers").bytes().await.expect("the reply is whole");
            }
            reply
        };
        Contender::new(name, work, |reply| text_of(&String::from_utf8_lossy(&reply)))
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn bodies(script: Script, is_streamed: bool) -> Vec<Bytes> {
    let tools = script.spare_tools().map(|(name, parameters)| {
        json!({"type": "function", "function": {"name": name, "description": SPARE_DESCRIPTION, "parameters": parameters}})
    });
    let mut history = format!(
        "{},{}",
        json!({"role": "system", "content": SYSTEM}),
        json!({"role": "user", "content": PROMPT})
    );
    let tools = Value::from_iter(tools).to_string();
    let model = script.cycles;
    let body = |count| {
        let body =
            format!(r#"{{"model":"{model}","stream":{is_streamed},"messages":[{history}],"tools":{tools}}}"#);
        if let Say::Add { id, a } = script.after(count) {
            let call =
                json!({"role": "assistant", "content": "", "tool_calls": [call(&id, &script::arguments(a))]});
            let result = json!({"role": "tool", "tool_call_id": id, "content": (a + 1).to_string()});
            history += &format!(",{call},{result}");
        }
        body.into()
    };
    (0..script.cycles).map(body).collect()
}

fn text_of(reply: &str) -> String {
    let chunks = reply.lines().filter_map(|line| line.trim_start_matches("data: ").parse::<Value>().ok());
    let text = |chunk: Value| {
        let choice = &chunk["choices"][0];
        choice["message"]["content"].as_str().or(choice["delta"]["content"].as_str()).map(str::to_owned)
    };
    chunks.filter_map(text).collect()
}

pub async fn serve() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("loopback has a free port");
    println!("http://{}/v1", listener.local_addr().expect("it is bound"));
    let listener = listener.tap_io(|connection| connection.set_nodelay(true).expect("it is TCP"));
    let routes = axum::Router::new().route("/v1/chat/completions", post(complete));
    axum::serve(listener, routes).await.expect("the mock serves");
}

#[derive(Deserialize)]
struct Request<'a> {
    model: &'a str,
    #[serde(default)]
    stream: bool,
    messages: Vec<&'a RawValue>,
}

async fn complete(body: Bytes) -> impl IntoResponse {
    let request: Request<'_> = serde_json::from_slice(&body).expect("the request is for Chat Completions");
    let last: Value = request.messages.last().and_then(|last| last.get().parse().ok()).expect("a message");
    let count = last["content"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0);
    let script = Script { cycles: request.model.parse().expect("the model is a number"), ..Script::USUAL };
    match script.after(count) {
        said if request.stream => ([(CONTENT_TYPE, "text/event-stream")], streamed(said)),
        said => ([(CONTENT_TYPE, "application/json")], whole(said)),
    }
}

fn call(id: &str, arguments: &str) -> Value {
    json!({"index": 0, "id": id, "type": "function", "function": {"name": "add", "arguments": arguments}})
}

fn envelope(object: &str, choices: Value, has_usage: bool) -> Value {
    let usage =
        has_usage.then(|| json!({"prompt_tokens": 900, "completion_tokens": 12, "total_tokens": 912}));
    json!({"id": "chatcmpl-1", "object": object, "created": 1, "model": "mock", "choices": choices, "usage": usage})
}

fn whole(said: Say) -> String {
    let (message, finish) = match said {
        Say::Add { id, a } => (
            json!({"role": "assistant", "content": null, "tool_calls": [call(&id, &script::arguments(a))]}),
            "tool_calls",
        ),
        Say::Answer(text) => (json!({"role": "assistant", "content": text}), "stop"),
    };
    envelope("chat.completion", json!([{"index": 0, "message": message, "finish_reason": finish}]), true)
        .to_string()
}

/// In pieces of about a token, as OpenAI sends them.
fn streamed(said: Say) -> String {
    let pieces = |text: &str| {
        Vec::from_iter(text.as_bytes().chunks(3).map(|piece| String::from_utf8_lossy(piece).into_owned()))
    };
    let (first, rest, finish): (_, Vec<_>, _) = match said {
        Say::Add { id, a } => {
            let more = |piece| json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]});
            let rest = pieces(&script::arguments(a)).into_iter().map(more).collect();
            (json!({"role": "assistant", "tool_calls": [call(&id, "")]}), rest, "tool_calls")
        }
        Say::Answer(text) => {
            let rest = pieces(&text).into_iter().map(|piece| json!({ "content": piece })).collect();
            (json!({"role": "assistant", "content": ""}), rest, "stop")
        }
    };
    let deltas =
        [first].into_iter().chain(rest).map(|delta| (delta, None)).chain([(json!({}), Some(finish))]);
    let choices =
        deltas.map(|(delta, finish)| (json!([{"index": 0, "delta": delta, "finish_reason": finish}]), false));
    let chunks = choices.chain([(json!([]), true)]);
    let events = chunks.map(|(choices, is_last)| {
        format!("data: {}\n\n", envelope("chat.completion.chunk", choices, is_last))
    });
    events.chain(["data: [DONE]\n\n".to_owned()]).collect()
}
