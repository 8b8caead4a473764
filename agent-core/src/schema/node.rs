//! A schema compiled for checking, and the checks that look at one value alone.

use std::ops::{BitOr, Index, RangeInclusive};

use foldhash::{HashMap, HashSet};

use super::flatten::Flattened;
use super::format::Format;
use super::guide::{Guide, Named, Tagged};
use super::number::Num;
use super::pattern::Pattern;

pub(crate) type NodeId = usize;

/// Nodes refer to one another by index, because schemas can be recursive.
#[derive(Debug)]
pub(crate) struct Schema {
    pub(crate) nodes: Vec<Node>,
    /// One for each node.
    pub(crate) guides: Vec<Guide>,
    /// The values are decoded as the very types that it was derived from.
    pub(crate) is_typed: bool,
    /// Some value can fit several branches of a union, so that their order decides.
    pub(crate) has_untagged: bool,
    /// No trial could show that the types take every key, so each call has to.
    pub(crate) has_unproven_keys: bool,
    pub(crate) has_patterns: bool,
    pub(crate) flattened: Flattened,
}

impl Schema {
    pub(crate) const ANYTHING: NodeId = 0;
    pub(crate) const NOTHING: NodeId = 1;
    pub(crate) const ROOT: NodeId = 2;

    /// No chain of references among `nodes` may be endless.
    pub(super) fn new(mut nodes: Vec<Node>) -> Self {
        for id in 0..nodes.len() {
            if let Some(tagged) = Tagged::of(&nodes, &nodes[id]) {
                nodes[id].tagged = Some(Box::new(tagged));
            } else {
                nodes[id].named = Named::of(&nodes, &nodes[id]).map(Box::new);
            }
        }
        Self {
            guides: (0..nodes.len()).map(|id| Guide::to(&nodes, id)).collect(),
            is_typed: false,
            has_unproven_keys: false,
            flattened: Flattened::default(),
            has_untagged: nodes.iter().any(Node::is_untagged),
            has_patterns: nodes.iter().any(|node| node.pattern.is_some()),
            nodes,
        }
    }
}

impl Index<NodeId> for Schema {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ALL: Self = Self(127);

    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "integer" => Self::INTEGER,
            "number" => Self::NUMBER,
            "string" => Self::STRING,
            "array" => Self::ARRAY,
            "object" => Self::OBJECT,
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) types: Types,
    pub(crate) streaming: Streaming,
    pub(crate) tagged: Option<Box<Tagged>>,
    pub(crate) named: Option<Box<Named>>,
    pub(crate) choices: Option<Choices>,
    pub(crate) numbers: Numbers,
    pub(crate) length: RangeInclusive<usize>,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) format: Option<Format>,
    /// A format that the Rust type judges for itself. It only explains that type's refusals.
    pub(crate) hinted_format: Option<Format>,
    pub(crate) array: Array,
    pub(crate) object: Object,
    pub(crate) logic: Logic,
}

/// Whether a value can be checked while it is decoded, with no second look at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Streaming {
    Yes,
    /// The node only refers to another, or adds `null` to it.
    Through {
        target: NodeId,
        or_null: bool,
    },
    /// The node is only a union, so it can if that is [`Tagged`] or [`Named`].
    Union,
    No,
}

