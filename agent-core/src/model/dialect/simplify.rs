//! Restates a schema in the few forms that every provider reads.

use serde_json::{Value, json};

use super::keywords::{describe, for_each_optional, has_type, keep_only, list, properties};
use crate::schema::derived::conjoin;
use crate::schema::null::NULL_DIFFERS;
use crate::schema::subschemas::{Object, for_each, for_each_child};

/// A bound past this is that of a 64-bit type. It tells a model nothing, and overflows some
/// providers' parsers.
const LARGEST_BOUND: f64 = (1u64 << 53) as f64;

/// The formats that JSON Schema defines.
const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 iri iri-reference \
    json-pointer regex relative-json-pointer time uri uri-reference uri-template uuid";

pub(super) fn simplify(root: &mut Value) -> Result<(), String> {
    let object = root.as_object_mut().ok_or("its input schema is not a JSON object")?;
    if object.contains_key("type") && !has_type(object, "object") {
        return Err("its input schema does not describe an object".into());
    }
    simplify_tree(object);
    flatten_root(object);
    for_each(root, &mut |schema| drop(schema.shift_remove(NULL_DIFFERS)));
    Ok(())
}

fn simplify_tree(schema: &mut Object) {
    modernise(schema);
    for_each_child(schema, |keyword, child| match child {
        Value::Object(child) => {
            simplify_tree(child);
            if matches!(keyword, "properties" | "items" | "prefixItems" | "additionalProperties") {
                say_open(child);
            }
        }
        Value::Bool(true) if !matches!(keyword, "additionalProperties" | "unevaluatedProperties") => {
            *child = json!({});
        }
        _ => {}
    });
    drop_noise(schema);
    merge_all_of(schema);
    simplify_choices(schema);
    simplify_other_keys(schema);
    for_each_optional(schema, |property| {
        // Otherwise leaving it out says the same.
        if !property.contains_key(NULL_DIFFERS) {
            forbid_null(property);
        }
    });
    // OpenAI refuses an array without `items`, and an object without `properties`.
    if has_type(schema, "array") && !schema.get("items").is_some_and(Value::is_object) {
        let members = list(schema, "prefixItems").to_vec();
        let is_tuple = schema.get("items") == Some(&json!(false));
        if is_tuple {
            schema.entry("maxItems").or_insert(members.len().into());
        }
        schema.insert("items".into(), json!({}));
    }
    if has_type(schema, "object") {
        schema.entry("properties").or_insert(json!({}));
    }
}

/// A server that makes a grammar of the schema would let the model write only `{}` for an object that lists no keys.
fn say_open(schema: &mut Object) {
    let is_joined = ["anyOf", "oneOf", "allOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword));
    if has_type(schema, "object") && properties(schema).next().is_none() && !is_joined {
        schema.entry("additionalProperties").or_insert(true.into());
    }
    if properties(schema).next().is_none() {
        let branches = schema.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten();
        branches.filter_map(Value::as_object_mut).for_each(say_open);
    }
}

/// Says which keys an object takes beside the listed ones with `additionalProperties`, which alone all providers read.
fn simplify_other_keys(schema: &mut Object) {
    if let Some(others) = schema.shift_remove("unevaluatedProperties") {
        let parts = ["anyOf", "oneOf", "allOf", "$ref", "if", "dependentSchemas", "dependencies"];
        if !parts.iter().any(|keyword| schema.contains_key(*keyword)) {
            schema.entry("additionalProperties").or_insert(others);
        } else if let Some(Value::Object(listed)) = schema.get_mut("properties") {
            // Closing has listed the branches' keys here, with nothing to say about them.
            listed.retain(|_, property| property.as_object().is_none_or(|property| !property.is_empty()));
        }
    }
    let patterned =
        schema.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Object::values);
    let mut forms: Vec<Value> = patterned.filter(|form| form.is_object()).cloned().collect();
    if !forms.is_empty() && schema.get("additionalProperties") == Some(&json!(false)) {
        schema["additionalProperties"] =
            if forms.len() == 1 { forms.remove(0) } else { json!({"anyOf": forms}) };
    }
}

/// Rewrites the spellings of older drafts and of OpenAPI, which Anthropic refuses as invalid.
fn modernise(schema: &mut Object) {
    if schema.get("items").is_some_and(Value::is_array) {
        rename(schema, "items", "prefixItems");
        rename(schema, "additionalItems", "items");
    }
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.shift_remove(exclusive) == Some(json!(true))
        {
            rename(schema, inclusive, exclusive);
        }
    }
    if let (Some(Value::Bool(true)), Some(kind @ Value::String(_))) =
        (schema.shift_remove("nullable"), schema.get_mut("type"))
        && kind != "null"
    {
        *kind = json!([kind, "null"]);
    }
    if let Some(Value::Object(listed)) = schema.get_mut("properties") {
        listed.retain(|_, property| property.is_object() || *property == true);
    }
}

fn rename(schema: &mut Object, from: &str, to: &str) {
    if let Some(value) = schema.shift_remove(from) {
        schema.insert(to.into(), value);
    }
}

