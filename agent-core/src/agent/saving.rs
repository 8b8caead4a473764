//! What a saved run keeps of its set-up, and whether this agent can go on with one.

use std::collections::BTreeMap;

use super::definition::Agent;
use super::env::RunOptions;
use super::error::RunErrorKind;
use crate::run::{Fact, Limits, Step};
use crate::snapshot::breaches;
use crate::store::{Opened, Runs, Setup, StoreError};

/// Why a run could not begin.
pub(super) type Refusal = (RunErrorKind, String);

impl Agent {
    /// Gives the run with the facts that take it over, which are none if it has ended.
    pub(super) async fn reopen(
        &self,
        runs: &Runs,
        run_id: &str,
        limits: Option<Limits>,
        options: &mut RunOptions,
    ) -> Result<(Opened, Vec<Fact>), Refusal> {
        let opened = runs.reopen(run_id).await.map_err(refusal)?;
        let facts: Vec<Fact> = limits.map(Fact::Limited).into_iter().chain([Fact::Resumed]).collect();
        let mut resumed = opened.state.clone();
        facts.iter().for_each(|fact| resumed.apply(fact.clone()));
        let has_ended = matches!(resumed.next(), Step::Done(_));

        let fault = match (opened.setup.is_typed, options.answer.is_some()) {
            (true, false) => {
                Some("it asked for a typed answer, so resume it with `.output::<T>()`".to_owned())
            }
            (false, true) => Some("it did not ask for a typed answer".to_owned()),
            _ if has_ended => None,
            _ if runs.is_claimed(run_id) && self.is_stranger_to(&opened.setup) => {
                let name = opened.setup.agent.as_deref().unwrap_or_default();
                Some(format!(
                    "it is a run of the agent {name:?}, so a worker resumes it only with that agent"
                ))
            }
            _ if opened.is_overtaken => Some("its conversation has gone on without it".to_owned()),
            _ => self.breaking_change(&opened),
        };
        if let Some(fault) = fault {
            opened.journal.release().await;
            return Err((RunErrorKind::Setup, format!("run {run_id} cannot be resumed: {fault}")));
        }
        if options.system.is_empty() {
            options.system.clone_from(&opened.setup.system);
        }
        options.tool_choice = opened.setup.tool_choice.clone();
        if has_ended {
            return Ok((opened, Vec::new()));
        }
        opened.journal.retake_conversation(opened.state.id).await;
        Ok((opened, facts))
    }

    /// A host that names the run has chosen the agent for it. A worker is handed every run in its store.
    fn is_stranger_to(&self, setup: &Setup) -> bool {
        setup.agent.as_deref().is_some_and(|name| self.name() != Some(name))
    }

    /// Only the tools that have an open call count, since the model is shown the others anew.
    fn breaking_change(&self, Opened { state, setup, .. }: &Opened) -> Option<String> {
        let now: BTreeMap<_, _> = self.catalogs().into_iter().collect();
        let mut open = state.open_tools("");
        open.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        open.dedup();
        let changes = open.into_iter().flat_map(|(path, tool, contract)| {
            let spec = now.get(&path).and_then(|catalog| catalog.get(tool));
            let contract = contract.or_else(|| setup.contract(&path, tool));
            contract.map(|contract| breaches(contract, spec)).unwrap_or_default()
        });
        let changes: Vec<String> = changes.take(5).collect();
        (!changes.is_empty()).then(|| format!("its tools have changed incompatibly ({})", changes.join("; ")))
    }
}

impl RunOptions {
    pub(super) fn setup(&self, agent: &Agent) -> Setup {
        Setup {
            agent: agent.name().map(str::to_owned),
            system: self.system.clone(),
            tool_choice: self.tool_choice.clone(),
            is_typed: self.answer.is_some(),
            ..Setup::default()
        }
    }
}

pub(super) fn refusal(error: StoreError) -> Refusal {
    (RunErrorKind::Store(error.kind()), error.to_string())
}
