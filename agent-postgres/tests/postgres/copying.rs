//! From a SQLite file into another store.

use std::fs;
use std::time::SystemTime;

use agent_core::agent::Stop;
use agent_core::store::{LogSummary, MemoryStore, Runs, Store, StoreErrorKind, copy};
use agent_core::tool::Decision;

use crate::servers::Server;
use crate::support::*;

async fn contents(store: &dyn Store) -> Vec<(LogSummary, Vec<String>)> {
    let mut contents = Vec::new();
    for log in store.list("").await.unwrap() {
        let records = store.read(log.key()).await.unwrap();
        contents.push((log, records));
    }
    contents.sort_by(|a, b| a.0.key().cmp(b.0.key()));
    contents
}

/// Those whose names begin with one of these.
fn released_files(names: &[&str]) -> impl Iterator<Item = tempfile::TempDir> {
    let files = fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|file| names.iter().any(|name| file.file_name().unwrap().to_string_lossy().starts_with(name)))
        .map(|file| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("runs.db"), fs::read(file).unwrap()).unwrap();
            folder
        })
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn every_released_file_arrives_whole_with_its_times() {
    let server = Server::start();
    for (number, folder) in released_files(&["store-"]).enumerate() {
        let from = sqlite_in(&folder);
        let to = server.store(&format!("schema=copy_{number}")).await;
        let expected = contents(&from).await;
        assert_eq!(copy(&from, &to).await, Ok(expected.len()));
        assert_eq!(copy(&from, &to).await, Ok(0));
        assert!(!expected.is_empty() && contents(&to).await == expected);
    }
}

#[tokio::test]
async fn a_migrated_file_has_the_same_runs_due_as_its_copy() {
    let mut found = 0;
    for folder in released_files(&["store-v1", "store-v2"]) {
        let from = sqlite_in(&folder);
        let to = MemoryStore::new();
        copy(&from, &to).await.unwrap();
        let due = async |store: &dyn Store| {
            let due = store.due("", SystemTime::now(), 1000).await.unwrap().unwrap();
            due.iter().map(|log| log.key().to_owned()).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(due(&from).await, due(&to).await);
        found += due(&from).await.len();
    }
    assert!(found > 0);
}

#[tokio::test]
async fn a_run_from_before_marks_keeps_its_files_and_is_never_handed_an_empty_folder() {
    let [old, new] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let from = sqlite_in(&old);
    let runs = Runs::new(from.clone());
    let id = Desk::default().calling(&["refund"]).run("Go.").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", Decision::approve()).await.unwrap();
    let folder = from.folder().unwrap().join(format!("agent-run-{id}"));
    fs::create_dir_all(folder.join("inner")).unwrap();
    fs::write(folder.join("inner/kept"), "old ").unwrap();
    std::os::unix::fs::symlink("inner/kept", folder.join("notes")).unwrap();

    let to = sqlite_in(&new);
    assert_eq!((copy(&from, &to).await, copy(&from, &to).await), (Ok(1), Ok(0)));
    assert!(to.read(&format!("run/null/{id}")).await.unwrap()[1].contains("mark"));
    let runs = Runs::new(to);
    let _worker = work(&runs, &Desk::default().calling(&["jot"]));
    let ended = stopped(&runs, &id, Stop::Finished).await;
    assert_eq!(ended.tool_calls[1].outcome.as_ref().unwrap().to_string(), "old x");
    assert_eq!(fs::read_to_string(folder.join("notes")).unwrap(), "old ");
}

#[tokio::test]
async fn a_copy_overwrites_nothing_and_refuses_a_store_that_is_in_use() {
    let [from, to] = [(); 2].map(|()| MemoryStore::new());
    for (store, key, record) in [(&from, "a", "1"), (&from, "b", "2"), (&to, "b", "other")] {
        store.lock(key).await.unwrap().append(record.into()).await.unwrap();
    }
    let before = contents(&to).await;
    assert_eq!(copy(&from, &to).await.unwrap_err().kind(), StoreErrorKind::Refused);
    assert_eq!(contents(&to).await, before);

    let to = MemoryStore::new();
    let held = from.lock("b").await.unwrap();
    assert_eq!(copy(&from, &to).await.unwrap_err().kind(), StoreErrorKind::Busy);
    held.append("3".into()).await.unwrap();
    drop(held);
    assert_eq!(copy(&from, &to).await, Ok(1));
    assert_eq!(contents(&to).await, contents(&from).await);
}
