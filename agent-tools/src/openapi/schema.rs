//! Restates a schema of any version of OpenAPI as JSON Schema, for what a request may hold.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::Error;
use super::cycles::{Cure, cure};
use super::definitions::Definitions;
use super::document::{Node, Version};

type Object = Map<String, Value>;

pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
pub(super) const JOINING: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// How many schemas are looked at of those that describe one value together.
const MOST_PARTS: usize = 64;

/// The definitions that some schemas refer to.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) definitions: Vec<usize>,
    /// One of them is a condition, so that a looser stand-in for it would refuse more.
    pub(super) has_condition: bool,
}

pub(super) struct Converter<'a, 'b> {
    pub(super) definitions: &'b mut Definitions<'a>,
    pub(super) uses: Uses,
}

impl<'a> Converter<'a, '_> {
    pub(super) fn convert(&mut self, node: &Node<'a>) -> Result<Value, Error> {
        self.within(node, &HashSet::new(), &[])
    }

    /// A base type, without its list of subtypes.
    pub(super) fn convert_base(&mut self, node: &Node<'a>) -> Result<Value, Error> {
        self.within(node, &HashSet::new(), &UNIONS)
    }

    fn reference(&mut self, target: &Node<'a>, is_base: bool) -> Value {
        let (id, reference) = self.definitions.refer_to(target, is_base);
        self.uses.definitions.push(id);
        reference.into()
    }

    /// `read_only` has the properties that another part of the same object keeps out of requests.
    fn within(
        &mut self,
        node: &Node<'a>,
        read_only: &HashSet<&'a str>,
        left_out: &[&str],
    ) -> Result<Value, Error> {
        let keywords = match node.value {
            Value::Object(keywords) => keywords,
            Value::Bool(_) => return Ok(node.value.clone()),
            Value::Null => return Ok(json!({})),
            _ => return Err(node.fault("expected a schema")),
        };
        let mut schema = Object::new();
        let target = node.target()?;
        if let Some(target) = &target {
            schema.insert("$ref".into(), self.reference(target, false));
        }
        // Before 3.1 nothing beside a reference constrains the value.
        if target.is_some() && node.version() != Version::V3_1 {
            schema.extend(node.text("description").map(|text| ("description".into(), text.into())));
        } else {
            let mut read_only = read_only.clone();
            if ["properties", "required", "allOf"].iter().any(|keyword| keywords.contains_key(*keyword)) {
                read_only.extend(read_only_properties(node));
            }
            let stated = keywords.iter().filter(|(key, value)| !value.is_null() || *key == "const");
            for (keyword, value) in stated.filter(|(key, _)| !left_out.contains(&key.as_str())) {
                if let Some(value) = self.keyword(node, keyword, value, &read_only)? {
                    schema.insert(keyword.clone(), value);
                }
            }
            mend(&mut schema, keywords);
        }
        let is_nullable = ["nullable", "x-nullable"].iter().any(|keyword| node.value[keyword] == true);
        Ok(if is_nullable { or_null(schema) } else { schema.into() })
    }

    /// What becomes of one keyword. A `default` of `null` is among what is dropped, since it would tell a dialect that a
    /// model may write `null` for what it leaves out, and a `PATCH` would then erase the field.
    fn keyword(
        &mut self,
        node: &Node<'a>,
        keyword: &str,
        value: &'a Value,
        read_only: &HashSet<&'a str>,
    ) -> Result<Option<Value>, Error> {
        Ok(Some(match keyword {
            "type" if value == "file" => "string".into(),
            "type" | "enum" | "const" | "default" | "format" | "pattern" | "multipleOf" | "uniqueItems"
            | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "minLength" | "maxLength"
            | "minItems" | "maxItems" | "minContains" | "maxContains" | "minProperties" | "maxProperties"
            | "dependentRequired" | "contentEncoding" | "contentMediaType" | "$dynamicRef"
            | "$recursiveRef" => value.clone(),
            "description" | "title" if value.is_string() => value.clone(),
            "deprecated" if value == true => value.clone(),
            "required" if value.is_array() => {
                let names = value.as_array().into_iter().flatten().filter_map(Value::as_str);
                names.filter(|name| !read_only.contains(name)).collect()
            }
            "properties" | "patternProperties" | "dependentSchemas" => {
                let mut members = Object::new();
                for (name, member) in node.members(keyword)? {
                    if keyword != "properties" || !read_only.contains(name) {
                        members.insert(name.into(), self.convert(&member)?);
                    }
                }
                members.into()
            }
            "allOf" | "anyOf" | "oneOf" => self.list(node, keyword, read_only)?,
            "items" | "prefixItems" if value.is_array() => self.list(node, keyword, &HashSet::new())?,
            "items"
            | "additionalItems"
            | "additionalProperties"
            | "propertyNames"
            | "then"
            | "else"
            | "unevaluatedItems"
            | "unevaluatedProperties" => self.convert(&node.child(keyword, value))?,
            "not" | "if" | "contains" => {
                let before = self.uses.definitions.len();
                let condition = self.convert(&node.child(keyword, value))?;
                self.uses.has_condition |= self.uses.definitions.len() > before;
                condition
            }
            _ => return Ok(None),
        }))
    }

    fn list(&mut self, node: &Node<'a>, keyword: &str, read_only: &HashSet<&'a str>) -> Result<Value, Error> {
        let convert = |item: &Node<'a>| match cure(keyword, item) {
            Some(Cure::Drop) => Ok(json!({})),
            Some(Cure::Base(base)) => Ok(json!({ "$ref": self.reference(&base, true) })),
            None => self.within(item, read_only, &[]),
        };
        node.items(keyword)?.iter().map(convert).collect()
    }
}

