//! The half that works: it asks the model and makes calls, and keeps nothing between them.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::machine::{Facts, Job, Machine, size_of};
use crate::agent::builtin::Answer;
use crate::agent::definition::Agent;
use crate::agent::env::{RunEnv, RunOptions};
use crate::agent::event::Events;
use crate::hook::CallHooks;
use crate::id::Id;
use crate::run::Fact;
use crate::tool::{Cancel, RunFolder, Scope, ToolError, Values};

/// An agent, ready to take single steps of any run.
pub struct StepExecutor {
    agent: Agent,
    answer: Result<Option<Answer>, String>,
    /// Where runs keep their files.
    pub folder: Option<PathBuf>,
    /// No step gives facts that are larger.
    most_bytes: usize,
}

impl StepExecutor {
    /// For answers in words.
    pub fn new(agent: Agent, most_bytes: usize) -> Self {
        Self { agent, answer: Ok(None), folder: None, most_bytes }
    }

    /// Asks every run for an answer of type `T`.
    pub fn output<T: DeserializeOwned + JsonSchema>(&mut self) {
        self.answer = Answer::of::<T>().map(Some);
    }

    /// Makes one model request.
    pub async fn ask(&self, machine: &Machine, values: Values, cancel: Cancel) -> Facts {
        if machine.lacks_limits {
            return Facts::of(vec![Fact::Limited(self.agent.0.options.limits)]);
        }
        let env = self.env(machine.state.id, machine.system.clone(), values, cancel);
        if let Some(fault) = self
            .answer
            .as_ref()
            .err()
            .cloned()
            .or_else(|| env.options.fault(&self.agent, &CallHooks::default(), &env.scope))
        {
            return Facts::failure(fault);
        }
        let asked =
            env.within(machine.time_left(), env.scope.unless_cancelled(env.ask(&machine.state))).await;
        let facts = Facts::of(asked.unwrap_or_default());
        if size_of(&facts) > self.most_bytes {
            return Facts::failure(format!("the model's reply is larger than {} bytes", self.most_bytes));
        }
        facts
    }

    /// Makes one call. `is_repeat` says that another worker may have begun it.
    pub async fn call(
        &self,
        job: Job,
        values: Result<Values, ToolError>,
        cancel: Cancel,
        is_repeat: bool,
    ) -> Facts {
        let env = match values {
            Ok(values) => self.env(job.run, String::new(), values, cancel),
            Err(error) => return job.ended_with(error),
        };
        // This worker's catalog may be newer than the one that called the tool safe to repeat.
        let entry = env.entry(env.active_agent(job.request.active_agent.as_deref()), job.tool());
        let is_safe = entry.is_some_and(|entry| job.request.is_safe_to_repeat(&entry.spec));
        if is_repeat && !is_safe {
            return job.lost();
        }
        let facts = Facts::of(env.within(job.time_left, env.call(job.run, job.request.clone())).await);
        if size_of(&facts) > self.most_bytes {
            let message = format!(
                "The tool ran, but its result is larger than {} bytes, and is lost.",
                self.most_bytes
            );
            return job.ended_with(ToolError::failed(message));
        }
        facts
    }

    /// Removes the files of a run that has ended.
    pub fn tidy(&self, run_id: &str) {
        if let Ok(run) = run_id.parse() {
            RunFolder::new(run, self.folder.as_deref()).keep(false);
        }
    }

    fn env(&self, run: Id, system: String, values: Values, cancel: Cancel) -> Arc<RunEnv> {
        let folder = RunFolder::new(run, self.folder.as_deref());
        folder.keep(true);
        let run_id = Some(run.to_string());
        let folder = Some(Arc::new(folder));
        let scope = Scope { run_id, folder, cancel: Some(cancel), values, ..Scope::default() };
        let answer = self.answer.clone().unwrap_or_default();
        let options = RunOptions { system, answer, suspends: true, travels: true, ..RunOptions::default() };
        Arc::new(RunEnv::new(self.agent.clone(), scope, Events::default(), options))
    }
}
