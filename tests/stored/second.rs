//! A store whose runs use what version 2 added.

use std::fs;

use agent_core::agent::{AgentBuilder, Flow, Hook, RequestDraft, RunInfo, Stop};
use agent_core::store::{Runs, SqliteStore};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, PendingCall, ToolSpec};
use agent_core::{Agent, Conversation, ToolError, ToolOutput, tool, tools};
use agent_tests::stored;
use agent_tools::code_mode::CodeMode;
use serde_json::{Value, json};

/// Charge an amount.
#[tool(confirmation, preview = describe)]
async fn charge(amount: u32) -> u32 {
    amount
}

fn describe(amount: &u32) -> String {
    format!("{amount} euros leave the account.")
}

/// Reserve an amount.
#[tool]
async fn reserve(amount: u32) -> u32 {
    amount
}

struct Policy;

impl Hook for Policy {
    async fn before_model(&self, request: &mut RequestDraft<'_>, _: &RunInfo<'_>) -> Flow {
        request.retain_tools(|name| name != "ask_user");
        Flow::Continue
    }

    async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
        if call.arguments.contains("50") { Flow::Ask("That is a large sum.".into()) } else { Flow::Continue }
    }

    async fn after_tool(
        &self,
        _: &PendingCall,
        _: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        Flow::Continue
    }
}

fn annex(model: ScriptedModel) -> AgentBuilder {
    let locate = ToolSpec::new("locate", "Find the user.", json!({})).external();
    let locate = DynamicTool::new(locate, |_: Value, _| async { Err(ToolError::failed("It has no body.")) });
    let catalog = tools![charge, reserve].merge(agent_core::people::ask_user()).unwrap();
    Agent::builder(model).tools(&catalog).tools(locate).tools(CodeMode::new(catalog)).hook(Policy)
}

#[tokio::test]
async fn a_run_that_waits_for_a_hooks_question_and_an_external_result_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("runs.db");
    fs::write(&copy, fs::read(stored("store-v2.db")).unwrap()).unwrap();
    let runs = Runs::new(SqliteStore::open(copy).unwrap());
    let listed = runs.list().await.unwrap();
    let [finished, waiting] = [Stop::Finished, Stop::Suspended]
        .map(|stop| &listed.iter().find(|run| run.stop == stop).unwrap().run_id);

    let calls = runs.get(finished).await.unwrap().tool_calls;
    assert_eq!(calls[0].inner_decisions[0].decided.decision.decided_by(), Some("bo"));
    assert_eq!(calls[2].to_string(), "locate({}) -> Oslo");

    let pending = runs.get(waiting).await.unwrap().pending;
    assert_eq!((pending.len(), pending[1].reason.as_deref()), (2, Some("That is a large sum.")));
    runs.complete(waiting, &pending[0].id, Ok("Bergen".into())).await.unwrap();
    runs.decide(waiting, &pending[1].id, true).await.unwrap();
    let result =
        annex(ScriptedModel::new().text("Done.")).build().unwrap().resume(&runs, waiting).await.unwrap();
    // The last call is a charge, which the first run's `always` covers.
    let outputs = result.tool_calls.iter().map(|call| call.outcome.as_ref().unwrap().as_str());
    assert_eq!(outputs.collect::<Vec<_>>(), ["Bergen", "3", "50", "4"]);
}

#[tokio::test]
async fn a_conversation_keeps_what_was_approved_for_good() {
    let mut conversation: Conversation =
        serde_json::from_slice(&fs::read(stored("conversation-v2.json")).unwrap()).unwrap();
    let agent = annex(ScriptedModel::new().call("charge", r#"{"amount":4}"#).text("Done.")).build().unwrap();
    let result = agent.run("Again.").continuing(&mut conversation).await.unwrap();
    assert_eq!(result.tool_calls[0].to_string(), r#"charge({"amount":4}) -> 4"#);
}

/// Pay an invoice.
#[tool(confirmation)]
async fn pay(invoice: u32) -> u32 {
    invoice
}

#[tokio::test]
async fn a_conversation_with_a_window_and_runs_that_share_a_history_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("runs.db");
    fs::write(&copy, fs::read(stored("store-v2-window.db")).unwrap()).unwrap();
    let runs = Runs::new(SqliteStore::open(copy).unwrap());
    let serialised: Conversation =
        serde_json::from_slice(&fs::read(stored("conversation-v2-window.json")).unwrap()).unwrap();
    assert_eq!((serialised.messages().len(), serialised.window().len()), (10, 4));
    assert!(runs.conversation("chat").await.unwrap().messages().starts_with(serialised.messages()));

    for (runs, messages) in [(runs.owned_by("ann"), 8), (runs, 14)] {
        let waiting = &runs.list().await.unwrap()[0].run_id;
        let agent = Agent::builder(ScriptedModel::new().text("Paid.")).tools(tools![pay]).build().unwrap();
        let result = agent.resume(&runs, waiting).approve(|_| async { true }).await.unwrap();
        assert_eq!((result.output.as_str(), result.conversation.messages().len()), ("Paid.", messages));
    }
}
