//! A store whose decided run has the name of the agent that began it.

use std::fs;

use agent_core::agent::Stop;
use agent_core::store::{Runs, SqliteStore, Worker};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_core::{Agent, tool, tools};
use agent_tests::stored;

/// Refund the order.
#[tool(confirmation)]
fn refund() -> &'static str {
    "refunded"
}

#[tokio::test]
async fn a_worker_is_told_the_agent_and_finishes_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("runs.db");
    fs::write(&copy, fs::read(stored("store-v3-named.db")).unwrap()).unwrap();
    let runs = Runs::new(SqliteStore::open(copy).unwrap());

    let stop = Cancel::new();
    let worker = Worker::new(&runs).until(&stop);
    worker
        .serve(move |due| {
            stop.cancel();
            assert_eq!(due.agent.as_deref(), Some("shop"));
            let agent = Agent::builder(ScriptedModel::new().text("Done.")).name("shop").tools(tools![refund]);
            agent.build().unwrap().resume(&due.runs, &due.run_id)
        })
        .await;
    let run = runs.get(&runs.list().await.unwrap()[0].run_id).await.unwrap();
    assert_eq!(run.stop, Stop::Finished);
    assert_eq!(run.tool_calls[0].outcome.as_ref().unwrap().as_str(), "refunded");
}
