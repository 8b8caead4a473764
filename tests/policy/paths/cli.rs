use agent_tests::desk::Ledger;
use serde_json::Value;
use tokio::process::Command;

use super::{Call, Path, Seen};

pub struct Cli(Ledger);

pub async fn open(ledger: Ledger) -> Cli {
    Cli(ledger)
}

pub fn command(ledger: &Ledger) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_harbour"));
    command.env_clear().env("DESK_LEDGER", &ledger.0).kill_on_drop(true);
    command
}

impl Cli {
    async fn run(&self, arguments: &[&str]) -> [String; 2] {
        let output = command(&self.0).args(arguments).output().await.unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

impl Path for Cli {
    async fn listing(&self) -> String {
        [self.run(&["list"]).await, self.run(&["schema"]).await].concat().concat()
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let words = ["call", tool, arguments, "--yes"];
        let printed = tokio::select! {
            printed = self.run(&words[..3 + usize::from(approves)]) => printed,
            () = cancel.cancelled() => return Seen::default(),
        };
        let report: Value = printed[0].parse().unwrap();
        let text = report["output"].as_str().map_or_else(|| report["error"].to_string(), str::to_owned);
        Seen { text, all: printed.concat() }
    }
}
