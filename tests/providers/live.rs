//! Real models, named in `LIVE_MODELS` and separated by commas. Each run is made streamed and not.

use std::sync::{Arc, Mutex};

use agent_core::agent::{AgentBuilder, Event, RunResult};
use agent_core::{Agent, ToolError, tool, tools};

/// Look up the exchange rate between two currencies.
#[tool(read_only)]
fn get_exchange_rate(
    /// ISO code of the currency held, such as USD.
    base: &str,
    /// ISO code of the currency wanted.
    target: &str,
) -> Result<f64, ToolError> {
    if (base, target) == ("USD", "JPY") {
        Ok(149.5)
    } else {
        Err(ToolError::not_found("Only USD to JPY is known."))
    }
}

/// Convert an amount at a known rate.
///
/// Args:
///     amount: The sum to convert.
///     rate: The rate that get_exchange_rate returned.
#[tool(read_only, after = get_exchange_rate)]
fn convert_currency(#[arg(range(min = 0.0))] amount: f64, rate: f64) -> f64 {
    amount * rate
}

/// Divide a by b.
///
/// Args:
///     a: The dividend.
///     b: The divisor.
#[tool(read_only)]
fn divide(a: f64, b: f64) -> Result<f64, ToolError> {
    if b == 0.0 { Err(ToolError::invalid_input("cannot divide by zero")) } else { Ok(a / b) }
}

async fn for_each_run(
    equip: fn(AgentBuilder) -> AgentBuilder,
    prompt: &str,
    check: fn(&RunResult, Vec<Option<String>>),
) {
    let models = std::env::var("LIVE_MODELS").expect("set LIVE_MODELS, for example to openai/gpt-6-luna");
    for (model, is_streamed) in models.split(',').flat_map(|model| [(model, false), (model, true)]) {
        let agent = equip(Agent::builder(model).system("Never calculate yourself.")).build().unwrap();
        let streamed = Arc::new(Mutex::new(String::new()));
        let heard = streamed.clone();
        let run = agent.run(prompt).on_event(move |event| {
            if let Event::Text(text) = event {
                heard.lock().unwrap().push_str(text);
            }
        });
        let result = if is_streamed { run.stream().finish().await } else { run.await }.unwrap();
        println!("{model}, streamed {is_streamed}: {:?}", result.output);
        assert!(!is_streamed || streamed.lock().unwrap().ends_with(&result.output));
        assert!(result.metrics.usage.input_tokens > 0 && result.metrics.usage.output_tokens > 0);
        check(
            &result,
            result
                .tool_calls
                .iter()
                .map(|call| call.outcome.as_ref().ok().map(ToString::to_string))
                .collect(),
        );
    }
}

#[tokio::test]
#[ignore = "needs LIVE_MODELS, and their keys or servers"]
async fn currency() {
    let equip =
        |agent: AgentBuilder| agent.tools(tools![get_exchange_rate, convert_currency]).hide_locked_tools();
    for_each_run(equip, "Convert 250 USD to JPY", |result, outputs| {
        assert_eq!(outputs, [Some("149.5".into()), Some("37375.0".into())]);
        assert!(result.output.replace(',', "").contains("37375"));
    })
    .await;
}

#[tokio::test]
#[ignore = "needs LIVE_MODELS, and their keys or servers"]
async fn division() {
    let prompt = "What is 100 divided by 0? And what is 100 divided by 3? Use the tool for both.";
    for_each_run(
        |agent| agent.tools(tools![divide]),
        prompt,
        |result, mut outputs| {
            outputs.sort();
            assert_eq!(outputs, [None, Some("33.333333333333336".into())]);
            // A small model may report only one of the two, and which can depend on the processor.
            assert!(result.output.contains("33.3") || result.output.contains("divide by zero"));
        },
    )
    .await;
}
