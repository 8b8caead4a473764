use std::time::Duration;

use agent_core::tool::ToolErrorKind;
use agent_core::{Shared, ToolError, tool, tools};

#[derive(Default)]
struct Till(u32);

#[tool]
impl Till {
    /// Count.
    #[tool(read_only, timeout = "1s")]
    async fn count(&self) -> u32 {
        self.0
    }

    /// Add, and then do as told.
    #[tool(timeout = "1s")]
    async fn add(&mut self, then: &str) -> Result<(), ToolError> {
        self.0 += 1;
        match then {
            "panic" => panic!("midway"),
            "hang" => std::future::pending().await,
            "fail" => Err("refused".into()),
            _ => Ok(()),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn time_run_out_at_the_lock_is_not_available_and_writes_nothing() {
    let till = Shared::new(Till::default());
    let held = till.write().await;
    let error = tools![Till = till.clone()].call("add", r#"{"then": ""}"#).await.unwrap_err();
    assert_eq!((error.kind(), held.0), (ToolErrorKind::NotAvailable, 0));
    drop(held);
    assert!(till.is_sound().await);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_stopped_midway_closes_the_state_until_the_host_says_otherwise() {
    for (then, patience) in [("panic", 9000), ("hang", 9000), ("hang", 10)] {
        let till = Shared::new(Till::default());
        let catalog = tools![Till = till.clone()];
        let arguments = format!(r#"{{"then": "{then}"}}"#);
        let outcome =
            tokio::time::timeout(Duration::from_millis(patience), catalog.call("add", &arguments)).await;
        assert!(!matches!(outcome, Ok(Ok(_))) && !till.is_sound().await);
        assert_eq!(catalog.call("count", "{}").await.unwrap_err().kind(), ToolErrorKind::NotAvailable);
        till.mark_sound().await;
        assert_eq!(catalog.call("count", "{}").await.unwrap().as_str(), "1");
    }
}

#[tokio::test]
async fn a_write_that_returns_an_error_leaves_the_state_open() {
    let catalog = tools![Till = Till::default()];
    assert_eq!(catalog.call("add", r#"{"then": "fail"}"#).await.unwrap_err().kind(), ToolErrorKind::Failed);
    assert_eq!(catalog.call("count", "{}").await.unwrap().as_str(), "1");
}
