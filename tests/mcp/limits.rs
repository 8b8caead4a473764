//! No client can make the server hold memory, connections or time without a bound.

use std::time::Duration;

use agent_tests::desk::Ledger;
use agent_tests::program::peak_megabytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::support::{FIXTURE, Wire, call_text, listening, soon, terminate, text};
use crate::visitor::Visitor;

fn address(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}

/// Sends the head of a POST, and as much of a body as is given.
async fn post(url: &str, headers: &str, length: usize, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address(url)).await.unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\naccept: application/json, text/event-stream\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n{headers}\r\n"
    );
    stream.write_all((head + body).as_bytes()).await.unwrap();
    stream
}

async fn status(stream: &mut TcpStream) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).await.unwrap();
    line.split(' ').nth(1).unwrap_or_default().to_owned()
}

fn heavy_metas() -> [(String, &'static str); 3] {
    [
        (format!(r#"{{"n": [{}0]}}"#, "0,".repeat(1_900_000)), "_meta"),
        (format!(r#"{{"n": {}{}}}"#, "[".repeat(200), "]".repeat(200)), "nested"),
        (r#"{"n": 1e999}"#.to_owned(), ""),
    ]
}

fn with_meta(meta: &str) -> String {
    call_text("stack", "{}", &json!("META")).replace(r#""META""#, meta)
}

#[tokio::test]
async fn a_message_that_is_too_heavy_is_refused_with_its_id() {
    let mut wire = Wire::start(FIXTURE, &[]).initialized(json!({})).await;
    let (server, url) = listening(FIXTURE, None).await;
    let visitor = Visitor::new(&url).with("content-type", "application/json").in_session().await;
    for (meta, why) in heavy_metas() {
        wire.write(&(with_meta(&meta) + "\n")).await;
        let response = visitor.request(Method::POST).body(with_meta(&meta)).send().await.unwrap();
        assert!(response.status().is_client_error());
        for refusal in [wire.read().await, response.json::<Value>().await.unwrap()] {
            assert!(refusal["error"]["message"].as_str().unwrap().contains(why), "{refusal}");
            assert!(why.is_empty() || refusal["id"] == 1, "{refusal}");
        }
    }
    assert_eq!(wire.call("stack", json!({})).await["result"]["isError"], false);
    assert!(peak_megabytes(&server).max(peak_megabytes(&wire.child)) < 120);
}

#[tokio::test]
async fn a_client_that_never_reads_holds_little_and_cannot_keep_the_server_from_ending() {
    let mut wire = Wire::start(FIXTURE, &[]).initialized(json!({})).await;
    let flood = async {
        for id in 2..5002 {
            wire.send(json!({ "id": id, "method": "tools/call", "params": { "name": "bulk" } })).await;
        }
        std::future::pending::<()>().await;
    };
    // The server stops reading, and nothing says when. A slow machine only makes the test more lenient.
    let _ = tokio::time::timeout(Duration::from_secs(3), flood).await;
    assert!(peak_megabytes(&wire.child) < 150, "{}", peak_megabytes(&wire.child));
    terminate(&wire.child);
    let _stdin = wire.child.stdin.take();
    soon(wire.child.wait()).await.unwrap();
}

#[tokio::test]
async fn the_head_of_a_request_is_judged_before_its_body_has_come() {
    let (_server, url) = listening(FIXTURE, None).await;
    let foreign = "origin: https://other.example\r\n";
    assert_eq!(soon(status(&mut post(&url, foreign, 1000, "{").await)).await, "403");
    assert_eq!(soon(status(&mut post(&url, "", 5 << 20, "{").await)).await, "413");
}

#[tokio::test(start_paused = true)]
async fn a_silent_connection_and_an_unfinished_body_are_given_up() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(agent_tools::mcp::Server::new(agent_core::Catalog::new()).http(listener));
    let silent = TcpStream::connect(address(&url)).await.unwrap();
    for mut stream in [silent, post(&url, "", 1000, "{").await] {
        let mut said = Vec::new();
        let ended = tokio::time::timeout(Duration::from_secs(3600), async {
            // Ticks keep the paused clock from leaping over the server's timers.
            while tokio::time::timeout(Duration::from_secs(1), stream.read_to_end(&mut said)).await.is_err() {
            }
        });
        ended.await.expect("the connection is still open");
    }
}

#[tokio::test]
async fn silent_connections_do_not_lock_a_caller_out() {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 128; exec "$0" mcp --http 0"#, FIXTURE]).env("MCP_BEARER_TOKEN", "t");
    let mut server = command.stderr(std::process::Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines();
    let url = lines.next_line().await.unwrap().unwrap().rsplit(' ').next().unwrap().to_owned();
    let mut silent = Vec::new();
    for _ in 0..200 {
        silent.push(TcpStream::connect(address(&url)).await.unwrap());
    }
    let answer = Visitor::new(&url).with("authorization", "Bearer t").call("stack", json!({})).await;
    assert_eq!(answer["result"]["isError"], false);
}

#[tokio::test]
#[ignore = "opens 5,000 sessions"]
async fn a_flood_of_sessions_pushes_out_none_that_is_in_use() {
    let (server, url) = listening(FIXTURE, None).await;
    let guest = Visitor::new(&url);
    let early = guest.clone().in_session().await;
    early.call("stack", json!({})).await;
    stream::iter(0..5000).for_each_concurrent(8, |_| async { drop(guest.clone().in_session().await) }).await;
    for visitor in [early, guest.in_session().await] {
        assert_eq!(visitor.call("stack", json!({})).await["result"]["isError"], false);
    }
    println!("5,000 sessions: {} MB", peak_megabytes(&server));
    assert!(peak_megabytes(&server) < 200);
}

#[tokio::test]
#[ignore = "needs 2,000 file descriptors"]
async fn of_1000_sessions_those_that_behave_are_answered_within_200_mb() {
    let (server, url) = listening(FIXTURE, None).await;
    let guest = Visitor::new(&url);
    let sessions = stream::iter(0..1000).map(|_| guest.clone().in_session()).buffered(50);
    let sessions: Vec<Visitor> = sessions.collect().await;
    let folder = tempfile::tempdir().unwrap();
    let ledger = |n: usize| Ledger(folder.path().join(n.to_string()));
    let raw = async |visitor: &Visitor, id: usize, mut params: Value| {
        params["_meta"] = json!({ "progressToken": id });
        let body =
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }).to_string();
        post(&url, &format!("mcp-session-id: {}\r\n", visitor.session.as_ref().unwrap()), body.len(), &body)
            .await
    };
    let act = async |(n, visitor): (usize, &Visitor)| match n % 10 {
        0 => {
            let unread = vec![
                raw(visitor, 1, json!({ "name": "chatty", "arguments": { "ledger": ledger(n).0 } })).await,
                raw(visitor, 2, json!({ "name": "bulk" })).await,
            ];
            // The peak counts only once all that is never read has been produced.
            ledger(n).until("ended").await;
            unread
        }
        1 => {
            let call =
                raw(visitor, 1, json!({ "name": "transfer", "arguments": { "ledger": ledger(n).0 } })).await;
            ledger(n).until("debited").await;
            drop(call);
            ledger(n).note("go");
            ledger(n).until("credited").await;
            Vec::new()
        }
        _ => {
            for _ in 0..3 {
                assert_eq!(text(&visitor.call("test_simple_text", json!({})).await).len(), 43);
            }
            Vec::new()
        }
    };
    let acted = join_all(sessions.iter().enumerate().map(act));
    let _unread = tokio::time::timeout(Duration::from_secs(300), acted).await.expect("a session is stuck");
    println!("1,000 sessions: {} MB", peak_megabytes(&server));
    assert!(peak_megabytes(&server) < 200);
}
