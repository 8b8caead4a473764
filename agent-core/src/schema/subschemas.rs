//! Finds the schemas inside a schema, without mistaking a `default` or a property's name for one.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Keywords whose value maps names to schemas.
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// Keywords whose value is a schema or a list of schemas.
const UNNAMED: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// A schema directly inside another.
#[derive(Clone, Copy)]
pub(crate) struct Child<'a> {
    pub(crate) keyword: &'a str,
    /// Its key, if the keyword holds a map.
    pub(crate) name: Option<&'a str>,
    /// Its position, if the keyword holds a list.
    pub(crate) index: Option<usize>,
    pub(crate) schema: &'a Value,
}

impl Child<'_> {
    /// What a JSON pointer to its parent gains.
    pub(crate) fn steps(&self) -> String {
        match (self.name, self.index) {
            (Some(name), _) => format!("/{}/{}", self.keyword, name.replace('~', "~0").replace('/', "~1")),
            (_, Some(index)) => format!("/{}/{index}", self.keyword),
            _ => format!("/{}", self.keyword),
        }
    }
}

pub(crate) fn children(schema: &Object) -> impl Iterator<Item = Child<'_>> {
    schema.iter().flat_map(|(keyword, value)| {
        let child = |name, index, schema| Child { keyword, name, index, schema };
        match value {
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.iter().map(|(name, schema)| child(Some(name), None, schema)).collect()
            }
            _ if !UNNAMED.contains(&keyword.as_str()) => Vec::new(),
            Value::Array(list) => {
                list.iter().enumerate().map(|(index, it)| child(None, Some(index), it)).collect()
            }
            schema => vec![child(None, None, schema)],
        }
    })
}

/// Calls `visit` on each direct subschema, with the keyword that holds it.
pub(crate) fn for_each_child(schema: &mut Object, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        match value {
            Value::Object(named) if NAMED.contains(&keyword) => {
                named.values_mut().for_each(|child| visit(keyword, child));
            }
            Value::Array(list) if UNNAMED.contains(&keyword) => {
                list.iter_mut().for_each(|child| visit(keyword, child));
            }
            child if UNNAMED.contains(&keyword) => visit(keyword, child),
            _ => {}
        }
    }
}

/// Calls `visit` on a schema and then on every schema inside it.
pub(crate) fn for_each(schema: &mut Value, visit: &mut impl FnMut(&mut Object)) {
    if let Value::Object(schema) = schema {
        visit(schema);
        for_each_child(schema, |_, child| for_each(child, visit));
    }
}
