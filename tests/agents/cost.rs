use agent_core::Agent;
use agent_core::agent::{Limits, RunErrorKind, Stop};
use agent_core::message::Part;
use agent_core::model::{Caching, Cost, Model, ModelError, ModelErrorKind, Settings, Usage};
use agent_core::provider::{HttpModel, Priced};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;

use crate::support::{bench, call, costing};

/// A cent a token.
fn priced(model: &ScriptedModel) -> Priced {
    Priced::new(model.clone(), |usage| usage.total_tokens() as f64 / 100.0).unwrap()
}

fn working(cycles: usize) -> ScriptedModel {
    let model = (0..cycles)
        .fold(ScriptedModel::new(), |model, _| model.reply(costing(10, call("work", r#"{"ms":0}"#))));
    model.reply(costing(10, Part::Text("Done.".into())))
}

fn dollars(model: &str, url: &str, usage: Usage, settings: &Settings) -> Option<f64> {
    let model = HttpModel::builder(model).base_url(url).api_key("key").build().unwrap();
    model.cost(usage, settings).map(Cost::dollars)
}

#[test]
fn a_request_is_priced_by_its_provider_its_size_and_what_was_cached() {
    let plain = Settings::new();
    let mut usage = Usage::new(100_000, 10_000);
    usage.cached_tokens = 40_000;
    usage.reasoning_tokens = 5_000;
    // 60,000 at $1.25 a million, 40,000 at $0.125 and 10,000 at $10.
    for url in ["https://api.openai.com/v1", "https://gateway.example/v1"] {
        assert_eq!(dollars("openai/gpt-5", url, usage, &plain), Some(0.18));
    }
    assert_eq!(dollars("openai/gpt-unheard-of", "https://api.openai.com/v1", usage, &plain), None);
    assert_eq!(dollars("openai-chat/gpt-5", "https://api.deepseek.com", usage, &plain), None);
    assert!(dollars("openai-chat/deepseek-chat", "https://api.deepseek.com", usage, &plain).is_some());
    assert!(dollars("gemini/gemini-3.8-flash", "https://gateway.example", usage, &plain).is_some());

    let claude = |usage, settings| {
        dollars("anthropic/claude-sonnet-4-5", "https://api.anthropic.com", usage, settings)
    };
    assert_eq!(claude(Usage::new(100_000, 0), &plain), Some(0.3));
    assert_eq!(claude(Usage::new(300_000, 0), &plain), Some(1.8));
    let mut written = Usage::new(100_000, 0);
    written.cache_write_tokens = 100_000;
    assert_eq!(claude(written, &plain), Some(0.375));
    assert_eq!(claude(written, &Settings::new().caching(Caching::Long)), Some(0.6));
}

#[tokio::test]
async fn a_run_stops_at_its_limit_and_its_saved_cost_needs_no_price_list() {
    let model = working(9);
    let runs = Runs::new(MemoryStore::new());
    let agent = bench(&model).0.model(priced(&model)).limits(Limits::new().cost(0.25)).build().unwrap();
    let result = agent.run("Work").saved_in(&runs).await.unwrap();
    assert_eq!((result.stop, result.metrics.total_cycles), (Stop::MaxCost, 3));
    assert!(result.metrics.to_string().contains("cost    $0.3000"));
    assert_eq!(runs.get(&result.run_id).await.unwrap().metrics.usage.cost, Some(Cost::from_dollars(0.3)));
}

#[tokio::test]
async fn an_agent_that_is_asked_spends_from_the_same_limit() {
    let inner = working(9);
    let clerk = bench(&inner).0.model(priced(&inner)).name("clerk").description("Works.").build().unwrap();
    let outer = ScriptedModel::new().reply(costing(10, call("ask_clerk", r#"{"prompt":"Work"}"#)));
    let agent = Agent::builder(priced(&outer)).tools(clerk).build().unwrap();
    let result = agent.run("Go").limits(Limits::new().cost(0.4)).await.unwrap();
    assert_eq!((result.stop, result.metrics.usage.cost), (Stop::MaxCost, Some(Cost::from_dollars(0.4))));
}

#[tokio::test]
async fn one_unknown_price_makes_the_whole_unknown() {
    let clerk = bench(&working(0)).0.name("clerk").description("Works.").build().unwrap();
    let outer = ScriptedModel::new().reply(costing(10, call("ask_clerk", r#"{"prompt":"Work"}"#)));
    let outer = outer.reply(costing(10, Part::Text("Done.".into())));
    let result = Agent::builder(priced(&outer)).tools(clerk).build().unwrap().run("Go").await.unwrap();
    assert_eq!((result.metrics.usage.input_tokens, result.metrics.usage.cost), (30, None));
    assert!(result.metrics.to_string().contains("cost    unknown"));
}

#[tokio::test]
async fn a_limit_on_a_cost_that_cannot_be_known_is_an_error() {
    let limits = Limits::new().cost(1.0);
    let model = working(1);
    let unbuilt = bench(&model).0.limits(limits).build().unwrap_err();
    let unbegun = bench(&model).0.build().unwrap().run("Go").limits(limits).await.unwrap_err();
    assert!([unbuilt.to_string(), unbegun.to_string()].iter().all(|error| error.contains("is unknown")));
    assert!(model.requests().is_empty() && *unbegun.kind() == RunErrorKind::Setup);

    let uncounted = ScriptedModel::new().reply(costing(0, call("work", r#"{"ms":0}"#)));
    let (agent, bench) = bench(&uncounted);
    let error = agent.model(priced(&uncounted)).limits(limits).build().unwrap().run("Go").await.unwrap_err();
    assert!(error.to_string().contains("no token counts") && bench.log().is_empty(), "{error}");
}

#[tokio::test]
async fn a_fallback_is_priced_as_the_model_that_answered() {
    let down = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Unavailable, "down"));
    let models = vec![Priced::new(down, |_| 5.0).unwrap(), priced(&working(0))];
    let result = Agent::builder(models).build().unwrap().run("Go").await.unwrap();
    assert_eq!(result.metrics.usage.cost, Some(Cost::from_dollars(0.1)));
}
