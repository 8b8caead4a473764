//! Small edits that several dialects make to a schema.

use serde_json::Value;

use crate::schema::subschemas::Object;

/// Adds a paragraph to the description.
pub(super) fn describe(schema: &mut Object, note: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(own) if !own.is_empty() => format!("{own}\n\n{note}"),
        _ => note.into(),
    };
    schema.insert("description".into(), description.into());
}

/// Moves each keyword that a dialect cannot express into the description, where a model still reads it.
pub(super) fn keep_only(schema: &mut Object, can_express: impl Fn(&str, &Value) -> bool) {
    let mut moved = Vec::new();
    schema.retain(|keyword, value| {
        let stays = keyword == "description" || can_express(keyword, value);
        if !stays {
            moved.push(format!("{keyword}: {value}"));
        }
        stays
    });
    if !moved.is_empty() {
        describe(schema, &format!("({})", moved.join(", ")));
    }
}

/// The members of a keyword that holds a list.
pub(super) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether `type` is or includes `kind`.
pub(super) fn has_type(schema: &Object, kind: &str) -> bool {
    schema.get("type").is_some_and(|own| own == kind) || list(schema, "type").iter().any(|own| own == kind)
}

/// Whether an object refuses keys that it does not list.
pub(super) fn is_closed(schema: &Object) -> bool {
    schema.get("additionalProperties") == Some(&Value::Bool(false))
        && !schema.contains_key("patternProperties")
}

/// The schemas of an object's properties, by name.
pub(super) fn properties(schema: &Object) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// Calls `visit` on the schema of each property that may be left out.
pub(super) fn for_each_optional(schema: &mut Object, mut visit: impl FnMut(&mut Object)) {
    let required: std::collections::HashSet<String> =
        list(schema, "required").iter().filter_map(|name| name.as_str().map(Into::into)).collect();
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        if let (false, Value::Object(property)) = (required.contains(name), property) {
            visit(property);
        }
    }
}

/// Whether `required` names only properties that are listed.
pub(super) fn lists_all_required(schema: &Object) -> bool {
    let is_listed = |name: &Value| Some(schema.get("properties")?.get(name.as_str()?)?.is_object());
    list(schema, "required").iter().all(|name| is_listed(name) == Some(true))
}

/// The string formats that the strict modes of OpenAI and Anthropic both know.
pub(super) fn is_common_format(format: &Value) -> bool {
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"]
        .iter()
        .any(|known| format == known)
}
