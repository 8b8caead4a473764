use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use agent_core::agent::{AgentBuilder, RunResult};
use agent_core::store::{Runs, SqliteStore};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, Shared, ToolContext, tool, tools};

pub struct Disk(tempfile::TempDir);

impl Disk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn file(&self) -> PathBuf {
        self.0.path().join("runs.db")
    }

    /// As another process would see the file.
    pub fn runs(&self) -> Runs {
        Runs::new(SqliteStore::open(self.file()).unwrap())
    }

    /// Whether any file of the store has `text` in it.
    pub fn holds(&self, text: &str) -> bool {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rqF", text]).arg(self.0.path()).status().unwrap().success()
    }
}

/// What the bodies did, in order.
pub type Done = Arc<Mutex<Vec<String>>>;

pub struct Yard(Done);

#[tool]
impl Yard {
    /// Release a lot.
    #[tool(confirmation)]
    async fn release(
        &mut self,
        #[arg(range(max = 99))] lot: u32,
        #[arg(default = "north")] gate: String,
    ) -> u32 {
        self.0.lock().unwrap().push(format!("release {lot} {gate}"));
        lot
    }

    /// Count the lots.
    #[tool(read_only)]
    async fn count(&self) -> usize {
        self.0.lock().unwrap().push("count".into());
        0
    }
}

pub struct Post(Done);

#[tool]
impl Post {
    /// Send a letter, and take for ever if it is a slow one.
    #[tool]
    async fn send(&self, text: &str) -> &'static str {
        self.0.lock().unwrap().push(format!("send {text}"));
        if text == "slow" { std::future::pending().await } else { "sent" }
    }

    /// Add to the run's notes, and read them.
    #[tool]
    async fn jot(&self, ctx: &ToolContext, text: &str) -> std::io::Result<String> {
        let file = ctx.run_folder()?.unwrap().join("notes");
        self.0.lock().unwrap().push(file.display().to_string());
        let notes = std::fs::read_to_string(&file).unwrap_or_default() + text;
        std::fs::write(file, &notes).map(|()| notes)
    }
}

pub fn yard(model: &ScriptedModel) -> (AgentBuilder, Done) {
    let done = Done::default();
    (
        Agent::builder(model.clone())
            .tools(tools![Yard = Shared::new(Yard(done.clone())), Post = Post(done.clone())]),
        done,
    )
}

pub fn agent(model: &ScriptedModel) -> (Agent, Done) {
    let (builder, done) = yard(model);
    (builder.build().unwrap(), done)
}

pub fn log(done: &Done) -> Vec<String> {
    done.lock().unwrap().clone()
}

pub fn pending<T>(result: &RunResult<T>) -> Vec<String> {
    result.pending.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
}

/// Drives a run until its slow letter is under way, and then drops it as a crash would.
pub async fn crash(run: agent_core::agent::Run<'_>, done: &Done) {
    tokio::select! {
        ended = run.into_future() => panic!("{ended:?}"),
        () = under_way(done) => {}
    }
}

pub async fn under_way(done: &Done) {
    while !log(done).contains(&"send slow".into()) {
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}
