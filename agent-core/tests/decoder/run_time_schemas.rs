//! Schemas that no Rust type stands behind.

use std::time::Duration;

use agent_core::model::Dialect;
use agent_core::tool::{DynamicTool, ToolErrorKind, ToolSpec};
use agent_core::{Catalog, tool, tools};
use serde_json::{Map, Value, json};

use crate::dialects::declared;
use crate::exact_values::answer;
use crate::oracle::echo;

#[tokio::test]
async fn objects_that_are_joined_refuse_a_key_that_no_part_lists() {
    let parts =
        json!([{"properties": {"ship": {"type": "string"}}}, {"properties": {"pilot": {"type": "string"}}}]);
    let catalog = echo(json!({ "allOf": parts })).unwrap();
    let whole = r#"{"ship":"Fram","pilot":"Bo"}"#;
    assert_eq!(answer(&catalog, whole).await, whole);
    assert_eq!(
        answer(&catalog, r#"{"ship":"Fram","pilto":"Bo"}"#).await,
        "- pilto: unknown key. Did you mean pilot?"
    );
    for &dialect in Dialect::ALL {
        assert!(
            jsonschema::is_valid(&declared(&catalog, "echo", dialect), &whole.parse().unwrap()),
            "{dialect}"
        );
    }
}

#[tokio::test]
async fn seven_formats_are_enforced_and_a_refusal_shows_an_example() {
    let cases = [
        ("date", "2024-02-29", "2023-02-29"),
        ("time", "23:59:59Z", "24:00:00Z"),
        ("date-time", "2024-02-29T12:00:00+01:00", "tomorrow"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "order 7"),
        ("email", "ada@example.com", "ada"),
        ("ipv4", "192.0.2.1", "192.0.2.256"),
        ("ipv6", "2001:db8::1", "2001:db8"),
    ];
    for (format, good, bad) in cases {
        let catalog = echo(json!({"properties": {"at": {"type": "string", "format": format}}})).unwrap();
        let good = json!({ "at": good }).to_string();
        assert_eq!(answer(&catalog, &good).await, good);
        let faults = answer(&catalog, &json!({ "at": bad }).to_string()).await;
        assert!(faults.starts_with("- at: expected a") && faults.contains("such as \""), "{faults}");
    }
    let hinted = echo(json!({"properties": {"at": {"type": "string", "format": "hostname"}}})).unwrap();
    assert_eq!(answer(&hinted, r#"{"at":"? ?"}"#).await, r#"{"at":"? ?"}"#);
}

#[test]
fn an_object_that_lists_no_keys_is_declared_as_open() {
    let catalog = echo(json!({"properties": {"body": {"type": "object", "x-order": 1}}})).unwrap();
    for &dialect in Dialect::ALL {
        let schema = declared(&catalog, "echo", dialect);
        assert_eq!(schema["properties"]["body"]["additionalProperties"], true, "{dialect}: {schema}");
        assert!(!schema.to_string().contains("x-order"), "{dialect}: {schema}");
    }
}

#[tokio::test]
async fn an_anchor_and_a_bound_above_64_bits_are_enforced() {
    let schema = json!({"properties": {"n": {"$ref": "#count"}}, "$defs": {"c": {"$anchor": "count", "maximum": 2e19}}});
    let catalog = echo(schema).unwrap();
    assert_eq!(answer(&catalog, r#"{"n":7}"#).await, r#"{"n":7}"#);
    assert!(answer(&catalog, r#"{"n":3e19}"#).await.starts_with("- n: expected"));
    assert!(declared(&catalog, "echo", Dialect::Gemini)["properties"]["n"].get("$ref").is_none());
}

/// A check that ran out of steps would say "too intricate", so these answers show that the work is linear.
#[tokio::test]
async fn wide_schemas_and_large_arguments_are_checked_within_the_steps_that_their_size_allows() {
    let names = |count: usize, stem: &'static str| (0..count).map(move |n| format!("{stem}{n}"));
    let properties: Map<String, Value> = names(5_000, "known").map(|name| (name, json!({}))).collect();
    let unknown: Value = names(60_000, "k").map(|name| (name, json!(0))).collect();
    let faults = answer(&echo(json!({ "properties": properties })).unwrap(), &unknown.to_string()).await;
    assert!(faults.starts_with("- k0: unknown key"), "{faults:.200}");

    let listed = json!({"properties": {"all": {"items": {"enum": (0..10_000).collect::<Vec<_>>()}}}});
    let arguments = json!({"all": vec![9_999; 100_000]}).to_string();
    assert!(answer(&echo(listed).unwrap(), &arguments).await == arguments);

    let password = echo(json!({"properties": {"word": {"pattern": r"(?=.*[A-Z])(?=.*\d).{8,}"}}})).unwrap();
    let faults = answer(&password, &json!({"word": "a".repeat(90_000)}).to_string()).await;
    assert!(faults.starts_with("- word: expected"), "{faults:.200}");
}

/// Store words.
#[tool(timeout = "5s")]
async fn store(#[arg(pattern = "^[a-z]+$")] words: String) -> usize {
    words.len()
}

/// With the one thread of the pool taken, a check that runs there cannot end, and one on the runtime would.
#[test]
fn a_large_check_runs_on_the_pool_and_a_timeout_during_it_says_that_nothing_ran() {
    let spec = ToolSpec::new("store", "Store words.", json!({"properties": {"words": {"type": "string"}}}));
    let by_hand = DynamicTool::new(spec, |_: Value, _| async { Ok("stored".into()) });
    let arguments = json!({"words": "a".repeat(90_000)}).to_string();
    let supervised = tools![store].with_confirmation(|_| true).unwrap();
    for catalog in [tools![store], Catalog::new().merge(by_hand).unwrap(), supervised] {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).max_blocking_threads(1).build().unwrap();
        let (release, held) = std::sync::mpsc::channel::<()>();
        runtime.spawn_blocking(move || held.recv());
        runtime.block_on(async {
            let call = || catalog.call("store", &arguments).approve(|_| async { true }).into_future();
            let (outcome, ()) = tokio::join!(call(), tokio::time::advance(Duration::from_secs(61)));
            assert_eq!(outcome.unwrap_err().kind(), ToolErrorKind::NotAvailable);
            drop(release);
            call().await.unwrap();
        });
    }
}
