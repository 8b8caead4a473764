//! A store that is slow or busy holds up nothing else.

use std::sync::mpsc::channel;
use std::time::Duration;

use agent_core::agent::{Limits, RunErrorKind};
use agent_core::store::{MemoryStore, Runs, StoreErrorKind};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_tests::intercepted::intercepted;

use crate::support::*;

#[test]
fn a_full_blocking_pool_does_not_hold_the_store_up() {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    let (free, hung) = channel::<()>();
    runtime.spawn_blocking(move || hung.recv());
    let disk = Disk::new();
    let (agent, _) = agent(&ScriptedModel::new().text("Hi"));
    let run = agent.run("Hi").saved_in(&disk.runs()).in_conversation("chat");
    let ended = runtime.block_on(async { tokio::time::timeout(Duration::from_secs(60), run).await });
    drop(free);
    assert_eq!(ended.unwrap().unwrap().output, "Hi");
}

#[tokio::test(start_paused = true)]
async fn a_store_that_hangs_holds_no_run_past_its_time_or_its_cancellation() {
    for hangs_at in ["began", "replied", "rested"] {
        let store = intercepted(MemoryStore::new(), move |log, record| match record.contains(hangs_at) {
            true => Box::pin(std::future::pending()),
            false => log.append(record),
        });
        let runs = Runs::new(store);
        let (agent, _) = agent(&ScriptedModel::new().text("a").text("b"));
        let cancel = Cancel::new();
        let began = tokio::time::Instant::now();
        let timed = agent.run("go").saved_in(&runs).limits(Limits::new().time(Duration::from_secs(2)));
        let (timed, cancelled, ()) = tokio::join!(
            timed.into_future(),
            agent.run("go").saved_in(&runs).cancel_on(&cancel).into_future(),
            async {
                tokio::time::sleep(Duration::from_secs(1)).await;
                cancel.cancel();
            }
        );
        for error in [timed.unwrap_err(), cancelled.unwrap_err()] {
            assert_eq!(*error.kind(), RunErrorKind::Store(StoreErrorKind::Io), "{error}");
        }
        assert!(began.elapsed() < Duration::from_secs(8));
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_waits_for_sqlite() {
    let disk = Disk::new();
    let (agent, _) = agent(&ScriptedModel::new().call("count", "{}").text("None."));
    let began = tokio::time::Instant::now();
    assert_eq!(agent.run("go").saved_in(&disk.runs()).await.unwrap().output, "None.");
    assert_eq!(began.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn dropping_a_run_does_not_wait_for_another_writer() {
    let disk = Disk::new();
    let runs = disk.runs();
    let (agent, done) = agent(&ScriptedModel::new().call("send", r#"{"text":"slow"}"#).text("Here."));
    let mut run = agent.run("go").saved_in(&runs).in_conversation("chat").into_future();
    tokio::select! {
        ended = &mut run => panic!("{ended:?}"),
        () = under_way(&done) => {}
    }
    let other = rusqlite::Connection::open(disk.file()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    drop(run);
    // A drop that wrote would have had to give up, and would leave the rows for good.
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(
        agent.run("Hello?").saved_in(&disk.runs()).in_conversation("chat").await.unwrap().output,
        "Here."
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_next_run_can_begin_as_soon_as_one_is_dropped() {
    let disk = Disk::new();
    let stores = [disk.runs(), disk.runs()];
    for round in 0..30 {
        let model = ScriptedModel::new().call("send", r#"{"text":"slow"}"#).text("Here.");
        let (agent, done) = agent(&model);
        let mut stream = agent.run("go").saved_in(&stores[0]).in_conversation("chat").stream();
        tokio::select! {
            () = async { while stream.next().await.is_some() {} } => panic!("it ended"),
            () = under_way(&done) => {}
        }
        drop(stream);
        agent.run("Hello?").saved_in(&stores[round % 2]).in_conversation("chat").await.unwrap();
    }
}
