//! The schemas that references point to. Each is converted once, and a tool gets only those that it reaches.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};

use super::document::Node;
use super::schema::{Converter, Uses};
use super::{Error, names};

/// The definitions that a tool may have in full. More would fill most of a model's context.
const MOST_BYTES_IN_FULL: usize = 256 << 10;
/// What a tool that reaches more than that is given, beginning with the nearest.
const BYTES_WHEN_CUT: usize = 16 << 10;

/// A schema under its name in `$defs`.
pub(super) type Named = Arc<(String, Value)>;

#[derive(Default)]
pub(super) struct Definitions<'a> {
    ids: HashMap<(*const Value, bool), usize>,
    names: HashSet<String>,
    all: Vec<Definition<'a>>,
}

struct Definition<'a> {
    node: Node<'a>,
    /// It stands for a base type without its subtypes.
    is_base: bool,
    name: String,
    converted: Option<Result<Arc<Converted>, Error>>,
}

struct Converted {
    whole: Named,
    /// It says only the type.
    outline: Named,
    bytes: usize,
    uses: Uses,
}

impl<'a> Definitions<'a> {
    /// The id of the schema at `node`, and the reference to it. It is converted later, so a cycle needs no recursion.
    pub(super) fn refer_to(&mut self, node: &Node<'a>, is_base: bool) -> (usize, String) {
        let id = *self.ids.entry((std::ptr::from_ref(node.value), is_base)).or_insert_with(|| {
            let mut name = names::legal(node.pointer.rsplit('/').next().unwrap_or_default());
            // Room for a number, within the 64 characters that a dialect keeps.
            name.drain(..name.len().saturating_sub(48));
            while name.is_empty() || !self.names.insert(name.clone()) {
                name = format!("{name}_{}", self.all.len());
            }
            self.all.push(Definition { node: node.clone(), is_base, name, converted: None });
            self.all.len() - 1
        });
        (id, format!("#/$defs/{}", self.all[id].name))
    }

    /// The `$defs` of a tool whose own schemas have these `uses`, and about how many bytes they are.
    pub(super) fn reached(&mut self, uses: &Uses) -> Result<(Vec<Named>, usize), Error> {
        let mut walk = self.walk(uses, MOST_BYTES_IN_FULL)?;
        if walk.is_cut {
            walk = self.walk(uses, BYTES_WHEN_CUT)?;
        }
        Ok((walk.found, walk.bytes))
    }

    fn walk(&mut self, uses: &Uses, most_bytes: usize) -> Result<Walk, Error> {
        let mut walk = Walk::default();
        // Each has whether it is needed in full.
        let mut queue: VecDeque<_> = uses.definitions.iter().map(|id| (*id, uses.has_condition)).collect();
        let mut seen: HashMap<usize, (usize, bool)> = HashMap::new();
        while let Some((id, is_needed)) = queue.pop_front() {
            if seen.get(&id).is_some_and(|(_, was_needed)| *was_needed || !is_needed) {
                continue;
            }
            let converted = self.converted(id)?;
            let position = seen.get(&id).map_or(walk.found.len(), |(position, _)| *position);
            seen.insert(id, (position, is_needed));
            if position == walk.found.len() {
                walk.found.push(converted.outline.clone());
            }
            if is_needed || walk.bytes < most_bytes {
                walk.found[position] = converted.whole.clone();
                walk.bytes += converted.bytes;
                let are_needed = is_needed || converted.uses.has_condition;
                queue.extend(converted.uses.definitions.iter().map(|id| (*id, are_needed)));
            } else {
                walk.is_cut = true;
            }
        }
        Ok(walk)
    }

    fn converted(&mut self, id: usize) -> Result<Arc<Converted>, Error> {
        if let Some(known) = &self.all[id].converted {
            return known.clone();
        }
        let node = self.all[id].node.clone();
        let name = self.all[id].name.clone();
        let convert = if self.all[id].is_base { Converter::convert_base } else { Converter::convert };
        let mut converter = Converter { definitions: self, uses: Uses::default() };
        let converted = convert(&mut converter, &node).map(|schema| {
            let mut outline = json!({ "description": "Its shape is too large to be listed here." });
            if schema["type"] != "array" {
                outline["additionalProperties"] = true.into();
            }
            schema.get("type").into_iter().for_each(|kind| outline["type"] = kind.clone());
            let bytes = bytes_of(&schema);
            let outline = Arc::new((name.clone(), outline));
            Arc::new(Converted { whole: Arc::new((name, schema)), outline, bytes, uses: converter.uses })
        });
        self.all[id].converted.insert(converted).clone()
    }
}

#[derive(Default)]
struct Walk {
    found: Vec<Named>,
    bytes: usize,
    is_cut: bool,
}

/// About the length of its JSON.
pub(super) fn bytes_of(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 2 + items.iter().map(|item| 1 + bytes_of(item)).sum::<usize>(),
        Value::Object(members) => {
            2 + members.iter().map(|(key, it)| key.len() + 4 + bytes_of(it)).sum::<usize>()
        }
        _ => 4,
    }
}
