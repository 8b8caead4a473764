use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use agent_core::tool::{Cancel, ToolErrorKind};
use agent_core::{ToolContext, ToolError, tool, tools};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

/// Never finish reading.
#[tool(read_only)]
async fn reading() {
    pending().await
}

/// Never finish writing.
#[tool(timeout = "2s")]
async fn writing() {
    pending().await
}

#[tokio::test(start_paused = true)]
async fn a_hung_read_times_out_and_a_hung_write_has_an_unknown_outcome() {
    for (name, kind, seconds) in
        [("reading", ToolErrorKind::Timeout, 60), ("writing", ToolErrorKind::Interrupted, 2)]
    {
        let began = Instant::now();
        assert_eq!(tools![reading, writing].call(name, "{}").await.unwrap_err().kind(), kind);
        assert_eq!(began.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_says_whether_something_may_have_been_written() {
    let catalog = tools![reading, writing];
    for (name, kind) in [("reading", ToolErrorKind::Cancelled), ("writing", ToolErrorKind::Interrupted)] {
        let cancel = Cancel::new();
        let (outcome, ()) = tokio::join!(catalog.call(name, "{}").cancel_on(&cancel).into_future(), async {
            cancel.cancel()
        });
        assert_eq!(outcome.unwrap_err().kind(), kind);
        assert_eq!(
            catalog.call(name, "{}").cancel_on(&cancel).await.unwrap_err().kind(),
            ToolErrorKind::Cancelled
        );
    }
}

/// Work until told to stop.
#[tool(timeout = "30s")]
fn polling(ctx: &ToolContext, #[context] stages: &mpsc::Sender<&'static str>) -> Result<(), ToolError> {
    stages.send("began").unwrap();
    while !ctx.is_cancelled() {
        std::thread::sleep(Duration::from_millis(1));
    }
    stages.send("stopped").unwrap();
    Err(ToolError::failed("gave up"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sync_body_learns_that_its_caller_was_dropped() {
    let (sender, stages) = mpsc::channel::<&'static str>();
    let call = tokio::spawn(async move { tools![polling].call("polling", "{}").with(sender).await });
    assert_eq!(stages.recv(), Ok("began"));
    call.abort();
    assert_eq!(stages.recv_timeout(Duration::from_secs(20)), Ok("stopped"));
}

#[derive(Default)]
struct Gauge {
    now: AtomicUsize,
    most: AtomicUsize,
}

#[tool]
impl Gauge {
    /// Take a second.
    #[tool(max_concurrent = 2, timeout = "3500ms")]
    async fn narrow(&self) {
        self.most.fetch_max(self.now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        sleep(Duration::from_secs(1)).await;
        self.now.fetch_sub(1, Ordering::SeqCst);
    }

    /// Take no time.
    #[tool(rate = "2/s")]
    async fn slow(&self) {}
}

#[tokio::test(start_paused = true)]
async fn a_tool_keeps_its_own_limits_over_all_callers() {
    let gauge = Arc::new(Gauge::default());
    let catalog = tools![Gauge = gauge.clone()];
    let clones = vec![catalog; 9];
    let outcomes = join_all(clones.iter().map(|catalog| catalog.call("narrow", "{}").into_future())).await;
    assert_eq!(gauge.most.load(Ordering::SeqCst), 2);
    assert!(outcomes[..6].iter().all(Result::is_ok));
    assert_eq!(outcomes[8].as_ref().unwrap_err().kind(), ToolErrorKind::NotAvailable);

    let began = Instant::now();
    assert!(
        join_all(clones.iter().map(|catalog| catalog.call("slow", "{}").into_future()))
            .await
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(began.elapsed().as_secs(), 4);
}

/// Take anything.
#[tool]
async fn anything(value: serde_json::Value, numbers: Option<Vec<u8>>) -> bool {
    value.is_null() && numbers.is_none()
}

#[tokio::test]
async fn hostile_arguments_get_a_short_refusal() {
    let hostile = [
        format!(r#"{{"value": {}}}"#, "[".repeat(500_000)),
        format!(r#"{{"value": {}{}}}"#, "[".repeat(65), "]".repeat(65)),
        format!(r#"{{"value": "{}"}}"#, "a".repeat(2 << 20)),
        format!(r#"{{"value": 1, "{}": 1}}"#, "k".repeat(500_000)),
        format!(r#"{{"value": 1, "numbers": [{}0]}}"#, "256,".repeat(200_000)),
        format!(r#"{{"value": 1, "numbers": [{}]}}"#, "9".repeat(500_000)),
        r#"{"value": 1e999}"#.to_owned(),
        r#"{"value": [{"a": 1, "a": 2}]}"#.to_owned(),
        r#"{"value": "\ud800"}"#.to_owned(),
        r#"{"value": 1} {"value": 2}"#.to_owned(),
        r#"[1]"#.to_owned(),
    ];
    for arguments in hostile {
        let error = tools![anything].call("anything", &arguments).await.unwrap_err();
        assert!(error.kind() == ToolErrorKind::InvalidInput && error.message().len() < 4000, "{error:?}");
    }
}
