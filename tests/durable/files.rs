use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use agent_core::agent::{RunErrorKind, Stop};
use agent_core::store::{MemoryStore, Runs, SqliteStore, StoreError, StoreErrorKind};
use agent_core::testing::ScriptedModel;

use crate::support::*;
use agent_tests::intercepted::intercepted;

#[tokio::test]
async fn a_deleted_run_leaves_no_text_behind() {
    let disk = Disk::new();
    let runs = disk.runs();
    let mut ids = Vec::new();
    for n in 0..12 {
        let text = format!("secret_{n}_ ").repeat([1, 40, 2000][n % 3]);
        let model = ScriptedModel::new()
            .call("jot", serde_json::json!({ "text": text }))
            .call("release", r#"{"lot":1}"#);
        let run = agent(&model).0.run(text).saved_in(&runs);
        ids.push(if n == 0 { run.in_conversation("chat") } else { run }.await.unwrap().run_id);
    }
    for n in [5, 2, 9, 1, 10, 3] {
        assert!(disk.holds(&format!("secret_{n}_")));
        runs.delete(&ids[n]).await.unwrap();
        assert!(!disk.holds(&format!("secret_{n}_")));
    }
    runs.delete_conversation("chat").await.unwrap();
    assert!(!disk.holds("secret_0_") && runs.list().await.unwrap().len() == 5);
}

#[tokio::test]
async fn a_newer_damaged_or_foreign_file_is_refused_and_left_untouched() {
    let sql = |text: &'static str| {
        move |file: &std::path::Path| rusqlite::Connection::open(file).unwrap().execute_batch(text).unwrap()
    };
    let bytes = |change: fn(&mut Vec<u8>)| {
        move |file: &std::path::Path| {
            let mut bytes = std::fs::read(file).unwrap();
            change(&mut bytes);
            std::fs::write(file, bytes).unwrap();
        }
    };
    type Harm = Box<dyn Fn(&std::path::Path)>;
    let harms: [(Harm, &str); 7] = [
        (Box::new(sql("PRAGMA user_version = 999")), "version 999"),
        (Box::new(sql("PRAGMA application_id = 0")), "another program"),
        (Box::new(sql("DELETE FROM records WHERE position = 2")), "damaged"),
        (Box::new(sql("UPDATE records SET text = replace(text, 'Ahoy', 'Ahoi')")), "damaged"),
        (Box::new(bytes(|bytes| *bytes = b"name,price\n".repeat(99))), "not a database"),
        (Box::new(bytes(|bytes| bytes.truncate(bytes.len() / 2))), "malformed"),
        (Box::new(bytes(|bytes| bytes[4096..8192].fill(0xff))), "cannot be read"),
    ];
    for (harm, words) in harms {
        let disk = Disk::new();
        let id = agent(&ScriptedModel::new().text("Ahoy"))
            .0
            .run("go")
            .saved_in(&disk.runs())
            .await
            .unwrap()
            .run_id;
        harm(&disk.file());
        let before = std::fs::read(disk.file()).unwrap();
        let error = async { Runs::new(SqliteStore::open(disk.file())?).get(&id).await }.await.unwrap_err();
        assert!(error.kind() == StoreErrorKind::Unreadable && error.to_string().contains(words), "{error}");
        assert_eq!(std::fs::read(disk.file()).unwrap(), before, "{error}");
    }
}

