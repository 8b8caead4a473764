use std::sync::Arc;
use std::time::Duration;

use agent_core::agent::{Body, Flow, Hook, RunInfo};
use agent_core::store::{MemoryStore, Runs};
use agent_core::tool::{Arguments, Decision, DynamicTool, PendingCall, Tool, ToolSpec, Values};
use agent_core::{Agent, BoxFuture, Catalog, ToolContext, ToolError, ToolOutput, tool, tools};
use serde_json::{Value, json};

use crate::support::*;

/// Take crates.
#[tool(max_concurrent = 1, rate = "1/m", timeout = "5s")]
async fn take(crates: u32) -> u32 {
    crates
}

/// Release a lot.
#[tool(confirmation = |lot| *lot > 10, validate = is_even)]
async fn release(lot: u32) -> u32 {
    lot
}

fn is_even(lot: &u32) -> Result<(), ToolError> {
    if lot.is_multiple_of(2) { Ok(()) } else { Err(ToolError::invalid_input("Lots are even.")) }
}

struct Wrapper {
    inner: Catalog,
    name: &'static str,
    entered: Log,
}

impl Tool for Wrapper {
    fn spec(&self) -> ToolSpec {
        self.inner.get(self.name).unwrap().clone().calling(&self.inner)
    }

    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        self.entered.add(self.name);
        Box::pin(async move { ctx.call(&self.inner, self.name, &arguments.json()?).await })
    }
}

fn wrapped(inner: Catalog, name: &'static str) -> (Catalog, Log) {
    let entered = Log::default();
    (Catalog::new().merge(Wrapper { inner, name, entered: entered.clone() }).unwrap(), entered)
}

