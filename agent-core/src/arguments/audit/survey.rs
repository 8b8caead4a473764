//! Finds, from the schema alone, the places where serde may read arguments otherwise than the schema does.

use std::collections::{HashMap, HashSet};

use super::loose::Loose;
use crate::arguments::check::Checker;
use crate::arguments::faults::{Path, Refusal};
use crate::schema::Schema;
use crate::schema::json::{Item, Kind};
use crate::schema::node::{NodeId, Object};

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub(super) sites: Vec<Site<'a>>,
    pub(super) has_untagged: bool,
    /// How often an earlier variant would take a value, unless it enforces its own bounds.
    pub(super) shadowed_by_bounds: usize,
    pub(super) first_by_bounds: Option<Shadow>,
    /// The maps whose keys are integers, by [`Item::id`].
    pub(super) integer_keyed: HashSet<usize>,
    /// For each object whose tag does not come first, the position of that tag.
    pub(super) late_tags: HashMap<usize, usize>,
}

/// An object that has listed properties.
pub(super) struct Site<'a> {
    pub(super) node: NodeId,
    pub(super) item: &'a Item<'a>,
    pub(super) path: String,
    /// An earlier variant, of this object or of one around it, that fits if keys are ignored.
    pub(super) shadow: Option<NodeId>,
    /// A later variant would fit in that way.
    pub(super) has_fallback: bool,
}

pub(super) struct Shadow {
    pub(super) path: String,
    pub(super) branch: NodeId,
}

#[derive(Clone, Copy, Default)]
struct Around {
    shadow: Option<NodeId>,
    has_fallback: bool,
}

struct Surveyor<'a> {
    schema: &'a Schema,
    checker: Checker<'a>,
    loose: Loose<'a>,
    found: Survey<'a>,
}

impl<'a> Survey<'a> {
    pub(super) fn of(schema: &'a Schema, item: &'a Item<'a>) -> Result<Self, Refusal> {
        let checker = Checker::new(schema, item.text.len());
        let mut surveyor = Surveyor { schema, checker, loose: Loose::new(schema), found: Self::default() };
        surveyor.visit(Schema::ROOT, item, &Path::Root, Around::default());
        surveyor.checker.within_budget().map(|()| surveyor.found)
    }

    /// Whether the text has another spelling that serde can read where it has buffered a value.
    pub(super) fn can_be_eased(&self) -> bool {
        !self.integer_keyed.is_empty() || !self.late_tags.is_empty()
    }
}

impl<'a> Surveyor<'a> {
    fn visit(&mut self, id: NodeId, item: &'a Item<'a>, path: &Path<'_>, around: Around) {
        let node = &self.schema[id];
        for part in &node.logic.all {
            self.visit(*part, item, path, around);
        }
        for (branches, is_untagged) in [(&node.logic.one, false), (&node.logic.any, node.is_untagged())] {
            let Some(chosen) = branches.iter().position(|branch| self.checker.fits(*branch, item, false))
            else {
                continue;
            };
            let around = if is_untagged { self.weigh(branches, chosen, item, path, around) } else { around };
            self.visit(branches[chosen], item, path, around);
        }
        match &item.kind {
            Kind::Array(items) => {
                for (index, item) in
                    items.iter().enumerate().filter(|(index, _)| node.array.item(*index) != Schema::ANYTHING)
                {
                    self.visit(node.array.item(index), item, &Path::Index(path, index), around);
                }
            }
            Kind::Object(members) => {
                self.note_object(id, item, path, around);
                for (key, value) in members {
                    if let Some(member) = node.object.member(key) {
                        self.visit(member, value, &Path::Key(path, key), around);
                    }
                }
            }
            _ => {}
        }
    }

    /// Looks at the variants of an untagged enum other than the `chosen` one.
    fn weigh(
        &mut self,
        branches: &[NodeId],
        chosen: usize,
        item: &Item<'_>,
        path: &Path<'_>,
        mut around: Around,
    ) -> Around {
        self.found.has_untagged = true;
        for &branch in &branches[..chosen] {
            if self.loose.fits_with_every_key(branch, item) {
                self.found.shadowed_by_bounds += 1;
                self.found.first_by_bounds.get_or_insert_with(|| Shadow { path: path.steps(), branch });
            } else if self.loose.fits(branch, item) {
                around.shadow.get_or_insert(branch);
            }
        }
        around.has_fallback |= branches[chosen + 1..].iter().any(|branch| self.loose.fits(*branch, item));
        around
    }

    fn note_object(&mut self, id: NodeId, item: &'a Item<'a>, path: &Path<'_>, around: Around) {
        let object = &self.schema[id].object;
        let Kind::Object(members) = &item.kind else { return };
        if has_integer_keys(object) {
            self.found.integer_keyed.insert(item.id());
        }
        if object.properties.is_empty() {
            return;
        }
        let is_tag = |key: &str| {
            let choices =
                object.property(key).and_then(|property| self.schema[property.node].choices.as_ref());
            choices.is_some_and(|choices| choices.listed.len() == 1)
        };
        let tag = members.iter().position(|(key, _)| is_tag(key));
        self.found
            .late_tags
            .extend(tag.filter(|position| *position > 0).map(|position| (item.id(), position)));
        let Around { shadow, has_fallback } = around;
        self.found.sites.push(Site { node: id, item, path: path.steps(), shadow, has_fallback });
    }
}

/// These are the patterns that schemars gives such a map.
fn has_integer_keys(object: &Object) -> bool {
    object.patterns.iter().any(|(pattern, _)| matches!(pattern.source.as_str(), r"^\d+$" | r"^-?\d+$"))
}
