//! `runs`: the commands for saved runs.

use std::path::PathBuf;
use std::time::Duration;

use agent_core::store::{Runs, StoreError};
use agent_core::tool::Decision;
use agent_core::{ToolError, ToolOutput};
use clap::{Args, Subcommand};
use serde_json::json;

use super::Cli;
use super::arguments::RunOptions;
use super::output::{fail, note, put, put_json};
use super::report::{Report, timestamp};
use super::run::Task;
use super::store::{copy_store, open_store};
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
    /// Keep resuming the runs that were decided, have expired or lost their process. Without `--owner`, those of all.
    Work {
        /// A model string, as for `run`.
        #[arg(long, env = "AGENT_MODEL")]
        model: String,
        #[command(flatten)]
        saved: Saved,
    },
    /// Copy a whole store into another, such as a SQLite file into Postgres.
    Copy {
        /// The store to copy, which nothing may be using.
        #[arg(long, value_name = "FILE|URL")]
        store: PathBuf,
        /// The store to copy it into.
        #[arg(long, value_name = "FILE|URL")]
        to: PathBuf,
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
    /// The SQLite file, or a `postgres://` URL.
    #[arg(long, value_name = "FILE|URL")]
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
                RunsCommand::Work { model, saved } => {
                    return Ok(self.work(&saved.open().await?, model).await);
                }
                RunsCommand::Copy { store, to } => {
                    note(format_args!("Logs copied: {}", copy_store(&store, &to).await?));
                }
                RunsCommand::List(saved) => list(&saved.open().await?).await?,
                RunsCommand::Show(OneRun { run, saved }) => {
                    put_json(&Report::of(&Ok(saved.open().await?.get(&run).await?)))
                }
                RunsCommand::Delete(OneRun { run, saved }) => saved.open().await?.delete(&run).await?,
                RunsCommand::Cancel(OneRun { run, saved }) => saved.open().await?.cancel(&run).await?,
                RunsCommand::Prune { days, saved } => {
                    let pruned =
                        saved.open().await?.prune(Duration::from_hours(24 * u64::from(days))).await?;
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
                    of.saved.open().await?.settle(&of.run, call, given.outcome()).await?;
                }
                RunsCommand::Complete(given) => {
                    let OneCall { of, call } = &given.call;
                    of.saved.open().await?.complete(&of.run, call, given.outcome()).await?;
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
    async fn open(&self) -> Result<Runs, StoreError> {
        open_store(&self.store, self.owner.as_deref(), false).await
    }
}

impl GivenResult {
    fn outcome(&self) -> Result<ToolOutput, ToolError> {
        if self.failed { Err(ToolError::failed(&self.text)) } else { Ok(ToolOutput::text(&self.text)) }
    }
}

impl OneCall {
    async fn decide(&self, decision: Decision) -> Result<(), StoreError> {
        self.of.saved.open().await?.decide(&self.of.run, &self.call, decision.by(operator())).await
    }
}
