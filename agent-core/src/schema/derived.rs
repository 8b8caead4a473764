//! Corrects what schemars derives where it differs from what serde accepts or a model should read.

use agent_text::doc;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Number, Value, json};

use super::number::Num;
use super::subschemas::{Object, for_each, for_each_child};

/// Makes the schema of one type.
pub(crate) type MakeSchema = fn(&mut SchemaGenerator) -> schemars::Schema;

pub(crate) fn schema_of<T: JsonSchema + ?Sized>(generator: &mut SchemaGenerator) -> schemars::Schema {
    generator.subschema_for::<T>()
}

// Several providers refuse `$ref`, so it is kept for the recursive types that cannot do without.
fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true)
}

pub(super) fn input_generator() -> SchemaGenerator {
    settings().for_deserialize().into_generator()
}

/// The schema of what a tool returns.
pub(crate) fn output_schema(make: MakeSchema) -> Value {
    let mut generator = settings().for_serialize().into_generator();
    let mut schema = derive(make, &mut generator);
    add_definitions(&mut schema, &mut generator);
    make_portable(&mut schema);
    schema
}

pub(super) fn derive(make: MakeSchema, generator: &mut SchemaGenerator) -> Value {
    let mut schema = make(generator);
    schema.ensure_object();
    let mut schema = schema.to_value();
    correct(&mut schema);
    schema
}

pub(super) fn add_definitions(schema: &mut Value, generator: &mut SchemaGenerator) {
    let mut definitions = generator.take_definitions(true);
    if !definitions.is_empty() {
        definitions.values_mut().for_each(correct);
        schema["$defs"] = definitions.into();
    }
}

fn correct(schema: &mut Value) {
    for_each(schema, &mut |schema| {
        clean_docs(schema);
        bound_integers(schema);
        merge_flattened(schema);
    });
}

/// Removes what is valid JSON Schema but makes some clients discard a tool.
pub(super) fn make_portable(schema: &mut Value) {
    for_each(schema, &mut |schema| {
        let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
        if matches!(format, "float" | "double" | "int128" | "uint128") || integer_range(format).is_some() {
            schema.shift_remove("format");
        }
        for_each_child(schema, |keyword, child| {
            if *child == true && !matches!(keyword, "additionalProperties" | "unevaluatedProperties") {
                *child = json!({});
            }
        });
    });
}

fn clean_docs(schema: &mut Object) {
    // schemars makes a title of a comment's first line when that is a heading.
    if let Some(heading) = schema.get("title").and_then(Value::as_str).filter(|it| doc::is_rust_only(it)) {
        let rest = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        schema.insert("description".into(), format!("# {heading}\n\n{rest}").into());
        schema.shift_remove("title");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = doc::of_value(description);
        if description.is_empty() {
            schema.shift_remove("description");
        }
    }
}

pub(super) fn integer_range(format: &str) -> Option<(Number, Number)> {
    Some(match format {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "int64" => (i64::MIN.into(), i64::MAX.into()),
        "int" => (isize::MIN.into(), isize::MAX.into()),
        "uint8" => (0.into(), u8::MAX.into()),
        "uint16" => (0.into(), u16::MAX.into()),
        "uint32" => (0.into(), u32::MAX.into()),
        "uint64" => (0.into(), u64::MAX.into()),
        "uint" => (0.into(), usize::MAX.into()),
        _ => return None,
    })
}

fn bound_integers(schema: &mut Object) {
    if let Some((min, max)) = schema.get("format").and_then(Value::as_str).and_then(integer_range) {
        tighten(schema, "minimum", min);
        tighten(schema, "maximum", max);
    }
}

/// Sets a lower or upper bound, unless the schema already has a stricter one.
pub(super) fn tighten(schema: &mut Object, keyword: &str, bound: Number) {
    let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
    let old = schema.get(keyword).and_then(Value::as_number).map(Num::from);
    let new = Num::from(&bound);
    if old.is_none_or(|old| if is_lower { new > old } else { new < old }) {
        schema.insert(keyword.into(), bound.into());
    }
}

/// A flattened enum gives `properties` beside `oneOf`. No branch of that can be closed, so the
/// shared properties move into each branch.
pub(super) fn merge_flattened(schema: &mut Object) {
    let describes_object =
        schema.contains_key("properties") || schema.get("type").is_some_and(|kind| kind == "object");
    let mut unions = Vec::new();
    if describes_object {
        unions.extend(
            ["oneOf", "anyOf", "allOf"].iter().filter_map(|keyword| schema.shift_remove_entry(*keyword)),
        );
    }
    let mut unions = unions.into_iter();
    let Some((keyword, Value::Array(mut branches))) = unions.next() else { return };

    let mut shared: Object = ["type", "properties", "required", "additionalProperties", "patternProperties"]
        .iter()
        .filter_map(|keyword| schema.shift_remove_entry(*keyword))
        .chain(unions)
        .collect();
    if let Some(other_keys) = schema.shift_remove("unevaluatedProperties") {
        shared.insert("additionalProperties".into(), other_keys);
    }
    if keyword == "allOf" {
        branches.iter().filter_map(Value::as_object).for_each(|part| conjoin(&mut shared, part));
        conjoin(schema, &shared);
        // What is left in `allOf` now could not be merged, and trying again would not end.
        if schema.contains_key("oneOf") || schema.contains_key("anyOf") {
            merge_flattened(schema);
        }
        return;
    }
    let nullable =
        shared.get("type").and_then(Value::as_array).is_some_and(|kinds| kinds.contains(&json!("null")));
    shared.insert("type".into(), "object".into());
    for branch in &mut branches {
        let mut merged = shared.clone();
        if let Value::Object(own) = branch {
            conjoin(&mut merged, own);
        }
        *branch = merged.into();
    }
    branches.extend(nullable.then(|| json!({"type": "null"})));
    schema.insert(keyword, branches.into());
}

/// Adds the demands of `part` to `schema`.
pub(crate) fn conjoin(schema: &mut Object, part: &Object) {
    for (keyword, value) in part {
        match (keyword.as_str(), schema.get_mut(keyword), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => own.extend(more.clone()),
            ("required" | "allOf", Some(Value::Array(own)), Value::Array(more)) => {
                let new: Vec<Value> = more.iter().filter(|item| !own.contains(item)).cloned().collect();
                own.extend(new);
            }
            ("oneOf" | "anyOf", Some(_), _) => {
                conjoin(schema, &Object::from_iter([("allOf".to_owned(), json!([{ keyword: value }]))]));
            }
            (_, Some(_), _) => {}
            (_, None, _) => drop(schema.insert(keyword.clone(), value.clone())),
        }
    }
}