fn drop_noise(schema: &mut Object) {
    let is_string = has_type(schema, "string");
    schema.retain(|keyword, value| match keyword.as_str() {
        "$schema" | "$id" | "$anchor" | "$comment" => false,
        "minimum" | "maximum" => value.as_f64().is_some_and(|bound| bound.abs() <= LARGEST_BOUND),
        "format" => is_string,
        "default" => !value.is_null(),
        "required" => value.is_array(),
        "properties" => value.is_object(),
        "description" | "title" => value.is_string(),
        _ => keyword == NULL_DIFFERS || !keyword.starts_with("x-"),
    });
    keep_only(schema, |keyword, value| keyword != "format" || FORMATS.split(' ').any(|known| value == known));
}

fn merge_all_of(schema: &mut Object) {
    // A reference that is still here is recursive, so what it demands cannot be copied.
    if list(schema, "allOf").iter().all(|part| part.is_object() && part.get("$ref").is_none())
        && let Some(Value::Array(parts)) = schema.shift_remove("allOf")
    {
        parts.iter().filter_map(Value::as_object).for_each(|part| conjoin(schema, part));
    }
}

fn simplify_choices(schema: &mut Object) {
    if !schema.contains_key("anyOf") {
        rename(schema, "oneOf", "anyOf");
    }
    if let Some(only) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([only]));
    }
    merge_string_choices(schema);
    if !list(schema, "enum").is_empty() && list(schema, "enum").iter().all(Value::is_string) {
        schema.entry("type").or_insert("string".into());
    }
}

/// An enum with documented variants is a union of constants. A plain `enum` is understood everywhere.
fn merge_string_choices(schema: &mut Object) {
    let mut choices = Vec::new();
    let mut notes = Vec::new();
    for branch in list(schema, "anyOf") {
        let Some(own) = branch["enum"].as_array().filter(|_| branch["type"] == "string") else { return };
        choices.extend(own.iter().cloned());
        if let Some(description) = branch["description"].as_str() {
            let names: Vec<_> = own.iter().map(Value::to_string).collect();
            notes.push(format!("- {}: {description}", names.join(", ")));
        }
    }
    if !choices.is_empty() {
        schema.shift_remove("anyOf");
        schema.insert("enum".into(), choices.into());
    }
    if !notes.is_empty() {
        describe(schema, &notes.join("\n"));
    }
}

/// Takes `null` out of what a schema allows, unless it allows nothing else. Says whether it was in.
pub(crate) fn forbid_null(schema: &mut Object) -> bool {
    let mut was_allowed = false;
    for keyword in ["type", "enum", "anyOf"] {
        let is_null = |member: &Value| match keyword {
            "type" => member == "null",
            "enum" => member.is_null(),
            _ => member["type"] == "null",
        };
        let Some(Value::Array(members)) = schema.get_mut(keyword) else { continue };
        if members.iter().all(is_null) {
            continue;
        }
        was_allowed |= members.iter().any(is_null);
        members.retain(|member| !is_null(member));
        match (keyword, members.as_mut_slice()) {
            ("type", [only]) => schema[keyword] = only.take(),
            ("anyOf", [Value::Object(only)]) => {
                let only = std::mem::take(only);
                schema.shift_remove(keyword);
                // The branch's description may list the variants of an enum.
                if let Some(note) = only.get("description").and_then(Value::as_str)
                    && !schema
                        .get("description")
                        .and_then(Value::as_str)
                        .is_some_and(|own| own.contains(note))
                {
                    describe(schema, note);
                }
                conjoin(schema, &only);
            }
            _ => {}
        }
    }
    was_allowed
}

/// No provider takes a union at the root. Its branches' properties are all offered, and the rule
/// about which go together moves into the description.
fn flatten_root(root: &mut Object) {
    let mut offered = Object::new();
    for keyword in ["anyOf", "oneOf", "allOf"] {
        list(root, keyword).iter().for_each(|branch| gather(branch, &mut offered));
    }
    let mut listed: Object = properties(root).map(|(name, schema)| (name.clone(), schema.clone())).collect();
    for (name, mut forms) in offered {
        let mut property = if forms[1].is_null() { forms[0].take() } else { json!({"anyOf": forms}) };
        property.as_object_mut().into_iter().for_each(simplify_choices);
        listed.entry(name).or_insert(property);
    }
    keep_only(root, |keyword, _| !matches!(keyword, "anyOf" | "oneOf" | "allOf" | "enum" | "not" | "$ref"));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), listed.into());
}

/// Collects, for each property of a branch, the different forms that it takes.
fn gather(branch: &Value, offered: &mut Object) {
    let Value::Object(branch) = branch else { return };
    for (name, form) in properties(branch) {
        if let Value::Array(forms) = offered.entry(name).or_insert(json!([]))
            && !forms.contains(form)
        {
            forms.push(form.clone());
        }
    }
    list(branch, "anyOf").iter().for_each(|inner| gather(inner, offered));
}
