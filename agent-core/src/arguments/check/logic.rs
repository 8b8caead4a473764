//! The keywords that combine schemas.

use super::{Checker, Mode};
use crate::arguments::expected::{expected, listed};
use crate::arguments::faults::{Path, echo};
use crate::schema::Schema;
use crate::schema::json::{Item, Kind};
use crate::schema::node::{NodeId, Types};

impl Checker<'_> {
    pub(super) fn logic(&mut self, id: NodeId, item: &Item<'_>, path: &Path<'_>, mode: Mode) -> bool {
        let schema = self.schema;
        let logic = &schema[id].logic;
        let mut valid = true;
        for part in self.unconditional_and_implied(id, item) {
            valid &= if mode.records {
                self.walk(part, item, path, mode)
            } else {
                self.fits(part, item, mode.coerces)
            };
        }
        valid &= self.union(&logic.any, false, item, path, mode);
        valid &= self.union(&logic.one, true, item, path, mode);
        if let Some(barred) = logic.not.filter(|barred| self.fits(*barred, item, false)) {
            valid = self.fault(path, mode, || {
                format!("expected anything but {}, got {}", expected(schema, barred), echo(item))
            });
        }
        valid
    }

    /// The further schemas that `item` has to meet, leaving unions aside.
    pub(super) fn unconditional_and_implied(&mut self, id: NodeId, item: &Item<'_>) -> Vec<NodeId> {
        let logic = &self.schema[id].logic;
        let mut parts = logic.all.clone();
        parts.extend(logic.dependent.iter().filter(|(key, _)| item.get(key).is_some()).map(|(_, part)| part));
        if let Some([test, then, otherwise]) = logic.condition {
            parts.push(if self.fits(test, item, false) { then } else { otherwise });
        }
        parts
    }

    fn union(
        &mut self,
        branches: &[NodeId],
        exclusive: bool,
        item: &Item<'_>,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        if branches.is_empty() {
            return true;
        }
        let schema = self.schema;
        let wanted = if exclusive { 2 } else { 1 };
        let candidates = || branches.iter().copied().filter(|branch| !has_other_tag(schema, *branch, item));
        // A branch that takes the value as it is wins, so that text for a string is never reinterpreted.
        let mut fitting: Vec<NodeId> =
            candidates().filter(|branch| self.fits(*branch, item, false)).take(wanted).collect();
        if fitting.is_empty() && mode.coerces {
            fitting.extend(candidates().find(|branch| self.fits(*branch, item, true)));
        }
        match fitting.as_slice() {
            [_] if !mode.records => true,
            [branch] => self.walk(*branch, item, path, mode),
            _ if !mode.records => false,
            [] => match likeliest(schema, candidates(), item) {
                Some(branch) => self.walk(branch, item, path, mode),
                None => self.fault(path, mode, || {
                    let forms = listed(branches.iter().map(|branch| expected(schema, *branch)), " or ");
                    format!("expected {forms}, got {}", echo(item))
                }),
            },
            _ => self.fault(path, mode, || {
                format!("{} fits several of the allowed forms, and must fit one", echo(item))
            }),
        }
    }
}

/// Whether `item` names another variant of a tagged union than `branch`.
fn has_other_tag(schema: &Schema, branch: NodeId, item: &Item<'_>) -> bool {
    schema[branch].object.properties.iter().any(|property| {
        let node = &schema[property.node];
        node.types == Types::STRING
            && node.choices.as_ref().is_some_and(|choices| choices.listed.len() == 1)
            && matches!(item.get(&property.name), Some(Item { kind: Kind::String(tag), .. }) if !node.admits_string(tag))
    })
}

/// The one branch that `item` was evidently meant for. Its faults say more than a list of forms.
fn likeliest(schema: &Schema, branches: impl Iterator<Item = NodeId>, item: &Item<'_>) -> Option<NodeId> {
    let branches: Vec<NodeId> = branches.filter(|branch| schema[*branch].types != Types::NULL).collect();
    let likeness = |branch: &NodeId| {
        let node = &schema[*branch];
        match &item.kind {
            Kind::Object(members) if node.types.has(Types::OBJECT) => {
                1 + members.iter().filter(|(key, _)| node.object.property(key).is_some()).count()
            }
            Kind::Array(_) => usize::from(node.types.has(Types::ARRAY)),
            _ => usize::from(branches.len() == 1),
        }
    };
    let best = branches.iter().map(likeness).max().filter(|best| *best > 0)?;
    let mut tied = branches.iter().filter(|branch| likeness(branch) == best);
    tied.next().copied().filter(|_| tied.next().is_none())
}
