//! Keywords under which one part of a schema changes what another part allows.

use agent_core::Catalog;
use agent_core::snapshot::{Report, Snapshot};
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use serde_json::{Value, json};

/// Written into the file, so that the schema is compared exactly as it stands here.
fn snapshot(value: &Value) -> Snapshot {
    let spec = ToolSpec::new("t", "A tool.", json!({}));
    let tool = DynamicTool::new(spec, |_: Value, _| async { Ok(ToolOutput::text("")) });
    let mut file: Value = Catalog::new().merge(tool).unwrap().snapshot().to_string().parse().unwrap();
    file["tools"][0]["input_schema"] = json!({"type": "object", "properties": {"v": value}});
    file.to_string().parse().unwrap()
}

fn report(old: &Value, new: &Value) -> Report {
    snapshot(new).changes_since(&snapshot(old))
}

#[track_caller]
fn breaks(old: &Value, new: &Value, words: &str) {
    let report = report(old, new);
    assert!(report.is_breaking() && report.to_string().contains(words), "{old} to {new}: {report}");
}

#[track_caller]
fn is_harmless(old: &Value, new: &Value) {
    let report = report(old, new);
    assert!(!report.is_breaking() && !report.changes().is_empty(), "{old} to {new}: {report}");
}

fn object(key: &str, value: Value) -> Value {
    json!({"type": "object", "properties": {key: value}, "required": [key]})
}

#[test]
fn a_branch_that_overlaps_another_breaks() {
    let text = json!({"type": "string"});
    let low = json!({"type": "integer", "maximum": 5});
    let from = |minimum: u8| json!({"type": "integer", "minimum": minimum});
    let words = "that fits two branches of its `oneOf`";
    for (old, added) in [
        (&text, json!({"type": "string", "maxLength": 3})),
        (&text, json!({"const": "all"})),
        (&text, text.clone()),
        (&low, from(5)),
        (&object("a", text.clone()), object("b", text.clone())),
        (&json!({"type": "array", "items": text}), json!({"type": "array", "items": low})),
    ] {
        breaks(&json!({"oneOf": [old]}), &json!({"oneOf": [old, added]}), words);
    }
    breaks(&json!({"oneOf": [low, from(6)]}), &json!({"oneOf": [low, from(4)]}), words);
    breaks(&json!({"oneOf": [low, from(4)]}), &json!({"oneOf": [low, from(2)]}), words);
    breaks(&json!({"anyOf": [low, from(4)]}), &json!({"oneOf": [low, from(4)]}), words);
}

#[test]
fn a_branch_that_shares_no_value_is_compatible() {
    let text = json!({"type": "string"});
    let number = json!({"type": "number"});
    let list = |items: &Value| json!({"type": "array", "items": items, "minItems": 1});
    for (old, added) in [
        (text.clone(), number.clone()),
        (json!({"type": "number", "maximum": 5}), json!({"type": "number", "exclusiveMinimum": 5})),
        (json!({"type": "string", "minLength": 4}), json!({"const": "all"})),
        (object("kind", json!({"const": "a"})), object("kind", json!({"const": "b"}))),
        (object("id", text.clone()), object("id", number.clone())),
        (list(&text), list(&number)),
    ] {
        is_harmless(&json!({"oneOf": [old]}), &json!({"oneOf": [old, added]}));
    }
    let sealed = |keys: &[&str]| {
        let branches: Vec<Value> = keys.iter().map(|key| object(key, text.clone())).collect();
        json!({"oneOf": branches, "unevaluatedProperties": false})
    };
    is_harmless(&sealed(&["a", "b"]), &sealed(&["a", "b", "c"]));
}

#[test]
fn an_overlap_that_was_always_there_breaks_nothing() {
    let low = json!({"type": "integer", "maximum": 5});
    let high = json!({"type": "integer", "minimum": 4});
    let described = json!({"type": "integer", "minimum": 4, "description": "Many."});
    let old = json!({"oneOf": [low, high]});
    is_harmless(&old, &json!({"oneOf": [high, low, {"type": "string"}]}));
    is_harmless(&old, &json!({"oneOf": [low, described]}));
    is_harmless(&old, &json!({"anyOf": [low, high]}));
}

#[test]
fn a_part_that_stops_listing_keys_breaks_under_unevaluated_properties() {
    let ship = json!({"properties": {"ship": {}}});
    let sealed =
        |part: &Value| json!({"type": "object", "allOf": [ship, part], "unevaluatedProperties": false});
    let words = "changed what its `unevaluatedProperties` applies to";
    for part in [
        json!({"patternProperties": {"^x": {}}}),
        json!({"additionalProperties": true}),
        json!({"if": {"required": ["ship"]}, "then": {"properties": {"pilot": {}}}}),
        json!({"dependentSchemas": {"ship": {"properties": {"pilot": {}}}}}),
    ] {
        assert!(report(&sealed(&part), &sealed(&part)).changes().is_empty());
        breaks(&sealed(&part), &sealed(&json!({})), words);
    }
    let pilot = json!({"properties": {"pilot": {}}});
    let moved = json!({"type": "object", "allOf": [ship, {"properties": {"pilot": {}}, "unevaluatedProperties": false}]});
    breaks(&sealed(&pilot), &moved, words);
    breaks(
        &json!({"type": "object", "allOf": [ship, pilot]}),
        &sealed(&pilot),
        "gained the `unevaluatedProperties`",
    );
    is_harmless(&sealed(&json!({})), &sealed(&pilot));
}

#[test]
fn a_list_that_stops_listing_items_breaks_under_unevaluated_items() {
    let sealed =
        |items: Value| json!({"type": "array", "allOf": [{"prefixItems": items}], "unevaluatedItems": false});
    let pair = sealed(json!([{}, {}]));
    assert!(report(&pair, &pair).changes().is_empty());
    breaks(&pair, &sealed(json!([{}])), "unevaluatedItems");
    breaks(&json!({"type": "array", "allOf": [{"prefixItems": [{}, {}]}]}), &pair, "unevaluatedItems");
}

#[test]
fn a_large_enum_gains_a_variant_without_a_break() {
    let variants = |count: usize| {
        let branches: Vec<Value> =
            (0..count).map(|n| object("kind", json!({"const": n.to_string()}))).collect();
        json!({"oneOf": branches})
    };
    is_harmless(&variants(200), &variants(201));
}

#[test]
fn a_recursive_union_with_an_old_overlap_gets_an_answer() {
    let tree = |description: &str| {
        let inner = json!({"$ref": "#/properties/v"});
        let leaf = json!({"type": "string"});
        json!({"description": description, "oneOf": [object("a", inner.clone()), object("b", inner), leaf]})
    };
    let report = report(&tree("Old."), &tree("New."));
    assert!(report.to_string().contains("changed its description"), "{report}");
}
