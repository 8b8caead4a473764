//! How long the end of a server waits for a write.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_core::tool::Cancel;
use agent_core::{tool, tools};
use agent_tools::mcp::Server;
use futures_util::FutureExt;
use reqwest::StatusCode;
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::{app, mount, soon};
use crate::visitor::Visitor;

#[derive(Clone, Default)]
struct Transfer {
    begun: Cancel,
    may_end: Cancel,
    is_done: Arc<AtomicBool>,
}

/// Move money, in two steps.
#[tool(timeout = "1h")]
async fn transfer(#[context] steps: &Transfer) {
    steps.begun.cancel();
    steps.may_end.cancelled().await;
    steps.is_done.store(true, Ordering::Relaxed);
}

async fn begin_and_hang_up(url: &str, steps: &Transfer) {
    let visitor = Visitor::new(url);
    tokio::select! {
        answer = visitor.call("transfer", json!({})) => panic!("{answer}"),
        () = steps.begun.cancelled() => {}
    }
}

#[tokio::test]
async fn finish_refuses_new_requests_and_waits_for_a_write_whose_client_has_gone() {
    let steps = Transfer::default();
    let server = Server::new(tools![transfer]).with(steps.clone());
    let url = mount(app(server.clone())).await;
    begin_and_hang_up(&url, &steps).await;
    let mut finishing = Box::pin(server.finish());
    assert!((&mut finishing).now_or_never().is_none());
    let late = Visitor::new(&url).post(json!({ "id": 1, "method": "ping" })).await;
    assert_eq!(late.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert!((&mut finishing).now_or_never().is_none());
    steps.may_end.cancel();
    soon(finishing).await;
    assert!(steps.is_done.load(Ordering::Relaxed));
}

#[tokio::test]
async fn a_write_that_never_ends_holds_the_server_up_only_for_its_grace() {
    let steps = Transfer::default();
    let stop = Cancel::new();
    let grace = Duration::from_secs(90);
    let server = Server::new(tools![transfer]).with(steps.clone()).stop_on(&stop).grace(grace);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let serving = tokio::spawn(server.http(listener));
    begin_and_hang_up(&url, &steps).await;
    tokio::time::pause();
    let began = tokio::time::Instant::now();
    stop.cancel();
    serving.await.unwrap().unwrap();
    assert!((grace..grace + Duration::from_secs(5)).contains(&began.elapsed()), "{:?}", began.elapsed());
}
