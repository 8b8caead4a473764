//! Closes objects, so that a misspelt key is refused rather than dropped.
//!
//! Closing may only refuse more keys. It must never change which branch of a union a value fits, so where
//! several schemas describe one object between them, it is the schema that joins them that is closed.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::Origin;
use super::references::resolve;
use super::subschemas::{Object, children};

/// Keywords that apply further schemas to the same value.
const IN_PLACE: [&str; 8] =
    ["allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas", "dependencies"];
const OTHER_KEYS: [&str; 4] =
    ["additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames"];
/// The parts that are looked at in all. Past them, what is left stays open.
const MOST_STEPS: usize = 1_000_000;

type Address = *const Object;

pub(super) fn close_objects(schema: &mut Value, origin: Origin) {
    let mut survey =
        Survey { root: schema, origin, uses: HashMap::new(), queue: Vec::new(), steps_left: MOST_STEPS };
    survey.add(schema, Use::Whole);
    while let Some((schema, used)) = survey.queue.pop() {
        survey.visit(schema, used);
    }
    let wholes: Vec<&Object> =
        survey.uses.values().filter(|(_, uses)| *uses == [Use::Whole]).map(|(it, _)| *it).collect();
    let closings =
        wholes.into_iter().filter_map(|it| Some((std::ptr::from_ref(it), survey.closing(it)?))).collect();
    apply(schema, &closings);
}

/// How a schema is applied to a value.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It alone describes the value.
    Whole,
    /// Another schema joins it with others.
    Part,
    /// It is a condition, or one of several that describe the value. Nothing in it may be closed.
    Frozen,
}

enum Closing {
    Listed,
    /// With the keys that only a part lists which may not apply, and that are known all the same.
    Joined(Vec<String>),
}

/// A schema that applies to the same value as another.
#[derive(Clone, Copy)]
struct Part<'a> {
    schema: &'a Object,
    is_conditional: bool,
    /// Whether the value meets it decides about other parts.
    is_test: bool,
}

