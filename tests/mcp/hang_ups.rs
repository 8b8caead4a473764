//! What becomes of a write when its client, or its server, goes away.

use std::time::Duration;

use agent_tests::desk::Ledger;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::net::TcpStream;

use crate::support::{FIXTURE, Wire, listening, soon, terminate};
use crate::visitor::Visitor;

fn transfer(tool: &str) -> (NamedTempFile, Ledger, Value) {
    let file = NamedTempFile::new().unwrap();
    let ledger = Ledger(file.path().to_owned());
    let params = json!({ "name": tool, "arguments": { "ledger": ledger.0 } });
    (file, ledger, params)
}

#[tokio::test]
async fn a_write_outlasts_a_hang_up_the_end_of_its_session_and_then_sigterm() {
    for has_session in [false, true] {
        let (mut server, url) = listening(FIXTURE, None).await;
        let visitor = Visitor::new(&url);
        let visitor = if has_session { visitor.in_session().await } else { visitor };
        let (_file, ledger, params) = transfer("transfer");
        tokio::select! {
            _ = async { visitor.begin(params).await.next().await } => panic!("it ended too soon"),
            () = ledger.until("debited") => {}
        }
        visitor.request(Method::DELETE).send().await.unwrap();
        terminate(&server);
        let address = url.split('/').nth(2).unwrap();
        soon(async {
            while TcpStream::connect(address).await.is_ok() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        })
        .await;
        ledger.note("go");
        assert!(soon(server.wait()).await.unwrap().success());
        assert_eq!(ledger.lines(), ["debited", "go", "credited"], "with a session: {has_session}");
    }
}

#[tokio::test]
async fn a_write_outlasts_a_client_that_closes_both_pipes() {
    let mut wire = Wire::start(FIXTURE, &[]).initialized(json!({})).await;
    let (_file, ledger, params) = transfer("transfer");
    wire.send(json!({ "id": 1, "method": "tools/call", "params": params })).await;
    soon(ledger.until("debited")).await;
    let mut server = wire.hang_up();
    ledger.note("go");
    assert!(soon(server.wait()).await.unwrap().success());
    assert!(ledger.has("credited"));
}

#[tokio::test]
async fn a_message_that_cancels_stops_a_write_unless_it_holds_a_lock() {
    for (tool, finishes) in [("transfer", false), ("locked_transfer", true)] {
        let mut wire = Wire::start(FIXTURE, &[]).initialized(json!({})).await;
        let (_file, ledger, params) = transfer(tool);
        wire.send(json!({ "id": 7, "method": "tools/call", "params": params })).await;
        soon(ledger.until("debited")).await;
        wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } })).await;
        wire.child.stdin.take();
        if finishes {
            // A server that does not wait is gone by then. One that does passes however long this takes.
            let _ = tokio::time::timeout(Duration::from_millis(300), wire.child.wait()).await;
            ledger.note("go");
        }
        wire.finish().await;
        assert_eq!(ledger.has("credited"), finishes, "{tool}");
    }
}
