//! Tools defined at run time, from random schemas.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::oracle::{Tally, any_value, compare, echo};

fn schema(random: &mut Rng, depth: usize) -> Value {
    let inner = |random: &mut Rng| schema(random, depth.saturating_sub(1));
    let several = |random: &mut Rng| (0..random.usize(1..4)).map(|_| inner(random)).collect::<Value>();
    let (kind, keywords) = match random.u8(..if depth == 0 { 5 } else { 15 }) {
        0 | 1 => (
            random.choice([json!("integer"), json!("number"), json!(["integer", "null"])]).unwrap(),
            json!({ "minimum": random.i8(-2..3), "maximum": random.u8(2..), "exclusiveMinimum": -0.5, "exclusiveMaximum": 5, "multipleOf": 2 }),
        ),
        2 => (
            random.choice([json!("string"), json!(["string", "integer"])]).unwrap(),
            json!({ "minLength": random.u8(..3), "maxLength": random.u8(2..5), "pattern": random.choice(["^[a-c]+$", "\\d", "^(a|港)"]) }),
        ),
        3 => (
            Value::Null,
            json!({ "enum": [any_value(random, 1), any_value(random, 0), "a"], "const": any_value(random, 0) }),
        ),
        4 => {
            return random
                .choice([json!({ "type": "boolean" }), json!({}), json!({ "$ref": "#/$defs/tree" })])
                .unwrap();
        }
        5 | 6 => (
            json!("array"),
            json!({ "items": inner(random), "prefixItems": several(random), "minItems": 1, "maxItems": 3, "uniqueItems": true, "contains": inner(random) }),
        ),
        7 | 8 => (
            json!("object"),
            json!({
                "properties": { "a": inner(random), "b": inner(random) },
                "required": [random.choice(["a", "b"])],
                "additionalProperties": inner(random),
                "patternProperties": { "^x": inner(random) },
                "propertyNames": { "maxLength": 1 },
                "minProperties": 1,
                "maxProperties": 2,
                "dependentRequired": { "a": ["b"] },
            }),
        ),
        9 => return json!({ random.choice(["anyOf", "oneOf", "allOf"]).unwrap(): several(random) }),
        10 | 11 => {
            // Mostly a sound tagged union, and now and then one whose tags do not tell its branches apart.
            let branch = |name: &str| {
                let odd = [
                    json!({ "const": "a" }),
                    json!({ "enum": [name, 1] }),
                    json!({ "const": name, "minLength": 2 }),
                ];
                let tag = odd
                    .into_iter()
                    .nth(random.usize(..20))
                    .unwrap_or(json!({ "type": "string", "const": name }));
                let required = random.choice([json!(["c", "a"]), json!(["c"]), json!([])]);
                let kind = if random.u8(..20) == 0 { json!(["object", "null"]) } else { json!("object") };
                json!({ "type": kind, "properties": { "c": tag, "a": inner(random) }, "required": required })
            };
            let branches = ["a", "ab", "5"].map(branch);
            return json!({ random.choice(["anyOf", "oneOf"]).unwrap(): branches });
        }
        12 | 13 => {
            // Mostly as serde writes a plain enum, and now and then with branches that overlap.
            let mut branches = vec![json!({ "type": "string", "enum": ["a", "ab"] })];
            branches.push(json!({ "type": "string", "const": random.choice(["5", "5", "5", "a"]) }));
            for key in ["a", random.choice(["b", "b", "b", "a"]).unwrap()] {
                let required = if random.u8(..10) == 0 { json!([]) } else { json!([key]) };
                let is_open = random.u8(..10) == 0;
                let properties = json!({ key: inner(random) });
                branches.push(json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": is_open }));
            }
            return json!({ "oneOf": branches });
        }
        _ => (
            Value::Null,
            json!({ "not": inner(random), "if": inner(random), "then": inner(random), "else": inner(random) }),
        ),
    };
    let chosen = keywords.as_object().unwrap().clone().into_iter();
    let chosen = chosen.filter(|(keyword, _)| {
        random.u8(..if keyword == "properties" || keyword == "items" { 1 } else { 3 }) == 0
    });
    chosen.chain((!kind.is_null()).then(|| ("type".into(), kind))).collect()
}

#[tokio::test]
async fn random_schemas_are_enforced_as_published() {
    let mut tally = Tally::default();
    for seed in 0..std::env::var("DECODER_SCHEMAS").map_or(600, |count| count.parse().unwrap()) {
        let random = &mut Rng::with_seed(seed);
        let tree = json!({ "type": "object", "properties": { "a": { "type": "array", "items": { "$ref": "#/$defs/tree" } } } });
        let root = json!({ "properties": { "p": schema(random, 2), "q": schema(random, 3) }, "required": ["p"], "$defs": { "tree": tree } });
        compare(&echo(root).unwrap(), "echo", 40, false, &mut tally).await;
    }
    assert!(tally.accepted > 3000 && tally.refused > 3000 && tally.coerced > 200, "{tally:?}");
}
