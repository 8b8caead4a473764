//! A worker's own rules, the folders of runs, and a store that a user has written.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agent_core::BoxFuture;
use agent_core::agent::Stop;
use agent_core::store::{Log, LogSummary, MemoryStore, Runs, Store, StoreError, StoreErrorKind};
use agent_core::testing::{ScriptedModel, check_store};
use agent_core::tool::{Decision, ToolErrorKind};

use crate::support::*;

/// Has only the methods that a store must have, and the disk of one machine.
struct Plain {
    logs: MemoryStore,
    folder: Option<PathBuf>,
    /// A fault for the suite to find: it cuts each record at a NUL.
    is_faulty: bool,
}

fn plain(logs: &MemoryStore, folder: Option<&Path>) -> Plain {
    Plain { logs: logs.clone(), folder: folder.map(Path::to_owned), is_faulty: false }
}

impl Store for Plain {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        self.logs.lock(key)
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        Box::pin(async move {
            let cut = |record: &String| record.split(|c| self.is_faulty && c == '\0').take(1).collect();
            Ok(self.logs.read(key).await?.iter().map(cut).collect())
        })
    }

    fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        self.logs.list(prefix)
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        self.logs.delete(keys)
    }
}

async fn decided_run(desk: &Desk, runs: &Runs) -> String {
    let id = desk.calling(&["refund"]).run("Go.").saved_in(runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", Decision::approve()).await.unwrap();
    id
}

#[tokio::test]
async fn the_suite_names_what_a_store_lacks_and_what_it_breaks() {
    let logs = MemoryStore::new();
    let report = check_store(&plain(&logs, None), &plain(&logs, None)).await;
    assert_eq!((report.failures.len(), report.lacks), (0, vec!["signal", "due"]));
    let report = check_store(&logs, &Plain { is_faulty: true, ..plain(&logs, None) }).await;
    assert!(report.failures[0].starts_with("any text can be a record"), "{report}");
    let report = check_store(&logs, &MemoryStore::new()).await;
    assert!(report.to_string().contains("a lock has one holder"), "{report}");
}

#[tokio::test]
async fn a_store_with_no_optional_method_has_a_worker_and_refuses_to_cancel_a_driven_run() {
    let runs = Runs::new(plain(&MemoryStore::new(), None));
    let desk = Desk::default();
    let id = decided_run(&desk, &runs).await;
    let _worker = work(&runs, &desk.calling(&["wait"]));
    desk.has_done("wait").await;
    assert_eq!(runs.cancel(&id).await.unwrap_err().kind(), StoreErrorKind::Busy);
    desk.gate.cancel();
    stopped(&runs, &id, Stop::Finished).await;
}

#[tokio::test(start_paused = true)]
async fn a_worker_for_one_owner_leaves_the_others_alone() {
    let runs = Runs::new(MemoryStore::new());
    let desk = Desk::default();
    decided_run(&desk, &runs.owned_by("ada/2")).await;
    decided_run(&desk, &runs.owned_by("ada")).await;
    let _worker = work(&runs.owned_by("ada"), &desk.calling(&[]));
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(desk.done(), ["refund for ada"]);
}

#[tokio::test(start_paused = true)]
async fn runs_that_cannot_be_resumed_are_tried_less_and_less_and_hold_up_no_other() {
    let runs = Runs::new(MemoryStore::new());
    let desk = Desk::default();
    for owner in ["a-panic", "an-error", "declined", "good"] {
        decided_run(&desk, &runs.owned_by(owner)).await;
    }
    let tries = Arc::new(AtomicUsize::new(0));
    let counted = tries.clone();
    let agent = desk.calling(&[]);
    let serving = worker(&runs).concurrency(1).serve(move |due| {
        counted.fetch_add(1, Ordering::Relaxed);
        let run = agent.resume(&due.runs, &due.run_id);
        async move {
            match due.owner.as_deref() {
                Some("a-panic") => std::panic::resume_unwind(Box::new("a mistake of the host")),
                Some("an-error") => Err("no such customer".to_owned()),
                Some("declined") => Ok(()),
                _ => run.await.map(drop).map_err(|error| error.to_string()),
            }
        }
    });
    tokio::time::timeout(Duration::from_secs(20), serving).await.unwrap_err();
    assert_eq!(desk.done(), ["refund for good"]);
    // Pauses that double from 10 ms leave room for 11 tries of each in that time.
    assert!((20..40).contains(&tries.load(Ordering::Relaxed)), "{tries:?}");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_takes_every_driver_down_fails_in_the_end() {
    let runs = Runs::new(MemoryStore::new());
    let desk = Desk::default();
    let id = decided_run(&desk, &runs).await;

    struct Hanging;
    impl agent_core::model::Model for Hanging {
        fn name(&self) -> &str {
            "hanging"
        }

        fn respond<'a>(
            &'a self,
            _: agent_core::model::Request<'a>,
        ) -> BoxFuture<'a, Result<agent_core::model::Reply, agent_core::model::ModelError>> {
            Box::pin(std::future::pending())
        }
    }
    let agent = desk.calling(&[]);
    let dying = agent.clone();
    tokio::spawn(worker(&runs).serve(move |due| {
        tokio::time::timeout(Duration::from_millis(1), dying.resume(&due.runs, &due.run_id).model(Hanging))
    }));
    stopped(&runs, &id, Stop::Failed).await;
    assert_eq!(agent.resume(&runs, &id).await.unwrap().output, "Done.");
    assert_eq!(desk.done(), ["refund for nobody"]);
}

