//! Where serde and the schema would judge differently, the body gets what was sent or nothing.

use agent_core::model::{Declaration, Dialect};
use agent_core::{Agent, Catalog, testing::ScriptedModel, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialects::declared;
use crate::rust_types::echo_of;
use crate::types::*;

/// The output, or the faults.
pub(crate) async fn answer(catalog: &Catalog, arguments: &str) -> String {
    let name = catalog.specs().next().unwrap().name();
    match catalog.call(name, arguments).await {
        Ok(output) => output.to_string(),
        Err(error) => error.message().lines().skip(1).collect::<Vec<_>>().join("\n"),
    }
}

async fn assert_echoed(catalog: &Catalog, value: &str) {
    let arguments = format!(r#"{{"value":{value}}}"#);
    assert_eq!(answer(catalog, &arguments).await, arguments);
}

async fn assert_refused(catalog: &Catalog, value: &str, fault: &str) {
    let faults = answer(catalog, &format!(r#"{{"value":{value}}}"#)).await;
    assert!(faults.starts_with(fault), "{faults}");
}

#[tokio::test]
async fn an_untagged_enum_drops_no_key() {
    let both = r#"{"customer":1,"order":7}"#;
    assert_echoed(&echo_of::<Ordered>(), both).await;
    let shadowed = echo_of::<Shadowed>();
    assert_echoed(&shadowed, r#"{"customer":1}"#).await;
    let error = shadowed.call("echo", &format!(r#"{{"value":{both}}}"#)).await.unwrap_err();
    assert!(error.message().contains("- value.order: "), "{error}");
    assert!(error.cause().unwrap().contains("deny_unknown_fields"));
}

#[tokio::test]
async fn a_flattened_option_is_given_whole_or_not_at_all() {
    let search = echo_of::<Search>();
    assert_echoed(&search, r#"{"id":1}"#).await;
    assert_echoed(&search, r#"{"id":1,"from":2,"to":3}"#).await;
    assert_refused(&search, r#"{"id":1,"from":2}"#, "- value.from: it cannot come without to").await;
}

#[tokio::test]
async fn a_wrong_type_in_a_flattened_enum_is_not_called_an_unknown_key() {
    assert_refused(&echo_of::<Visit>(), r#"{"id":1,"berth":"north"}"#, "- value.berth: expected an integer")
        .await;
}

#[tokio::test]
async fn integer_keys_decode_inside_a_tagged_enum_wherever_its_tag_is() {
    let fixed = r#"{"kind":"fixed","byNumber":{"4":"Fram"}}"#;
    assert_echoed(&echo_of::<Fleet>(), fixed).await;
    let late = answer(&echo_of::<Fleet>(), r#"{"value":{"byNumber":{"4":"Fram"},"kind":"fixed"}}"#).await;
    assert_eq!(late, format!(r#"{{"value":{fixed}}}"#));
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Account {
    id: u8,
    #[serde(flatten)]
    wide: Balance,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Balance {
    wei: u128,
}

#[test]
#[should_panic = "serde cannot read a 128-bit integer inside a flattened field"]
fn a_type_that_serde_can_never_read_is_refused_when_its_catalog_is_built() {
    echo_of::<Account>();
}

#[tokio::test]
async fn an_option_that_serde_requires_is_required_in_the_schema() {
    let flagged = echo_of::<Flagged>();
    assert_eq!(
        flagged.get("echo").unwrap().input_schema()["properties"]["value"]["required"],
        json!(["id", "flag"])
    );
    assert_echoed(&flagged, r#"{"id":1,"flag":null}"#).await;
}

/// Blend.
#[tool]
fn blend(#[arg(range(exclusive_max = 1))] share: f32, #[arg(default = f64::INFINITY)] most: f64) -> String {
    format!("{share} {most}")
}

#[tokio::test]
async fn a_bound_holds_for_the_float_that_the_body_gets() {
    let catalog = tools![blend];
    assert_eq!(answer(&catalog, r#"{"share":0.5}"#).await, "0.5 inf");
    assert!(answer(&catalog, r#"{"share":0.99999999}"#).await.ends_with("which the tool would round to 1"));
    assert!(catalog.get("blend").unwrap().input_schema()["properties"]["most"].get("default").is_none());
}

#[tokio::test]
async fn an_integer_is_never_rounded_in_silence() {
    let large = "18446744073709551617";
    assert_echoed(&echo_of::<u128>(), large).await;
    assert_refused(&echo_of::<Value>(), large, "- value: ").await;
    assert_refused(&echo_of::<Value>(), &format!(r#"{{"a":[{large}]}}"#), "- value.a[0]: ").await;
}

/// Change the pilot.
#[tool]
fn assign(pilot: Option<Option<String>>, note: Option<String>) -> String {
    format!("{pilot:?} {note:?}")
}

#[tokio::test]
async fn where_null_and_absent_differ_every_dialect_offers_both() {
    let catalog = tools![assign];
    assert_eq!(answer(&catalog, "{}").await, "None None");
    assert_eq!(answer(&catalog, r#"{"pilot":null,"note":null}"#).await, "Some(None) None");
    let run_time = json!({"properties": {"pilot": {"type": ["string", "null"]}}});
    for (catalog, name) in [(catalog, "assign"), (crate::oracle::echo(run_time).unwrap(), "echo")] {
        for &dialect in Dialect::ALL {
            let schema = declared(&catalog, name, dialect);
            assert!(jsonschema::is_valid(&schema, &json!({})), "{dialect}: {schema}");
            assert!(jsonschema::is_valid(&schema, &json!({"pilot": null})), "{dialect}: {schema}");
            assert!(!schema.to_string().contains("x-"), "{dialect}: {schema}");
        }
    }
}

#[test]
fn a_parameter_that_claude_cannot_name_keeps_its_name_in_its_description() {
    let schema = json!({"properties": {"出发": {"type": "string"}, "到达": {"type": "string", "description": "A city."}}});
    let declared =
        Dialect::Anthropic.declare(&[Declaration::new("ticket", "Book.", schema)]).unwrap().remove(0);
    let parameters = declared["input_schema"]["properties"].as_object().unwrap();
    let descriptions: Vec<_> = parameters.values().map(|parameter| &parameter["description"]).collect();
    assert_eq!(descriptions, ["(name: \"出发\")", "A city.\n\n(name: \"到达\")"]);
}

#[tokio::test]
async fn a_typed_answer_is_held_to_the_same() {
    let model = ScriptedModel::new()
        .call("final_answer", r#"{"id":1,"from":2}"#)
        .call("final_answer", r#"{"id":1,"from":2,"to":3}"#);
    let result = Agent::builder(model).build().unwrap().run("When?").output::<Search>().await.unwrap();
    assert_eq!(json!(result.output), json!({"id": 1, "from": 2, "to": 3}));
}
