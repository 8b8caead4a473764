//! Writes out what each `$ref` points to, so that only recursion still needs one.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{keywords, names};
use crate::schema::derived::conjoin;
use crate::schema::references;
use crate::schema::subschemas::{Object, for_each_child};

/// The bytes that second and later copies of definitions may add. Definitions that each use the
/// next one twice would otherwise grow exponentially.
const COPY_BUDGET: usize = 64 * 1024;

/// The depth past which nothing more is written out.
const MAX_DEPTH: usize = 32;

/// How many levels of a recursive type are spelled out where references cannot be kept.
const UNROLLED_LEVELS: usize = 3;

/// What becomes of a reference that is not written out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recursion {
    /// It points into the root's `$defs`.
    Keep,
    /// It becomes a schema that says only the type.
    Unroll,
}

pub(super) fn resolve(root: &Value, recursion: Recursion) -> Result<Value, String> {
    let mut schema = root.clone();
    references::normalize(&mut schema);
    let root = &schema.clone();
    let mut resolver = Resolver {
        root,
        recursion,
        targets: HashMap::new(),
        open: vec!["#".into()],
        kept: Vec::new(),
        budget: COPY_BUDGET,
    };
    resolver.expand(&mut schema, 0)?;

    let mut definitions = Object::new();
    while let Some(reference) = resolver.kept.pop() {
        let mut definition = Value::Object(resolver.target(&reference)?.schema.clone());
        let name = definition_name(&reference);
        resolver.open = vec![reference];
        resolver.expand(&mut definition, 0)?;
        definitions.insert(name, definition);
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Ok(schema)
}

struct Resolver<'a> {
    root: &'a Value,
    recursion: Recursion,
    targets: HashMap<String, Target>,
    /// The references that are being written out, outermost first.
    open: Vec<String>,
    /// The references whose definitions are still to be written.
    kept: Vec<String>,
    budget: usize,
}

struct Target {
    schema: Object,
    bytes: usize,
    is_copied: bool,
    is_kept: bool,
}

impl Resolver<'_> {
    fn expand(&mut self, schema: &mut Value, depth: usize) -> Result<(), String> {
        let Value::Object(schema) = schema else { return Ok(()) };
        schema.retain(|keyword, _| !matches!(keyword.as_str(), "$defs" | "definitions"));
        let mut outcome = Ok(());
        for_each_child(schema, |_, child| {
            if outcome.is_ok() {
                outcome = self.expand(child, depth + 1);
            }
        });
        outcome?;
        if let Some(Value::String(reference)) = schema.shift_remove("$ref") {
            // What stands beside a reference wins, so each use keeps its own description.
            conjoin(schema, &self.follow(reference, depth)?);
        }
        Ok(())
    }

    fn follow(&mut self, reference: String, depth: usize) -> Result<Object, String> {
        let recursion = self.recursion;
        let budget = self.budget;
        let levels = if recursion == Recursion::Keep { 1 } else { UNROLLED_LEVELS };
        let has_room =
            depth < MAX_DEPTH && self.open.iter().filter(|open| **open == reference).count() < levels;
        let target = self.target(&reference)?;
        let cost = if target.is_copied { target.bytes } else { 0 };

        let mut replacement = Object::new();
        if has_room && cost <= budget {
            target.is_copied = true;
            let mut copy = Value::Object(target.schema.clone());
            self.budget -= cost;
            self.open.push(reference);
            self.expand(&mut copy, depth + 1)?;
            self.open.pop();
            replacement = copy.as_object_mut().map(std::mem::take).unwrap_or_default();
        } else if recursion == Recursion::Unroll {
            replacement.extend(target.schema.get("type").map(|kind| ("type".into(), kind.clone())));
            keywords::describe(&mut replacement, "Has the same shape as the other values of its kind.");
        } else {
            replacement.insert("$ref".into(), format!("#/$defs/{}", definition_name(&reference)).into());
            if !std::mem::replace(&mut target.is_kept, true) {
                self.kept.push(reference);
            }
        }
        Ok(replacement)
    }

    fn target(&mut self, reference: &str) -> Result<&mut Target, String> {
        use std::collections::hash_map::Entry;
        Ok(match self.targets.entry(reference.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let found = references::resolve(self.root, reference)
                    .ok_or_else(|| format!("its schema refers to {reference:?}, which is not part of it"))?;
                let bytes = found.to_string().len();
                let schema = match found {
                    Value::Object(schema) => schema.clone(),
                    Value::Bool(false) => Object::from_iter([("not".into(), json!({}))]),
                    _ => Object::new(),
                };
                new.insert(Target { schema, bytes, is_copied: false, is_kept: false })
            }
        })
    }
}

fn definition_name(reference: &str) -> String {
    names::legal(reference.strip_prefix("#/$defs/").unwrap_or(reference), b"_-", 64).into_owned()
}
