//! A model that keeps to a dialect's declaration can say every value that the tool takes, with the same effect.

use agent_core::Catalog;
use agent_core::model::{Declaration, Dialect};
use agent_core::testing::Samples;
use serde_json::{Map, Value, json};

/// The schema that goes on the wire, as plain JSON Schema.
pub(crate) fn declared(catalog: &Catalog, name: &str, dialect: Dialect) -> Value {
    let spec = catalog.get(name).unwrap();
    let tool = Declaration::new(name, spec.description(), spec.input_schema().clone());
    let wire = dialect.declare(&[tool]).unwrap().remove(0);
    let places = [
        "/parameters",
        "/function/parameters",
        "/input_schema",
        "/toolSpec/inputSchema/json",
        "/parametersJsonSchema",
    ];
    let mut schema = places.into_iter().find_map(|place| wire.pointer(place)).unwrap().clone();
    spell_out_nullable(&mut schema);
    schema
}

fn spell_out_nullable(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(spell_out_nullable),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(spell_out_nullable);
            if keywords.shift_remove("nullable") == Some(json!(true)) {
                *schema = json!({"anyOf": [schema, {"type": "null"}]});
            }
        }
        _ => {}
    }
}

pub(crate) async fn assert_all_can_say(catalog: &Catalog, name: &str, cases: usize) {
    let own = jsonschema::validator_for(catalog.get(name).unwrap().input_schema()).unwrap();
    let mut calls = Vec::new();
    for sample in Samples::new(catalog, name, 2).unwrap().take(cases) {
        let meant: Value = serde_json::from_str(&sample.arguments).unwrap();
        if let Some(output) =
            catalog.call(name, &sample.arguments).await.ok().filter(|_| own.is_valid(&meant))
        {
            calls.push((meant, output.decode::<Value>().unwrap()));
        }
    }
    for &dialect in Dialect::ALL {
        let schema = declared(catalog, name, dialect);
        let oracle =
            jsonschema::draft202012::options().should_validate_formats(false).build(&schema).unwrap();
        for (meant, effect) in &calls {
            let case = format!("{dialect}: {schema}\nmeant {meant}");
            let said = say(&schema, &schema, meant).unwrap_or_else(|| panic!("{case}\ncannot be said"));
            assert!(oracle.is_valid(&said), "{case}\ncannot be said as {said}");
            let output = catalog.call(name, &said.to_string()).await;
            let output = output.unwrap_or_else(|error| panic!("{case}\nsaid {said}\n{error}"));
            assert_eq!(output.decode::<Value>().unwrap(), *effect, "{case}\nsaid {said}");
        }
    }
}

/// `value` as a model writes it: without a `null` that is not offered, and with one for a key that it has to give.
fn say(root: &Value, schema: &Value, value: &Value) -> Option<Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return say(root, root.pointer(&reference[1..])?, value);
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        return branches.iter().find_map(|branch| say(root, branch, value));
    }
    if *schema == false
        || !has_type(schema, value)
        || schema["enum"].as_array().is_some_and(|all| !all.contains(value))
    {
        return None;
    }
    match value {
        Value::Array(items) => {
            let item = |(index, item)| {
                say(root, schema["prefixItems"].get::<usize>(index).unwrap_or(&schema["items"]), item)
            };
            items.iter().enumerate().map(item).collect()
        }
        Value::Object(members) => {
            let mut said = Map::new();
            for (key, member) in members {
                let listed = schema["properties"].get(key);
                match say(root, listed.unwrap_or(&schema["additionalProperties"]), member) {
                    Some(member) => drop(said.insert(key.clone(), member)),
                    None if member.is_null() && listed.is_some() => {}
                    None => return None,
                }
            }
            for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                if !said.contains_key(key) {
                    said.insert(key.to_owned(), say(root, &schema["properties"][key], &Value::Null)?);
                }
            }
            Some(said.into())
        }
        _ => Some(value.clone()),
    }
}

fn has_type(schema: &Value, value: &Value) -> bool {
    let is = |kind: &Value| match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(_) => kind == "number" || kind == "integer",
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    };
    schema["type"].is_null()
        || is(&schema["type"])
        || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(is))
}
