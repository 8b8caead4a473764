use agent_core::Agent;
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_tests::chat::{Client, catalog, configure};
use agent_tests::desk::Ledger;
use agent_tools::serve::Chat;
use tempfile::TempDir;
use tokio::process::Command;

pub struct Office {
    pub ledger: Ledger,
    pub runs: Runs,
    pub folder: TempDir,
}

impl Office {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { ledger: Ledger(folder.path().join("ledger")), runs: Runs::new(MemoryStore::new()), folder }
    }

    pub fn chat(&self) -> Chat {
        let agent = Agent::builder(ScriptedModel::new()).tools(catalog(&self.ledger));
        Chat::new(configure(agent, &self.ledger).build().unwrap(), &self.runs)
    }

    /// Each is a server of its own, on the one store.
    pub async fn client(&self) -> Client {
        Client::mounting(&self.chat()).await
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chat-fixture"));
        command.env_clear().env("LEDGER", &self.ledger.0).arg("serve");
        command
    }

    pub fn payments(&self) -> Vec<String> {
        self.ledger.lines().into_iter().filter(|line| line.starts_with("paid")).collect()
    }
}

pub async fn refusal(response: reqwest::Response) -> (u16, String) {
    (response.status().as_u16(), response.text().await.unwrap())
}
