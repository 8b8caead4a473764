//! A Rust type as a whole set of arguments.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{decodes, trials};
use crate::schema::derived::schema_of;
use crate::schema::parameters::{ParameterSpec, object_of};

pub(crate) struct Whole {
    pub(crate) schema: Value,
    /// Arguments are always an object, so any other type travels as `{"answer": ..}`.
    pub(crate) is_wrapped: bool,
    pub(crate) has_unproven_keys: bool,
}

#[derive(Deserialize)]
pub(crate) struct Wrapped<T> {
    pub(crate) answer: T,
}

impl Whole {
    pub(crate) fn of<T: DeserializeOwned + JsonSchema>() -> Result<Self, String> {
        let parameters = [ParameterSpec::new("answer", schema_of::<T>, decodes::<T>, true)];
        let mut schema = object_of(&parameters)?;
        let findings = trials::reconcile(&mut schema, &parameters)?;
        let own = &mut schema["properties"]["answer"];
        let is_wrapped = own["type"] != "object" || own.get("properties").is_none();
        if !is_wrapped {
            let mut own = own.take();
            if let Some(definitions) = schema.get_mut("$defs") {
                own["$defs"] = definitions.take();
            }
            schema = own;
        }
        Ok(Self { schema, is_wrapped, has_unproven_keys: findings.has_unproven_keys })
    }
}
