//! Tries a parameter's type on small values when its catalog is built, to learn what its derived schema
//! does not tell. Most types have nothing to be tried for.

mod defaults;
mod lent;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::panic::catch_unwind;

use serde_json::{Value, json};

use super::defaults::FieldDefault;
use super::unfit;
use super::watched::{Cause, Log, logged};
use crate::schema::derived::output_schema;
use crate::schema::null::{NULL_DIFFERS, takes_null};
use crate::schema::parameters::ParameterSpec;
use crate::schema::references::resolve;
use crate::schema::samples;
use crate::schema::subschemas::children;

/// A sample can fail a rule of another field's, before the type gets to what is being tried.
const SEEDS: u64 = 3;

/// What the trials have learnt that a schema cannot say.
#[derive(Default)]
pub(crate) struct Findings {
    /// The defaults of fields that mean the same when they are sent.
    pub(crate) defaults: Vec<FieldDefault>,
    /// A lent schema has a key that its type may drop.
    pub(crate) has_unproven_keys: bool,
}

/// Corrects `root`, the schema of the object that holds `parameters`, or says why it cannot be met.
pub(crate) fn reconcile(root: &mut Value, parameters: &[ParameterSpec]) -> Result<Findings, String> {
    let mut findings = Findings::default();
    for parameter in parameters {
        let refusal =
            |fault: String| format!("parameter `{}`: {fault}", parameter.name.trim_start_matches('.'));
        let mut literals =
            parameter.default.iter().chain(&parameter.examples).filter(|_| parameter.has_literals);
        if let Some(literal) = literals.find(|literal| !(parameter.decodes)(&literal.to_string())) {
            return Err(refusal(format!(
                "its type does not take {literal}, which is its default or an example"
            )));
        }
        let mut places = Vec::new();
        find_places(root, vec![property_step(parameter.name)], &mut HashSet::new(), &mut places);
        let written = OnceCell::new();
        // Inner objects come first, so that the samples of the outer ones have what those require.
        for route in &places {
            Trial { root, route, parameter, written: &written }.all(&mut findings).map_err(refusal)?;
        }
        if parameter.tells_null_apart {
            root["properties"][parameter.name][NULL_DIFFERS] = true.into();
        }
    }
    Ok(findings)
}

