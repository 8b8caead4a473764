//! A tool's forms, through a callback and through a suspended run.

use std::time::Duration;

use agent_core::agent::Limits;
use agent_core::store::{MemoryStore, Runs};
use agent_core::tool::{Decision, Form, PendingCall, ToolErrorKind};
use agent_core::{Agent, Catalog, ToolContext, ToolError, tool, tools};
use agent_tools::code_mode::CodeMode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{Log, ask_clerk, call, clerk, code, making, outcomes};

#[derive(Deserialize, JsonSchema)]
struct Address {
    city: String,
    #[schemars(range(min = 1, max = 9))]
    floor: u8,
}

struct Post(Log);

#[tool]
impl Post {
    /// Ship a parcel, once the user has said where and how many.
    #[tool(confirmation)]
    async fn ship(&mut self, ctx: &ToolContext) -> Result<String, ToolError> {
        let Address { city, floor } = ctx.ask(Form::new("Where to?").before_any_effect()).await?;
        let count: u8 = ctx.ask(Form::new("How many?").before_any_effect()).await?;
        self.0.add("shipped");
        Ok(format!("{count} to {city}, floor {floor}"))
    }

    /// Charge, and only then ask.
    #[tool(timeout = "1s")]
    async fn charge(&self, ctx: &ToolContext, hangs: Option<bool>) -> Result<String, ToolError> {
        self.0.add("charged");
        let name = ctx.ask("Whose name goes on the receipt?").await?;
        if hangs == Some(true) {
            std::future::pending::<()>().await;
        }
        Ok(name)
    }

    /// Open the counter, and only then ask.
    #[tool(idempotent)]
    async fn open(&mut self, ctx: &ToolContext) -> Result<String, ToolError> {
        self.0.add("opened");
        ctx.ask("Who serves?").await
    }

    /// Ask which size.
    #[tool(read_only)]
    async fn size(ctx: &ToolContext) -> Result<u8, ToolError> {
        ctx.ask("Which size?").await
    }
}

fn post() -> (Catalog, Log) {
    let log = Log::default();
    (tools![Post = Post(log.clone())], log)
}

