use agent_core::Agent;
use agent_core::agent::{Limits, RunErrorKind, Stop};
use agent_core::model::{HostedTool, Settings, ToolChoice};
use agent_core::testing::ScriptedModel;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::*;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Bin {
    #[schemars(range(max = 9))]
    size: u8,
    #[serde(default)]
    inner: Vec<Bin>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
enum Mood {
    Calm,
    Rough { wind: u8 },
}

#[tokio::test]
async fn a_faulty_answer_is_explained_and_tried_again() {
    let model = ScriptedModel::new()
        .calls([work(1)])
        .text("It is big.")
        .call("final_answer", r#"{"size": 1, "inner": [{"size": 12}]}"#)
        .call("final_answer", r#"{"size": "1", "inner": [{"size": 2, "inner": null}]}"#);
    let result = agent(&model).run("go").output::<Bin>().await.unwrap();
    assert_eq!(
        (result.output, result.stop),
        (Bin { size: 1, inner: vec![Bin { size: 2, inner: vec![] }] }, Stop::Finished)
    );
    let requests = model.requests();
    assert_eq!(
        (&requests[1].tool_choice, &requests[2].tool_choice),
        (&ToolChoice::Auto, &ToolChoice::Tool("final_answer".into()))
    );
    assert!(requests[3].results()[0].text.contains("inner[0].size"));
    assert_valid(result.conversation.messages());
}

async fn answer<T: DeserializeOwned + JsonSchema + Send + 'static>(model: ScriptedModel) -> T {
    agent(&model).run("go").output().await.unwrap().output
}

#[tokio::test]
async fn any_type_can_be_the_answer_by_call_or_as_text() {
    let called = |arguments| ScriptedModel::new().call("final_answer", arguments);
    assert_eq!(answer::<Vec<u8>>(called(r#"{"answer": ["1", 2.0]}"#)).await, [1, 2]);
    assert_eq!(answer::<Mood>(called(r#"{"answer": "Calm"}"#)).await, Mood::Calm);
    assert_eq!(answer::<Option<u8>>(called(r#"{"answer": null}"#)).await, None);
    assert_eq!(answer::<String>(called(r#"{"answer": "5"}"#)).await, "5");
    let said = |text| ScriptedModel::new().text(text);
    assert_eq!(answer::<Bin>(said("```json\n{\"size\": 3}\n```")).await.size, 3);
    assert_eq!(answer::<Mood>(said(r#"{"Rough": {"wind": 8}}"#)).await, Mood::Rough { wind: 8 });
    assert_eq!(answer::<u8>(said("300").text("30")).await, 30);
}

#[tokio::test]
async fn the_answer_is_forced_only_when_the_model_has_nothing_else_to_use() {
    let searching = Settings::new().hosted_tool(HostedTool::web_search());
    for (settings, choice) in
        [(Settings::new(), ToolChoice::Tool("final_answer".into())), (searching, ToolChoice::Auto)]
    {
        let model = ScriptedModel::new().text("7");
        Agent::builder(model.clone())
            .settings(settings)
            .build()
            .unwrap()
            .run("go")
            .output::<u8>()
            .await
            .unwrap();
        assert_eq!(model.requests()[0].tool_choice, choice);
    }
}

#[tokio::test]
async fn a_model_that_never_answers_is_an_error_with_the_history() {
    let model = ScriptedModel::new().text("no").text("").text(r#"{"size": 10}"#);
    let error =
        agent(&model).run("go").limits(Limits::new().failures_in_a_row(3)).output::<Bin>().await.unwrap_err();
    assert_eq!((error.kind(), error.partial().stop), (&RunErrorKind::NoAnswer, Stop::MaxFailures));
    assert!(format!("{:?}", error.partial().conversation).contains("size: expected"));
}
