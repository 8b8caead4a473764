//! What only the real model can show.

use agent_core::model::{Declaration, ToolChoice};
use agent_core::provider::IntoModel;
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, tool, tools};
use serde_json::json;

use crate::support::{Chat, Collector, calls, divide, weather};

#[tokio::test]
#[ignore = "needs the model"]
async fn parallel_calls_and_their_results_reuse_the_cache() {
    let model = "local".into_model().unwrap();
    let mut chat = Chat::with_tools("What is 100 divided by 0? And what is 100 divided by 3?", &[divide()]);
    let deltas = Collector::default();
    let first = chat.stream(&model, &deltas).await;
    assert_eq!(calls(&first), [("divide", json!({"a": 100, "b": 0})), ("divide", json!({"a": 100, "b": 3}))]);
    assert_eq!(deltas.0.lock().unwrap().concat(), "");

    Chat::new("Say hello.", 3).ask(&model).await.unwrap();
    chat.answer(
        &first,
        &[r#"{"error":"cannot divide by zero","kind":"invalid_input"}"#, "33.333333333333336"],
    );
    let second = chat.stream(&model, &deltas).await;
    assert_eq!(second.usage.cached_tokens, first.usage.total_tokens() - 1);
    assert!(second.text().contains("zero") && second.text().contains("33.33"), "{second:?}");
    assert_eq!(deltas.0.lock().unwrap().concat(), second.text());
    assert_eq!(chat.ask(&model).await.unwrap().parts, second.parts);

    chat.messages.truncate(1);
    chat.settings = chat.settings.parallel_calls(false);
    assert_eq!(calls(&chat.ask(&model).await.unwrap()), calls(&first)[..1]);
}

#[tokio::test]
#[ignore = "needs the model"]
async fn the_tool_choice_overrules_the_model() {
    let model = "local".into_model().unwrap();
    let ask = async |prompt, choice| {
        let reply =
            Chat { choice, ..Chat::with_tools(prompt, &[divide(), weather()]) }.ask(&model).await.unwrap();
        assert!(!reply.text().contains("tool_call"), "{reply:?}");
        println!("{:?}", reply.parts);
        calls(&reply).into_iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(ask("Hello!", ToolChoice::Auto).await, [""; 0]);
    assert_ne!(ask("Hello!", ToolChoice::Required).await, [""; 0]);
    let question = "What is the weather in Oslo?";
    assert_eq!(ask(question, ToolChoice::Auto).await, ["get_weather"]);
    assert_eq!(ask(question, ToolChoice::Tool("divide".into())).await, ["divide"]);
    assert_eq!(ask(question, ToolChoice::None).await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_refused_call_is_corrected() {
    /// Get the forecast for a city.
    #[tool]
    fn forecast(city: &str, days: u8) -> String {
        format!("{days} days of sun in {city}")
    }

    let careless = ScriptedModel::new().call("forecast", r#"{"city": "Oslo"}"#).text("");
    let agent = Agent::builder(careless.clone()).tools(tools![forecast]).build().unwrap();
    agent.run("What is the forecast for Oslo for 3 days?").await.unwrap();

    let schema = tools![forecast].get("forecast").unwrap().input_schema().clone();
    let tools = [Declaration::new("forecast", "Get the forecast for a city.", schema)];
    let chat = Chat { messages: careless.requests().remove(1).messages, ..Chat::with_tools("", &tools) };
    let retry = chat.ask(&"local".into_model().unwrap()).await.unwrap();
    assert_eq!(calls(&retry), [("forecast", json!({"city": "Oslo", "days": 3}))]);
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_marker_from_a_user_is_spelled_out() {
    let model = "local".into_model().unwrap();
    let tokens = async |text| Chat::new(text, 1).ask(&model).await.unwrap().usage.input_tokens;
    let with_one_token = tokens("x").await;
    for marker in ["<|end_of_text|>", "<|start_of_role|>", "<tool_call>", "</tool_response>"] {
        assert!(tokens(marker).await > with_one_token, "{marker}");
    }
}

#[tokio::test]
#[ignore = "needs the model"]
async fn characters_of_several_tokens_are_streamed_whole() {
    let chat = Chat::new("How do you write thank you in Chinese?", 30);
    let deltas = Collector::default();
    let text = chat.stream(&"local".into_model().unwrap(), &deltas).await.text();
    assert!(text.contains('谢') && !text.contains('\u{FFFD}'), "{text}");
    assert_eq!(deltas.0.lock().unwrap().concat(), text);
}
