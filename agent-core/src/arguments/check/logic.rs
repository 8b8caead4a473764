//! The keywords that combine schemas.

use super::{Checker, Mode};
use crate::arguments::expected::{expected, listed};
use crate::arguments::faults::{Path, echo};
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
        valid &= self.union(id, &logic.any, false, item, path, mode);
        valid &= self.union(id, &logic.one, true, item, path, mode);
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
        self.spend(logic.dependent.len() * item.keys().count() / 16);
        parts.extend(
            logic
                .dependent
                .iter()
                .filter(|(key, _)| self.steps_left > 0 && item.get(key).is_some())
                .map(|(_, part)| part),
        );
        if let Some([test, then, otherwise]) = logic.condition {
            parts.push(if self.fits(test, item, false) { then } else { otherwise });
        }
        parts
    }

    fn union(
        &mut self,
        id: NodeId,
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
        let candidates = self.candidates(id, branches, item);
        let candidates = || candidates.iter().copied();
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
            [] => match self.likeliest(candidates(), item) {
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

    /// The branches that `item` does not rule out by naming another variant of a tagged union.
    fn candidates(&mut self, union: NodeId, branches: &[NodeId], item: &Item<'_>) -> Vec<NodeId> {
        let schema = self.schema;
        let Kind::Object(members) = &item.kind else { return branches.to_vec() };
        if let Some(tagged) = &schema[union].tagged
            && let Some(Item { kind: Kind::String(tag), .. }) = item.get(&tagged.key)
        {
            return Vec::from_iter(tagged.variants.find(tag));
        }
        self.spend(branches.len() * members.len() / 4);
        let has_other_tag = |branch: NodeId| {
            members.iter().any(|(key, value)| {
                let Some(node) = schema[branch].object.property(key).map(|property| &schema[property.node])
                else {
                    return false;
                };
                node.types == Types::STRING
                    && node.choices.as_ref().is_some_and(|choices| choices.listed.len() == 1)
                    && matches!(&value.kind, Kind::String(tag) if !node.admits_string(tag))
            })
        };
        branches.iter().copied().filter(|branch| self.steps_left > 0 && !has_other_tag(*branch)).collect()
    }

    /// The one branch that `item` was evidently meant for. Its faults say more than a list of forms.
    fn likeliest(&mut self, branches: impl Iterator<Item = NodeId>, item: &Item<'_>) -> Option<NodeId> {
        let schema = self.schema;
        let branches: Vec<NodeId> = branches.filter(|branch| schema[*branch].types != Types::NULL).collect();
        let likeness = |branch: &NodeId| match item.kind {
            Kind::Object(_) | Kind::Array(_) => self.likeness(*branch, item),
            _ => usize::from(branches.len() == 1),
        };
        let likenesses: Vec<usize> = branches.iter().map(likeness).collect();
        let best = likenesses.iter().max().filter(|best| **best > 0)?;
        let mut tied = branches.iter().zip(&likenesses).filter(|(_, likeness)| *likeness == best);
        tied.next().map(|(branch, _)| *branch).filter(|_| tied.next().is_none())
    }

    /// 0 for another type, and otherwise more for each key that the schema, or the likest of its parts, lists.
    fn likeness(&mut self, id: NodeId, item: &Item<'_>) -> usize {
        let node = &self.schema[id];
        let kind = if matches!(item.kind, Kind::Array(_)) { Types::ARRAY } else { Types::OBJECT };
        self.spend(1 + item.keys().count() / 4);
        if self.steps_left == 0 || !node.types.has(kind) {
            return 0;
        }
        let own = item.keys().filter(|key| node.object.property(key).is_some()).count();
        let parts = node.logic.all.iter().chain(&node.logic.any).chain(&node.logic.one);
        own + parts.map(|part| self.likeness(*part, item)).max().unwrap_or(1)
    }
}
