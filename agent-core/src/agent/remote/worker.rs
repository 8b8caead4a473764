//! The half that works: it asks the model and makes calls, and keeps nothing between them.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::machine::{Facts, Job, Machine};
use super::sizes::Room;
use crate::agent::builtin::Answer;
use crate::agent::definition::Agent;
use crate::agent::env::{RunEnv, RunOptions};
use crate::agent::event::Events;
use crate::hook::CallHooks;
use crate::id::Id;
use crate::run::{Fact, Prompt};
use crate::tool::{Cancel, RunFolder, Scope, ToolError, Values};

/// An agent, ready to take single steps of any run.
#[derive(Clone)]
pub struct StepExecutor {
    /// Whose steps they are.
    pub agent: Agent,
    answer: Result<Option<Answer>, String>,
    /// Where runs keep their files.
    pub folder: Option<PathBuf>,
    /// Its driver keeps what is large in a store.
    pub has_store: bool,
}

impl StepExecutor {
    /// For answers in words.
    pub fn new(agent: Agent) -> Self {
        Self { agent, answer: Ok(None), folder: None, has_store: false }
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
        if self.agent.0.is_guarded && !machine.state.is_guarded {
            let prompt = if machine.state.is_fresh() { machine.prompt } else { Prompt::Absent };
            return Facts::of(vec![Fact::Guarded(prompt)]);
        }
        let room = Room { has_store: self.has_store && machine.room().has_store };
        let env = self.env(machine.state.id, machine.system.clone(), values, cancel, room);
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
        if room.holds(&facts) { facts } else { Facts::failure(room.exceeded_by("the model's reply")) }
    }

    /// Makes one call. `is_repeat` says that another worker may have begun it.
    pub async fn call(
        &self,
        job: Job,
        values: Result<Values, ToolError>,
        cancel: Cancel,
        is_repeat: bool,
    ) -> Facts {
        let room = Room { has_store: self.has_store && job.has_store };
        let env = match values {
            Ok(values) => self.env(job.run, String::new(), values, cancel, room),
            Err(error) => return job.ended_with(error),
        };
        // This worker's catalog may be newer than the one that called the tool safe to repeat.
        let entry = env.entry(env.active_agent(job.request.active_agent.as_deref()), job.tool());
        let is_safe = entry.is_some_and(|entry| job.request.is_safe_to_repeat(&entry.spec));
        if is_repeat && !is_safe {
            return job.lost();
        }
        let facts = Facts::of(env.within(job.time_left, env.call(job.run, job.request.clone())).await);
        if room.holds(&facts) {
            return facts;
        }
        let too_large = ToolError::failed("The tool ran, but its result is too large to be kept.");
        job.ended_with(too_large).and_failure(room.exceeded_by(&format!("the result of `{}`", job.tool())))
    }

    /// Removes the files of a run that has ended.
    pub fn tidy(&self, run_id: &str) {
        if let Ok(run) = run_id.parse() {
            RunFolder::new(run, self.folder.as_deref()).keep(false);
        }
    }

    fn env(&self, run: Id, system: String, values: Values, cancel: Cancel, room: Room) -> Arc<RunEnv> {
        let folder = RunFolder::new(run, self.folder.as_deref());
        folder.keep(true);
        let run_id = Some(run.to_string());
        let folder = Some(Arc::new(folder));
        let scope = Scope { run_id, folder, cancel: Some(cancel), values, ..Scope::default() };
        let answer = self.answer.clone().unwrap_or_default();
        // The rest of a cut result has to leave room for the history.
        let travels = Some(room.bytes() / 2);
        let options = RunOptions { system, answer, suspends: true, travels, ..RunOptions::default() };
        Arc::new(RunEnv::new(self.agent.clone(), scope, Events::default(), options))
    }
}