#[tokio::test]
async fn an_answer_is_checked_as_arguments_are_and_asked_for_again() {
    let (catalog, log) = post();
    let answer = async |call: PendingCall| match (call.form.map(|form| form.message).as_deref(), call.reason)
    {
        (None, _) => Decision::approve(),
        (Some("Where to?"), None) => Decision::answer(r#"{"city": "Oslo", "floor": 12}"#),
        (Some("Where to?"), Some(fault)) if fault.contains("floor") => {
            Decision::answer(r#"{"city": "Oslo", "floor": "3"}"#)
        }
        _ => Decision::answer("2"),
    };
    assert_eq!(catalog.call("ship", "{}").approve(answer).await.unwrap().as_str(), "2 to Oslo, floor 3");
    assert_eq!(log.take(), ["shipped"]);

    let kind = async |decision: Decision| {
        catalog
            .call("size", "{}")
            .approve(move |_| std::future::ready(decision.clone()))
            .await
            .unwrap_err()
            .kind()
    };
    assert_eq!(kind(Decision::answer("300")).await, ToolErrorKind::Failed);
    assert_eq!(kind(Decision::approve()).await, ToolErrorKind::Failed);
    assert_eq!(kind(Decision::deny("")).await, ToolErrorKind::Forbidden);
    assert_eq!(kind(Decision::defer()).await, ToolErrorKind::NotAvailable);
    assert_eq!(catalog.call("size", "{}").await.unwrap_err().kind(), ToolErrorKind::NotAvailable);
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_person_does_not_count_against_the_timeout_and_the_rest_does() {
    let (catalog, _) = post();
    let slowly = async |_| {
        tokio::time::sleep(Duration::from_secs(300)).await;
        Decision::answer("Ada")
    };
    assert_eq!(catalog.call("charge", "{}").approve(slowly).await.unwrap().as_str(), "Ada");
    let hung = catalog.call("charge", r#"{"hangs": true}"#).approve(slowly).await;
    assert_eq!(hung.unwrap_err().kind(), ToolErrorKind::Interrupted);
}

#[tokio::test]
async fn a_saved_run_waits_for_each_form_and_keeps_the_approval() {
    let (catalog, log) = post();
    let agent =
        Agent::builder(making([call("ship", "{}"), call("size", "{}")])).tools(catalog).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let mut result = agent.run("go").saved_in(&runs).await.unwrap();
    let run = result.run_id.clone();
    let steps = [
        (None, Decision::approve()),
        (Some("Where to?"), Decision::answer(r#"{"city": "Riga", "floor": 4}"#)),
        (Some("How many?"), Decision::answer("5")),
        (Some("Which size?"), Decision::answer("42")),
    ];
    for (message, decision) in steps {
        let pending = &result.pending[0];
        assert_eq!(pending.form.as_ref().map(|form| form.message.as_str()), message);
        assert!(runs.decide(&run, &pending.id, Decision::answer("many")).await.is_err());
        runs.decide(&run, &pending.id, decision.by("ada")).await.unwrap();
        result = agent.resume(&runs, &run).await.unwrap();
    }
    assert_eq!(outcomes(&result), ["5 to Riga, floor 4", "42"]);
    assert_eq!(log.take(), ["shipped"]);
    let shipped = &result.tool_calls[0];
    assert!(shipped.decided.as_ref().unwrap().decision.is_approval());
    assert_eq!(shipped.inner_decisions.len(), 2);
}

#[tokio::test]
async fn a_body_that_may_have_written_is_never_begun_again() {
    let (catalog, log) = post();
    let agent = || Agent::builder(making([call("charge", "{}")])).tools(&catalog).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    assert_eq!(outcomes(&agent().run("go").saved_in(&runs).await.unwrap()), ["not_available"]);
    let answered = agent().run("go").saved_in(&runs).approve(async |_| Decision::answer("Bo")).await.unwrap();
    assert_eq!(outcomes(&answered), ["Bo"]);
    assert_eq!(log.take(), ["charged", "charged"]);
}

#[tokio::test]
async fn a_form_never_leaves_a_state_half_written() {
    let (catalog, _) = post();
    let runs = Runs::new(MemoryStore::new());
    let agent = |tool| Agent::builder(making([call(tool, "{}")])).tools(&catalog).build().unwrap();
    assert_eq!(outcomes(&agent("open").run("go").saved_in(&runs).await.unwrap()), ["not_available"]);
    let waiting = agent("ship").run("go").saved_in(&runs).approve(approve_or_defer).await.unwrap();
    assert!(waiting.pending[0].form.is_some());
    assert!(catalog.state::<Post>("ship").unwrap().is_sound().await);
}

async fn approve_or_defer(call: PendingCall) -> Decision {
    if call.form.is_some() { Decision::defer() } else { Decision::approve() }
}

#[tokio::test]
async fn the_form_of_an_agent_that_is_used_as_a_tool_suspends_its_callers_run() {
    let (catalog, _) = post();
    let model = making([call("size", "{}")]);
    let clerk = clerk(model.clone(), &catalog).build().unwrap();
    let agent = Agent::builder(making([ask_clerk()])).tools(clerk).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let waiting = agent.run("go").saved_in(&runs).await.unwrap();
    let pending = &waiting.pending[0];
    assert_eq!(pending.form.as_ref().unwrap().message, "Which size?");
    runs.decide(&waiting.run_id, &pending.id, Decision::answer("217")).await.unwrap();
    assert_eq!(outcomes(&agent.resume(&runs, &waiting.run_id).await.unwrap()), ["done"]);
    let told = format!("{:?}", model.requests()[1].results());
    assert!(told.contains("217"), "{told}");
}

#[tokio::test]
async fn a_scripts_form_goes_to_the_callback_and_never_suspends_the_run() {
    let (catalog, _) = post();
    let script = "try { return await tools.size({}) } catch (error) { return error.kind }";
    let agent =
        || Agent::builder(making([code(script)])).tools(CodeMode::new(catalog.clone())).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    assert_eq!(outcomes(&agent().run("go").saved_in(&runs).await.unwrap()), ["not_available"]);
    let answered = agent().run("go").saved_in(&runs).approve(async |_| Decision::answer("7")).await.unwrap();
    assert_eq!(outcomes(&answered), ["7"]);
}

#[tokio::test]
async fn a_form_that_has_expired_is_denied() {
    let (catalog, _) = post();
    let agent = Agent::builder(making([call("size", "{}")])).tools(catalog).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let expiring = agent.run("go").saved_in(&runs).limits(Limits::new().decision_time(Duration::ZERO));
    assert_eq!(outcomes(&expiring.await.unwrap()), ["forbidden"]);
}

#[cfg(feature = "temporal")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Temporal server"]
async fn a_run_on_temporal_waits_for_each_form() {
    let (catalog, log) = post();
    let agent = Agent::builder(agent_tests::plan::Plan(&[&[("ship", "{}")]])).tools(catalog).build().unwrap();
    let served = crate::paths::temporal::Served::new(agent).await;
    let run = served.runs.start("go").await.unwrap();
    let address = Decision::answer(r#"{"city": "Riga", "floor": 4}"#);
    for decision in [Decision::approve(), address, Decision::answer("5")] {
        let pending = served.wait(&run).await.pending;
        assert!(served.runs.decide(&run, &pending[0].id, Decision::answer("many")).await.is_err());
        served.runs.decide(&run, &pending[0].id, decision).await.unwrap();
    }
    assert_eq!(outcomes(&served.wait(&run).await), ["5 to Riga, floor 4"]);
    assert_eq!(log.take(), ["shipped"]);
}