/// The values of `enum` or `const`.
#[derive(Debug, Default)]
pub(crate) struct Choices {
    /// Sorted.
    pub(crate) strings: Vec<String>,
    /// The canonical JSON of every choice, in the schema's order.
    pub(crate) listed: Vec<String>,
    /// The same, to look up.
    pub(super) known: HashSet<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Numbers {
    pub(crate) min: Option<Num>,
    pub(crate) max: Option<Num>,
    pub(crate) above: Option<Num>,
    pub(crate) below: Option<Num>,
    pub(crate) step: Option<Num>,
    /// The least and the most that the Rust type can hold, if it is an integer.
    pub(crate) of_type: Option<(Num, Num)>,
    pub(super) precision: Option<Precision>,
}

/// Of a Rust float.
#[derive(Clone, Copy, Debug)]
pub(super) enum Precision {
    Single,
    Double,
}

impl Numbers {
    /// The exclusive bound that `n` would be in the Rust type, if it is that near to one. Rounding keeps
    /// the order of numbers, so it cannot break an inclusive bound.
    pub(crate) fn bound_rounded_to(&self, n: Num) -> Option<Num> {
        let precision = self.precision?;
        let held = |n: Num| match precision {
            Precision::Single => f64::from(n.as_f64() as f32),
            Precision::Double => n.as_f64(),
        };
        self.above.into_iter().chain(self.below).find(|bound| held(*bound) == held(n))
    }
}

#[derive(Debug)]
pub(crate) struct Array {
    pub(crate) prefix: Vec<NodeId>,
    pub(crate) rest: NodeId,
    pub(crate) describes_rest: bool,
    pub(crate) unevaluated: Option<NodeId>,
    pub(crate) count: RangeInclusive<usize>,
    pub(crate) unique: bool,
    pub(crate) contains: Option<(NodeId, RangeInclusive<usize>)>,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) properties: Vec<Property>,
    pub(crate) positions: HashMap<String, usize>,
    /// Includes required keys that are not among the properties.
    pub(crate) required: Vec<String>,
    /// A bit for each required property, while there are few enough for streaming.
    pub(crate) required_mask: u64,
    pub(crate) patterns: Vec<(Pattern, NodeId)>,
    pub(crate) additional: Option<NodeId>,
    pub(crate) unevaluated: Option<NodeId>,
    pub(crate) names: Option<NodeId>,
    pub(crate) count: RangeInclusive<usize>,
    /// A key, and another that it cannot come without.
    pub(crate) companions: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Property {
    pub(crate) name: String,
    /// JSON can write the name as it is.
    pub(crate) needs_no_escape: bool,
    pub(crate) node: NodeId,
    pub(crate) required: bool,
}

/// The further schemas that apply to the same value.
#[derive(Debug, Default)]
pub(crate) struct Logic {
    /// `allOf` and `$ref`.
    pub(crate) all: Vec<NodeId>,
    pub(crate) any: Vec<NodeId>,
    pub(crate) one: Vec<NodeId>,
    pub(crate) not: Option<NodeId>,
    /// `if`, `then` and `else`.
    pub(crate) condition: Option<[NodeId; 3]>,
    /// Schemas that apply when a key is present.
    pub(crate) dependent: Vec<(String, NodeId)>,
}

impl Logic {
    pub(crate) fn targets(&self) -> impl Iterator<Item = NodeId> {
        let dependent = self.dependent.iter().map(|(_, node)| node);
        let lists = self.all.iter().chain(&self.any).chain(&self.one);
        lists.chain(&self.not).chain(self.condition.iter().flatten()).chain(dependent).copied()
    }
}

impl Node {
    pub(super) fn of_types(types: Types) -> Self {
        const ANY_COUNT: RangeInclusive<usize> = 0..=usize::MAX;
        Self {
            types,
            streaming: Streaming::Yes,
            tagged: None,
            named: None,
            choices: None,
            numbers: Numbers::default(),
            length: ANY_COUNT,
            pattern: None,
            format: None,
            hinted_format: None,
            array: Array {
                prefix: Vec::new(),
                rest: Schema::ANYTHING,
                describes_rest: false,
                unevaluated: None,
                count: ANY_COUNT,
                unique: false,
                contains: None,
            },
            object: Object {
                properties: Vec::new(),
                positions: HashMap::default(),
                required: Vec::new(),
                required_mask: 0,
                patterns: Vec::new(),
                additional: None,
                unevaluated: None,
                names: None,
                count: ANY_COUNT,
                companions: Vec::new(),
            },
            logic: Logic::default(),
        }
    }

    pub(crate) fn lists(&self, canonical: impl FnOnce() -> String) -> bool {
        self.choices.as_ref().is_none_or(|choices| choices.known.contains(&canonical()))
    }

    pub(crate) fn admits_number(&self, n: Num, kind: Types) -> bool {
        let Numbers { min, max, above, below, step, .. } = &self.numbers;
        self.types.has(kind)
            && min.is_none_or(|min| n >= min)
            && max.is_none_or(|max| n <= max)
            && above.is_none_or(|above| n > above)
            && below.is_none_or(|below| n < below)
            && step.is_none_or(|step| n.is_multiple_of(step))
            && self.numbers.bound_rounded_to(n).is_none()
            && self.lists(|| n.to_string())
    }

    /// Whether it is an `anyOf` that does more than add `null` to one schema.
    pub(crate) fn is_untagged(&self) -> bool {
        self.logic.any.len() > 1 && !matches!(self.streaming, Streaming::Through { .. })
    }

    pub(crate) fn admits_string(&self, text: &str) -> bool {
        self.judge_string(text) == Some(true)
    }

    /// `None` if its pattern would take too long to tell.
    pub(crate) fn judge_string(&self, text: &str) -> Option<bool> {
        let fits = self.types.has(Types::STRING)
            && (self.length == (0..=usize::MAX) || self.length.contains(&text.chars().count()))
            && self
                .choices
                .as_ref()
                .is_none_or(|choices| choices.strings.binary_search_by(|s| s.as_str().cmp(text)).is_ok())
            && self.format.is_none_or(|format| format.admits(text));
        self.pattern.as_ref().filter(|_| fits).map_or(Some(fits), |pattern| pattern.judge(text))
    }

    /// For `null`, `true` and `false`.
    #[inline]
    pub(crate) fn admits_word(&self, word: &str, kind: Types) -> bool {
        self.types.has(kind) && self.lists(|| word.to_owned())
    }
}

impl Array {
    #[inline]
    pub(crate) fn item(&self, index: usize) -> NodeId {
        self.prefix.get(index).copied().unwrap_or(self.rest)
    }
}

impl Object {
    pub(crate) fn property(&self, key: &str) -> Option<&Property> {
        self.position(key).map(|position| &self.properties[position])
    }

    /// The first schema that describes the value of `key`. A derived schema has no second.
    pub(crate) fn member(&self, key: &str) -> Option<NodeId> {
        let by_pattern =
            || self.patterns.iter().find(|(pattern, _)| pattern.is_match(key)).map(|(_, node)| *node);
        self.property(key).map(|property| property.node).or_else(by_pattern).or(self.additional)
    }

    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }
}
