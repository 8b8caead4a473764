//! Three replicas pay invoices while they are killed and paused, and their database is restarted.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use agent_core::agent::Stop;
use agent_core::store::{Runs, Store};
use agent_core::tool::{Decision, ToolErrorKind};

use crate::servers::{Server, send};
use crate::support::*;

const FAULTS: usize = 200;
const LEASE: Duration = Duration::from_secs(2);

/// What the replicas have said.
#[derive(Default)]
struct Heard {
    /// The key of a run, and a record that the store has confirmed.
    recorded: Mutex<Vec<(String, String)>>,
    fenced: AtomicUsize,
    faults: AtomicUsize,
    conversations: AtomicUsize,
}

struct Replica {
    process: Killed,
    points: Receiver<()>,
    listener: JoinHandle<()>,
}

impl Replica {
    fn start(folder: &Path, url: &str, heard: &Arc<Heard>) -> Self {
        let mut command = replica(folder);
        let mut process =
            command.args(["faults", url]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(process.stdout.take().unwrap());
        let (at_point, points) = channel();
        let heard = heard.clone();
        let listener = thread::spawn(move || {
            for line in said.lines().map(Result::unwrap) {
                match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                    ["point"] => drop(at_point.send(())),
                    ["fenced"] => drop(heard.fenced.fetch_add(1, Ordering::Relaxed)),
                    ["recorded", key, record] => {
                        heard.recorded.lock().unwrap().push((key.into(), record.into()))
                    }
                    _ => panic!("{line}"),
                }
            }
        });
        Self { process: Killed(process), points, listener }
    }

    fn tell(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// A replica that has nothing to do passes no point, so it is given runs to begin.
    fn go_to_point(&mut self, points: u64, heard: &Heard) {
        self.tell(&format!("pass {points}"));
        let began = Instant::now();
        while let Err(silence) = self.points.recv_timeout(Duration::from_millis(150)) {
            assert!(silence == RecvTimeoutError::Timeout && began.elapsed().as_secs() < 120, "{silence}");
            self.tell(&format!("begin {}", heard.conversations.fetch_add(1, Ordering::Relaxed)));
        }
    }

    fn kill(self) {
        drop(self.process);
        self.listener.join().unwrap();
    }
}

/// Gives the replica back when all the faults have happened, to work on in peace.
fn torment(seed: u64, folder: &Path, url: &str, heard: &Arc<Heard>) -> Replica {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut replica = Replica::start(folder, url, heard);
    while heard.faults.fetch_add(1, Ordering::Relaxed) < FAULTS {
        replica.go_to_point(random.u64(1..120), heard);
        if random.u8(..4) == 0 {
            send("STOP", &replica.process.0);
            // One in three wakes in time to keep its leases.
            thread::sleep(if random.u8(..3) == 0 { LEASE / 4 } else { LEASE * 5 / 4 });
            send("CONT", &replica.process.0);
        } else {
            replica.kill();
            replica = Replica::start(folder, url, heard);
        }
    }
    replica.tell(&format!("pass {}", u64::MAX));
    replica
}

/// Approves what waits, and says whether any run has yet to finish. A failure is tried again by the next call.
async fn approve_all(runs: &Runs) -> bool {
    let Ok(listed) = runs.list().await else { return true };
    for run in listed.iter().filter(|run| run.stop == Stop::Suspended) {
        for call in runs.get(&run.run_id).await.map(|run| run.pending).unwrap_or_default() {
            let _ = runs.decide(&run.run_id, &call.id, Decision::approve()).await;
        }
    }
    assert!(listed.iter().all(|run| matches!(run.stop, Stop::Finished | Stop::Suspended | Stop::Unfinished)));
    tokio::time::sleep(Duration::from_millis(100)).await;
    listed.iter().any(|run| run.stop != Stop::Finished)
}

async fn withstand(mut server: Server, seed: u64) {
    let folder = tempfile::tempdir().unwrap();
    let lease = format!("lease={}", LEASE.as_secs());
    let heard = Arc::<Heard>::default();
    let tormentors = [1, 2, 3].map(|number| {
        let folder = folder.path().to_owned();
        let url = server.url(&lease);
        let heard = heard.clone();
        thread::spawn(move || torment(seed + number, &folder, &url, &heard))
    });
    let store = server.store("").await;
    let runs = Runs::new(store.clone()).owned_by("payer");
    for (after, signal) in [(50, "QUIT"), (100, "INT"), (150, "QUIT"), (usize::MAX, "")] {
        while heard.faults.load(Ordering::Relaxed) < after && !tormentors.iter().all(JoinHandle::is_finished)
        {
            approve_all(&runs).await;
        }
        if !signal.is_empty() {
            server.stop(signal);
            server.start_again();
        }
    }
    let replicas = tormentors.map(|tormentor| tormentor.join().unwrap());
    // No run is stranded.
    eventually(async || (!approve_all(&runs).await).then_some(())).await;
    let finished = runs.list().await.unwrap();
    replicas.into_iter().for_each(Replica::kill);

    let ledger = std::fs::read_to_string(folder.path().join("ledger")).unwrap();
    let payments: BTreeSet<&str> = ledger.lines().collect();
    assert_eq!(payments.len(), ledger.lines().count(), "a payment was repeated");
    let mut interrupted = 0;
    let mut logs = HashMap::new();
    for id in finished.iter().filter(|run| run.stop == Stop::Finished).map(|run| &run.run_id) {
        let calls = runs.get(id).await.unwrap().tool_calls;
        assert_eq!(calls.len(), 4, "{calls:?}");
        for call in &calls[..3] {
            match &call.outcome {
                Ok(invoice) => assert!(payments.contains(format!("{id} {invoice}").as_str())),
                Err(error) => assert_eq!(error.kind(), ToolErrorKind::Interrupted),
            }
            interrupted += usize::from(call.outcome.is_err());
        }
    }
    let recorded = std::mem::take(&mut *heard.recorded.lock().unwrap());
    for (key, record) in &recorded {
        if !logs.contains_key(key) {
            logs.insert(key, store.read(key).await.unwrap());
        }
        assert_eq!(logs[key].iter().filter(|kept| *kept == record).count(), 1, "{key}: {record}");
    }
    let fenced = heard.fenced.load(Ordering::Relaxed);
    println!(
        "{} runs, {} payments, {interrupted} interrupted, {} results confirmed, {fenced} writes fenced",
        finished.len(),
        payments.len(),
        recorded.len()
    );
    assert!(interrupted > 0 && fenced > 0 && !recorded.is_empty());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn no_payment_is_repeated_no_result_lost_and_no_run_stranded() {
    withstand(Server::start(), 10).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn nor_through_pgbouncer() {
    withstand(Server::behind_pgbouncer(), 20).await;
}
