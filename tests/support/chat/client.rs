use std::process::Stdio;
use std::time::Duration;

use agent_core::tool::Values;
use agent_tools::serve::Chat;
use axum::extract::Request;
use axum::middleware::map_request;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub user: &'static str,
    http: reqwest::Client,
}

/// The `serve` command of a program.
pub struct Served {
    pub process: Child,
    pub client: Client,
    /// Gives all that the program has said on stderr since its address, once it has ended.
    pub log: tokio::task::JoinHandle<String>,
}

impl Served {
    pub async fn start(command: &mut Command) -> Self {
        let command = command.args(["--addr", "127.0.0.1:0"]).stderr(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let line = lines.next_line().await.unwrap().unwrap();
        let log = tokio::spawn(async move {
            let mut log = String::new();
            while let Ok(Some(line)) = lines.next_line().await {
                log += &(line + "\n");
            }
            log
        });
        let url = line.strip_prefix("serving the chat at ").unwrap_or_else(|| panic!("{line}"));
        Self { process, client: Client::new(url.into()), log }
    }
}

impl Client {
    fn new(url: String) -> Self {
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        Self { url, user: "ada", http }
    }

    /// Serves `chat` behind a sign-in that believes the header `x-user`.
    pub async fn mounting(chat: &Chat) -> Self {
        let sign_in = async |mut request: Request| {
            let user = request.headers()["x-user"].to_str().unwrap().to_owned();
            if !user.is_empty() {
                request.extensions_mut().insert(Values::new().owned_by(user));
            }
            request
        };
        let app = axum::Router::new().nest("/{tenant}", chat.router()).layer(map_request(sign_in));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/acme/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self::new(url)
    }

    pub fn signed_in_as(&self, user: &'static str) -> Self {
        Self { user, ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).header("x-user", self.user)
    }

    pub async fn send(&self, method: Method, path: &str) -> Response {
        self.request(method, path).send().await.unwrap()
    }

    pub async fn post(&self, path: &str, body: &Value) -> Response {
        self.request(Method::POST, path).json(body).send().await.unwrap()
    }

    pub async fn submit(&self, chat: &str, message: Value) -> Response {
        self.post("api/chat", &json!({ "id": chat, "messages": [message], "trigger": "submit-message" }))
            .await
    }

    pub async fn begin(&self, chat: &str, id: &str, text: &str) -> Events {
        Events::of(self.submit(chat, user(id, text)).await)
    }

    pub async fn say(&self, chat: &str, id: &str, text: &str) -> Vec<Value> {
        self.begin(chat, id, text).await.all().await
    }

    pub async fn answer(&self, chat: &str, part: Value) -> Response {
        self.submit(chat, json!({ "id": "a", "role": "assistant", "parts": [part] })).await
    }

    pub async fn pick_up(&self, chat: &str) -> Response {
        self.send(Method::GET, &format!("api/chat/{chat}/stream")).await
    }

    pub async fn history(&self, chat: &str) -> Value {
        self.send(Method::GET, &format!("api/chat/{chat}"))
            .await
            .error_for_status()
            .unwrap()
            .json()
            .await
            .unwrap()
    }
}

pub fn user(id: &str, text: &str) -> Value {
    json!({ "id": id, "role": "user", "parts": [{ "type": "text", "text": text }] })
}

/// The part that answers a `tool-approval-request`.
pub fn verdict(request: &Value, approved: bool) -> Value {
    let approval = json!({ "id": request["approvalId"], "approved": approved });
    json!({ "type": "tool-any", "toolCallId": request["toolCallId"], "state": "approval-responded", "approval": approval })
}

pub fn text_of(events: &[Value]) -> String {
    events
        .iter()
        .filter(|event| event["type"] == "text-delta")
        .map(|event| event["delta"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn of_type<'a>(events: &'a [Value], kind: &str) -> &'a Value {
    events
        .iter()
        .find(|event| event["type"] == kind)
        .unwrap_or_else(|| panic!("no {kind} in {}", json!(events)))
}

/// The server-sent events of a response.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    #[track_caller]
    pub fn of(response: Response) -> Self {
        assert_eq!(response.status(), 200);
        Self { response, unread: Vec::new() }
    }

    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let line: Vec<u8> = self.unread.drain(..=end).collect();
            if line.starts_with(b"data: {") {
                return Some(serde_json::from_slice(&line[6..]).unwrap());
            }
        }
    }

    pub async fn until(&mut self, kind: &str) -> Value {
        loop {
            let event = self.next().await.unwrap_or_else(|| panic!("the stream ended with no {kind}"));
            if event["type"] == kind {
                return event;
            }
        }
    }

    pub async fn all(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}
