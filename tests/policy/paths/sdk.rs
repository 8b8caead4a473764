//! The official clients, each behind a script of `tests/mcp/peers` that takes one order on each line.

use std::process::Stdio;

use agent_tests::desk::Ledger;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::Mutex;

use super::{Call, Path, Seen, cli};

pub struct Sdk {
    driver: Mutex<(Child, Lines<BufReader<ChildStdout>>, u32)>,
    _server: Option<Child>,
}

pub fn open(script: &str, transport: &str, revision: &str) -> impl AsyncFnOnce(Ledger) -> Sdk {
    async move |ledger| {
        let mut place = env!("CARGO_BIN_EXE_harbour").to_owned();
        let mut server = None;
        if transport == "http" {
            let mut command = cli::command(&ledger);
            let child =
                server.insert(command.args(["mcp", "--http", "0"]).stderr(Stdio::piped()).spawn().unwrap());
            let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
            // The desk is guarded, which a server has to say.
            assert!(lines.next_line().await.unwrap().unwrap().contains("an MCP client's model is not"));
            place = lines.next_line().await.unwrap().unwrap().rsplit(' ').next().unwrap().to_owned();
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        }
        let python = || std::env::var("MCP_PYTHON").expect("run .ci/run mcp");
        let mut command = Command::new(if script.ends_with(".py") { python() } else { "node".into() });
        command.arg(format!("{}/mcp/peers/{script}", env!("CARGO_MANIFEST_DIR"))).args([&place, revision]);
        command.arg(&ledger.0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Sdk { driver: Mutex::new((child, lines, 0)), _server: server }
    }
}

impl Sdk {
    async fn order(&self, mut order: Value) -> Seen {
        let (child, lines, last_id) = &mut *self.driver.lock().await;
        *last_id += 1;
        order["id"] = (*last_id).into();
        child.stdin.as_mut().unwrap().write_all(format!("{order}\n").as_bytes()).await.unwrap();
        loop {
            let all = lines.next_line().await.unwrap().expect("the client has ended");
            let answer: Value = all.parse().unwrap();
            if answer["id"] == *last_id {
                return Seen { text: super::mcp::text_of(&answer), all };
            }
        }
    }
}

impl Path for Sdk {
    async fn listing(&self) -> String {
        self.order(json!({})).await.text
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let arguments: Value = arguments.parse().unwrap();
        tokio::select! {
            seen = self.order(json!({ "name": tool, "arguments": arguments, "approves": approves })) => return seen,
            () = cancel.cancelled() => {}
        }
        self.order(json!({ "cancels": true })).await;
        Seen::default()
    }
}