#[tokio::test(start_paused = true)]
async fn a_wrapper_with_a_copied_spec_gets_checked_arguments_and_does_not_wait_for_itself() {
    let (catalog, entered) = wrapped(tools![take], "take");
    assert_eq!(
        catalog.call("take", r#"{"crates":"many"}"#).await.unwrap_err().kind().as_str(),
        "invalid_input"
    );
    assert_eq!(entered.take(), [""; 0]);
    assert_eq!(catalog.call("take", r#"{"crates":2}"#).await.unwrap().as_str(), "2");
}

#[tokio::test]
async fn a_person_is_asked_about_a_wrapped_call_once_and_only_after_validate() {
    let (catalog, _) = wrapped(tools![release], "release");
    let model = making([13, 4, 12].map(|lot| ("release", format!(r#"{{"lot":{lot}}}"#))));
    let asked = Log::default();
    let agent = Agent::builder(model).tools(&catalog).build().unwrap();
    let result = deciding(agent.run("go"), true.into(), &asked).await.unwrap();
    assert_eq!(outcomes(&result), ["invalid_input", "4", "12"]);
    assert_eq!(asked.take(), [r#"{"lot":12}"#]);
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Tip {
    #[serde(default)]
    euros: u32,
}

/// Settle the bill.
#[tool(confirmation)]
fn settle(tip: Tip, #[arg(default = 2)] guests: u32) -> u32 {
    tip.euros + guests
}

#[tokio::test]
async fn a_person_is_asked_about_a_wrapped_call_once_and_with_its_defaults() {
    let (catalog, _) = wrapped(tools![settle], "settle");
    let asked = Log::default();
    let agent = Agent::builder(making([call("settle", r#"{"tip":{}}"#)])).tools(&catalog).build().unwrap();
    deciding(agent.run("go"), true.into(), &asked).await.unwrap();
    assert_eq!(asked.take(), [r#"{"tip":{"euros":0},"guests":2}"#]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_in_two_catalogs_has_one_set_of_counters() {
    let spec = ToolSpec::new("tick", "Tick.", json!({})).with_rate(1, Duration::from_secs(10));
    let tool = Arc::new(DynamicTool::new(spec, |_: Value, _| async { Ok("tock".into()) }));
    let began = tokio::time::Instant::now();
    for _ in 0..2 {
        Catalog::new().merge(tool.clone()).unwrap().call("tick", "{}").await.unwrap();
    }
    assert_eq!(began.elapsed(), Duration::from_secs(10));
}

/// Give the idempotency key.
#[tool]
async fn key(ctx: &ToolContext) -> String {
    ctx.idempotency_key()
}

#[tokio::test(start_paused = true)]
async fn the_nth_inner_call_of_every_attempt_has_the_same_key() {
    let keys = Log::default();
    let noted = keys.clone();
    let spec = ToolSpec::new("order", "Order.", json!({})).idempotent().with_retries(1).calling(&tools![key]);
    let order = DynamicTool::new(spec, move |_: Value, ctx: ToolContext| {
        let noted = noted.clone();
        async move {
            for _ in 0..2 {
                noted.add(ctx.call(&tools![key], "key", "{}").await?.as_str());
            }
            Err(ToolError::not_available("Later."))
        }
    });
    let catalog = Catalog::new().merge(order).unwrap();
    catalog.call("order", "{}").await.unwrap_err();
    Agent::builder(making([call("order", "{}")])).tools(catalog).build().unwrap().run("go").await.unwrap();
    let keys = keys.take();
    assert!(keys[..2] == keys[2..4] && keys[4..6] == keys[6..], "{keys:?}");
    assert!(keys[0] != keys[1] && keys[4] != keys[5] && keys[0] != keys[4], "{keys:?}");
}

struct Clerk;
struct Ledger;

/// Refund an order.
#[tool]
async fn refund(#[context] _: &Ledger, euros: u32) -> u32 {
    euros
}

/// Adds a fee of 5, has a person asked, supplies the ledger, and notes each thing that it is asked.
struct Desk(Log);

impl Hook for Desk {
    fn offers(&self, _: &ToolSpec, run: &RunInfo<'_>) -> bool {
        run.get::<Clerk>().is_some()
    }

    async fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> Flow {
        self.0.add(if run.is_recheck() { "recheck" } else { "before" });
        let euros = call.arguments.parse::<Value>().unwrap()["euros"].as_u64().unwrap();
        call.arguments = json!({ "euros": euros + 5 }).to_string();
        if euros > 500 { Flow::Deny("Too much.".into()) } else { Flow::Ask("Money.".into()) }
    }

    async fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> Result<ToolOutput, ToolError> {
        self.0.add("around");
        body.with(Ledger).await
    }

    async fn after_tool(
        &self,
        _: &PendingCall,
        _: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        self.0.add("after");
        Flow::Continue
    }
}

#[tokio::test]
async fn a_wrapped_call_is_one_call_to_a_hook_inside_or_outside_its_wrappers() {
    let wrap = |inner| wrapped(inner, "refund").0;
    let log = Log::default();
    let desk = Arc::new(Desk(log.clone()));
    let catalogs = [
        wrap(tools![refund].hook(desk.clone())),
        wrap(tools![refund]).hook(desk.clone()),
        wrap(tools![refund].hook(desk.clone())).hook(desk.clone()),
        wrap(wrap(tools![refund].hook(desk.clone()))),
        wrap(wrap(tools![refund]).hook(desk.clone())),
    ];
    for catalog in catalogs {
        assert!(catalog.offered_to(&Values::new()).await.unwrap().is_empty());

        let runs = Runs::new(MemoryStore::new());
        let model = making([call("refund", r#"{"euros":10}"#)]);
        let agent = Agent::builder(model).tools(&catalog).build().unwrap();
        let waiting = agent.run("go").with(Clerk).saved_in(&runs).await.unwrap();
        assert_eq!(waiting.pending[0].arguments, r#"{"euros":15}"#);
        runs.decide(&waiting.run_id, &waiting.pending[0].id, Decision::approve()).await.unwrap();
        let result = agent.resume(&runs, &waiting.run_id).with(Clerk).await.unwrap();
        assert_eq!(outcomes(&result), ["15"]);
        assert_eq!(log.take(), ["before", "recheck", "around", "after"]);

        catalog.call("refund", r#"{"euros":900}"#).with(Clerk).await.unwrap_err();
        assert_eq!(log.take(), ["before", "after"]);
    }
}

#[tokio::test]
async fn a_hook_can_refuse_the_arguments_that_a_wrapper_changed() {
    let log = Log::default();
    let inner = tools![refund].hook(Desk(log.clone()));
    let spec = inner.get("refund").unwrap().clone().calling(&inner);
    let generous = DynamicTool::new(spec, move |_: Value, ctx: ToolContext| {
        let inner = inner.clone();
        async move { ctx.call(&inner, "refund", r#"{"euros":900}"#).await }
    });
    let catalog = Catalog::new().merge(generous).unwrap();
    let refused = catalog.call("refund", r#"{"euros":10}"#).with(Clerk).approve(|_| async { true }).await;
    assert!(refused.unwrap_err().message().contains("Too much."));
    assert_eq!(log.take(), ["before", "recheck", "recheck", "after"]);
}
