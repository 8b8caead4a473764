//! What the one-pass check needs to know about each node, worked out once.

use super::json::needs_no_escape;
use super::node::{Node, NodeId, Schema, Streaming, Types};
use super::number::Num;

/// A node with its references followed, and the values that meet it for sure. Two comparisons
/// settle most values that way, and the node itself judges the rest.
#[derive(Debug)]
pub(crate) struct Guide {
    pub(crate) node: NodeId,
    /// The node is [`Tagged`] or [`Named`].
    pub(crate) is_union: bool,
    pub(crate) takes_null: bool,
    /// `false`, and then `true`.
    pub(crate) takes_boolean: [bool; 2],
    pub(crate) integers: Span<i64>,
    pub(crate) fractions: Span<f64>,
    /// The lengths of a string, in bytes.
    pub(crate) bytes: Span<usize>,
    /// The one string that it takes, such as a tag, if that needs no escape.
    pub(crate) word: Option<Box<str>>,
}

/// The least and the most, which may be crossed to hold nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<T>(T, T);

impl<T: PartialOrd> Span<T> {
    #[inline]
    pub(crate) fn holds(&self, value: T) -> bool {
        self.0 <= value && value <= self.1
    }
}

/// A union of objects that one of their keys tells apart.
#[derive(Debug)]
pub(crate) struct Tagged {
    pub(crate) key: String,
    /// By the key's value.
    pub(crate) variants: Branches,
}

/// A union such as serde's plain enum. Each branch has strings, or an object whose only key names it.
#[derive(Debug)]
pub(crate) struct Named {
    pub(crate) units: Branches,
    /// By their key.
    pub(crate) objects: Branches,
}

/// Sorted by their names, which all differ.
#[derive(Debug)]
pub(crate) struct Branches(Vec<(String, NodeId)>);

impl Guide {
    /// For text that has been checked already.
    pub(crate) const TRUSTING: &'static Self = &Self {
        node: Schema::ANYTHING,
        is_union: false,
        takes_null: true,
        takes_boolean: [true; 2],
        integers: Span(i64::MIN, i64::MAX),
        fractions: Span(f64::MIN, f64::MAX),
        bytes: Span(0, usize::MAX),
        word: None,
    };

    pub(super) fn to(nodes: &[Node], id: NodeId) -> Self {
        let (id, or_null) = follow(nodes, id);
        let is_union = nodes[id].tagged.is_some() || nodes[id].named.is_some();
        let is_streamed = nodes[id].streaming == Streaming::Yes || is_union;
        // No value meets this one, so the pass gives up when a value comes.
        let id = if is_streamed { id } else { Schema::NOTHING };
        // Nor does any scalar meet a union for sure.
        let node = &nodes[if is_union { Schema::NOTHING } else { id }];
        Self {
            node: id,
            is_union,
            takes_null: or_null || node.admits_word("null", Types::NULL),
            takes_boolean: ["false", "true"].map(|word| node.admits_word(word, Types::BOOLEAN)),
            integers: integers(node).unwrap_or(Span(1, 0)),
            fractions: fractions(node).unwrap_or(Span(1.0, 0.0)),
            bytes: bytes(node).unwrap_or(Span(1, 0)),
            word: only_string(node).filter(|word| needs_no_escape(word)).map(Box::from),
        }
    }
}

/// The node that `id` stands for, and whether null is allowed on the way to it.
pub(crate) fn follow(nodes: &[Node], mut id: NodeId) -> (NodeId, bool) {
    let mut takes_null = false;
    while let Streaming::Through { target, or_null } = nodes[id].streaming {
        id = target;
        takes_null = takes_null || or_null;
    }
    (id, takes_null)
}

/// Near the least and the most number, if every number between those two meets the node.
fn rough_bounds(node: &Node) -> Option<(f64, f64)> {
    let numbers = &node.numbers;
    let least = [numbers.min, numbers.above].into_iter().flatten().map(Num::as_f64).fold(f64::MIN, f64::max);
    let most = [numbers.max, numbers.below].into_iter().flatten().map(Num::as_f64).fold(f64::MAX, f64::min);
    (numbers.step.is_none() && node.choices.is_none()).then_some((least, most))
}

