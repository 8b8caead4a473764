//! A store with a run for each thing that version 1 can record.

use std::fs;

use agent_core::agent::Stop;
use agent_core::store::{Runs, SqliteStore};
use agent_core::testing::ScriptedModel;
use agent_core::tool::ToolErrorKind;
use agent_core::{Decision, RunResult};
use agent_tests::stored;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::office::{Done, office};
use crate::report::report;

struct Archive {
    runs: Runs,
    /// What the release that wrote the store reported of each run and conversation.
    reports: Vec<Value>,
    model: ScriptedModel,
    done: Done,
    _folder: TempDir,
}

impl Archive {
    fn open() -> Self {
        let folder = TempDir::new().unwrap();
        let copy = folder.path().join("runs.db");
        fs::write(&copy, fs::read(stored("store-v1-every-fact.db")).unwrap()).unwrap();
        let reports = fs::read_to_string(stored("reports-v1-every-fact.jsonl")).unwrap();
        Self {
            runs: Runs::new(SqliteStore::open(copy).unwrap()).owned_by("ann"),
            reports: reports.lines().map(|line| line.parse().unwrap()).collect(),
            model: ScriptedModel::new().text("Done."),
            done: Done::default(),
            _folder: folder,
        }
    }

    fn id(&self, name: &str) -> &str {
        self.reports.iter().find(|line| line["name"] == name).unwrap()["run"].as_str().unwrap()
    }

    async fn decide(&self, name: &str, call: &str, decision: impl Into<Decision>) {
        self.runs.decide(self.id(name), call, decision).await.unwrap();
    }

    async fn resume(&self, name: &str) -> RunResult {
        let agent = office(&self.model, &ScriptedModel::new().text("Paid."), &self.done).build().unwrap();
        agent.resume(&self.runs, self.id(name)).await.unwrap()
    }
}

/// The reports were made when a call that waits was shown as given up. Only that may differ from `then`.
fn as_first_shown(now: Value, then: &Value) -> Value {
    let has_kind = |text: &str, kind: &str| text.ends_with(&format!(r#""kind":"{kind}"}}"#));
    match (now, then) {
        (Value::String(now), Value::String(old))
            if has_kind(&now, "pending") && (has_kind(old, "cancelled") || has_kind(old, "interrupted")) =>
        {
            then.clone()
        }
        (Value::Array(items), _) => {
            items.into_iter().enumerate().map(|(at, item)| as_first_shown(item, &then[at])).collect()
        }
        (Value::Object(fields), _) => {
            fields.into_iter().map(|(key, field)| (key.clone(), as_first_shown(field, &then[key]))).collect()
        }
        (now, _) => now,
    }
}

#[tokio::test]
async fn every_run_and_conversation_reads_as_it_did() {
    let Archive { runs, reports, _folder, .. } = Archive::open();
    let listed = runs.list().await.unwrap();
    assert_eq!(listed.len(), reports.iter().filter(|line| line["run"].is_string()).count());
    for line in &reports {
        if let Some(id) = line["run"].as_str() {
            assert_eq!(
                as_first_shown(report(&runs.get(id).await.unwrap()), &line["report"]),
                line["report"],
                "{}",
                line["name"]
            );
            let summary = listed.iter().find(|run| run.run_id == id).unwrap();
            assert_eq!(json!(summary.stop), line["report"]["stop"], "{}", line["name"]);
        } else {
            let conversation = runs.conversation(line["conversation"].as_str().unwrap()).await.unwrap();
            assert_eq!(
                as_first_shown(json!(conversation.messages()), &line["messages"]),
                line["messages"],
                "{}",
                line["conversation"]
            );
        }
    }
}

#[tokio::test]
async fn a_run_that_waits_inside_a_sub_agent_goes_on_there() {
    let archive = Archive::open();
    let run = "waits inside a sub-agent";
    archive.decide(run, "call_2/call_2", true).await;
    archive.decide(run, "call_2/call_3", Decision::deny("Too heavy.")).await;
    let result = archive.resume(run).await;
    assert_eq!((result.stop, result.output.as_str()), (Stop::Finished, "Done."));
    assert_eq!(archive.done.all(), ["pay_large 3"]);
    assert_eq!(result.tool_calls[1].outcome.as_ref().unwrap().as_str(), "Paid.");
    assert_eq!(archive.runs.conversation("delegated").await.unwrap().messages().len(), 4);
}

#[tokio::test]
async fn a_reply_with_several_writers_keeps_the_order_that_it_was_stored_with() {
    let archive = Archive::open();
    let run = "waits for two approvals among several writers";
    // The parcel is on other state than the payment before it, and so does not wait for that.
    archive.decide(run, "call_3", true).await;
    assert_eq!(archive.resume(run).await.stop, Stop::Suspended);
    assert_eq!(archive.done.all(), ["ship 3"]);

    archive.decide(run, "call_2", true).await;
    assert_eq!(archive.resume(run).await.stop, Stop::Finished);
    assert_eq!(archive.done.all(), ["ship 3", "pay_large 2", "pay 4"]);
}

#[tokio::test]
async fn a_run_in_a_compacted_conversation_goes_on_from_the_summary() {
    let archive = Archive::open();
    archive.decide("waits after a summary", "call_3", true).await;
    assert_eq!(archive.resume("waits after a summary").await.stop, Stop::Finished);
    assert_eq!(archive.done.all(), ["pay_large 3"]);
    let sent = json!(archive.model.requests()[0].messages).to_string();
    assert!(sent.contains("Invoice 1 is paid.") && !sent.contains("Pay 1."), "{sent}");
}

#[tokio::test]
async fn a_write_that_was_in_flight_is_not_made_again() {
    let archive = Archive::open();
    let result = archive.resume("died in a write").await;
    assert_eq!(result.tool_calls[1].outcome.as_ref().unwrap_err().kind(), ToolErrorKind::Interrupted);
    assert_eq!(archive.done.all(), ["pay 2"]);
}

#[tokio::test]
async fn a_run_whose_provider_was_down_asks_again() {
    let archive = Archive::open();
    assert_eq!(archive.resume("waits for its provider").await.output, "Done.");
    assert_eq!(archive.model.requests()[0].results()[0].text, "1");
    assert_eq!(archive.done.all(), [""; 0]);
}
