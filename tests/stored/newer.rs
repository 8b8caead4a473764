//! A store that this release shares with a later one, as during an upgrade.

use std::time::Duration;

use agent_core::store::{MemoryStore, Runs, Store, StoreErrorKind};
use agent_core::testing::ScriptedModel;
use serde_json::json;

use crate::office::{Done, office};

#[tokio::test]
async fn a_run_that_a_later_release_went_on_with_is_refused_and_left_as_it_is() {
    let store = MemoryStore::new();
    let runs = Runs::new(store.clone());
    let model = ScriptedModel::new().text("Hello.").call("ship", r#"{"kilos":1}"#);
    let agent = office(&model, &ScriptedModel::new(), &Done::default()).build().unwrap();
    let other = agent.run("Hello.").saved_in(&runs).await.unwrap().run_id;
    let id = agent.run("Ship.").saved_in(&runs).in_conversation("chat").await.unwrap().run_id;
    let key = format!("run/null/{id}");
    let newer = json!({"version": 999, "run": id, "entry": "unheard_of"});
    store.lock(&key).await.unwrap().append(newer.to_string()).await.unwrap();
    let before = store.read(&key).await.unwrap();

    for error in [
        runs.get(&id).await.unwrap_err(),
        runs.decide(&id, "call_1", true).await.unwrap_err(),
        runs.cancel(&id).await.unwrap_err(),
        runs.conversation("chat").await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), StoreErrorKind::Unreadable);
        assert!(error.to_string().contains("version 999"), "{error}");
    }
    for run in [agent.resume(&runs, &id), agent.run("More.").saved_in(&runs).in_conversation("chat")] {
        assert!(run.await.unwrap_err().to_string().contains("version 999"));
    }
    assert_eq!(runs.get(&other).await.unwrap().output, "Hello.");
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap(), 1);
    assert_eq!(store.read(&key).await.unwrap(), before);
}
