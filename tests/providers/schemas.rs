//! What each provider is told about a tool, and that the tool can still be called.

use agent_core::model::{Declaration, Dialect, ModelErrorKind};
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{Agent, Catalog, tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::{Api, Say, Seen, items, rules};

#[derive(Debug, Deserialize, JsonSchema)]
struct Position {
    north: f64,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Port {
    at: Position,
}

#[derive(Deserialize, JsonSchema)]
enum Cargo {
    Bulk { tonnes: u32 },
    Boxed { count: u32 },
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Speed {
    /// Saves fuel.
    Slow,
    /// Saves time.
    Fast,
}

#[derive(Deserialize, JsonSchema)]
struct Bin {
    label: String,
    inner: Vec<Bin>,
}

/// Plan a route.
#[tool]
fn route(
    /// Where it starts.
    from: Port,
    /// Where it ends.
    to: Port,
) -> f64 {
    to.at.north - from.at.north
}

/// Load cargo.
#[tool]
fn load(cargo: Cargo, speed: Option<Speed>) -> String {
    let (Cargo::Bulk { tonnes: amount } | Cargo::Boxed { count: amount }) = cargo;
    format!("{amount} {speed:?}")
}

/// Raise flags.
#[tool]
fn raise(flags: Option<Vec<String>>) -> usize {
    flags.map_or(0, |flags| flags.len())
}

/// Count things.
#[tool]
fn count(small: u8, index: usize, large: u64) -> u64 {
    u64::from(small) + index as u64 + large
}

/// The tide now.
#[tool]
fn tide_now() -> &'static str {
    "high"
}

/// Find the innermost bin.
#[tool]
fn innermost(bin: Bin) -> String {
    std::iter::successors(Some(&bin), |bin| bin.inner.first()).last().unwrap().label.clone()
}

/// Keep anything.
#[tool]
fn keep(extra: Value, rows: Vec<Value>) -> Value {
    json!([extra, rows])
}

/// Has a model call the catalog's first tool, by the name it was given, with each of `arguments`.
/// Gives the declaration that was sent, and the text of each result or error.
async fn exercise(api: Api, catalog: Catalog, arguments: &[&str]) -> (Value, Vec<String>) {
    let declare =
        |spec: &ToolSpec| Declaration::new(spec.name(), spec.description(), spec.input_schema().clone());
    let declared = api.dialect().declare(&catalog.specs().map(declare).collect::<Vec<_>>()).unwrap();
    declared.iter().for_each(|declaration| rules::assert_declaration(api.dialect(), declaration));
    let name = rules::function(&declared[0])["name"].as_str().unwrap();

    let says: Vec<_> =
        arguments.iter().zip(["a", "b", "c"]).map(|(text, id)| Say::Call(id, name, text)).collect();
    let server = Server::start([api.says(&says), api.says(&[Say::Text("Done")])]).await;
    let result = Agent::builder(api.model(&server)).tools(catalog).build().unwrap().run("Go").await.unwrap();

    let follow_up = server.last().body;
    assert_eq!(api.declarations(&follow_up), declared);
    let first = Seen::Call {
        id: "a".into(),
        name: name.into(),
        arguments: serde_json::from_str(arguments[0]).unwrap(),
    };
    assert_eq!(api.history(&follow_up)[1], first, "{api:?}");
    let outcomes = result
        .tool_calls
        .iter()
        .map(|call| call.outcome.as_ref().map_or_else(ToString::to_string, ToString::to_string));
    (declared[0].clone(), outcomes.collect())
}

pub fn echo(name: &str, schema: Value) -> Catalog {
    let body = |arguments: Value, _| async move { ToolOutput::json(&arguments) };
    Catalog::new().merge(DynamicTool::new(ToolSpec::new(name, "Repeat.", schema), body)).unwrap()
}

#[tokio::test]
async fn nested_structs_keep_their_descriptions_without_references() {
    for api in Api::all() {
        let (declared, results) =
            exercise(api, tools![route], &[r#"{"from":{"at":{"north":1}},"to":{"at":{"north":3}}}"#]).await;
        let properties = &rules::schema(&declared)["properties"];
        assert_eq!(
            [&properties["from"]["description"], &properties["to"]["description"]],
            ["Where it starts.", "Where it ends."]
        );
        assert!(!declared.to_string().contains('$'), "{declared}");
        assert_eq!(results, ["2.0"]);
    }
}

#[tokio::test]
async fn every_variant_of_an_enum_can_be_called() {
    for api in Api::all() {
        let calls = [
            r#"{"cargo":{"Bulk":{"tonnes":4}},"speed":"Slow"}"#,
            r#"{"cargo":{"Boxed":{"count":2}},"speed":null}"#,
        ];
        let (declared, results) = exercise(api, tools![load], &calls).await;
        let text = declared.to_string();
        assert!(
            !text.contains("oneOf")
                && ["Bulk", "Boxed", "Saves fuel.", "Saves time."].iter().all(|word| text.contains(word)),
            "{text}"
        );
        assert_eq!(items(&rules::schema(&declared)["properties"]["speed"]["enum"])[..2], ["Slow", "Fast"]);
        assert!(api != Api::Responses || declared["strict"] == true);
        assert_eq!(results, ["4 Some(Slow)", "2 None"]);
    }
}

#[tokio::test]
async fn an_option_is_nullable_only_in_strict_mode() {
    for api in Api::all() {
        let (declared, results) =
            exercise(api, tools![raise], &[r#"{"flags":["a"]}"#, r#"{"flags":null}"#]).await;
        let schema = if api == Api::Gemini { &declared["parameters"] } else { rules::schema(&declared) };
        let (kind, required) =
            if api == Api::Responses { (json!(["array", "null"]), 1) } else { (json!("array"), 0) };
        assert_eq!(schema["properties"]["flags"], json!({"type": kind, "items": {"type": "string"}}));
        assert_eq!(items(&schema["required"]).len(), required);
        assert_eq!(results, ["1", "0"]);
    }
}

#[tokio::test]
async fn integers_have_bounds_and_no_format() {
    for api in Api::all() {
        let calls = [r#"{"small":300,"index":0,"large":0}"#, r#"{"small":-1,"index":0,"large":0}"#];
        let (declared, results) = exercise(api, tools![count], &calls).await;
        let properties = &rules::schema(&declared)["properties"];
        assert_eq!(properties["small"], json!({"type": "integer", "minimum": 0, "maximum": 255}));
        assert_eq!(properties["large"], json!({"type": "integer", "minimum": 0}));
        assert!(results.iter().all(|error| error.contains("small")), "{results:?}");
    }
}

#[tokio::test]
async fn a_tool_without_parameters_has_an_empty_object() {
    for api in Api::all() {
        let (declared, results) = exercise(api, tools![tide_now], &["{}"]).await;
        let expected = if api == Api::Gemini { Value::Null } else { json!({}) };
        assert_eq!(rules::schema(&declared)["properties"], expected);
        assert_eq!(results, ["high"]);
    }
}

#[tokio::test]
async fn a_recursive_type_is_referred_to_or_unrolled() {
    for api in Api::all() {
        let value = r#"{"bin":{"label":"a","inner":[{"label":"b","inner":[{"label":"c","inner":[]}]}]}}"#;
        let (declared, results) = exercise(api, tools![innermost], &[value]).await;
        assert_eq!(declared.to_string().contains("$ref"), api != Api::Gemini);
        assert_eq!(declared["strict"] == true, api == Api::Responses);
        assert_eq!(results, ["c"]);
    }
}

#[tokio::test]
async fn a_free_value_is_sent_without_strict_mode() {
    for api in Api::all() {
        let (declared, results) = exercise(api, tools![keep], &[r#"{"extra":{"a":1},"rows":[2,"b"]}"#]).await;
        assert_ne!(declared["strict"], true);
        assert_eq!(results, [r#"[{"a":1},[2,"b"]]"#]);
    }
}

#[tokio::test]
async fn names_that_a_provider_refuses_are_mapped_both_ways() {
    let name = format!("{}.{}", "s".repeat(40), "t".repeat(45));
    let schema = json!({"properties": {"año": {"type": "integer"}}, "required": ["año"]});
    for api in Api::all() {
        let parameter = if matches!(api, Api::Anthropic | Api::Bedrock) { "a_o_l7yg8lft" } else { "año" };
        let catalog = echo(&name, schema.clone()).merge(tools![tide_now]).unwrap();
        let (declared, results) = exercise(api, catalog, &[&json!({parameter: 7}).to_string()]).await;
        assert_eq!(
            rules::function(&declared)["name"],
            format!("{}_{}_v6ghuh9s", "s".repeat(8), "t".repeat(45))
        );
        assert_eq!(rules::schema(&declared)["required"], json!([parameter]));
        assert_eq!(results, [r#"{"año":7}"#]);
    }
}

#[tokio::test]
async fn what_a_dialect_cannot_say_is_described_and_still_enforced() {
    let schema = json!({"properties": {"berths": {"type": "array", "items": {"type": "string"}, "uniqueItems": true}}});
    for api in Api::all() {
        let (declared, results) =
            exercise(api, echo("moor", schema.clone()), &[r#"{"berths":["a","a"]}"#]).await;
        let berths = &rules::schema(&declared)["properties"]["berths"];
        assert!(berths["uniqueItems"] == true || berths["description"] == "(uniqueItems: true)", "{berths}");
        assert!(results[0].contains("berths") && !results[0].starts_with('{'), "{results:?}");
    }
}

#[tokio::test]
async fn the_nulls_of_strict_mode_do_not_reach_a_tool_made_at_run_time() {
    let inner = json!({"type": "object", "properties": {"b": {"type": "integer"}}});
    let schema = json!({"properties": {"a": {"type": "string"}, "inner": inner}});
    let (declared, results) =
        exercise(Api::Responses, echo("moor", schema), &[r#"{"a":null,"inner":{"b":null}}"#]).await;
    assert_eq!(declared["strict"], true);
    assert_eq!(results, [r#"{"inner":{}}"#]);
}

#[test]
fn schemas_from_elsewhere_are_made_acceptable() {
    let chain: serde_json::Map<_, _> = (0..200)
        .map(|level| {
            let next = json!({"$ref": format!("#/$defs/d{}", (level + 1) % 200)});
            (format!("d{level}"), json!({"type": "object", "properties": {"a": next, "b": next}}))
        })
        .collect();
    let schemas = [
        json!({}),
        json!({"oneOf": [{"properties": {"op": {"const": "a"}, "x": true}}, {"properties": {"op": {"const": "b"}}}]}),
        json!({"allOf": [{"$ref": "#/definitions/a b"}], "definitions": {"a b": {"properties": {"n": {"type": "array"}}}}}),
        json!({"properties": {"pair": {"type": "array", "items": [{"type": "number", "format": "float"}], "additionalItems": false}}}),
        json!({"properties": {"me": {"$ref": "#", "description": "Again."}, "gone": false}, "additionalProperties": false}),
        json!({"properties": {"n": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true, "required": true}}}),
        json!({"properties": {"map": {"type": "object", "additionalProperties": {"type": "integer", "enum": [1, 2]}}}}),
        json!({"properties": {"first": {"$ref": "#/$defs/d0"}}, "$defs": chain}),
    ];
    for schema in schemas {
        for &dialect in Dialect::ALL {
            let declared =
                dialect.declare(&[Declaration::new("9 lives", "", schema.clone())]).unwrap().remove(0);
            rules::assert_declaration(dialect, &declared);
            assert!(declared.to_string().len() < 400_000, "{dialect}: {} bytes", declared.to_string().len());
        }
    }
}

#[test]
fn a_tool_that_cannot_be_sent_is_refused_by_name() {
    for schema in [json!({"properties": {"a": {"$ref": "other.json"}}}), json!({"type": "array"}), json!(7)] {
        for &dialect in Dialect::ALL {
            let error = dialect.declare(&[Declaration::new("berth", "", schema.clone())]).unwrap_err();
            assert_eq!(error.kind(), ModelErrorKind::Configuration);
            assert!(
                error.to_string().starts_with(&format!("the tool \"berth\" cannot be sent to {dialect}: ")),
                "{error}"
            );
            assert_eq!(dialect.name().parse(), Ok(dialect));
        }
    }
}

#[test]
fn claude_gets_no_more_strict_tools_than_it_allows() {
    let schema = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let tools: Vec<_> =
        (0..30).map(|index| Declaration::new(format!("t{index}"), "", schema.clone())).collect();
    assert_eq!(
        Dialect::Anthropic.declare(&tools).unwrap().iter().filter(|tool| tool["strict"] == true).count(),
        20
    );
}

#[test]
fn no_schema_makes_a_dialect_panic() {
    const KEYS: [&str; 16] = [
        "type",
        "properties",
        "items",
        "anyOf",
        "oneOf",
        "allOf",
        "$ref",
        "$defs",
        "enum",
        "const",
        "required",
        "a",
        "additionalProperties",
        "description",
        "nullable",
        "format",
    ];
    fn value(random: &mut fastrand::Rng, depth: u32) -> Value {
        match random.u8(..if depth == 0 { 3 } else { 8 }) {
            0 => json!(random.choice(["object", "array", "string", "null", "#", "#/$defs/a", "a"])),
            1 => json!(random.choice([Some(true), Some(false), None])),
            2 => json!({}),
            3 => (0..random.u8(..3)).map(|_| value(random, depth - 1)).collect(),
            _ => (0..random.u8(..5)).map(|_| (KEYS[random.usize(..16)], value(random, depth - 1))).collect(),
        }
    }
    let mut random = fastrand::Rng::with_seed(12);
    for _ in 0..4000 {
        let tools = [Declaration::new("t", "", value(&mut random, 4))];
        for declared in Dialect::ALL.iter().filter_map(|dialect| dialect.declare(&tools).ok()) {
            let schema = rules::schema(&declared[0]);
            assert!(schema.is_null() || schema["type"] == "object", "{schema}");
        }
    }
}
