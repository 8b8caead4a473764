//! Spans and metrics, as the OpenTelemetry SDK exports them.

use agent_core::agent::AgentBuilder;
use agent_core::message::Part;
use agent_core::model::{ModelError, ModelErrorKind, Reply, Usage};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, ToolError, tool, tools};
use opentelemetry::Value;
use opentelemetry::trace::{SpanKind, Status, TracerProvider};
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData};
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use tracing_subscriber::prelude::*;

/// Divide two numbers.
#[tool(read_only)]
fn divide(a: f64, b: f64) -> Result<f64, ToolError> {
    tracing::info_span!("inside")
        .in_scope(|| if b == 0.0 { Err("cannot divide by zero".into()) } else { Ok(a / b) })
}

fn calculator() -> AgentBuilder {
    let mut answer = Reply::new(vec![Part::Text("answer_marker".into())]);
    answer.usage = Usage::new(30, 7);
    answer.usage.cached_tokens = 20;
    answer.usage.reasoning_tokens = 2;
    answer.id = Some("resp_1".into());
    let model = ScriptedModel::new()
        .calls([("divide", r#"{"a":7314,"b":2}"#), ("divide", r#"{"a":1,"b":0}"#)])
        .reply(answer);
    Agent::builder(model).name("calculator").system("system_marker").tools(tools![divide])
}

fn attribute(span: &SpanData, key: &str) -> Option<Value> {
    span.attributes.iter().rfind(|pair| pair.key.as_str() == key).map(|pair| pair.value.clone())
}

// One test, because spans on the blocking pool need the subscriber of the whole process.
#[tokio::test(flavor = "multi_thread")]
async fn runs_are_exported_on_the_gen_ai_conventions() {
    let exported = InMemorySpanExporter::default();
    let measured = InMemoryMetricExporter::default();
    let tracer = SdkTracerProvider::builder().with_simple_exporter(exported.clone()).build();
    let meter = SdkMeterProvider::builder().with_periodic_exporter(measured.clone()).build();
    tracing_subscriber::registry()
        .with(tracing_opentelemetry::layer().with_tracer(tracer.tracer("test")))
        .with(tracing_opentelemetry::MetricsLayer::new(meter.clone()))
        .init();
    let spans_of = async |agent: AgentBuilder| {
        exported.reset();
        let _ = agent.build().unwrap().run("prompt_marker").await;
        // The last handle of a call's span can be on the blocking pool for a moment longer.
        while !exported.get_finished_spans().unwrap().iter().any(|span| span.name.starts_with("invoke_agent"))
        {
            tokio::task::yield_now().await;
        }
        exported.get_finished_spans().unwrap()
    };

    let spans = spans_of(calculator()).await;
    let named = |name: &str| spans.iter().filter(|span| span.name == name).collect::<Vec<_>>();
    let run = named("invoke_agent calculator")[0];
    let chats = named("chat scripted");
    let calls = named("execute_tool divide");
    assert_eq!((chats.len(), calls.len()), (2, 2));
    assert!(chats.iter().chain(&calls).all(|span| span.parent_span_id == run.span_context.span_id()));
    for inside in named("inside") {
        assert!(calls.iter().any(|call| call.span_context.span_id() == inside.parent_span_id));
    }
    assert_eq!(attribute(run, "gen_ai.operation.name"), Some("invoke_agent".into()));
    assert_eq!(attribute(run, "gen_ai.agent.name"), Some("calculator".into()));
    assert_eq!(attribute(run, "gen_ai.usage.input_tokens"), Some(30.into()));
    assert_eq!(chats[1].span_kind, SpanKind::Client);
    assert_eq!(attribute(chats[1], "gen_ai.request.model"), Some("scripted".into()));
    assert_eq!(attribute(chats[1], "gen_ai.response.id"), Some("resp_1".into()));
    assert_eq!(attribute(chats[1], "gen_ai.usage.cache_read.input_tokens"), Some(20.into()));
    assert_eq!(attribute(chats[1], "gen_ai.usage.reasoning.output_tokens"), Some(2.into()));
    let failed =
        calls.iter().find(|span| attribute(span, "gen_ai.tool.call.id") == Some("call_2".into())).unwrap();
    assert!(matches!(failed.status, Status::Error { .. }));
    assert_eq!(attribute(failed, "error.type"), Some("failed".into()));
    let content = ["prompt_marker", "system_marker", "answer_marker", r#"\"a\":7314"#, "3657.0"];
    assert_eq!(content.map(|text| format!("{spans:?}").contains(text)), [false; 5]);

    meter.force_flush().unwrap();
    let batches = measured.get_finished_metrics().unwrap();
    let metric = |name| {
        batches.last().unwrap().scope_metrics().flat_map(|scope| scope.metrics()).find(|it| it.name() == name)
    };
    let AggregatedMetrics::U64(MetricData::Histogram(tokens)) =
        metric("gen_ai.client.token.usage").unwrap().data()
    else {
        panic!("tokens are not a histogram");
    };
    let mut sums: Vec<u64> = tokens.data_points().map(|point| point.sum()).collect();
    sums.sort_unstable();
    assert_eq!(sums, [7, 30]);
    assert!(metric("gen_ai.client.operation.duration").is_some());

    let with_content = format!("{:?}", spans_of(calculator().trace_content()).await);
    assert!(content.iter().filter(|text| !text.contains("7314")).all(|text| with_content.contains(text)));
    assert!(with_content.contains("7314"));

    let refused = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::RateLimit, "slow down"));
    let spans = spans_of(Agent::builder(refused)).await;
    assert_eq!(attribute(&spans[0], "error.type"), Some("rate_limit".into()));
    assert!(spans.iter().all(|span| matches!(span.status, Status::Error { .. })));
}
