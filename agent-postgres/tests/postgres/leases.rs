//! A lease that ends, a database that is away, and an answer that is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_core::agent::{RunErrorKind, Stop};
use agent_core::store::{Runs, Store, StoreErrorKind};
use agent_core::tool::ToolErrorKind;
use agent_postgres::PostgresStore;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::servers::Server;
use crate::support::*;

const EXPIRE: &str = "UPDATE agent_core.leases SET expires_at = now()";

/// Passes connections on to the server, and can lose an answer or go silent.
#[derive(Default)]
struct Network {
    loses_next_write: AtomicBool,
    is_silent: AtomicBool,
}

impl Network {
    async fn store(self: &Arc<Self>, server: &Server, parameters: &str) -> PostgresStore {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("postgres://test@{}/postgres?{parameters}", listener.local_addr().unwrap());
        let port = server.public_port;
        let network = self.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(network.clone().carry(client, port));
            }
        });
        PostgresStore::connect(&url).await.unwrap()
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, port: u16) -> std::io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        let mut asked = vec![0; 65536];
        let mut answered = vec![0; 65536];
        let mut loses_answer = false;
        loop {
            let (bytes, to) = tokio::select! {
                length = client.read(&mut asked) => {
                    let bytes = &asked[..length?];
                    loses_answer |= String::from_utf8_lossy(bytes).contains(".write(")
                        && self.loses_next_write.swap(false, Ordering::SeqCst);
                    (bytes, &mut server)
                }
                length = server.read(&mut answered) => (&answered[..if loses_answer { 0 } else { length? }], &mut client),
            };
            if bytes.is_empty() {
                return Ok(());
            }
            if !self.is_silent.load(Ordering::SeqCst) {
                to.write_all(bytes).await?;
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_write_whose_answer_is_lost_is_made_once() {
    let server = Server::start();
    let network = Arc::<Network>::default();
    let store = network.store(&server, "").await;
    let lose = || assert!(!network.loses_next_write.swap(true, Ordering::SeqCst));
    lose();
    let log = store.lock("log").await.unwrap();
    for record in ["1", "2"] {
        lose();
        log.append(record.into()).await.unwrap();
    }
    lose();
    log.release().await;
    assert_eq!(store.read("log").await.unwrap(), ["1", "2"]);
    server.store("").await.lock("log").await.unwrap();
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_database_refuses_a_holder_that_does_not_know_of_its_loss() {
    let server = Server::start();
    let other = server.store("").await;
    for key in ["append", "delete", "release"] {
        let store = server.store("").await;
        let old = store.lock(key).await.unwrap();
        old.append("old".into()).await.unwrap();
        server.sql(EXPIRE);
        let new = other.lock(key).await.unwrap();
        match key {
            "append" => assert_eq!(old.append("late".into()).await.unwrap_err().kind(), StoreErrorKind::Busy),
            "delete" => {
                assert_eq!(store.delete(&[key.into()]).await.unwrap_err().kind(), StoreErrorKind::Busy)
            }
            _ => old.release().await,
        }
        new.append("new".into()).await.unwrap();
        assert_eq!(other.read(key).await.unwrap(), ["old", "new"]);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_lease_is_renewed_while_the_hosts_runtime_is_blocked() {
    let server = Server::start();
    let store = server.store("lease=3").await;
    let log = store.lock("log").await.unwrap();
    let first_end = server.sql("SELECT expires_at FROM agent_core.leases");
    while server.sql(&format!("SELECT now() > '{first_end}'")) != "t" {
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(server.store("").await.lock("log").await.err().unwrap().kind(), StoreErrorKind::Busy);
    log.append("still mine".into()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_that_is_cut_off_cancels_its_calls_and_another_takes_over() {
    let server = Server::start();
    let network = Arc::<Network>::default();
    let here = Runs::new(network.store(&server, "lease=3").await);
    let there = Runs::new(server.store("").await);
    let desk = Desk::default();
    let agent = desk.calling(&["wait", "pay"]);
    // Nobody reads this stream, and its call has to stop all the same.
    let mut stream = agent.run("Go.").saved_in(&here).in_conversation("chat").stream();
    tokio::select! {
        () = async { while stream.next().await.is_some() {} } => panic!("it ended"),
        () = desk.has_done("wait") => {}
    }
    network.is_silent.store(true, Ordering::SeqCst);
    desk.has_done("stopped waiting").await;
    assert_eq!(*in_time(stream.finish()).await.unwrap_err().kind(), RunErrorKind::Store(StoreErrorKind::Io));

    let id = only_run(&there).await;
    let ended = eventually(async || agent.resume(&there, &id).await.ok()).await;
    assert_eq!(ended.stop, Stop::Finished);
    assert_eq!(ended.tool_calls[0].outcome.as_ref().unwrap_err().kind(), ToolErrorKind::Interrupted);
    assert_eq!(desk.done(), ["wait", "stopped waiting", "pay"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_signal_to_a_replica_that_died_stops_the_run_at_its_next_driver() {
    let server = Server::start();
    let store = server.store("").await;
    let runs = Runs::new(store.clone());
    let desk = Desk::default();
    let agent = desk.calling(&["refund"]);
    let id = agent.run("Go.").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", true).await.unwrap();
    let key = format!("run/null/{id}");
    let _dead = store.lock(&key).await.unwrap();
    assert!(store.signal(&key).await.unwrap());
    server.sql(EXPIRE);
    assert_eq!(agent.resume(&runs, &id).await.unwrap().stop, Stop::Cancelled);
    assert!(desk.done().is_empty());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_run_waits_out_a_restart_and_loses_nothing() {
    for mut server in [Server::start(), Server::behind_pgbouncer()] {
        // A commit that the server has confirmed has to survive even so.
        server.sql("ALTER DATABASE postgres SET synchronous_commit = off");
        let runs = Runs::new(server.store("lease=100").await);
        let desk = Desk::default();
        let run = tokio::spawn(desk.calling(&["wait", "pay"]).run("Go.").saved_in(&runs).into_future());
        desk.has_done("wait").await;
        server.stop("QUIT");
        desk.gate.cancel();
        desk.has_done("stopped waiting").await;
        tokio::time::timeout(Duration::from_millis(300), desk.has_done("pay")).await.unwrap_err();
        server.start_again();
        let ended = in_time(run).await.unwrap().unwrap();
        assert!(ended.tool_calls.iter().all(|call| call.outcome.is_ok()));
        assert_eq!(runs.get(&ended.run_id).await.unwrap().conversation, ended.conversation);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn after_an_outage_that_outlasts_the_lease_a_worker_goes_on() {
    let mut server = Server::start();
    let runs = Runs::new(server.store("lease=3").await);
    let desk = Desk::default();
    let agent = desk.calling(&["wait", "pay"]);
    let _worker = work(&runs, &agent);
    let run = tokio::spawn(agent.run("Go.").saved_in(&runs).into_future());
    desk.has_done("wait").await;
    server.stop("INT");
    assert!(matches!(in_time(run).await.unwrap().unwrap_err().kind(), RunErrorKind::Store(_)));
    assert_eq!(runs.list().await.unwrap_err().kind(), StoreErrorKind::Io);
    assert_eq!(desk.done(), ["wait", "stopped waiting"]);
    server.start_again();
    stopped(&runs, &only_run(&runs).await, Stop::Finished).await;
    assert_eq!(desk.done(), ["wait", "stopped waiting", "pay"]);
}
