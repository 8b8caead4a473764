use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::Catalog;
use agent_core::tool::{Progress, ToolOutput};
use agent_tools::mcp::{Remote, Server};
use axum::Router;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdout, Command};

pub const FIXTURE: &str = env!("CARGO_BIN_EXE_mcp-fixture");
pub const HARBOUR: &str = env!("CARGO_BIN_EXE_harbour");

pub fn stub(manner: &str) -> Remote {
    Remote::command(FIXTURE).args(["stub", manner])
}

pub fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.specs().map(|spec| spec.name()).collect()
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), work).await.expect("it hung")
}

pub async fn with_progress(
    catalog: &Catalog,
    tool: &str,
    arguments: &str,
) -> (ToolOutput, Vec<Option<(u64, u64)>>) {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = reports.clone();
    let keep = move |progress: Progress| sink.lock().unwrap().push(progress.steps);
    let output = catalog.call(tool, arguments).on_progress(keep).await.unwrap();
    (output, reports.lock().unwrap().clone())
}

/// Serves `app` on loopback, and gives the URL of its `/mcp`.
pub async fn mount(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}

/// Starts `program mcp --http` on a free port, and gives its URL.
pub async fn listening(program: &str, token: Option<&str>) -> (Child, String) {
    let mut command = Command::new(program);
    command.args(["mcp", "--http", "0"]).env_clear().envs(token.map(|token| ("MCP_BEARER_TOKEN", token)));
    let mut child = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let url = lines.next_line().await.unwrap().unwrap().rsplit(' ').next().unwrap().to_owned();
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    (child, url)
}

pub fn app(server: Server) -> Router {
    Router::new().route("/mcp", server.route())
}

#[cfg(unix)]
pub fn terminate(child: &Child) {
    let kill = format!("kill {}", child.id().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// What a request of revision 2026-07-28 says about its client.
pub fn meta(capabilities: Value) -> Value {
    json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities })
}

/// A client on stdio that writes the protocol by hand.
pub struct Wire {
    pub child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Wire {
    pub fn start(program: &str, flags: &[&str]) -> Self {
        let mut command = Command::new(program);
        command.arg("mcp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// With a session of revision 2025-11-25.
    pub async fn initialized(mut self, capabilities: Value) -> Self {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" } });
        assert_eq!(self.ask("initialize", params).await["result"]["protocolVersion"], "2025-11-25");
        self.send(json!({ "method": "notifications/initialized" })).await;
        self
    }

    pub async fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&format!("{message}\n")).await;
    }

    pub async fn read(&mut self) -> Value {
        serde_json::from_str(&soon(self.lines.next_line()).await.unwrap().expect("the server hung up"))
            .unwrap()
    }

    /// Gives the next message, which need not be the answer.
    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 1, "method": method, "params": params })).await;
        self.read().await
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Closes both pipes.
    #[cfg(unix)]
    pub fn hang_up(mut self) -> Child {
        self.child.stdin.take();
        self.child
    }

    /// Ends the input, expects a clean exit with nothing more said, and gives stderr.
    pub async fn finish(mut self) -> String {
        self.child.stdin.take();
        assert_eq!(soon(self.lines.next_line()).await.unwrap(), None);
        let output = soon(self.child.wait_with_output()).await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

pub fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

pub fn call_text(tool: &str, arguments: &str, meta: &Value) -> String {
    let arguments =
        if arguments.is_empty() { String::new() } else { format!(r#", "arguments": {arguments}"#) };
    let params = format!(r#"{{"name": "{tool}", "_meta": {meta}{arguments}}}"#);
    format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}"#)
}

/// Runs the table that every entry path answers alike. `call` sends the arguments as they are written.
pub async fn check_table(mut call: impl AsyncFnMut(&str, &str) -> Value) {
    use agent_tests::cases::{Seen, cases, check, check_cut};
    let seen = |answer: Value| -> Seen {
        assert!(!answer.to_string().contains("_marker"), "{answer}");
        if answer["error"]["code"] == -32602 {
            return Err(("not_found".into(), answer["error"]["message"].to_string()));
        }
        if answer["error"]["code"] == -32021 {
            return Err(("forbidden".into(), "did not run".into()));
        }
        if answer["result"]["isError"] != true {
            return Ok(answer["result"]["structuredContent"]["result"].clone());
        }
        let error: Value = serde_json::from_str(text(&answer)).unwrap();
        Err((error["kind"].as_str().unwrap().into(), error["error"].as_str().unwrap().into()))
    };
    for (tool, arguments, expected) in cases() {
        // Cut-off text can only travel inside a string.
        let sent = if !arguments.is_empty() && !arguments.ends_with(['}', ']']) && arguments.starts_with('{')
        {
            json!(arguments).to_string()
        } else {
            arguments.clone()
        };
        check(tool, &arguments, &expected, &seen(call(tool, &sent).await));
    }
    check_cut(&seen(call("manifest", "{}").await));
    assert_eq!(seen(call("tide_now", "null").await), Ok("high".into()));
    let abyss = format!(r#"{{"pallets": 1, "ports": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert!(seen(call("load", &abyss).await).unwrap_err().1.contains("nested"));
}
