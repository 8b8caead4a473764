//! Every option of `#[tool]` reaches the spec, or the call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use agent_core::tool::{Confirmation, ToolErrorKind};
use agent_core::{ToolError, tool, tools};
use serde_json::json;
use tokio::time::Instant;

use crate::support::{refusal, shown};

#[test]
fn effects_and_limits() {
    /// Undeclared.
    #[tool]
    fn plain() {}

    /// Declared.
    #[tool(name = "clear-all", idempotent, destructive, confirmation, after = plain)]
    #[allow(clippy::unused_unit)]
    fn clear() -> () {}

    /// Limited.
    #[tool(read_only, timeout = "1m 30s", retries = 5, max_input = "2KiB", max_result = "1.5 kB")]
    fn limited() {}

    let catalog = tools![plain, clear, limited];
    let effects =
        catalog.specs().map(|spec| [spec.is_read_only(), spec.is_idempotent(), spec.is_destructive()]);
    assert_eq!(effects.collect::<Vec<_>>(), [[false; 3], [false, true, true], [true, true, false]]);
    let clear = catalog.get("clear-all").unwrap();
    assert_eq!((clear.confirmation(), clear.after()), (Confirmation::Always, Some("plain")));
    let limited = catalog.get("limited").unwrap();
    let limits = (limited.timeout(), limited.retries(), limited.max_input(), limited.max_result());
    assert_eq!(limits, (Duration::from_secs(90), 5, 2048, 1500));
}

#[tokio::test]
async fn the_confirmation_closure_names_any_parameters_in_any_order() {
    const LIMIT: f64 = 100.0;

    /// Pay a fee.
    #[tool(confirmation = |to, amount: &f64| *amount > LIMIT || to == "abroad")]
    fn pay(amount: f64, note: Option<String>, to: &str) -> String {
        format!("{amount} {to} {note:?}")
    }

    let catalog = tools![pay];
    assert_eq!(shown(&catalog, "pay", json!({"amount": 5, "to": "home"})).await, "5 home None");
    for arguments in [json!({"amount": 500, "to": "home"}), json!({"amount": 5, "to": "abroad"})] {
        assert_eq!(refusal(&catalog, "pay", arguments.clone()).await.kind(), ToolErrorKind::Forbidden);
        assert!(catalog.call("pay", &arguments.to_string()).approve(|_| async { true }).await.is_ok());
    }
}

#[tokio::test]
async fn a_check_may_be_sync_or_async_and_runs_around_the_approval() {
    static CHECKS: AtomicU32 = AtomicU32::new(0);
    struct Hold(u32);

    #[tool]
    impl Hold {
        /// Unload crates.
        #[tool(validate = Self::has, confirmation)]
        fn unload(&mut self, crates: u32) {
            self.0 -= crates;
        }

        async fn has(&self, crates: &u32) -> Result<(), ToolError> {
            CHECKS.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            if *crates <= self.0 { Ok(()) } else { Err(ToolError::conflict("Too few.")) }
        }
    }

    fn is_known(port: &str) -> Result<(), &'static str> {
        if port == "Oslo" { Ok(()) } else { Err("Unknown.") }
    }

    /// Set sail.
    #[tool(validate = is_known)]
    async fn sail(port: String) -> String {
        port
    }

    let catalog = tools![Hold = Hold(3), sail];
    catalog.call("unload", r#"{"crates": 2}"#).approve(|_| async { true }).await.unwrap();
    assert_eq!(CHECKS.load(Ordering::Relaxed), 2);
    assert_eq!(refusal(&catalog, "unload", json!({"crates": 2})).await.message(), "Too few.");
    assert_eq!(shown(&catalog, "sail", json!({"port": "Oslo"})).await, "Oslo");
    assert_eq!(refusal(&catalog, "sail", json!({"port": "Bern"})).await.message(), "Unknown.");
}

#[tokio::test]
async fn only_an_inline_body_stays_on_the_callers_thread() {
    /// Name the thread.
    #[tool]
    fn pooled() -> String {
        format!("{:?}", std::thread::current().id())
    }

    /// Name the thread.
    #[tool(inline)]
    fn direct() -> String {
        pooled()
    }

    let catalog = tools![pooled, direct];
    assert_ne!(shown(&catalog, "pooled", json!({})).await, pooled());
    assert_eq!(shown(&catalog, "direct", json!({})).await, pooled());
}

#[tokio::test(start_paused = true)]
async fn a_functions_rate_and_concurrency_hold_across_catalogs() {
    /// Take a second.
    #[tool(max_concurrent = 1)]
    async fn single() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    /// Take no time.
    #[tool(rate = "1/5s")]
    async fn seldom() {}

    let catalogs = [tools![single, seldom], tools![single, seldom]];
    for (name, seconds) in [("single", 2), ("seldom", 5)] {
        let start = Instant::now();
        tokio::join!(shown(&catalogs[0], name, json!({})), shown(&catalogs[1], name, json!({})));
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

const FREE: u32 = 0;

#[test]
fn the_confirmation_closure_of_a_method_reads_self() {
    struct Till {
        limit: u32,
    }

    #[tool]
    impl Till {
        /// Quote.
        #[tool(confirmation = |euros| *euros > self.limit)]
        fn quote(&self, euros: u32) -> u32 {
            euros
        }

        /// Bill.
        #[tool(confirmation = |euros| matches!(self.limit + self::FREE, limit if *euros > limit))]
        async fn bill(&self, euros: u32, #[context] fee: &u32) -> u32 {
            euros + fee
        }

        /// Pay.
        #[tool(confirmation = |euros| self.is_over(*euros))]
        fn pay(&mut self, euros: u32) {
            self.limit = self.limit.max(euros);
        }

        /// Refund.
        #[tool(confirmation = |euros| { let limit = || self.limit; *euros > limit() + self::FREE })]
        async fn refund(&mut self, euros: u32) {
            self.limit = self.limit.max(euros);
        }

        fn is_over(&self, euros: u32) -> bool {
            euros > self.limit
        }
    }

    struct Bank(u32);

    #[tool]
    impl Bank {
        /// Lend.
        #[tool(confirmation = |euros| *euros > self.0)]
        fn lend(self: Arc<Self>, euros: u32) -> u32 {
            euros
        }

        /// Borrow.
        #[tool(confirmation = |euros| *euros > self.limit())]
        async fn borrow(self: Arc<Self>, euros: u32) -> u32 {
            euros
        }

        fn limit(self: Arc<Self>) -> u32 {
            self.0
        }
    }

    let catalog = tools![Till = Till { limit: 10 }, Bank = Bank(10)];
    let call = |name, euros: u32| catalog.call(name, &json!({"euros": euros}).to_string()).with(1_u32).wait();
    for name in ["quote", "bill", "pay", "refund", "lend", "borrow"] {
        assert!(call(name, 10).is_ok(), "{name}");
        assert_eq!(call(name, 11).unwrap_err().kind(), ToolErrorKind::Forbidden, "{name}");
    }
    catalog.call("pay", r#"{"euros": 20}"#).approve(|_| async { true }).wait().unwrap();
    assert!(call("refund", 11).is_ok());
}
