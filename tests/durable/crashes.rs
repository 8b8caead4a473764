use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use agent_core::agent::{RunErrorKind, Stop};
use agent_core::store::{SqliteStore, Store, StoreErrorKind};
use agent_core::testing::ScriptedModel;

use crate::support::*;

/// Gives the records that the payer was told are saved, and whether it was killed.
fn pay(folder: &Path, kill_at: u32) -> (Vec<String>, bool) {
    let mut payer = Command::new(env!("CARGO_BIN_EXE_payer"));
    let mut payer = payer.arg(folder).arg(kill_at.to_string()).stdout(Stdio::piped()).spawn().unwrap();
    let mut recorded = Vec::new();
    let mut was_killed = false;
    for line in BufReader::new(payer.stdout.take().unwrap()).lines().map(Result::unwrap) {
        was_killed |= line == "kill me" && payer.kill().is_ok();
        recorded.extend(
            line.strip_prefix("recorded ").filter(|record| record.ends_with("}}")).map(str::to_owned),
        );
        assert!(!line.starts_with("ended") || line == "ended Finished", "{line}");
    }
    assert!(payer.wait().unwrap().success() != was_killed);
    (recorded, was_killed)
}

#[tokio::test]
async fn a_process_killed_at_200_points_repeats_no_payment_and_loses_no_result() {
    let mut kills = 0;
    let mut interrupted = 0;
    let mut repeated_safely = 0;
    let mut random = fastrand::Rng::with_seed(9);
    while kills < 200 {
        let disk = Disk::new();
        let mut recorded = Vec::new();
        let folder = disk.file().parent().unwrap().to_owned();
        for attempt in 0.. {
            assert!(attempt < 200, "the run does not end");
            let (more, was_killed) = pay(&folder, random.u32(1..30));
            recorded.extend(more);
            kills += usize::from(was_killed);
            if !was_killed {
                break;
            }
        }

        let ledger = std::fs::read_to_string(folder.join("ledger")).unwrap_or_default();
        let mut lines = BTreeMap::<&str, usize>::new();
        ledger.lines().for_each(|line| *lines.entry(line).or_default() += 1);
        assert!(lines.iter().all(|(line, times)| *times == 1 || line.starts_with("reserve")), "{ledger}");
        assert_eq!(lines.keys().filter(|line| line.starts_with("reserve")).count(), 1, "{ledger}");
        repeated_safely += ledger.lines().count() - lines.len();

        let [run] = &disk.runs().list().await.unwrap()[..] else { panic!("not one run") };
        let result = disk.runs().get(&run.run_id).await.unwrap();
        assert_eq!((result.stop, result.tool_calls.len()), (Stop::Finished, 6));
        assert_eq!(disk.runs().conversation("books").await.unwrap(), result.conversation);
        for call in result.tool_calls.iter().filter(|call| call.name.starts_with("pay")) {
            match &call.outcome {
                Ok(invoice) => assert!(lines.contains_key(format!("pay {invoice}").as_str())),
                Err(error) => {
                    interrupted += usize::from(error.kind() == agent_core::tool::ToolErrorKind::Interrupted)
                }
            }
        }
        let store = SqliteStore::open(disk.file()).unwrap();
        let kept: BTreeSet<String> =
            store.read(&format!("run/null/{}", run.run_id)).await.unwrap().into_iter().collect();
        assert!(
            recorded
                .iter()
                .filter(|record| record.contains(r#"{"fact":"#))
                .all(|record| kept.contains(record))
        );
    }
    println!(
        "{kills} kills, {interrupted} payments interrupted, {repeated_safely} reservations repeated under their key"
    );
    assert!(interrupted > 0 && repeated_safely > 0);
}

#[cfg(unix)]
#[test]
fn a_disk_that_fills_stops_the_run_and_it_resumes_once_there_is_room() {
    for blocks in [150, 300, 500, 700] {
        let disk = Disk::new();
        let folder = disk.file().parent().unwrap().to_owned();
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$1\" 0");
        let ran = Command::new("sh")
            .args(["-c", &limited, env!("CARGO_BIN_EXE_payer")])
            .arg(&folder)
            .output()
            .unwrap();
        assert!(!ran.status.success() && String::from_utf8_lossy(&ran.stderr).contains("disk"), "{ran:?}");
        pay(&folder, 0);
        let ledger = std::fs::read_to_string(folder.join("ledger")).unwrap();
        let payments: Vec<_> = ledger.lines().filter(|line| line.starts_with("pay")).collect();
        assert_eq!(payments.len(), payments.iter().collect::<BTreeSet<_>>().len());
    }
}

#[tokio::test]
async fn one_driver_has_a_run_and_an_operator_can_settle_what_it_left() {
    let disk = Disk::new();
    let model = ScriptedModel::new().call("send", r#"{"text":"slow"}"#).text("done");
    let (agent, done) = agent(&model);
    let runs = disk.runs();
    let mut stream = agent.run("go").saved_in(&runs).stream();
    stream.next().await.unwrap();
    under_way(&done).await;
    let id = runs.list().await.unwrap().remove(0).run_id;
    for other in [runs.clone(), disk.runs()] {
        assert_eq!(
            *agent.resume(&other, &id).await.unwrap_err().kind(),
            RunErrorKind::Store(StoreErrorKind::Busy)
        );
        assert_eq!(other.delete(&id).await.unwrap_err().kind(), StoreErrorKind::Busy);
    }
    drop(stream);
    // The run stays locked until the runtime has dropped its call too, and with it the tool's state.
    let holders = Arc::strong_count(&done);
    drop(agent);
    while Arc::strong_count(&done) == holders {
        tokio::task::yield_now().await;
    }
    let agent = crate::support::agent(&model).0;

    let left = disk.runs().get(&id).await.unwrap();
    assert_eq!((left.stop, left.in_flight[0].name.as_str()), (Stop::Unfinished, "send"));
    disk.runs().settle(&id, &left.in_flight[0].id, Ok("it arrived".into())).await.unwrap();
    agent.resume(&disk.runs(), &id).await.unwrap();
    assert_eq!((model.requests()[1].results()[0].text.as_str(), log(&done).len()), ("it arrived", 1));
}