#[tokio::test]
async fn a_failed_write_stops_the_run_before_the_next_side_effect() {
    // The records are: began, then replied, started, finished and cycle ended for each letter, and so on.
    let sent_when_write_fails = [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2];
    for (write, sent) in (0..).zip(sent_when_write_fails) {
        let left = Arc::new(AtomicI32::new(write));
        let runs = Runs::new(intercepted(MemoryStore::new(), move |log, record| {
            match left.fetch_sub(1, Ordering::SeqCst) {
                0 => Box::pin(async { Err(StoreError::new(StoreErrorKind::Io, "disk full")) }),
                _ => log.append(record),
            }
        }));
        let (agent, done) = agent(
            &ScriptedModel::new()
                .call("send", r#"{"text":"a"}"#)
                .call("send", r#"{"text":"b"}"#)
                .text("done"),
        );
        let error = agent.run("go").saved_in(&runs).await.unwrap_err();
        assert!(
            *error.kind() == RunErrorKind::Store(StoreErrorKind::Io)
                && error.to_string().contains("disk full")
        );
        assert_eq!((log(&done).len(), error.partial().stop), (sent, Stop::Failed), "write {write}");
    }
}

/// The fixture has a conversation of ann's: a run that finished, and one that waits inside another agent.
#[tokio::test]
async fn version_1_of_the_store_opens_and_its_run_resumes() {
    let build = |inner: &ScriptedModel, outer: &ScriptedModel| {
        let (keeper, done) = yard(inner);
        (
            yard(outer)
                .0
                .tools(keeper.name("keeper").description("Keeps.").build().unwrap())
                .build()
                .unwrap(),
            done,
        )
    };
    let disk = Disk::new();
    std::fs::copy(agent_tests::stored("store-v1.db"), disk.file()).unwrap();
    let runs = disk.runs().owned_by("ann");
    let [waiting, finished] = &runs.list().await.unwrap()[..] else { panic!("not two runs") };
    let first = runs.get(&finished.run_id).await.unwrap();
    assert_eq!(
        (first.output.as_str(), first.tool_calls[0].decided.as_ref().unwrap().decision.decided_by()),
        ("One.", Some("bo"))
    );

    let (agent, done) = build(&ScriptedModel::new().text("released"), &ScriptedModel::new().text("Two."));
    assert_eq!(
        agent.resume(&runs, &waiting.run_id).approve(|_| async { true }).await.unwrap().output,
        "Two."
    );
    assert_eq!(
        (log(&done), runs.conversation("chat").await.unwrap().messages().len()),
        (vec!["release 2 north".into()], 8)
    );
}

/// SQLite leaves copies of rows that it moves, so runs of all sizes are written among each other and then erased.
#[tokio::test]
async fn erasing_among_other_writes_leaves_no_text_and_the_room_comes_back() {
    use agent_core::store::Store;
    let disk = Disk::new();
    let store = SqliteStore::open(disk.file()).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let mut live: Vec<usize> = Vec::new();
    let mut erased = Vec::new();
    for round in 0..12 {
        let new: Vec<usize> = (round * 40..(round + 1) * 40).collect();
        let sizes: Vec<usize> = new.iter().map(|_| random.choice([1, 5, 40, 200, 900]).unwrap()).collect();
        let store = &store;
        let write = async |(n, size): (&usize, usize)| {
            let log = store.lock(&format!("log/{n}")).await.unwrap();
            for part in 1..4 {
                log.append(format!("<secret {n}>").repeat(size * part)).await.unwrap();
            }
            log.release().await;
        };
        futures_util::future::join_all(new.iter().zip(sizes).map(write)).await;
        live.extend(new);
        random.shuffle(&mut live);
        let gone = live.split_off(live.len() - 15);
        store.delete(&gone.iter().map(|n| format!("log/{n}")).collect::<Vec<_>>()).await.unwrap();
        erased.extend(gone);
    }
    // Opening the file here would drop SQLite's locks on it.
    let mut grep = std::process::Command::new("grep");
    let found =
        grep.args(["-rhoaE", "<secret [0-9]+>"]).arg(disk.file().parent().unwrap()).output().unwrap().stdout;
    let found: std::collections::BTreeSet<_> = std::str::from_utf8(&found).unwrap().lines().collect();
    assert_eq!(found.len(), live.len());
    assert!(erased.iter().all(|n| !found.contains(format!("<secret {n}>").as_str())));

    let size = || std::fs::metadata(disk.file()).unwrap().len();
    let before = size();
    store.delete(&live[1..].iter().map(|n| format!("log/{n}")).collect::<Vec<_>>()).await.unwrap();
    assert!(size() < before / 10, "{before} {}", size());
    assert_eq!(store.read(&format!("log/{}", live[0])).await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_file_of_version_1_leaves_no_text_behind_either() {
    let disk = Disk::new();
    std::fs::write(disk.file(), std::fs::read(agent_tests::stored("store-v1-every-fact.db")).unwrap())
        .unwrap();
    let store = SqliteStore::open(disk.file()).unwrap();
    let logs = agent_core::store::Store::list(&store, "").await.unwrap();
    assert!(logs.len() < 100 && disk.holds("\"entry\""));
    let keys: Vec<String> = logs.iter().map(|log| log.key().to_owned()).collect();
    agent_core::store::Store::delete(&store, &keys).await.unwrap();
    assert!(!disk.holds("\"entry\""));
}