/// What a JSON pointer to an object gains for one of its properties.
fn property_step(key: &str) -> String {
    format!("/properties/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Adds the way to each schema that has a type at or below the end of `route`, as the pointers on that way.
fn find_places(root: &Value, route: Vec<String>, seen: &mut HashSet<String>, places: &mut Vec<Vec<String>>) {
    let Some(pointer) = route.last().filter(|pointer| seen.insert((*pointer).clone())) else { return };
    let Some(schema @ Value::Object(keywords)) = root.pointer(pointer) else { return };
    let reference = schema["$ref"].as_str().filter(|reference| resolve(root, reference).is_some());
    let target = reference.and_then(agent_text::json_pointer).map(Into::into);
    for next in children(keywords).map(|child| format!("{pointer}{}", child.steps())).chain(target) {
        find_places(root, route.iter().cloned().chain([next]).collect(), seen, places);
    }
    if kind_of(schema).is_some() {
        places.push(route);
    }
}

/// Its JSON type, but for the `null` of an `Option`.
fn kind_of(schema: &Value) -> Option<&str> {
    schema["type"].as_str().or(schema["type"][0].as_str())
}

fn is_wide(schema: &Value) -> bool {
    matches!(schema["format"].as_str(), Some("int128" | "uint128"))
}

struct Trial<'a> {
    root: &'a mut Value,
    route: &'a [String],
    parameter: &'a ParameterSpec,
    /// The schema of what the type serialises to.
    written: &'a OnceCell<Value>,
}

impl Trial<'_> {
    fn all(&mut self, findings: &mut Findings) -> Result<(), String> {
        if is_wide(self.place()) {
            self.refuse_buffered_integer()?;
        }
        if kind_of(self.place()) == Some("object") {
            self.correct_object();
            findings.defaults.extend(self.optional_keys().iter().filter_map(|key| self.default_of(key)));
        }
        if self.parameter.has_lent_schema {
            self.compare_with_lent_schema(findings)?;
        }
        Ok(())
    }

    fn correct_object(&mut self) {
        let schema = self.schema();
        let says_nothing =
            ["properties", "additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"]
                .iter()
                .all(|keyword| schema.get(keyword).is_none());
        if says_nothing {
            self.close_empty_struct();
        }
        self.require_missed_fields();
        for key in self.optional_keys() {
            self.mark_null(&key);
        }
    }

    fn place(&self) -> &Value {
        self.route
            .last()
            .and_then(|pointer| self.root.pointer(pointer))
            .expect("the route was found in this schema")
    }

    fn schema(&mut self) -> &mut Value {
        self.route
            .last()
            .and_then(|pointer| self.root.pointer_mut(pointer))
            .expect("the route was found in this schema")
    }

    fn optional_keys(&self) -> Vec<String> {
        let schema = self.place();
        let is_required =
            |key: &String| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
        let keys = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        keys.filter(|key| !is_required(key)).cloned().collect()
    }

    /// Whether the type takes a sample whose value at this place `change` has made, and what it said.
    fn attempt(&self, seed: u64, change: &dyn Fn(&mut Value)) -> (bool, Log) {
        let route: Vec<&Value> = self.route.iter().filter_map(|pointer| self.root.pointer(pointer)).collect();
        let text = samples::through(self.root, &route, seed, change).to_string();
        let decodes = self.parameter.decodes;
        logged(|| catch_unwind(|| decodes(&text)).unwrap_or(false))
    }

    /// The seed of a sample that the type takes, and what it said of that.
    fn taken_sample(&self) -> Option<(u64, Log)> {
        (0..SEEDS).find_map(|seed| {
            let (is_taken, log) = self.attempt(seed, &|_| {});
            is_taken.then_some((seed, log))
        })
    }

    fn spoil(&self, seed: u64, key: &str) -> (bool, Log) {
        self.attempt(seed, &|value| set(value, key, unfit::value()))
    }

    fn refuse_buffered_integer(&self) -> Result<(), String> {
        let is_unsupported = |seed| {
            let (_, log) = self.attempt(seed, &|_| {});
            log.raised.iter().any(|raised| raised.message.ends_with("128 is not supported"))
        };
        if (0..SEEDS).any(is_unsupported) {
            return Err("serde cannot read a 128-bit integer inside a flattened field, or inside an enum that is untagged \
                or has an inner `tag`: use `u64` or `i64` there, or a string"
                .into());
        }
        Ok(())
    }

    /// A struct with no fields has the schema of any object, and would drop every key.
    fn close_empty_struct(&mut self) {
        let (_, log) = self.attempt(0, &|value| *value = true.into());
        let expects = |what: &str| {
            log.ending.contains(what) || log.raised.iter().any(|raised| raised.message.contains(what))
        };
        if expects("expected struct") && !expects("expected a map") {
            self.schema()["additionalProperties"] = false.into();
        }
    }

    /// With `deserialize_with` and no `default`, serde requires even an `Option`.
    fn require_missed_fields(&mut self) {
        let mut seed = 0;
        while seed < SEEDS && !self.optional_keys().is_empty() {
            let (is_taken, log) = self.attempt(seed, &|_| {});
            if is_taken {
                return;
            }
            // Only the last error can be the one that ended it: a flattened option misses its fields without harm.
            let last = log.raised.iter().rev().skip_while(|raised| raised.cause == Cause::NoVariant);
            let suspects = last.take(if log.raised.last().is_some_and(|it| it.cause == Cause::NoVariant) {
                usize::MAX
            } else {
                1
            });
            let suspects: Vec<Cause> = suspects.map(|raised| raised.cause).collect();
            // The name could be that of a field elsewhere.
            let is_missed = |key: &String| {
                suspects.iter().any(|cause| {
                    matches!(cause, Cause::Missing(field) if field == key)
                        && self.attempt(seed, &|value| set(value, key, Value::Null)).1.count(*cause)
                            < log.count(*cause)
                })
            };
            let Some(key) = self.optional_keys().into_iter().find(is_missed) else {
                seed += 1;
                continue;
            };
            match &mut self.schema()["required"] {
                Value::Array(required) => required.push(key.into()),
                none => *none = json!([key]),
            }
        }
    }

    /// To a plain `Option`, `null` and a missing key are the same. Any other type may tell them apart.
    fn mark_null(&mut self, key: &str) {
        let property = self.schema()["properties"][key].clone();
        if !takes_null(self.root, &property) {
            return;
        }
        let type_name = self.spoil(0, key).1.failed_type(key);
        let is_same = match (type_name, property.get("default")) {
            (Some(type_name), default) => {
                type_name.starts_with("core::option::Option<") && default.is_none_or(Value::is_null)
            }
            // In a buffered value its type cannot be seen. One that tells them apart needs `#[serde(default)]`,
            // which schemars shows unless the field is skipped when it has that default.
            (None, default) => default.is_none() && !self.may_be_skipped(key),
        };
        if !is_same {
            self.schema()["properties"][key][NULL_DIFFERS] = true.into();
        }
    }

    fn may_be_skipped(&self, key: &str) -> bool {
        let written = self.written.get_or_init(|| output_schema(self.parameter.make_schema));
        let place =
            self.route.last().map_or("", |pointer| pointer.strip_prefix(&self.route[0]).unwrap_or(pointer));
        written.pointer(place).is_some_and(|object| {
            object["required"].as_array().is_none_or(|required| !required.iter().any(|it| it == key))
        })
    }
}

/// Puts the member first, so that the type gets to it whatever it makes of the others.
fn set(object: &mut Value, key: &str, value: Value) {
    if let Value::Object(members) = object {
        members.shift_insert(0, key.to_owned(), value);
    }
}
