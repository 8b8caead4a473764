use agent_core::eval::Evaluation;
use agent_core::message::ToolResult;
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, ToolSpec};
use agent_core::{Agent, ToolOutput, people};
use agent_tools::code_mode::CodeMode;
use serde_json::{Value, json};

use crate::support::{Yard, calling, evaluation, faults};

const LOT_4: &str = r#"{"lot": 4}"#;

/// The first line of what the model was told about each call. A second one names the tools that it unlocked.
fn told(model: &ScriptedModel) -> Vec<String> {
    let first_line = |result: &ToolResult| result.text.lines().next().unwrap().to_owned();
    model.requests().iter().flat_map(|request| request.results()).map(first_line).collect()
}

#[tokio::test]
async fn a_write_runs_only_if_it_is_allowed_and_an_approval_only_if_that_is() {
    type Setup = fn(Evaluation) -> Evaluation;
    for (set_up, ran) in [
        ((|it| it) as Setup, &["weigh 4"][..]),
        (|it| it.approve_all(), &["weigh 4", "owner"]),
        (|it| it.allow_tool("shift"), &["weigh 4", "shift 4"]),
        (|it| it.allow_writes(), &["weigh 4", "shift 4"]),
        (|it| it.allow_writes().approve_all(), &["weigh 4", "shift 4", "sell 4", "owner"]),
    ] {
        let yard = Yard::default();
        let model = calling(&[("weigh", LOT_4), ("shift", LOT_4), ("sell", LOT_4), ("owner", "{}")]);
        let case = json!({"calls": [{"name": "shift"}, {"name": "sell"}], "in_order": true});
        set_up(evaluation(&yard.agent(model), case)).await.unwrap().assert_passed();
        assert_eq!(yard.ran(), ran);
    }
}

#[tokio::test]
async fn a_write_that_is_not_run_is_still_validated() {
    let model = calling(&[("shift", LOT_4), ("shift", r#"{"lot": 13}"#)]);
    let report = evaluation(&Yard::default().agent(model.clone()), json!({})).await.unwrap();
    assert_eq!(told(&model)[0], r#"{"status":"done"}"#);
    assert!(told(&model)[1].contains("sealed"));
    assert!(report.to_string().contains("writes  1 not run"), "{report}");
}

#[tokio::test]
async fn results_stand_in_for_bodies_in_turn() {
    let yard = Yard::default();
    let lot_4 = |result: Value| json!({"name": "weigh", "arguments": {"lot": 4}, "result": result});
    let case = json!({"calls": [
        lot_4(json!("busy")), lot_4(json!({"t": 9})), {"name": "shift", "result": null}, {"name": "owner", "result": "Nansen"}
    ]});
    let weigh = ("weigh", LOT_4);
    let model =
        calling(&[weigh, weigh, weigh, ("weigh", r#"{"lot": 5}"#), ("shift", LOT_4), ("owner", "{}")]);
    evaluation(&yard.agent(model.clone()), case).allow_writes().await.unwrap().assert_passed();
    assert_eq!(told(&model), ["busy", r#"{"t":9}"#, r#"{"t":9}"#, "10 t", "null", "Nansen"]);
    assert_eq!(yard.ran(), ["weigh 5"]);
}

#[tokio::test]
async fn a_result_stands_in_also_where_a_field_has_a_default() {
    let yard = Yard::default();
    let model = calling(&[("shift", r#"{"lot": 4, "to": {"row": 1}}"#)]);
    let case = json!({"calls": [{"name": "shift", "arguments": {"to": {"row": 1}}, "result": "Moved."}]});
    evaluation(&yard.agent(model), case).allow_writes().await.unwrap().assert_passed();
    assert_eq!(yard.ran(), [""; 0]);
}

#[tokio::test]
async fn a_case_can_answer_a_question_and_an_external_call() {
    let spec = ToolSpec::new("locate", "Ask the browser.", json!({"properties": {}})).read_only().external();
    let locate = DynamicTool::new(spec, |_: Value, _| async { Ok(ToolOutput::text("the body ran")) });
    let model = calling(&[("ask_user", r#"{"question": "Which?"}"#), ("locate", "{}")]);
    let agent = Agent::builder(model.clone()).tools(people::ask_user()).tools(locate).build().unwrap();
    let case =
        json!({"calls": [{"name": "ask_user", "result": "Lot 4"}, {"name": "locate", "result": "Oslo"}]});
    evaluation(&agent, case).await.unwrap().assert_passed();
    assert_eq!(told(&model), ["Lot 4", "Oslo"]);
}

#[tokio::test]
async fn the_writes_of_other_agents_and_of_scripts_are_scored_and_do_not_run() {
    let yard = Yard::default();
    let porter = || {
        let agent = yard.agent(calling(&[("shift", LOT_4)]));
        agent.to_builder().name("porter").description("Moves lots.").build().unwrap()
    };
    let shift = json!({"name": "shift", "arguments": {"lot": 4}});
    for (case, passes) in [(json!({"calls": [shift]}), true), (json!({"forbid": [shift]}), false)] {
        let asks = Agent::builder(calling(&[("ask_porter", r#"{"prompt": "Move it"}"#)])).tools(porter());
        let hands_off = Agent::builder(calling(&[("transfer_to_porter", "{}")])).handoff(porter());
        let script = calling(&[("run_code", r#"{"code": "return await tools.shift({lot: 4})"}"#)]);
        let scripts = Agent::builder(script).tools(CodeMode::new(yard.catalog()));
        for (builder, allowed) in [(asks, None), (hands_off, None), (scripts, Some("run_code"))] {
            let evaluation = evaluation(&builder.build().unwrap(), case.clone());
            let report = allowed.into_iter().fold(evaluation, Evaluation::allow_tool).await.unwrap();
            assert_eq!(faults(&report).is_empty(), passes, "{report}");
            assert_eq!(json!(report)["skipped_writes"], 1);
        }
    }
    assert_eq!(yard.ran(), [""; 0]);
}
