//! `runs`, and the store behind `--store`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_core::store::{Runs, StoreError, StoreErrorKind};
use agent_core::tool::Decision;
use agent_core::{ToolError, ToolOutput};
use clap::{Args, Subcommand};
use serde_json::json;

use super::Cli;
use super::arguments::RunOptions;
use super::output::{fail, note, put, put_json};
use super::report::{Report, timestamp};
use super::run::Task;
use super::terminal::operator;

#[derive(Subcommand)]
pub(super) enum RunsCommand {
    /// Go on with a run, after a decision, a failure or a crash.
    #[command(mut_arg("store", |store| store.required(true)))]
    Resume {
        /// The id of the run.
        run: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Show the runs, the most recently changed first.
    List(Saved),
    /// Print what a run has done and what it waits for, as JSON.
    Show(OneRun),
    /// Erase a run.
    Delete(OneRun),
    /// End a run for good. Its pending calls never run.
    Cancel(OneRun),
    /// Erase the runs that have not changed for some days, unless they wait for a person.
    Prune {
        /// How many days.
        days: u32,
        #[command(flatten)]
        saved: Saved,
    },
    /// Let a pending call run, once.
    Approve {
        #[command(flatten)]
        call: OneCall,
        /// Run it with these arguments instead.
        #[arg(long, value_name = "JSON")]
        edit: Option<String>,
        /// Let the later calls of its tool in this conversation run too.
        #[arg(long)]
        always: bool,
    },
    /// Refuse a pending call.
    Deny {
        #[command(flatten)]
        call: OneCall,
        /// What the model is told.
        #[arg(default_value = "")]
        reason: String,
    },
    /// Answer a question that the model asked, or a tool's form.
    Answer {
        #[command(flatten)]
        call: OneCall,
        /// The answer.
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Give the result of a call that was in flight when its process died.
    Settle(GivenResult),
    /// Give the result of a pending call of an external tool.
    Complete(GivenResult),
}

#[derive(Args)]
pub(super) struct GivenResult {
    #[command(flatten)]
    call: OneCall,
    /// What the model is told.
    text: String,
    /// The call failed.
    #[arg(long)]
    failed: bool,
}

#[derive(Args)]
pub(super) struct Saved {
    /// The SQLite file.
    #[arg(long, value_name = "FILE")]
    store: PathBuf,
    /// Whose runs.
    #[arg(long)]
    owner: Option<String>,
}

#[derive(Args)]
pub(super) struct OneRun {
    /// The id of the run.
    run: String,
    #[command(flatten)]
    saved: Saved,
}

#[derive(Args)]
pub(super) struct OneCall {
    #[command(flatten)]
    of: OneRun,
    /// The id of the call.
    call: String,
}

impl Cli {
    pub(super) async fn runs(&self, command: RunsCommand) -> u8 {
        let done = async {
            match command {
                RunsCommand::Resume { run, options } => {
                    return Ok(self.run_once(Task::Resume(run), &options).await);
                }
                RunsCommand::List(saved) => list(&saved.open()?).await?,
                RunsCommand::Show(OneRun { run, saved }) => {
                    put_json(&Report::of(&Ok(saved.open()?.get(&run).await?)))
                }
                RunsCommand::Delete(OneRun { run, saved }) => saved.open()?.delete(&run).await?,
                RunsCommand::Cancel(OneRun { run, saved }) => saved.open()?.cancel(&run).await?,
                RunsCommand::Prune { days, saved } => {
                    let pruned = saved.open()?.prune(Duration::from_hours(24 * u64::from(days))).await?;
                    note(format_args!("Runs erased: {pruned}"));
                }
                RunsCommand::Approve { call, edit, always } => {
                    let decision = edit.map_or_else(Decision::approve, Decision::edit);
                    call.decide(if always { decision.always() } else { decision }).await?
                }
                RunsCommand::Deny { call, reason } => call.decide(Decision::deny(reason)).await?,
                RunsCommand::Answer { call, text } => call.decide(Decision::answer(text)).await?,
                RunsCommand::Settle(given) => {
                    let OneCall { of, call } = &given.call;
                    of.saved.open()?.settle(&of.run, call, given.outcome()).await?;
                }
                RunsCommand::Complete(given) => {
                    let OneCall { of, call } = &given.call;
                    of.saved.open()?.complete(&of.run, call, given.outcome()).await?;
                }
            }
            Ok::<_, StoreError>(0)
        };
        done.await.unwrap_or_else(fail)
    }
}

async fn list(runs: &Runs) -> Result<(), StoreError> {
    let listed = runs.list().await?;
    put(&format!("{:32}  {:20}  STATE\n", "RUN", "CHANGED"));
    for run in listed {
        let state = json!(run.stop);
        put(&format!(
            "{}  {:.0}  {}\n",
            run.run_id,
            timestamp(run.updated_at),
            state.as_str().unwrap_or_default()
        ));
    }
    Ok(())
}

impl Saved {
    fn open(&self) -> Result<Runs, StoreError> {
        open_store(&self.store, self.owner.as_deref(), false)
    }
}

impl GivenResult {
    fn outcome(&self) -> Result<ToolOutput, ToolError> {
        if self.failed { Err(ToolError::failed(&self.text)) } else { Ok(ToolOutput::text(&self.text)) }
    }
}

impl OneCall {
    async fn decide(&self, decision: Decision) -> Result<(), StoreError> {
        self.of.saved.open()?.decide(&self.of.run, &self.call, decision.by(operator())).await
    }
}

pub(super) fn open_store(file: &Path, owner: Option<&str>, may_create: bool) -> Result<Runs, StoreError> {
    if !may_create && !file.exists() {
        return Err(StoreError::new(
            StoreErrorKind::NotFound,
            format!("there is no store at {}", file.display()),
        ));
    }
    sqlite(file).map(|runs| owner.map_or(runs.clone(), |owner| runs.owned_by(owner)))
}

#[cfg(feature = "sqlite")]
fn sqlite(file: &Path) -> Result<Runs, StoreError> {
    agent_core::store::SqliteStore::open(file).map(Runs::new)
}

#[cfg(not(feature = "sqlite"))]
fn sqlite(_: &Path) -> Result<Runs, StoreError> {
    Err(StoreError::new(
        StoreErrorKind::Refused,
        "--store needs the `sqlite` feature of agent-tools: turn it on in Cargo.toml",
    ))
}
