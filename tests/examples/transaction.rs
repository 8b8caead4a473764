use agent_core::Agent;
use agent_core::testing::ScriptedModel;
use agent_examples::transaction::bank;
use agent_tools::code_mode::CodeMode;
use serde_json::json;

#[tokio::test]
async fn a_transfer_that_fails_halfway_is_rolled_back_for_a_model_and_for_its_script() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = bank(&folder.path().join("bank.db")).unwrap();
    let to = |to: &str| json!({ "from": "ada", "to": to, "euros": 30 });
    let script =
        json!({ "code": format!("await tools.transfer({}); await tools.transfer({})", to("bo"), to("cy")) });
    let calls =
        [("transfer", to("bo")), ("transfer", to("cy")), ("run_code", script), ("balances", json!({}))];
    let agent = Agent::builder(ScriptedModel::new().calls(calls).text("done"));
    let agent = agent.tools(&catalog).tools(CodeMode::new(catalog)).build().unwrap();
    let calls = agent.run("go").await.unwrap().tool_calls;
    assert!(calls.iter().map(|call| call.outcome.is_ok()).eq([true, false, false, true]));
    assert_eq!(calls[3].outcome.as_ref().unwrap().as_str(), r#"[["ada",40],["bo",60]]"#);
}
