//! Judges one tool by its published schema.

use agent_core::Catalog;
use agent_core::testing::Samples;
use agent_core::tool::ToolErrorKind;
use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) accepted: usize,
    pub(crate) coerced: usize,
    pub(crate) refused: usize,
    /// Met the schema, but not the type's own `Deserialize`.
    pub(crate) refused_by_type: Vec<String>,
}

pub(crate) fn any_value(random: &mut Rng, depth: usize) -> Value {
    let scalars = r#"[null, true, false, 0, 1, -1, 2, 5, 5.0, 2.5, 256, 1e3, -0.0, "", "a", "ab", "5", "true", "港湾", "[1]", "{}", " 5"]"#;
    match random.u8(..if depth == 0 { 1 } else { 5 }) {
        3 => (0..random.usize(..4)).map(|_| any_value(random, depth - 1)).collect(),
        4 => (0..random.usize(..4))
            .map(|_| (random.choice(["a", "b", "c", "x1"]).unwrap(), any_value(random, depth - 1)))
            .collect(),
        _ => random.choice(serde_json::from_str::<Vec<Value>>(scalars).unwrap()).unwrap(),
    }
}

/// Changes one value somewhere inside, with no regard for the schema.
fn mutate(random: &mut Rng, value: &mut Value) {
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    match random.choice(children) {
        Some(child) if random.bool() => mutate(random, child),
        Some(child) if random.bool() => *child = child.to_string().into(),
        Some(child) => *child = any_value(random, 2),
        None => {}
    }
}

/// Whether `received` is `sent` after nothing but the documented coercions and defaults.
pub(crate) fn is_lossless(sent: &Value, received: &Value, has_defaults: bool) -> bool {
    match (sent, received) {
        (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => a == b,
            // An `f32` holds the nearest number that it can.
            _ if has_defaults && a.as_f64().map(|n| n as f32) == b.as_f64().map(|n| n as f32) => true,
            _ => a.as_f64() == b.as_f64(),
        },
        (Value::String(text), other) if !other.is_string() => {
            serde_json::from_str(text).is_ok_and(|inner| is_lossless(&inner, other, has_defaults))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_lossless(a, b, has_defaults))
        }
        (Value::Object(a), Value::Object(b)) => {
            let kept = |(key, value): (_, &Value)| match b.get(key) {
                Some(other) => is_lossless(value, other, has_defaults) || (value.is_null() && has_defaults),
                None => value.is_null(),
            };
            a.iter().all(kept) && (has_defaults || b.keys().all(|key| a.contains_key(key)))
        }
        _ => sent == received,
    }
}

/// The tool has to answer with its arguments. `is_typed` says that they pass through a Rust type.
pub(crate) async fn compare(catalog: &Catalog, name: &str, cases: usize, is_typed: bool, tally: &mut Tally) {
    let schema = catalog.get(name).unwrap().input_schema();
    let oracle = jsonschema::draft202012::options().should_validate_formats(false).build(schema).unwrap();
    let mut random = Rng::with_seed(cases as u64);
    for sample in Samples::new(catalog, name, 1).unwrap().take(cases) {
        let mut sent: Value = serde_json::from_str(&sample.arguments).unwrap();
        if random.u8(..3) == 0 {
            mutate(&mut random, &mut sent);
        }
        if sent.is_null() {
            sent = json!({});
        }
        let case = || format!("schema {schema}\nsent {sent}");
        match (catalog.call(name, &sent.to_string()).await, oracle.is_valid(&sent)) {
            (Ok(output), is_valid) => {
                let received: Value = output.decode().unwrap();
                assert!(is_lossless(&sent, &received, is_typed), "{}\nwas changed to {received}", case());
                assert!(oracle.is_valid(&received), "{}\nreached the body as {received}", case());
                *(if is_valid { &mut tally.accepted } else { &mut tally.coerced }) += 1;
                // A type can repair what the schema refuses, so the checker is asked alone as well.
                assert!(
                    is_valid || !is_typed || is_coercion(schema, &sent).await,
                    "{}\nwas accepted",
                    case()
                );
            }
            (Err(error), is_valid) => {
                assert_eq!(error.kind(), ToolErrorKind::InvalidInput, "{}", case());
                assert!(
                    !is_valid || (is_typed && error.message().contains("\n- value")),
                    "{}\n{error}",
                    case()
                );
                tally.refused += usize::from(!is_valid);
                tally.refused_by_type.extend(is_valid.then(|| format!("{sent}: {error}")));
            }
        }
    }
}

pub(crate) fn echo(schema: Value) -> Result<Catalog, agent_core::catalog::CatalogError> {
    use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
    let spec = ToolSpec::new("echo", "Repeat the arguments.", schema).with_max_result(1 << 24);
    Catalog::new()
        .merge(DynamicTool::new(spec, |arguments: Value, _| async move { ToolOutput::json(&arguments) }))
}

async fn is_coercion(schema: &Value, sent: &Value) -> bool {
    let checked = echo(schema.clone()).unwrap().call("echo", &sent.to_string()).await;
    checked.is_ok_and(|output| {
        let coerced: Value = output.decode().unwrap();
        jsonschema::is_valid(schema, &coerced) && is_lossless(sent, &coerced, false)
    })
}