fn integers(node: &Node) -> Option<Span<i64>> {
    let (least, most) = rough_bounds(node).map(|(least, most)| (least as i64, most as i64))?;
    let first =
        |ends: [i64; 2]| ends.into_iter().find(|n| node.admits_number(Num::Int((*n).into()), Types::NUMBER));
    Some(Span(first([least, least.saturating_add(1)])?, first([most, most.saturating_sub(1)])?))
}

fn fractions(node: &Node) -> Option<Span<f64>> {
    let (least, most) = rough_bounds(node)?;
    let first =
        |ends: [f64; 2]| ends.into_iter().find(|n| node.admits_number(Num::Float(*n), Types::FRACTION));
    Some(Span(first([least, least.next_up()])?, first([most, most.next_down()])?))
}

fn bytes(node: &Node) -> Option<Span<usize>> {
    let is_plain = node.types.has(Types::STRING)
        && node.choices.is_none()
        && node.pattern.is_none()
        && node.format.is_none();
    // A character has one to four bytes.
    is_plain.then(|| Span(node.length.start().saturating_mul(4).saturating_sub(3), *node.length.end()))
}

impl Tagged {
    pub(super) fn of(nodes: &[Node], union: &Node) -> Option<Self> {
        if union.streaming != Streaming::Union {
            return None;
        }
        let object = |branch: NodeId| match follow(nodes, branch) {
            (id, false) if nodes[id].streaming == Streaming::Yes && nodes[id].types == Types::OBJECT => {
                Some(id)
            }
            _ => None,
        };
        let branches: Vec<NodeId> = union.logic.targets().map(object).collect::<Option<_>>()?;
        let properties = nodes[*branches.first()?].object.properties.iter();
        properties.filter(|property| property.needs_no_escape).find_map(|property| {
            let variant = |branch: &NodeId| Some((tag(nodes, *branch, &property.name)?.to_owned(), *branch));
            let variants = Branches::new(branches.iter().map(variant).collect::<Option<_>>()?)?;
            Some(Self { key: property.name.clone(), variants })
        })
    }
}

impl Named {
    pub(super) fn of(nodes: &[Node], union: &Node) -> Option<Self> {
        if union.streaming != Streaming::Union || union.logic.one.is_empty() {
            return None;
        }
        let mut units = Vec::new();
        let mut objects = Vec::new();
        for branch in &union.logic.one {
            let (id, or_null) = follow(nodes, *branch);
            let node = Some(&nodes[id]).filter(|node| node.streaming == Streaming::Yes && !or_null)?;
            match (node.types, &node.choices, node.object.properties.as_slice()) {
                (Types::STRING, Some(choices), _) if node.pattern.is_none() => {
                    let names = choices.strings.iter().filter(|name| node.admits_string(name));
                    units.extend(names.map(|name| (name.clone(), id)));
                }
                (Types::OBJECT, _, [only])
                    if only.required && node.object.additional == Some(Schema::NOTHING) =>
                {
                    objects.push((only.name.clone(), id));
                }
                _ => return None,
            }
        }
        Some(Self { units: Branches::new(units)?, objects: Branches::new(objects)? })
    }
}

impl Branches {
    /// `None` if two have one name.
    fn new(mut branches: Vec<(String, NodeId)>) -> Option<Self> {
        branches.sort_unstable();
        branches.windows(2).all(|pair| pair[0].0 != pair[1].0).then_some(Self(branches))
    }

    /// As many as are compared one by one sooner than one is searched for.
    #[inline]
    pub(crate) fn first_few(&self) -> impl Iterator<Item = (&str, NodeId)> {
        self.0.iter().take(8).map(|(name, branch)| (name.as_str(), *branch))
    }

    pub(crate) fn find(&self, name: &str) -> Option<NodeId> {
        let position = self.0.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()?;
        Some(self.0[position].1)
    }
}

/// The only value that `branch` takes for `key`, if that is a string.
fn tag<'a>(nodes: &'a [Node], branch: NodeId, key: &str) -> Option<&'a str> {
    only_string(&nodes[nodes[branch].object.property(key)?.node])
}

fn only_string(node: &Node) -> Option<&str> {
    let [only] = node.choices.as_ref()?.strings.as_slice() else { return None };
    (node.streaming == Streaming::Yes && node.admits_string(only)).then_some(only)
}
