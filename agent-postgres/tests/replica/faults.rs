//! Begins runs and works on everyone's, and stops at the point that the test has chosen. Points lie on both sides
//! of every write to the store and to the ledger.
//!
//! It reads `begin NAME`, and `pass N` to go on until the Nth point from here. It writes `point` when it is there,
//! `recorded KEY RECORD` for each result that the store has accepted, and `fenced` for each write that it has not.

use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, SystemTime};

use agent_core::store::{Log, LogSummary, Runs, Store, StoreError, Worker};
use agent_core::{Agent, BoxFuture};
use agent_postgres::PostgresStore;

use crate::plan::Plan;

type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

static POINTS_LEFT: Mutex<u64> = Mutex::new(u64::MAX);
static MAY_PASS: Condvar = Condvar::new();

pub(crate) fn point() {
    let mut left = POINTS_LEFT.lock().unwrap();
    if *left == 1 {
        // The store's thread goes on until the signal comes, so that also falls in the middle of a write.
        println!("point");
    }
    *left = left.saturating_sub(1);
    drop(MAY_PASS.wait_while(left, |left| *left == 0));
}

pub(crate) async fn serve(url: &str) {
    let store = loop {
        match PostgresStore::connect(url).await {
            Ok(store) => break store,
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    };
    let runs = Runs::new(Watched(store));
    let clerk = Plan(&[&[("pay", r#"{"invoice":4}"#)], &[("pay_large", r#"{"invoice":5}"#)]]);
    let clerk = Agent::builder(clerk).name("clerk").description("Pays.").tools(crate::catalog());
    let plan = Plan(&[
        &[("pay", r#"{"invoice":1}"#)],
        &[("pay", r#"{"invoice":2}"#), ("pay_large", r#"{"invoice":3}"#)],
        &[("ask_clerk", r#"{"prompt":"Pay."}"#)],
    ]);
    let agent = Agent::builder(plan).tools(crate::catalog()).tools(clerk.build().unwrap()).build().unwrap();

    let worker = Worker::new(&runs).interval(Duration::from_millis(50)).concurrency(2);
    let resumer = agent.clone();
    let runtime = tokio::runtime::Handle::current();
    runtime.spawn(worker.serve(move |due| resumer.resume(&due.runs, &due.run_id)));
    // This is the main thread, which runs no task, so it can block and is never held at a point.
    for line in std::io::stdin().lines().map(Result::unwrap) {
        match line.split_once(' ').unwrap() {
            ("begin", name) => {
                let run = agent.run("Pay.").saved_in(&runs.owned_by("payer")).in_conversation(name);
                runtime.spawn(run.into_future());
            }
            (_, points) => {
                *POINTS_LEFT.lock().unwrap() = points.parse().unwrap();
                MAY_PASS.notify_all();
            }
        }
    }
    // The test is gone, and a thread may be waiting at a point.
    std::process::exit(0);
}

struct Watched(PostgresStore);

struct WatchedLog {
    key: String,
    log: Box<dyn Log>,
}

impl Store for Watched {
    fn lock<'a>(&'a self, key: &'a str) -> Answer<'a, Box<dyn Log>> {
        Box::pin(async move {
            let log = self.0.lock(key).await?;
            point();
            Ok(Box::new(WatchedLog { key: key.to_owned(), log }) as _)
        })
    }

    fn read<'a>(&'a self, key: &'a str) -> Answer<'a, Vec<String>> {
        self.0.read(key)
    }

    fn due<'a>(
        &'a self,
        prefix: &'a str,
        now: SystemTime,
        limit: usize,
    ) -> Answer<'a, Option<Vec<LogSummary>>> {
        self.0.due(prefix, now, limit)
    }

    fn list<'a>(&'a self, prefix: &'a str) -> Answer<'a, Vec<LogSummary>> {
        self.0.list(prefix)
    }

    fn folder(&self) -> Option<&Path> {
        self.0.folder()
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> Answer<'a, ()> {
        self.0.delete(keys)
    }
}

impl Log for WatchedLog {
    fn append(&self, record: String) -> Answer<'_, ()> {
        Box::pin(async move {
            point();
            let (written, ()) = tokio::join!(self.log.append(record.clone()), async { point() });
            match &written {
                Ok(()) if record.contains(r#"{"fact":{"finished""#) => {
                    println!("recorded {} {record}", self.key)
                }
                Ok(()) => {}
                Err(_) => println!("fenced"),
            }
            point();
            written
        })
    }

    fn set_due(&self, at: Option<SystemTime>) {
        self.log.set_due(at);
    }

    fn lost(&self) -> BoxFuture<'static, StoreError> {
        self.log.lost()
    }

    fn release(&self) -> BoxFuture<'_, ()> {
        point();
        self.log.release()
    }
}
