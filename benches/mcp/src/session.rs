//! The least of an MCP client: blocking pipes, and only the fields that are checked.

use std::collections::HashSet;
use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const LIST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;

#[derive(Deserialize)]
pub struct Reply {
    pub id: u32,
    result: Called,
}

impl Reply {
    pub fn is_right(&self) -> bool {
        self.result.value.sum == self.id + 7
    }
}

#[derive(Deserialize)]
struct Called {
    #[serde(rename = "structuredContent")]
    value: Sum,
}

#[derive(Deserialize)]
struct Sum {
    sum: u32,
}

pub struct Session {
    server: Child,
    output: BufReader<ChildStdout>,
    line: String,
    last_id: u32,
}

impl Session {
    /// Starts a server, and returns once it has listed its tool.
    pub fn start(command: &[String]) -> Result<Self> {
        let mut server = Command::new(&command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(server.stdout.take().ok_or("stdout is not piped")?);
        let mut session = Self { server, output, line: String::new(), last_id: 1 };
        session.send(&format!("{INITIALIZE}\n"))?;
        session.receive()?;
        session.send(&format!("{INITIALIZED}\n{LIST}\n"))?;
        let listed: Value = session.receive()?.parse()?;
        if listed["result"]["tools"][0]["name"] != "add" {
            return Err(format!("{command:?} does not list `add`: {listed}").into());
        }
        Ok(session)
    }

    /// Keeps `in_flight` calls going for `time`, checks every answer, and gives the calls a second.
    pub fn rate(&mut self, in_flight: usize, time: Duration) -> Result<f64> {
        let began = Instant::now();
        let mut waiting = HashSet::new();
        let mut answered = 0;
        loop {
            while waiting.len() < in_flight && began.elapsed() < time {
                self.last_id += 1;
                let id = self.last_id;
                let params = format_args!(r#"{{"name":"add","arguments":{{"a":{id},"b":7}}}}"#);
                let call =
                    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
                self.send(&(call + "\n"))?;
                waiting.insert(id);
            }
            if waiting.is_empty() {
                return Ok(f64::from(answered) / began.elapsed().as_secs_f64());
            }
            let line = self.receive()?;
            match serde_json::from_str::<Reply>(line) {
                Ok(reply) if reply.is_right() && waiting.remove(&reply.id) => answered += 1,
                _ => return Err(format!("a wrong answer: {line:?}").into()),
            }
        }
    }

    fn send(&mut self, lines: &str) -> Result<()> {
        Ok(self.server.stdin.as_mut().ok_or("stdin is not piped")?.write_all(lines.as_bytes())?)
    }

    fn receive(&mut self) -> Result<&str> {
        self.line.clear();
        self.output.read_line(&mut self.line)?;
        Ok(&self.line)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}
