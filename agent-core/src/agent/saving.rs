//! Where a run's state comes from: a prompt, or a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::definition::Agent;
use super::env::RunOptions;
use super::error::RunErrorKind;
use crate::catalog::Catalog;
use crate::message::Content;
use crate::run::{Conversation, Fact, Limits, Step};
use crate::snapshot::{Impact, Snapshot};
use crate::store::{Opened, Runs, Setup, StoreError};

/// Why a run could not begin.
pub(super) type Refusal = (RunErrorKind, String);

impl Agent {
    fn snapshots(&self) -> &Arc<BTreeMap<String, Value>> {
        self.0.snapshots.get_or_init(|| {
            let as_json = |catalog: Catalog| catalog.snapshot().to_string().parse().unwrap_or_default();
            Arc::new(self.catalogs().into_iter().map(|(path, catalog)| (path, as_json(catalog))).collect())
        })
    }

    pub(super) async fn begin_saved(
        &self,
        runs: &Runs,
        limits: Limits,
        prompt: Vec<Content>,
        history: (Conversation, Option<String>),
        options: &RunOptions,
    ) -> Result<Opened, Refusal> {
        let system = options.system.clone();
        let tool_choice = options.tool_choice.clone();
        let setup = Setup {
            system,
            tool_choice,
            is_typed: options.answer.is_some(),
            catalogs: self.snapshots().clone(),
        };
        runs.begin(limits, prompt, history, setup).await.map_err(refusal)
    }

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
            _ if opened.is_overtaken => Some("its conversation has gone on without it".to_owned()),
            _ => self.breaking_change(&opened.setup),
        };
        if let Some(fault) = fault {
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

    fn breaking_change(&self, setup: &Setup) -> Option<String> {
        let now: BTreeMap<_, _> = self.catalogs().into_iter().collect();
        let mut changes = Vec::new();
        for (path, saved) in
            setup.catalogs.iter().filter(|(path, saved)| self.snapshots().get(*path) != Some(saved))
        {
            let saved: Snapshot = match saved.to_string().parse() {
                Ok(saved) => saved,
                Err(error) => return Some(error.to_string()),
            };
            let report = now.get(path).cloned().unwrap_or_default().snapshot().changes_since(&saved);
            let breaking = report.changes().iter().filter(|change| change.impact == Impact::Breaking);
            changes.extend(breaking.map(|change| format!("`{}`: {}", change.tool, change.what)));
        }
        changes.truncate(5);
        (!changes.is_empty()).then(|| format!("its tools have changed incompatibly ({})", changes.join("; ")))
    }
}

pub(super) fn refusal(error: StoreError) -> Refusal {
    (RunErrorKind::Store(error.kind()), error.to_string())
}
