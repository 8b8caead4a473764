use std::time::Duration;

use agent_core::agent::{Limits, Stop};
use agent_core::store::{MemoryStore, Runs};
use agent_core::tool::Decision;
use agent_core::{Agent, Catalog, tool, tools};
use agent_tools::code_mode::CodeMode;

use crate::support::*;

fn write(text: &str) -> (&'static str, String) {
    ("write", format!(r#"{{"key":"a","text":"{text}"}}"#))
}

fn read() -> (&'static str, String) {
    call("read", r#"{"key":"a"}"#)
}

#[tokio::test(start_paused = true)]
async fn a_write_runs_after_the_earlier_calls_and_before_the_later_ones_unless_it_is_concurrent() {
    let run = async |catalog: Catalog| {
        let model = making([read(), write("x"), read(), write("y"), read()]);
        outcomes(&Agent::builder(model).tools(catalog).build().unwrap().run("go").await.unwrap())
    };
    assert_eq!(run(shop().0).await, ["", "null", "x", "null", "y"]);
    assert_eq!(
        run(shop().0.concurrent(|spec| spec.name() == "write").unwrap()).await,
        ["", "null", "", "null", ""]
    );
}

tokio::task_local!(static TENANT: u32);

/// Take a second, and read the tenant.
#[tool(read_only)]
async fn tenant() -> Option<u32> {
    tokio::time::sleep(Duration::from_secs(1)).await;
    TENANT.try_with(|tenant| *tenant).ok()
}

#[tokio::test(start_paused = true)]
async fn reads_run_at_once_and_see_the_task_locals_of_their_run_however_many_they_are() {
    for calls in [1, 3] {
        let agent =
            Agent::builder(making(vec![call("tenant", "{}"); calls])).tools(tools![tenant]).build().unwrap();
        let result = TENANT.scope(7, agent.run("go").into_future()).await.unwrap();
        assert_eq!(outcomes(&result), vec!["7"; calls]);
        assert_eq!(result.metrics.total_time, Duration::from_secs(1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_questions_of_a_reply_are_put_together_and_its_calls_then_run_in_order() {
    let (catalog, log) = shop();
    let agent =
        Agent::builder(making([charge("1"), write("x"), charge("2")])).tools(catalog).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let waiting = agent.run("go").saved_in(&runs).await.unwrap();
    assert!(waiting.pending.iter().map(|call| &call.id).eq(["call_1", "call_3"]));

    runs.decide(&waiting.run_id, "call_3", true).await.unwrap();
    assert_eq!(agent.resume(&runs, &waiting.run_id).await.unwrap().stop, Stop::Suspended);
    assert_eq!(log.take(), [""; 0]);
    runs.decide(&waiting.run_id, "call_1", true).await.unwrap();
    assert_eq!(agent.resume(&runs, &waiting.run_id).await.unwrap().stop, Stop::Finished);
    assert_eq!(log.take(), ["charge 1", "write x", "charge 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_preview_and_a_refusal_by_validate_wait_for_the_writes_before_them() {
    let replace = call("replace", r#"{"key":"a","text":"y"}"#);
    let model = making([charge("1"), write("x"), call("erase", r#"{"key":"a"}"#), replace]);
    let agent = Agent::builder(model).tools(shop().0).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let mut result = agent.run("go").saved_in(&runs).await.unwrap();
    for (name, preview) in [("charge", None), ("erase", None), ("replace", Some("-x\n+y"))] {
        let [pending] = &result.pending[..] else { panic!("{:?}", result.pending) };
        assert_eq!((pending.name.as_str(), pending.preview.as_deref()), (name, preview));
        runs.decide(&result.run_id, &pending.id, Decision::approve()).await.unwrap();
        result = agent.resume(&runs, &result.run_id).await.unwrap();
    }
    assert_eq!(outcomes(&result), ["charged 1", "null", "null", "null"]);
}

#[tokio::test]
async fn a_depth_of_zero_keeps_agents_from_a_script_and_not_tools() {
    let (catalog, _) = shop();
    let catalog = catalog.merge(clerk(making([]), &catalog).build().unwrap()).unwrap();
    let script =
        code("return [await tools.owner(), await tools.ask_clerk({prompt: 'Go.'}).catch(e => e.kind)]");
    let agent = Agent::builder(making([script])).tools(CodeMode::new(catalog)).limits(Limits::new().depth(0));
    assert_eq!(outcomes(&agent.build().unwrap().run("go").await.unwrap()), [r#"["nobody","forbidden"]"#]);
}

struct Vault(u32);

#[tool]
impl Vault {
    /// Empty the vault, and never finish.
    #[tool(timeout = "1s")]
    async fn stall(&mut self) {
        self.0 = 0;
        std::future::pending().await
    }

    /// Count the coins.
    #[tool(read_only)]
    async fn count(&self) -> u32 {
        self.0
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_outlives_its_caller_still_times_out_and_the_host_can_restore_any_state() {
    let catalog = tools![Vault = Vault(5)];
    let dropped = tokio::time::timeout(Duration::from_millis(10), catalog.call("stall", "{}").into_future());
    assert!(dropped.await.is_err());
    assert_eq!(catalog.call("count", "{}").await.unwrap_err().kind().as_str(), "not_available");

    let vault = catalog.state::<Vault>("count").unwrap();
    assert!(!vault.is_sound().await);
    vault.write().await.0 = 5;
    vault.mark_sound().await;
    assert_eq!(catalog.call("count", "{}").await.unwrap().as_str(), "5");
}
