//! Runs the command line of the harbour's catalog as a process.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub struct Program {
    command: Command,
    input: Vec<u8>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Program {
    pub fn new<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut command = Command::new(std::env::var_os("CARGO_BIN_EXE_harbour").expect("cargo sets it"));
        command
            .args(arguments)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self { command, input: Vec::new() }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn model(self, url: &str) -> Self {
        self.env("AGENT_MODEL", "openai-chat/mock").env("OPENAI_BASE_URL", url).env("OPENAI_API_KEY", "test")
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn start(mut self) -> Child {
        let mut child = self.command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(&self.input);
        child
    }

    pub fn run(self) -> Ran {
        Ran::of(self.start())
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// The most memory that the process has had.
pub fn peak_megabytes(child: &tokio::process::Child) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id().unwrap())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024 / 1_000_000
}