/// `node`, and the schemas that it joins through references and `keywords`. A broken one is found by the conversion.
pub(super) fn parts<'a>(node: &Node<'a>, keywords: &[&str]) -> Vec<Node<'a>> {
    let mut parts = vec![node.clone()];
    let mut next = 0;
    while let Some(part) = parts.get(next).filter(|_| parts.len() < MOST_PARTS) {
        let listed = keywords.iter().flat_map(|keyword| part.items(keyword).unwrap_or_default());
        let inner: Vec<_> = part.target().ok().flatten().into_iter().chain(listed).collect();
        parts.extend(inner);
        next += 1;
    }
    parts.truncate(MOST_PARTS);
    parts
}

fn read_only_properties<'a>(node: &Node<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for part in parts(node, &["allOf"]) {
        for (name, property) in part.members("properties").unwrap_or_default() {
            // The nearest word counts, since a property can take back what the schema that it refers to says.
            if parts(&property, &["allOf"]).iter().find_map(|it| it.value["readOnly"].as_bool()) == Some(true)
            {
                names.push(name);
            }
        }
    }
    names
}

/// Corrects what documents commonly say, and no server means.
fn mend(schema: &mut Object, original: &Object) {
    // Branches overlap in most documents, which a server settles by a discriminator or by their order.
    if let Some(branches) = schema.shift_remove("oneOf") {
        if !schema.contains_key("anyOf") {
            schema.insert("anyOf".into(), branches);
        } else if let Value::Array(parts) = schema.entry("allOf").or_insert(json!([])) {
            parts.push(json!({ "anyOf": branches }));
        }
    }
    // A base type stands for its subtypes, which have more keys.
    if original.contains_key("discriminator") && !UNIONS.iter().any(|union| original.contains_key(*union)) {
        schema.entry("additionalProperties").or_insert(true.into());
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(flag).is_some_and(Value::is_boolean) && schema.shift_remove(flag) == Some(true.into()) {
            let bound = schema.shift_remove(bound);
            schema.extend(bound.map(|bound| (flag.into(), bound)));
        }
    }
    if let Some(pattern) = original.get("pattern").and_then(Value::as_str).and_then(without_slashes) {
        schema.insert("pattern".into(), pattern.into());
    }
    let kind = original.get("type").and_then(Value::as_str);
    let Some(Value::Array(choices)) = schema.get_mut("enum") else { return };
    match kind {
        // YAML makes a number of `1.0` without quotes.
        Some("string") => {
            for choice in choices.iter_mut().filter(|choice| choice.is_number() || choice.is_boolean()) {
                *choice = choice.to_string().into();
            }
        }
        Some("integer" | "number" | "boolean") => {
            for choice in choices {
                if let Some(Ok(meant @ (Value::Number(_) | Value::Bool(_)))) = choice.as_str().map(str::parse)
                {
                    *choice = meant;
                }
            }
        }
        // The choices are those of its items.
        Some("array") if !choices.iter().any(Value::is_array) => {
            let choices = schema.shift_remove("enum").unwrap_or_default();
            if let Value::Object(items) = schema.entry("items").or_insert(json!({})) {
                items.entry("enum").or_insert(choices);
            }
        }
        _ => {}
    }
}

/// The pattern inside a JavaScript literal such as `/^a+$/i`, which as it stands could match nothing.
fn without_slashes(literal: &str) -> Option<String> {
    let (pattern, flags) = literal.strip_prefix('/')?.rsplit_once('/')?;
    let is_anchored = pattern.starts_with('^') || pattern.ends_with('$') && !pattern.ends_with("\\$");
    let case = if flags.contains('i') { "(?i)" } else { "" };
    (is_anchored && flags.chars().all(|flag| "gimsu".contains(flag))).then(|| format!("{case}{pattern}"))
}

fn or_null(mut schema: Object) -> Value {
    if ["$ref", "allOf", "anyOf", "const", "not"].iter().any(|keyword| schema.contains_key(*keyword)) {
        let description = schema.shift_remove("description");
        let mut either = json!({ "anyOf": [null, { "type": "null" }] });
        either["anyOf"][0] = schema.into();
        description.into_iter().for_each(|text| either["description"] = text);
        return either;
    }
    for (keyword, nothing) in [("type", json!("null")), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(members)) if !members.contains(&nothing) => members.push(nothing),
            Some(only @ Value::String(_)) if *only != nothing => *only = json!([only, nothing]),
            _ => {}
        }
    }
    schema.into()
}
