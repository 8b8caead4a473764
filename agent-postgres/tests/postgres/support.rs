use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::agent::{RunResult, Stop};
use agent_core::store::{MemoryStore, Runs, SqliteStore, Store, Worker};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_core::{Agent, ToolContext, tool, tools};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::servers::Server;

const DEADLINE: Duration = Duration::from_secs(120);

/// The data of one store, which several replicas can open.
pub(crate) enum Backend {
    Memory(MemoryStore),
    Sqlite(TempDir),
    Postgres(Server),
}

impl Backend {
    pub(crate) fn memory() -> Self {
        Self::Memory(MemoryStore::new())
    }

    pub(crate) fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub(crate) fn postgres() -> Self {
        Self::Postgres(Server::start())
    }

    pub(crate) async fn runs(&self) -> Runs {
        match self {
            Self::Memory(store) => Runs::new(store.clone()),
            Self::Sqlite(folder) => Runs::new(sqlite_in(folder)),
            Self::Postgres(server) => Runs::new(server.store("").await),
        }
    }

    pub(crate) async fn store(&self) -> Box<dyn Store> {
        match self {
            Self::Memory(store) => Box::new(store.clone()),
            Self::Sqlite(folder) => Box::new(sqlite_in(folder)),
            Self::Postgres(server) => Box::new(server.store("").await),
        }
    }
}

pub(crate) fn sqlite_in(folder: &TempDir) -> SqliteStore {
    SqliteStore::open(folder.path().join("runs.db")).unwrap()
}

/// What the tools have done, and the switch that lets a waiting one go on.
#[derive(Clone, Default)]
pub(crate) struct Desk {
    done: Arc<Mutex<Vec<String>>>,
    pub(crate) gate: Cancel,
}

/// Notes that its call was dropped.
struct Waiting<'a>(&'a Desk);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.did("stopped waiting");
    }
}

#[tool]
impl Desk {
    /// Pay.
    #[tool]
    async fn pay(&self) {
        self.did("pay");
    }

    /// Refund an order.
    #[tool(confirmation)]
    async fn refund(&self, ctx: &ToolContext) {
        self.did(&format!("refund for {}", ctx.owner().unwrap_or("nobody")));
    }

    /// Wait for the gate.
    #[tool]
    async fn wait(&self) -> &'static str {
        let _waiting = Waiting(self);
        self.did("wait");
        self.gate.cancelled().await;
        "waited"
    }

    /// Wait for the gate, if a person agrees.
    #[tool(confirmation)]
    async fn wait_if_allowed(&self) {
        self.wait().await;
    }

    /// Add to the run's notes, and read them.
    #[tool]
    async fn jot(&self, ctx: &ToolContext, #[arg(default)] waits: bool) -> std::io::Result<String> {
        let file = ctx.run_folder()?.unwrap().join("notes");
        let notes = std::fs::read_to_string(&file).unwrap_or_default() + "x";
        std::fs::write(file, &notes)?;
        if waits {
            self.wait().await;
        }
        Ok(notes)
    }

    fn did(&self, what: &str) {
        self.done.lock().unwrap().push(what.to_owned());
    }

    pub(crate) fn done(&self) -> Vec<String> {
        self.done.lock().unwrap().clone()
    }

    pub(crate) async fn has_done(&self, what: &str) {
        eventually(async || self.done().iter().any(|done| done == what).then_some(())).await;
    }

    pub(crate) fn agent(&self, model: ScriptedModel) -> Agent {
        Agent::builder(model).tools(tools![Desk = self.clone()]).build().unwrap()
    }

    /// An agent that calls these tools one after another, and then says "Done."
    pub(crate) fn calling(&self, tools: &[&str]) -> Agent {
        self.agent(
            tools.iter().fold(ScriptedModel::new(), |model, tool| model.call(tool, "{}")).text("Done."),
        )
    }
}

pub(crate) async fn in_time<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, work).await.expect("it has not ended")
}

pub(crate) async fn eventually<T>(mut find: impl AsyncFnMut() -> Option<T>) -> T {
    in_time(async {
        loop {
            if let Some(found) = find().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await
}

pub(crate) async fn stopped(runs: &Runs, id: &str, stop: Stop) -> RunResult {
    eventually(async || runs.get(id).await.ok().filter(|run| run.stop == stop)).await
}

pub(crate) async fn only_run(runs: &Runs) -> String {
    let [run] = runs.list().await.unwrap().try_into().unwrap();
    run.run_id
}

pub(crate) fn worker(runs: &Runs) -> Worker {
    Worker::new(runs).interval(Duration::from_millis(10))
}

/// It works until the result is dropped.
pub(crate) fn work(runs: &Runs, agent: &Agent) -> JoinSet<()> {
    let agent = agent.clone();
    JoinSet::from_iter([worker(runs).serve(move |due| agent.resume(&due.runs, &due.run_id))])
}

/// `cargo test` builds it, but with `--test` only if `--example replica` is given too.
pub(crate) fn replica(folder: &Path) -> Command {
    let program = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/replica");
    let mut replica = Command::new(program);
    replica.env("LEDGER", folder.join("ledger")).env("TMPDIR", folder).env("AGENT_MODEL", "unused");
    replica
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/stored").join(name)
}

/// A process that does not outlive its test.
pub(crate) struct Killed(pub(crate) std::process::Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
