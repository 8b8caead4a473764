//! What Claude asks of a schema, at Anthropic and on Bedrock.

use serde_json::Value;

use super::keywords::{
    describe, for_each_optional, has_type, is_closed, is_common_format, list, lists_all_required, properties,
};
use super::names;
use crate::schema::subschemas::{Object, for_each};

/// Gives a stand-in to each parameter whose name Claude refuses. Nested keys may be anything.
pub(super) fn rename_parameters(schema: &mut Value) -> Result<Vec<(String, String)>, String> {
    let legal = |name: &str| names::legal(name, b"_.-", 64).into_owned();
    let mut renamed = Vec::new();
    let mut parameters = Object::new();
    for (name, mut parameter) in schema["properties"].as_object_mut().map(std::mem::take).unwrap_or_default()
    {
        let on_wire = legal(&name);
        if let Some(parameter) = parameter.as_object_mut().filter(|_| on_wire != name) {
            describe(parameter, &format!("(name: {})", Value::from(name.as_str())));
        }
        if parameters.insert(on_wire.clone(), parameter).is_some() {
            return Err(format!("two of its parameters would be called {on_wire:?}"));
        }
        if on_wire != name {
            renamed.push((name, on_wire));
        }
    }
    schema["properties"] = parameters.into();
    for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((_, on_wire)) = renamed.iter().find(|(own, _)| name == own) {
            *name = on_wire.as_str().into();
        }
    }
    Ok(renamed)
}

/// What a strict tool uses of the limits that hold for all those of one request together.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    tools: usize,
    optional_parameters: usize,
    unions: usize,
}

impl Cost {
    pub(super) const ALLOWANCE: Self = Self { tools: 20, optional_parameters: 24, unions: 16 };

    /// Takes `cost` out of this allowance, if there is enough left.
    pub(super) fn spend(&mut self, cost: Self) -> bool {
        let left = || {
            Some(Self {
                tools: self.tools.checked_sub(cost.tools)?,
                optional_parameters: self.optional_parameters.checked_sub(cost.optional_parameters)?,
                unions: self.unions.checked_sub(cost.unions)?,
            })
        };
        left().map(|left| *self = left).is_some()
    }
}

/// The cost of a schema in strict mode, if that mode can express all of it. It has no bounds, lengths
/// or recursion, and a model does better to see those than to be held to the rest.
pub(super) fn strict_cost(schema: &mut Value) -> Option<Cost> {
    let mut cost = Cost { tools: 1, ..Cost::default() };
    let mut fits = true;
    for_each(schema, &mut |schema| {
        fits &= schema.contains_key("type") != schema.contains_key("anyOf")
            && (!has_type(schema, "object") || is_closed(schema) && lists_all_required(schema))
            && (properties(schema).next().is_none() || has_type(schema, "object"))
            // An enum beside a list of types is refused.
            && (list(schema, "type").is_empty() || !schema.contains_key("enum"))
            && schema.iter().all(|(keyword, value)| can_express(keyword, value));
        cost.unions += usize::from(schema.contains_key("anyOf") || !list(schema, "type").is_empty());
        for_each_optional(schema, |_| cost.optional_parameters += 1);
    });
    fits.then_some(cost)
}

fn can_express(keyword: &str, value: &Value) -> bool {
    match keyword {
        "type" | "title" | "description" | "default" | "anyOf" => true,
        "properties" | "required" | "additionalProperties" | "items" => true,
        "enum" => {
            value.as_array().is_some_and(|values| !values.iter().any(|v| v.is_object() || v.is_array()))
        }
        "format" => is_common_format(value) || value == "uri",
        "minItems" => value == 0 || value == 1,
        _ => false,
    }
}
