//! The same operations in a store of 10,000 runs and in one of 100,000.

use std::time::{Instant, SystemTime};

use agent_core::agent::Stop;
use agent_core::store::{Runs, Store};
use agent_postgres::PostgresStore;
use futures_util::StreamExt;

use crate::{agent, median, store};

const TRIES: usize = 200;

/// A tenth of the runs are the conversations of one owner, and each other owner has 90 runs.
async fn filled(size: usize) -> PostgresStore {
    let store = store(&format!("runs_{size}")).await;
    let runs = Runs::new(store.clone());
    let agent = agent("look", 0);
    let filling = futures_util::stream::iter(0..size).for_each_concurrent(200, async |number| {
        let run = match number % 10 {
            0 => agent.run("Hello.").saved_in(&runs.owned_by("talker")).in_conversation(number.to_string()),
            _ => agent.run("Hello.").saved_in(&runs.owned_by((number / 100).to_string())),
        };
        run.await.expect("the run ends");
    });
    filling.await;
    store
}

/// The milliseconds of each operation.
async fn measure(store: &PostgresStore, round: usize) -> [f64; 4] {
    let runs = Runs::new(store.clone());
    let agent = agent("enter", 1);
    let id = agent.run("Go in.").saved_in(&runs).await.expect("the run waits").run_id;
    let call = runs.get(&id).await.expect("it can be read").pending.remove(0).id;
    runs.decide(&id, &call, true).await.expect("it is decided");

    let mut last = Instant::now();
    let mut lap = || std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64() * 1000.0;
    assert_eq!(runs.owned_by((round % 100).to_string()).list().await.expect("they are listed").len(), 90);
    let listing = lap();
    let page = runs.owned_by("talker").conversations(None, 20).await.expect("they are listed");
    assert_eq!(page.conversations.len(), 20);
    let paging = lap();
    assert_eq!(
        store.due("run/", SystemTime::now(), 64).await.expect("it looks").map(|due| due.len()),
        Some(1)
    );
    let looking = lap();
    assert_eq!(agent.resume(&runs, &id).await.expect("the run ends").stop, Stop::Finished);
    [listing, paging, looking, lap()]
}

pub(crate) async fn print() {
    let stores = [filled(10_000).await, filled(100_000).await];
    let mut rounds = Vec::new();
    for round in 0..TRIES {
        rounds.push([measure(&stores[0], round).await, measure(&stores[1], round).await]);
    }
    println!("\n| Milliseconds | Among 10,000 runs | Among 100,000 | Ratio |\n|---|---|---|---|");
    let names = [
        "List an owner's 90 runs",
        "List a page of conversations",
        "A worker's look",
        "Resume a run to its end",
    ];
    for (row, name) in names.into_iter().enumerate() {
        let [few, many] = [0, 1].map(|store| median(rounds.iter().map(|round| round[store][row]).collect()));
        println!("| {name} | {few:.2} | {many:.2} | {:.2} |", many / few);
    }
}
