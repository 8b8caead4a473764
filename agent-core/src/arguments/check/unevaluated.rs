//! `unevaluatedProperties` and `unevaluatedItems`, which depend on what the other parts of a schema describe.

use std::collections::HashSet;

use super::{Checker, Mode};
use crate::arguments::faults::Path;
use crate::schema::Schema;
use crate::schema::json::Item;
use crate::schema::node::NodeId;

/// The further schemas that apply to the same value as one, at any remove.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) all: Vec<NodeId>,
    /// Those that the value meets, or has to.
    pub(super) met: Vec<NodeId>,
}

impl Checker<'_> {
    pub(super) fn parts(&mut self, id: NodeId, item: &Item<'_>, mode: Mode) -> Parts {
        let schema = self.schema;
        let met = self.reach(id, |checker, id| {
            let logic = &schema[id].logic;
            let mut met = checker.unconditional_and_implied(id, item);
            for branches in [&logic.any, &logic.one] {
                // Only the first is coerced into, and only if none fits as it is.
                let fitting: Vec<NodeId> =
                    branches.iter().copied().filter(|it| checker.fits(*it, item, false)).collect();
                let coerced = branches
                    .iter()
                    .find(|it| fitting.is_empty() && mode.coerces && checker.fits(**it, item, true));
                met.extend(coerced.copied().into_iter().chain(fitting));
            }
            met.extend(
                logic.condition.map(|[test, ..]| test).filter(|test| checker.fits(*test, item, false)),
            );
            met
        });
        let joined = |_: &mut Self, id: NodeId| {
            let logic = &schema[id].logic;
            logic.targets().filter(|target| Some(*target) != logic.not).collect()
        };
        Parts { all: if mode.records { self.reach(id, joined) } else { Vec::new() }, met }
    }

    /// All that `next` leads to from `id`, without that itself.
    fn reach(&mut self, id: NodeId, mut next: impl FnMut(&mut Self, NodeId) -> Vec<NodeId>) -> Vec<NodeId> {
        let mut reached = vec![id];
        let mut seen = HashSet::from([id]);
        let mut position = 0;
        while position < reached.len() && self.steps_left > 0 {
            let found = next(self, reached[position]);
            self.spend(1 + found.len());
            reached.extend(found.into_iter().filter(|part| seen.insert(*part)));
            position += 1;
        }
        reached.split_off(1)
    }

    /// Whether one of `parts` describes `key`.
    pub(super) fn evaluates(&mut self, parts: &[NodeId], key: &str) -> bool {
        let schema = self.schema;
        parts.iter().map(|part| &schema[*part].object).any(|object| {
            self.spend(1 + object.patterns.len() * (1 + key.len() / 2));
            self.steps_left == 0 || object.member(key).or(object.unevaluated).is_some()
        })
    }

    pub(super) fn unevaluated_items(
        &mut self,
        id: NodeId,
        whole: &Item<'_>,
        items: &[Item<'_>],
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        let Some(others) = schema[id].array.unevaluated else { return true };
        let parts = self.parts(id, whole, mode).met;
        let arrays = || std::iter::once(&id).chain(&parts).map(|part| &schema[*part].array);
        if arrays().any(|array| array.describes_rest)
            || arrays().skip(1).any(|array| array.unevaluated.is_some())
        {
            return true;
        }
        let described = arrays().map(|array| array.prefix.len()).max().unwrap_or(0);
        let wanted: Vec<NodeId> = arrays().filter_map(|array| Some(array.contains.as_ref()?.0)).collect();
        let mut valid = true;
        for (index, item) in items.iter().enumerate().skip(described) {
            if others != Schema::ANYTHING && !wanted.iter().any(|wanted| self.fits(*wanted, item, false)) {
                valid &= self.walk(others, item, &Path::Index(path, index), mode);
            }
        }
        valid
    }
}
