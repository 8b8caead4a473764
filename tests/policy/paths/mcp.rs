use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use agent_core::Catalog;
use agent_tests::desk::{self, Ledger, Policy};
use agent_tools::code_mode::CodeMode;
use agent_tools::mcp::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdout};
use tokio::sync::Mutex;

use super::agent::Shape;
use super::{Call, Path, Seen, cli, script};

fn action(approves: bool) -> Value {
    json!({ "action": if approves { "accept" } else { "decline" }, "content": {} })
}

pub(super) fn text_of(answer: &Value) -> String {
    if answer["error"]["code"] == -32602 {
        return json!({ "kind": "not_found" }).to_string();
    }
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
}

/// Revision 2025-11-25, on stdio.
pub struct Session {
    server: Mutex<(Child, Lines<BufReader<ChildStdout>>)>,
    next_id: AtomicU32,
}

pub async fn in_session(ledger: Ledger) -> Session {
    let mut child =
        cli::command(&ledger).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let session = Session { server: Mutex::new((child, lines)), next_id: AtomicU32::new(1) };
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} },
        "clientInfo": { "name": "test", "version": "1" } });
    session.answer_to(session.ask("initialize", hello).await, false).await;
    session.send(json!({ "method": "notifications/initialized" })).await;
    session
}

impl Session {
    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let mut server = self.server.lock().await;
        server.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn ask(&self, method: &str, params: Value) -> u32 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send(json!({ "id": id, "method": method, "params": params })).await;
        id
    }

    /// The answer, and every line up to it.
    async fn answer_to(&self, id: u32, approves: bool) -> (Value, String) {
        let mut all = String::new();
        loop {
            let line = self.server.lock().await.1.next_line().await.unwrap().unwrap();
            let message: Value = line.parse().unwrap();
            all += &line;
            match message["method"].as_str() {
                Some("elicitation/create") => {
                    self.send(json!({ "id": message["id"], "result": action(approves) })).await
                }
                None if message["id"] == id => return (message, all),
                _ => {}
            }
        }
    }
}

impl Path for Session {
    async fn listing(&self) -> String {
        self.answer_to(self.ask("tools/list", json!({})).await, false).await.1
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let arguments: Value = arguments.parse().unwrap();
        let id = self.ask("tools/call", json!({ "name": tool, "arguments": arguments })).await;
        tokio::select! {
            (answer, all) = self.answer_to(id, approves) => return Seen { text: text_of(&answer), all },
            () = cancel.cancelled() => {}
        }
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } })).await;
        // The server reads in order, so it has the cancellation once it has answered this.
        self.listing().await;
        Seen::default()
    }
}

/// Revision 2026-07-28, over HTTP.
pub struct Stateless {
    client: reqwest::Client,
    url: String,
    shape: Shape,
}

pub fn by_result(shape: Shape) -> impl AsyncFnOnce(Ledger) -> Stateless {
    async move |ledger| {
        let mut catalog = desk::catalog(&ledger).hook(Policy(ledger));
        if shape == Shape::Script {
            catalog = Catalog::new().merge(CodeMode::new(catalog)).unwrap();
        }
        Stateless { shape, ..Stateless::serving(catalog).await }
    }
}

/// An rmcp server with nothing of its own.
struct Other;

impl rmcp::ServerHandler for Other {}

pub async fn beside_rmcp(ledger: Ledger) -> Stateless {
    let server = Server::new(desk::catalog(&ledger).hook(Policy(ledger))).beside(Other);
    Stateless::of(|listener| drop(tokio::spawn(server.http(listener)))).await
}

impl Stateless {
    pub async fn serving(catalog: Catalog) -> Self {
        Self::of(|listener| drop(tokio::spawn(Server::new(catalog).http(listener)))).await
    }

    async fn of(serve: impl FnOnce(TcpListener)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        serve(listener);
        Self { client: reqwest::Client::new(), url, shape: Shape::Plain }
    }

    pub async fn ask(&self, method: &str, mut params: Value) -> Value {
        params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
        let mut request = self.client.post(&self.url).header("accept", "application/json, text/event-stream");
        request = request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method);
        if let Some(name) = params["name"].as_str() {
            request = request.header("mcp-name", name);
        }
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let text = request.json(&body).send().await.unwrap().text().await.unwrap();
        let json = text.lines().find_map(|line| line.strip_prefix("data: {").map(|_| &line[6..]));
        json.unwrap_or(&text).parse().unwrap()
    }

    /// Calls a tool as a client does, with `approves` deciding about the message of each form.
    pub async fn call_tool(
        &self,
        tool: &str,
        arguments: &str,
        mut approves: impl FnMut(&str) -> bool,
    ) -> Seen {
        let mut params = json!({ "name": tool, "arguments": arguments.parse::<Value>().unwrap() });
        let mut all = String::new();
        loop {
            let answer = self.ask("tools/call", params.clone()).await;
            all += &answer.to_string();
            let Some(form) = answer["result"]["inputRequests"]["decision"]["params"]["message"].as_str()
            else {
                return Seen { text: text_of(&answer), all };
            };
            params["inputResponses"] = json!({ "decision": action(approves(form)) });
            params["requestState"] = answer["result"]["requestState"].clone();
        }
    }
}

impl Path for Stateless {
    async fn listing(&self) -> String {
        self.ask("tools/list", json!({})).await.to_string()
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let (tool, arguments) = match self.shape {
            Shape::Script => ("run_code", script(tool, arguments)),
            _ => (tool, arguments.to_owned()),
        };
        tokio::select! {
            seen = self.call_tool(tool, &arguments, |_| approves) => seen,
            () = cancel.cancelled() => Seen::default(),
        }
    }
}
