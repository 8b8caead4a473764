use std::collections::BTreeSet;
use std::fs;

use agent_core::message::{Content, Message};
use agent_core::snapshot::Snapshot;
use agent_core::testing::{Replay, ScriptedModel};
use agent_core::{Agent, Conversation};
use agent_tests::stored;
use sha2::{Digest, Sha256};

#[test]
fn no_fixture_has_been_rewritten_or_removed() {
    let mut found = BTreeSet::new();
    for folder in ["", "histories/"] {
        for entry in fs::read_dir(stored(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_file() && name != "SHA256SUMS" && !name.starts_with('.') {
                let digest = Sha256::digest(fs::read(entry.path()).unwrap());
                let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
                found.insert(format!("{digest}  {folder}{name}"));
            }
        }
    }
    let listed = fs::read_to_string(stored("SHA256SUMS")).unwrap().lines().map(str::to_owned).collect();
    assert_eq!(Vec::from_iter(found.symmetric_difference(&listed)), [""; 0]);
}

#[tokio::test]
async fn a_compacted_conversation_goes_on_from_its_summary() {
    let saved = fs::read_to_string(stored("conversation-v1-compacted.json")).unwrap();
    let mut conversation: Conversation = serde_json::from_str(&saved).unwrap();
    let history = conversation.messages().to_vec();
    let summary = Content::Text("Summary of the conversation so far:\n\nInvoice 1 is paid.".into());
    assert_eq!(history[0], Message::User(vec![summary, Content::Text("Pay 2.".into())]));

    let model = ScriptedModel::new().text("Both.");
    let agent = Agent::builder(model.clone()).build().unwrap();
    agent.run("Which are paid?").continuing(&mut conversation).await.unwrap();
    assert_eq!(model.requests()[0].messages, [history, vec![Message::user("Which are paid?")]].concat());
}

#[test]
fn a_snapshot_with_every_effect_is_written_as_it_was() {
    let saved = fs::read_to_string(stored("snapshot-v1-effects.json")).unwrap();
    assert_eq!(saved.parse::<Snapshot>().unwrap().to_string(), saved);
}

#[tokio::test]
async fn a_recorded_failure_replays() {
    /// Draw a chart.
    #[agent_core::tool]
    fn chart() -> &'static str {
        "A chart."
    }

    let replay = Replay::load(stored("recording-v1-failure.json")).unwrap();
    let agent = Agent::builder(replay).system("Be brief.").tools(agent_core::tools![chart]).build().unwrap();
    let error = agent.run("Chart.").await.unwrap_err();
    assert!(error.to_string().contains("The provider said no."), "{error}");
    assert_eq!(error.partial().citations[0].source, "https://example.com/rates");
}
