//! Splits a schema into cases, each of one JSON type and with no unions left.

use serde_json::Value;

use crate::arguments::fault_in;
use crate::schema::node::{Node, NodeId, Types};
use crate::schema::subschemas::Object;
use crate::schema::{Schema, Sources, compile_traced};

const MOST_CASES: usize = 10_000;
const KINDS: [(Types, &str); 7] = [
    (Types::NULL, "null"),
    (Types::BOOLEAN, "a boolean"),
    (Types::INTEGER, "an integer"),
    (Types::FRACTION, "a fraction"),
    (Types::STRING, "a string"),
    (Types::ARRAY, "a list"),
    (Types::OBJECT, "an object"),
];

/// One of the two schemas, compiled as it is for checking calls.
pub(super) struct Side<'a> {
    pub(super) json: &'a Value,
    schema: Schema,
    sources: Sources<'a>,
}

/// The values of one type that meet all of `parts`.
pub(super) struct Case {
    pub(super) kind: Types,
    pub(super) parts: Vec<NodeId>,
    /// The branches of `oneOf`s among the parts. A value is refused if it also meets another.
    pub(super) picks: Vec<Pick>,
    pub(super) tag: Option<Tag>,
}

#[derive(Clone, Copy)]
pub(super) struct Pick {
    /// The node that has the `oneOf`.
    pub(super) union: NodeId,
    pub(super) branch: NodeId,
    /// Two branches can be one node, as `true` and `true` are.
    pub(super) position: usize,
}

/// One way to meet a schema, with a branch chosen for each union.
#[derive(Clone, Default)]
struct Way {
    parts: Vec<NodeId>,
    picks: Vec<Pick>,
}

/// What tells an enum's variant from the others.
#[derive(PartialEq, Eq)]
pub(super) struct Tag {
    pub(super) name: String,
    /// The name is the object's only key, rather than the value of one.
    pub(super) is_key: bool,
}

impl Case {
    pub(super) fn noun(&self) -> &'static str {
        KINDS.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, noun)| noun)
    }

    /// Integers and fractions that go together are called numbers.
    pub(super) fn noun_among(&self, own: &[Self], others: &[Self]) -> &'static str {
        let has = |cases: &[Self], kind| cases.iter().any(|case| case.kind.has(kind));
        let all_numbers_go = has(own, Types::FRACTION) && !has(others, Types::NUMBER);
        if self.kind.has(Types::NUMBER) && all_numbers_go { "a number" } else { self.noun() }
    }
}

impl<'a> Side<'a> {
    pub(super) fn new(json: &'a Value) -> Result<Self, String> {
        if !json.is_object() {
            return Err("a schema is not a JSON object".into());
        }
        let (schema, sources) = compile_traced(json)?;
        Ok(Self { json, schema, sources })
    }

    pub(super) fn nodes(&self, parts: &[NodeId]) -> impl Iterator<Item = &Node> + Clone {
        parts.iter().map(|&id| &self.schema[id])
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.schema[id]
    }

    /// The JSON of a node, unless it is `true` or `false`.
    pub(super) fn source(&self, id: NodeId) -> Option<&'a Object> {
        self.sources.get(&id).copied()
    }

    /// What each part says under `keyword`.
    pub(super) fn written(&self, parts: &[NodeId], keyword: &str) -> Vec<&'a Value> {
        parts.iter().filter_map(|id| self.sources.get(id)?.get(keyword)).collect()
    }

    pub(super) fn admits(&self, parts: &[NodeId], value: &Value) -> bool {
        parts.iter().all(|&id| fault_in(&self.schema, id, value).is_none())
    }

    /// Every value of the case, if they are few enough to have been listed.
    pub(super) fn listed(&self, case: &Case) -> Option<Vec<Value>> {
        let mut values = self.candidates(case)?;
        values.retain(|value| self.admits(&case.parts, value));
        Some(values)
    }

    /// The same, with any that another of its keywords refuses.
    pub(super) fn candidates(&self, case: &Case) -> Option<Vec<Value>> {
        Some(match case.kind {
            Types::NULL => vec![Value::Null],
            Types::BOOLEAN => vec![true.into(), false.into()],
            _ => {
                let choices = self.nodes(&case.parts).find_map(|node| node.choices.as_ref())?;
                choices.listed.iter().filter_map(|text| serde_json::from_str(text).ok()).collect()
            }
        })
    }

    pub(super) fn cases(&self, parts: &[NodeId]) -> Result<Vec<Case>, String> {
        let mut cases = Vec::new();
        for Way { parts, picks } in self.all_of(vec![Way::default()], parts)? {
            for (kind, _) in KINDS {
                if self.nodes(&parts).all(|node| node.types.has(kind)) {
                    let tag = if kind == Types::OBJECT { self.tag(&parts) } else { None };
                    cases.push(Case { kind, parts: parts.clone(), picks: picks.clone(), tag });
                }
            }
        }
        Ok(cases)
    }

    /// Each of `ways`, extended by each way to meet all of `ids`. The compiler has bounded the depth.
    fn all_of(&self, mut ways: Vec<Way>, ids: &[NodeId]) -> Result<Vec<Way>, String> {
        for &id in ids {
            let logic = &self.schema[id].logic;
            ways.iter_mut().for_each(|way| way.parts.push(id));
            ways = self.all_of(ways, &logic.all)?;
            for (union, is_exclusive) in [(&logic.any, false), (&logic.one, true)] {
                if union.is_empty() {
                    continue;
                }
                let before = std::mem::take(&mut ways);
                for (position, &branch) in union.iter().enumerate() {
                    let mut picked = before.clone();
                    if is_exclusive {
                        picked
                            .iter_mut()
                            .for_each(|way| way.picks.push(Pick { union: id, branch, position }));
                    }
                    ways.extend(self.all_of(picked, &[branch])?);
                    if ways.len() > MOST_CASES {
                        return Err(format!("a value has more than {MOST_CASES} alternatives"));
                    }
                }
            }
            if ways.iter().any(|way| way.parts.len() > MOST_CASES) {
                return Err(format!("a value has more than {MOST_CASES} parts"));
            }
        }
        Ok(ways)
    }

    fn tag(&self, parts: &[NodeId]) -> Option<Tag> {
        let properties: Vec<_> = self.nodes(parts).flat_map(|node| &node.object.properties).collect();
        let constant = properties.iter().filter(|property| property.required).find_map(|property| {
            let [only] = self.schema[property.node].choices.as_ref()?.strings.as_slice() else { return None };
            Some(Tag { name: only.clone(), is_key: false })
        });
        constant.or_else(|| match properties[..] {
            [only] if only.required => Some(Tag { name: only.name.clone(), is_key: true }),
            _ => None,
        })
    }
}
