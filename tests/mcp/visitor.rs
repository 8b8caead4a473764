//! A client over HTTP that writes the protocol by hand.

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::support::{meta, soon};

#[derive(Clone)]
pub struct Visitor {
    client: reqwest::Client,
    url: String,
    headers: Vec<(&'static str, String)>,
    /// With one, it speaks revision 2025-11-25.
    pub session: Option<String>,
}

impl Visitor {
    pub fn new(url: &str) -> Self {
        Self { client: reqwest::Client::new(), url: url.to_owned(), headers: Vec::new(), session: None }
    }

    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.to_owned()));
        self
    }

    pub async fn in_session(mut self) -> Self {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} },
            "clientInfo": { "name": "test", "version": "1" } });
        let response = self.post(json!({ "id": 0, "method": "initialize", "params": params })).await;
        self.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().to_owned());
        Events::of(response).next().await;
        self
    }

    pub fn request(&self, method: Method) -> RequestBuilder {
        let session = self.session.clone().map(|id| ("mcp-session-id", id));
        let request = self.client.request(method, &self.url);
        let request = request.header("accept", "application/json, text/event-stream");
        self.headers
            .iter()
            .chain(&session)
            .fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub async fn post(&self, mut message: Value) -> Response {
        message["jsonrpc"] = "2.0".into();
        soon(self.request(Method::POST).json(&message).send()).await.unwrap()
    }

    /// Sends `tools/call` with the id 1.
    pub async fn begin(&self, mut params: Value) -> Events {
        let mut visitor = self.clone();
        if self.session.is_none() {
            params["_meta"] = meta(json!({ "elicitation": {} }));
            visitor = visitor.with("mcp-protocol-version", "2026-07-28").with("mcp-method", "tools/call");
            visitor = visitor.with("mcp-name", params["name"].as_str().unwrap());
        }
        params["_meta"]["progressToken"] = "p".into();
        Events::of(visitor.post(json!({ "id": 1, "method": "tools/call", "params": params })).await)
    }

    /// Gives the first message, which need not be the answer.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.begin(json!({ "name": tool, "arguments": arguments })).await.next().await
    }
}

/// The messages of a response, whether it is JSON or a stream.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
    pub ids: Vec<String>,
}

impl Events {
    pub fn of(response: Response) -> Self {
        Self { response, unread: Vec::new(), ids: Vec::new() }
    }

    pub async fn next(&mut self) -> Value {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                match soon(self.response.chunk()).await.unwrap() {
                    Some(chunk) => self.unread.extend(chunk),
                    None => return serde_json::from_slice(&self.unread).expect("the response has ended"),
                }
                continue;
            };
            let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
            self.ids.extend(line.strip_prefix("id: ").map(|id| id.trim().to_owned()));
            if let Some(message) = line.strip_prefix("data: ").and_then(|data| data.parse().ok()) {
                return message;
            }
        }
    }
}
