//! A store whose conversation has a prompt's id and a refused reply, and whose run has a cost and a limit on it.

use std::fs;

use agent_core::Conversation;
use agent_core::agent::Stop;
use agent_core::model::Cost;
use agent_core::store::{Runs, SqliteStore};
use agent_tests::stored;

#[tokio::test]
async fn ids_refused_replies_and_costs_are_read_as_they_were_written() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("runs.db");
    fs::write(&copy, fs::read(stored("store-v2-priced.db")).unwrap()).unwrap();
    let runs = Runs::new(SqliteStore::open(copy).unwrap());
    let run = runs.get(&runs.last_run("chat").await.unwrap().unwrap().run_id).await.unwrap();
    assert_eq!((run.stop, run.metrics.usage.cost), (Stop::MaxCost, Some(Cost::from_dollars(0.0011))));

    let serialised = fs::read_to_string(stored("conversation-v2-marks.json")).unwrap();
    let serialised: Conversation = serde_json::from_str(&serialised).unwrap();
    for mut conversation in [runs.conversation("chat").await.unwrap(), run.conversation, serialised] {
        assert_eq!(conversation.prompt_id(0), Some("u1"));
        assert_eq!([0, 1, 2].map(|position| conversation.is_withheld(position)), [false, true, true]);
        conversation.rewind(1).unwrap();
        assert!(conversation.prompt_id(0).is_some() && !conversation.is_withheld(1));
    }
}
