//! The half that works: it asks the model and makes calls, and keeps nothing between them.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::machine::{Facts, Job, Machine, size_of};
use crate::agent::Agent;
use crate::agent::builtin::Answer;
use crate::agent::event::Events;
use crate::agent::host::{Host, Wishes};
use crate::id::Id;
use crate::run::{Fact, Kept};
use crate::tool::{Cancel, RunFolder, Scope, ToolError, Values};

/// An agent, ready to take single steps of any run.
pub struct Performer {
    agent: Agent,
    answer: Result<Option<Answer>, String>,
    /// Where runs keep their files.
    pub folder: Option<PathBuf>,
    /// No step gives facts that are larger.
    most_bytes: usize,
}

impl Performer {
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
        let host = self.host(machine.state.id, machine.system.clone(), values, cancel);
        if let Some(fault) =
            self.answer.as_ref().err().cloned().or_else(|| host.wishes.fault(&self.agent, &host.scope))
        {
            return Facts::failure(fault);
        }
        let asked =
            host.within(machine.time_left(), host.scope.unless_cancelled(host.ask(&machine.state))).await;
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
        let host = match values {
            Ok(values) => self.host(job.run, String::new(), values, cancel),
            Err(error) => return job.ended_with(error),
        };
        // This worker's catalog may be newer than the one that called the tool safe to repeat.
        let spec =
            host.entry(host.speaker(job.order.speaker.as_deref()), job.tool()).map(|entry| &entry.spec);
        let is_safe = spec
            .is_some_and(|spec| spec.is_idempotent() || (spec.always_asks() && job.order.decision.is_none()));
        if is_repeat && !is_safe {
            return job.lost();
        }
        let facts = Facts::of(host.within(job.time_left, host.call(job.order.clone())).await);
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

    fn host(&self, run: Id, system: String, values: Values, cancel: Cancel) -> Arc<Host> {
        let folder = RunFolder::new(run, self.folder.as_deref());
        folder.keep(true);
        let (run_id, folder) = (Some(run.to_string()), Some(Arc::new(folder)));
        let scope = Scope { run_id, folder, cancel: Some(cancel), values, ..Scope::default() };
        let answer = self.answer.clone().unwrap_or_default();
        let wishes =
            Wishes { system, answer, suspends: true, forgets_cut_results: true, ..Wishes::default() };
        Host::new(self.agent.clone(), scope, Events::default(), Kept::default(), wishes, None)
    }
}