#[tokio::test]
async fn a_run_whose_folder_is_on_another_replica_is_told_so() {
    let logs = MemoryStore::new();
    let disks = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [here, there] = disks.each_ref().map(|disk| Runs::new(plain(&logs, Some(disk.path()))));
    let desk = Desk::default();
    let model = ScriptedModel::new().call("jot", r#"{"waits": true}"#);
    let model =
        ["jot", "refund", "jot"].iter().fold(model, |model, tool| model.call(tool, "{}")).text("Done.");
    let agent = desk.agent(model.clone());

    // Its driver dies inside the very call that made the folder.
    let run = tokio::spawn(agent.run("Go.").saved_in(&here).into_future());
    eventually(async || logs.list("").await.unwrap().pop().filter(|log| log.last_record().contains("mark")))
        .await;
    run.abort();
    run.await.unwrap_err();
    let id = only_run(&there).await;
    let waiting = agent.resume(&there, &id).await.unwrap();
    assert_eq!(waiting.tool_calls[1].outcome.as_ref().unwrap_err().kind(), ToolErrorKind::NotAvailable);
    assert!(model.requests()[2].results()[0].text.contains("another replica"));
    assert_eq!(disks[1].path().read_dir().unwrap().count(), 0);

    here.decide(&id, &waiting.pending[0].id, Decision::approve()).await.unwrap();
    agent.resume(&here, &id).await.unwrap();
    assert_eq!(model.requests()[4].results()[0].text, "xx");
    assert_eq!(disks[0].path().read_dir().unwrap().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_replica_that_has_the_folder_gets_the_run_unless_it_is_gone() {
    for is_there in [true, false] {
        let logs = MemoryStore::new();
        let disks = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [home, away] = disks.each_ref().map(|disk| Runs::new(plain(&logs, Some(disk.path()))));
        let agent = Desk::default().calling(&["jot", "refund", "jot"]);
        let id = agent.run("Go.").saved_in(&home).await.unwrap().run_id;
        away.decide(&id, "call_2", Decision::approve()).await.unwrap();
        let _first = work(&away, &agent);
        tokio::time::sleep(Duration::from_millis(15)).await;
        let _second = is_there.then(|| work(&home, &agent));
        assert_eq!(stopped(&home, &id, Stop::Finished).await.tool_calls[2].outcome.is_ok(), is_there);
    }
}

#[tokio::test]
async fn in_sqlite_a_signal_to_a_process_that_died_stops_the_run_at_its_next_driver() {
    let folder = tempfile::tempdir().unwrap();
    let runs = Runs::new(sqlite_in(&folder));
    let desk = Desk::default();
    let id = decided_run(&desk, &runs).await;
    let key = format!("run/null/{id}");
    let processes = folder.path().join("runs.db-files/processes");
    let files = || processes.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let living = files();
    let dying = sqlite_in(&folder);
    let _lock = dying.lock(&key).await.unwrap();
    assert!(dying.signal(&key).await.unwrap());
    // To the others, a process whose file is gone has died.
    files().iter().filter(|file| !living.contains(file)).for_each(|file| std::fs::remove_file(file).unwrap());
    assert_eq!(desk.calling(&[]).resume(&runs, &id).await.unwrap().stop, Stop::Cancelled);
    assert!(desk.done().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_worker_leaves_a_run_to_the_agent_that_began_it() {
    let runs = Runs::new(MemoryStore::new());
    let desk = Desk::default();
    let named = |name, tools| desk.calling(tools).to_builder().name(name).build().unwrap();
    let id = named("shop", &["refund"]).run("Go.").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", Decision::approve()).await.unwrap();

    let _strangers = [work(&runs, &named("admin", &["pay"])), work(&runs, &desk.calling(&["pay"]))];
    // More tries than a run that gets no further is given before it fails.
    tokio::time::sleep(Duration::from_secs(600)).await;
    assert_eq!(desk.done(), [""; 0]);

    let _own = work(&runs, &named("shop", &[]));
    stopped(&runs, &id, Stop::Finished).await;
    assert_eq!(desk.done().len(), 1);
}

#[tokio::test]
async fn the_host_can_resume_a_run_with_a_renamed_agent() {
    let runs = Runs::new(MemoryStore::new());
    let desk = Desk::default();
    let named = |name, tools| desk.calling(tools).to_builder().name(name).build().unwrap();
    let id = named("shop", &["refund"]).run("Go.").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", Decision::approve()).await.unwrap();
    assert_eq!(named("store", &[]).resume(&runs, &id).await.unwrap().stop, Stop::Finished);
}
