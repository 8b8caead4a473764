//! JSON Schemas: as published, and as compiled for checking.

mod closing;
mod compile;
pub(crate) mod derived;
pub(crate) mod guide;
pub(crate) mod json;
pub(crate) mod node;
pub(crate) mod number;
pub(crate) mod parameters;
mod pattern;
pub(crate) mod subschemas;

use serde_json::{Value, json};

pub(crate) use self::compile::{Sources, compile_traced};
pub(crate) use self::node::Schema;

/// Closes the objects of an input schema and compiles it. Returns the schema to publish, and the
/// form that enforces it.
pub(crate) fn prepare(mut schema: Value) -> Result<(Value, Schema), String> {
    let root = schema.as_object_mut().ok_or("the input schema is not a JSON object")?;
    if *root.entry("type").or_insert(json!("object")) != "object" {
        return Err("the input schema must have \"type\": \"object\"".into());
    }
    closing::close_objects(&mut schema);
    // Some clients refuse an object schema that has no `properties`.
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    let (compiled, _) = compile_traced(&schema)?;
    derived::make_portable(&mut schema);
    Ok((schema, compiled))
}
