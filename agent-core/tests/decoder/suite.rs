//! Run-time schemas beside the JSON Schema Test Suite for 2020-12.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::oracle::{echo, is_lossless};

const FORMATS: [&str; 7] = ["date", "time", "date-time", "uuid", "email", "ipv4", "ipv6"];

/// A tool takes an object, so the case's schema is that of one parameter. Its `$id` keeps its references its own.
fn as_parameter(schema: &Value) -> Value {
    let mut own = schema.clone();
    if let Some(keywords) = own.as_object_mut() {
        keywords.entry("$id").or_insert("https://suite.example/case".into());
    }
    json!({"type": "object", "properties": {"value": own}, "required": ["value"]})
}

/// How the product answers a case, or the kind of difference that the manual documents.
async fn outcome(schema: &Value, data: &Value, is_valid: bool) -> Result<&'static str, String> {
    let catalog = match echo(as_parameter(schema)) {
        Ok(catalog) => catalog,
        Err(error) => {
            let named = ["another document", "`$dynamicRef`", "a vocabulary of its own"];
            let is_named = named.iter().any(|cause| error.to_string().contains(cause));
            return if is_named { Ok("schema refused") } else { Err(error.to_string()) };
        }
    };
    let sent = json!({ "value": data });
    let published = catalog.get("echo").unwrap().input_schema();
    let oracle = jsonschema::draft202012::options().should_validate_formats(false).build(published).unwrap();
    match (catalog.call("echo", &sent.to_string()).await, is_valid) {
        (Err(_), false) => Ok("agrees"),
        (Ok(output), _) => {
            let received: Value = output.decode().unwrap();
            let original =
                jsonschema::draft202012::options().should_validate_formats(false).build(schema).unwrap();
            match is_lossless(&sent, &received, false) && original.is_valid(&received["value"]) {
                true => Ok(if is_valid { "agrees" } else { "coerced" }),
                false => Err(format!("reached the body as {received}")),
            }
        }
        (Err(error), true)
            if FORMATS.iter().any(|format| schema["format"] == *format)
                && error.message().contains("such as") =>
        {
            Ok("format")
        }
        (Err(error), true) => {
            let only_unknown_keys = error.message().lines().skip(1).all(|line| line.contains("unknown key"));
            if only_unknown_keys && !oracle.is_valid(&sent) { Ok("closed") } else { Err(error.to_string()) }
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared/json-schema-suite"]
async fn run_time_schemas_agree_with_the_suite_but_for_the_documented_kinds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/json-schema-suite");
    let mut counts = BTreeMap::<&str, usize>::new();
    let mut faults = Vec::new();
    for file in folder.read_dir().unwrap().map(|file| file.unwrap().path()) {
        if file.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let groups: Vec<Value> = serde_json::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap();
        for group in &groups {
            for case in group["tests"].as_array().unwrap() {
                match outcome(&group["schema"], &case["data"], case["valid"] == true).await {
                    Ok(kind) => *counts.entry(kind).or_default() += 1,
                    Err(fault) => faults.push(format!("{}\n{}\n{fault}", group["schema"], case)),
                }
            }
        }
    }
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults.join("\n\n"));
    let expected = [("agrees", 1198), ("closed", 3), ("coerced", 5), ("format", 7), ("schema refused", 86)];
    assert_eq!(counts, BTreeMap::from(expected));
}
