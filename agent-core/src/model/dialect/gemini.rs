//! Gemini's two fields for a schema. `parameters`, a subset of OpenAPI, is what every model and
//! gateway takes. `parametersJsonSchema` is for what that cannot say: unions, maps and free values.

use serde_json::Value;

use super::keywords::{has_type, is_closed, keep_only, list, lists_all_required, properties};
use super::simplify::forbid_null;
use crate::schema::subschemas::{Object, for_each};

/// The field and its value, or nothing for a tool without parameters.
pub(super) fn parameters(mut schema: Value) -> Option<(&'static str, Value)> {
    if schema.as_object().is_some_and(|root| properties(root).next().is_none() && is_closed(root)) {
        return None;
    }
    let mut open_api = schema.clone();
    let mut fits = true;
    for_each(&mut open_api, &mut |schema| fits &= to_open_api(schema));
    if fits {
        return Some(("parameters", open_api));
    }
    for_each(&mut schema, &mut |schema| {
        keep_only(schema, |keyword, value| match keyword {
            "anyOf" | "prefixItems" | "additionalProperties" | "format" => true,
            "enum" => all_members(value, |member| member.is_string() || member.is_number()),
            _ => both_express(keyword),
        });
    });
    Some(("parametersJsonSchema", schema))
}

/// Converts one schema, and says whether nothing of its shape was lost.
fn to_open_api(schema: &mut Object) -> bool {
    let is_nullable = forbid_null(schema);
    let takes_other_keys = schema.contains_key("patternProperties")
        || schema.shift_remove("additionalProperties").is_some_and(|others| others != false);
    let fits = ["string", "number", "integer", "boolean", "array", "object"]
        .iter()
        .any(|kind| has_type(schema, kind))
        && list(schema, "type").is_empty()
        && !takes_other_keys
        && !["anyOf", "prefixItems"].iter().any(|keyword| schema.contains_key(*keyword))
        && has_type(schema, "object") == properties(schema).next().is_some()
        && has_type(schema, "array") == schema.contains_key("items")
        && properties(schema).all(|(name, _)| is_identifier(name))
        && lists_all_required(schema);
    let is_string = has_type(schema, "string");
    keep_only(schema, |keyword, value| match keyword {
        "minLength" | "maxLength" | "pattern" | "minProperties" | "maxProperties" | "default" => true,
        "enum" => {
            is_string && all_members(value, |member| member.as_str().is_some_and(|text| !text.is_empty()))
        }
        "format" => value == "date-time",
        _ => both_express(keyword),
    });
    if is_nullable {
        schema.insert("nullable".into(), true.into());
    }
    fits
}

fn both_express(keyword: &str) -> bool {
    matches!(
        keyword,
        "type"
            | "title"
            | "properties"
            | "required"
            | "items"
            | "minItems"
            | "maxItems"
            | "minimum"
            | "maximum"
    )
}

fn all_members(list: &Value, test: impl Fn(&Value) -> bool) -> bool {
    list.as_array().is_some_and(|members| members.iter().all(test))
}

fn is_identifier(name: &str) -> bool {
    agent_text::name_fault(name).is_none() && !name.contains('-')
}
