//! The two halves that Temporal drives, without Temporal.

use std::time::SystemTime;

use agent_core::__remote::{DecisionUpdate, Machine, Next, StepExecutor};
use agent_core::agent::{Conversation, RunResult, Stop};
use agent_core::message::{Content, Media};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Cancel, Decision, ToolErrorKind, Values};
use agent_core::{Agent, Catalog, tool, tools};

/// Approves every call. From the first approval on, the steps are those of `later`.
async fn drive(model: ScriptedModel, first: Catalog, later: Catalog) -> RunResult {
    let worker = |tools| StepExecutor::new(Agent::builder(model.clone()).tools(tools).build().unwrap());
    let mut executor = worker(first);
    let prompt = vec![Content::Text("Go.".into())];
    let mut machine = Machine::new(Conversation::new(), prompt, String::new(), None, false).unwrap();
    let now = SystemTime::now();
    loop {
        match machine.next(now, false) {
            Next::Ask(asked) => machine.apply(executor.ask(&asked, Values::new(), Cancel::new()).await),
            Next::Call(job) => {
                machine.apply(executor.call(*job, Ok(Values::new()), Cancel::new(), false).await)
            }
            Next::Wait(_) => {
                let pending = machine.clone().result().pending;
                machine.decide(DecisionUpdate::new(&pending[0].id, Decision::approve()), now).unwrap();
                executor = worker(later.clone());
            }
            Next::TooLarge(_, reason) => machine.fail(reason),
            Next::Done => return machine.result(),
        }
    }
}

/// Pay.
#[tool(confirmation)]
async fn pay(amount: u32) -> u32 {
    amount
}

/// Pay, or take back.
#[tool(name = "pay", confirmation)]
async fn pay_less(#[arg(range(max = 100))] amount: u32) -> u32 {
    amount
}

/// Take a picture.
#[tool]
async fn photo() -> Media {
    Media::new("image/png", vec![0; 2_000_000])
}

#[tokio::test]
async fn an_approved_call_does_not_run_on_a_tool_whose_contract_has_changed() {
    let model = || ScriptedModel::new().call("pay", r#"{"amount":5}"#).text("Done.");
    let same = drive(model(), tools![pay], tools![pay, photo]).await;
    assert_eq!(same.tool_calls[0].to_string(), r#"pay({"amount":5}) -> 5"#);
    let changed = drive(model(), tools![pay], tools![pay_less]).await;
    assert_eq!(changed.tool_calls[0].outcome.as_ref().unwrap_err().kind(), ToolErrorKind::Conflict);
}

#[tokio::test]
async fn a_result_that_cannot_travel_fails_the_run_with_the_cause() {
    let result = drive(ScriptedModel::new().call("photo", "{}"), tools![photo], tools![photo]).await;
    assert_eq!((result.stop, result.conversation.messages().len()), (Stop::Failed, 3));
    assert!(result.reason.unwrap().contains("the result of `photo` is larger"));
}
