//! The comparison against the checks that calls really meet, and on schemas made to be hard.

use agent_core::Catalog;
use agent_core::snapshot::Snapshot;
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use fastrand::Rng;
use serde_json::{Value, json};

fn catalog(schema: Value) -> Catalog {
    let tool = DynamicTool::new(ToolSpec::new("t", "A tool.", schema), |_: Value, _| async {
        Ok(ToolOutput::text(""))
    });
    Catalog::new().merge(tool).unwrap()
}

fn schema(random: &mut Rng, depth: u8) -> Value {
    let mut inner = || schema(&mut random.fork(), depth - 1);
    let inner = if depth == 0 { [json!({}), json!({"type": "null"})] } else { [inner(), inner()] };
    let n = random.u8(..3);
    let [a, b] = inner;
    match random.u8(..18) {
        0 => json!({"type": "integer", "minimum": n}),
        1 => json!({"type": "number", "exclusiveMaximum": n}),
        2 => json!({"type": "integer", "multipleOf": n + 1}),
        3 => json!({"type": ["string", "null"], "maxLength": n}),
        4 => json!({"enum": ["x", n]}),
        5 => json!({"type": "array", "items": a, "minItems": n}),
        6 => json!({"type": "array", "prefixItems": [a], "items": b}),
        7 => json!({"type": "object", "properties": {"a": a, "b": b}, "required": ["a"]}),
        8 => json!({"type": "object", "properties": {"a": a}, "additionalProperties": b}),
        9 => json!({"type": "object", "patternProperties": {"^a": a}, "additionalProperties": b}),
        10 => json!({"anyOf": [a, b]}),
        11 => json!({"allOf": [a, b]}),
        12 => json!({"not": a}),
        13 | 14 => json!({"oneOf": [a, b]}),
        15 => json!({"oneOf": [a]}),
        16 => json!({"anyOf": [a, b], "unevaluatedProperties": false}),
        _ => json!({}),
    }
}

#[tokio::test]
async fn no_call_is_lost_to_a_change_that_is_not_called_breaking() {
    let scalars =
        [json!(null), json!(true), json!(0), json!(1), json!(2), json!(0.5), json!("x"), json!("xyz")];
    let shapes =
        |v: &Value| [v.clone(), json!([v]), json!([v, "x"]), json!({"a": v}), json!({"a": 1, "b": v})];
    let calls: Vec<_> =
        scalars.iter().flat_map(shapes).map(|value| json!({"v": value}).to_string()).collect();
    let mut random = Rng::with_seed(3);
    let mut catalogs = Vec::new();
    for _ in 0..90 {
        let value = schema(&mut random, 2);
        let catalog = catalog(json!({"properties": {"v": value}, "required": ["v"]}));
        let mut accepted = Vec::new();
        for call in &calls {
            accepted.push(catalog.call("t", call).await.is_ok());
        }
        catalogs.push((catalog.snapshot(), accepted, value));
    }
    let mut compatible = 0;
    for (old, old_calls, old_schema) in &catalogs {
        for (new, new_calls, new_schema) in &catalogs {
            if old_schema != new_schema && !new.changes_since(old).is_breaking() {
                compatible += 1;
                let lost = (0..calls.len()).find(|&call| old_calls[call] && !new_calls[call]);
                assert_eq!(lost.map(|call| &calls[call]), None, "{old_schema} to {new_schema}");
            }
        }
    }
    assert!(compatible > 100, "only {compatible} pairs were tried");
}

/// Each level refers to the next twice, so there are two to the power of `levels` paths.
fn ladder(levels: usize, last: &str) -> Snapshot {
    let next = |level: usize| json!({"$ref": format!("#/$defs/{level}")});
    let mut definitions: serde_json::Map<_, _> = (0..levels)
        .map(|level| {
            (
                level.to_string(),
                json!({"type": "object", "properties": {"l": next(level + 1), "r": next(level + 1)}}),
            )
        })
        .collect();
    definitions.insert(levels.to_string(), json!({"type": last}));
    catalog(json!({"properties": {"v": next(0)}, "$defs": definitions})).snapshot()
}

#[test]
fn shared_and_endless_nesting_get_an_answer() {
    let report = ladder(40, "integer").changes_since(&ladder(40, "number"));
    assert!(report.is_breaking() && report.changes()[0].what.ends_with("l` can no longer be a fraction"));
    assert!(!ladder(40, "number").changes_since(&ladder(40, "integer")).is_breaking());
    let report = ladder(2000, "number").changes_since(&ladder(2000, "integer"));
    assert!(
        report.is_breaking() && report.to_string().contains("cannot be compared: it is nested more than")
    );
}