struct Survey<'a> {
    root: &'a Value,
    origin: Origin,
    uses: HashMap<Address, (&'a Object, Vec<Use>)>,
    queue: Vec<(&'a Object, Use)>,
    steps_left: usize,
}

impl<'a> Survey<'a> {
    fn add(&mut self, schema: &'a Value, used: Use) {
        schema.as_object().into_iter().for_each(|schema| self.add_object(schema, used));
    }

    fn add_object(&mut self, schema: &'a Object, used: Use) {
        let (_, uses) = self.uses.entry(std::ptr::from_ref(schema)).or_insert((schema, Vec::new()));
        if !uses.contains(&used) {
            uses.push(used);
            self.queue.push((schema, used));
        }
    }

    fn target(&self, schema: &Object) -> Option<&'a Value> {
        resolve(self.root, schema.get("$ref")?.as_str()?)
    }

    fn visit(&mut self, schema: &'a Object, used: Use) {
        match (used, self.alternatives(schema)) {
            // The schema that joins it has seen to what is inside.
            (Use::Part, _) => {}
            (Use::Frozen, _) => {
                let inside =
                    children(schema).filter(|child| !matches!(child.keyword, "$defs" | "definitions"));
                inside
                    .map(|child| child.schema)
                    .chain(self.target(schema))
                    .for_each(|it| self.add(it, Use::Frozen));
            }
            (Use::Whole, Some(alternatives)) => {
                alternatives.into_iter().for_each(|alternative| self.add(alternative, Use::Whole));
                let own = Part { schema, is_conditional: false, is_test: false };
                self.descend(&[own]);
            }
            (Use::Whole, None) => {
                let parts = self.parts(schema);
                for part in &parts[1..] {
                    self.add_object(part.schema, if part.is_test { Use::Frozen } else { Use::Part });
                }
                self.descend(&parts);
            }
        }
    }

    /// Goes on to the schemas of the properties and items that `parts` describe.
    fn descend(&mut self, parts: &[Part<'a>]) {
        let inside = || parts.iter().flat_map(|part| children(part.schema).map(move |child| (part, child)));
        let mut describers = HashMap::<_, usize>::new();
        for (_, child) in inside() {
            *describers.entry((child.keyword, child.name)).or_default() +=
                usize::from(child.index.is_none_or(|at| at == 0));
        }
        for (part, child) in inside() {
            let is_alone = describers[&(child.keyword, child.name)] == 1 || self.origin == Origin::Rust;
            match child.keyword {
                "$defs" | "definitions" => {}
                keyword if IN_PLACE.contains(&keyword) => {}
                "not" | "contains" => self.add(child.schema, Use::Frozen),
                _ => self.add(child.schema, if is_alone && !part.is_test { Use::Whole } else { Use::Frozen }),
            }
        }
    }

    /// The schemas of which one describes the value alone, if `schema` only leads to those.
    fn alternatives(&self, schema: &'a Object) -> Option<Vec<&'a Value>> {
        let mut applicators =
            ["$ref"].into_iter().chain(IN_PLACE).filter(|keyword| schema.contains_key(*keyword));
        let only = applicators.next().filter(|_| applicators.next().is_none())?;
        if schema.contains_key("required") || properties(schema).next().is_some() {
            return None;
        }
        let listed = || Some(schema[only].as_array()?.iter().collect::<Vec<_>>());
        match only {
            "$ref" => Some(vec![self.target(schema)?]),
            "allOf" => listed().filter(|parts| parts.len() == 1),
            // serde reads a value as one variant, and would drop the keys of any other.
            "anyOf" | "oneOf" => {
                listed().filter(|branches| self.origin == Origin::Rust || self.are_apart(branches))
            }
            _ => None,
        }
    }

    /// Whether no object or array can fit two of `branches`, open or closed.
    fn are_apart(&self, branches: &[&'a Value]) -> bool {
        let followed =
            |branch: &'a Value| branch.as_object().and_then(|it| self.target(it)).unwrap_or(branch);
        let taking = |kind: &str| {
            branches.iter().map(|it| followed(it)).filter(|it| may_be(it, kind)).collect::<Vec<_>>()
        };
        let objects = taking("object");
        let is_tag = |key: &Value| {
            let mut seen = HashSet::new();
            objects.iter().all(|object| {
                let tag = &object["properties"][key.as_str().unwrap_or_default()];
                let values =
                    tag.get("const").map(std::slice::from_ref).or(tag["enum"].as_array().map(Vec::as_slice));
                object["required"].as_array().is_some_and(|required| required.contains(key))
                    && values.is_some_and(|values| values.iter().all(|value| seen.insert(value.to_string())))
            })
        };
        taking("array").len() <= 1
            && (objects.len() <= 1
                || objects[0]["required"].as_array().is_some_and(|keys| keys.iter().take(32).any(is_tag)))
    }

    /// `schema`, and then all that apply to the same value through it.
    fn parts(&mut self, schema: &'a Object) -> Vec<Part<'a>> {
        let mut parts = vec![Part { schema, is_conditional: false, is_test: false }];
        let mut seen = HashSet::from([std::ptr::from_ref(schema)]);
        let mut next = 0;
        while let Some(&outer) = parts.get(next) {
            let inline = children(outer.schema).filter(|child| IN_PLACE.contains(&child.keyword));
            let inline = inline.map(|child| (child.keyword, child.schema));
            for (keyword, inner) in inline.chain(self.target(outer.schema).map(|target| ("$ref", target))) {
                let Some(schema) = inner.as_object().filter(|it| seen.insert(std::ptr::from_ref(*it))) else {
                    continue;
                };
                let is_union = matches!(keyword, "anyOf" | "oneOf");
                parts.push(Part {
                    schema,
                    is_conditional: outer.is_conditional || !matches!(keyword, "allOf" | "$ref"),
                    is_test: outer.is_test || keyword == "if" || (is_union && self.origin == Origin::RunTime),
                });
            }
            next += 1;
            self.steps_left = self.steps_left.saturating_sub(1 + properties(outer.schema).count());
            if self.steps_left == 0 {
                parts.truncate(1);
            }
        }
        parts
    }

    /// How a schema that is only ever used as a whole is closed, if it is.
    fn closing(&mut self, schema: &'a Object) -> Option<Closing> {
        if let Some(alternatives) = self.alternatives(schema) {
            // Those close themselves, unless another use of one keeps it open.
            let is_kept_open =
                |it: &Object| self.uses.get(&std::ptr::from_ref(it)).is_some_and(|(_, uses)| uses.len() > 1);
            if !alternatives.iter().filter_map(|it| it.as_object()).any(is_kept_open) {
                return None;
            }
        }
        let parts = self.parts(schema);
        let listed_by = |is_conditional: bool| -> BTreeSet<&String> {
            let parts = parts.iter().filter(|part| part.is_conditional == is_conditional);
            parts.flat_map(|part| properties(part.schema)).collect()
        };
        let always = listed_by(false);
        let sometimes = listed_by(true);
        let required = parts.iter().filter_map(|part| part.schema.get("required")?.as_array()).flatten();
        let is_listed = |key: &Value| {
            key.as_str()
                .map(str::to_owned)
                .is_none_or(|key| always.contains(&key) || sometimes.contains(&key))
        };
        let is_root = self.root.as_object().is_some_and(|root| std::ptr::eq(root, schema));
        // Below the root, an empty `properties` is a common way to write "any object".
        let lists_keys = !always.is_empty()
            || (is_root && schema.contains_key("properties") && sometimes.is_empty())
            || (!sometimes.is_empty()
                && !parts.iter().any(|part| part.is_conditional && takes_any_object(part.schema)));
        let speaks_of_other_keys =
            parts.iter().any(|part| OTHER_KEYS.iter().any(|it| part.schema.contains_key(*it)));
        if !lists_keys || speaks_of_other_keys || !required.into_iter().all(is_listed) || self.steps_left == 0
        {
            return None;
        }
        let own: BTreeSet<&String> = properties(schema).collect();
        if always.union(&sometimes).all(|key| own.contains(key)) {
            return Some(Closing::Listed);
        }
        let known_anyway = sometimes.difference(&always).filter(|_| self.origin == Origin::RunTime);
        Some(Closing::Joined(known_anyway.map(|key| (*key).clone()).collect()))
    }
}

fn properties(schema: &Object) -> impl Iterator<Item = &String> {
    schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::keys)
}

fn may_be(schema: &Value, kind: &str) -> bool {
    let is_kind = |value: &Value| if kind == "object" { value.is_object() } else { value.is_array() };
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|own| own == kind),
        Value::String(own) => own == kind,
        _ => match schema.get("const") {
            Some(only) => is_kind(only),
            None => {
                *schema != false && schema["enum"].as_array().is_none_or(|values| values.iter().any(is_kind))
            }
        },
    }
}

/// Whether a branch such as `{"type": "object"}` stands for every object, and not for some of the listed keys.
fn takes_any_object(schema: &Object) -> bool {
    let names_keys =
        ["required", "$ref"].iter().chain(&IN_PLACE).any(|keyword| schema.contains_key(*keyword));
    let scalar_keywords =
        schema.iter().filter(|(keyword, _)| matches!(keyword.as_str(), "type" | "const" | "enum"));
    let outline: Value = scalar_keywords.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
    !names_keys && properties(schema).next().is_none() && may_be(&outline, "object")
}

/// Inner schemas go first, since adding a keyword can move them in memory.
fn apply(value: &mut Value, closings: &HashMap<Address, Closing>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| apply(item, closings)),
        Value::Object(schema) => {
            let closing = closings.get(&std::ptr::from_ref(schema));
            schema.values_mut().for_each(|inner| apply(inner, closings));
            match closing {
                Some(Closing::Listed) => drop(schema.insert("additionalProperties".into(), false.into())),
                Some(Closing::Joined(known_anyway)) => {
                    for key in known_anyway {
                        if let Value::Object(listed) = schema.entry("properties").or_insert(json!({})) {
                            listed.insert(key.clone(), json!({}));
                        }
                    }
                    schema.insert("unevaluatedProperties".into(), false.into());
                }
                None => {}
            }
        }
        _ => {}
    }
}
