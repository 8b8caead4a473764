//! Finds the values that a `oneOf` refuses because they meet two of its branches.

use super::cases::{Case, Pick, Side};
use super::keywords::is_below;
use super::members::Members;
use super::{Cover, Direction, refusals};
use crate::schema::Schema;
use crate::schema::node::{NodeId, Types};

/// How far inside two values to look for what tells them apart.
const DEEPEST: usize = 4;
/// Recursive types would otherwise turn the comparison round for ever.
const MOST_TURNS: usize = 2;

impl Cover<'_> {
    /// Whether a value of `case`, which fits `rival`, may also meet a branch that `rival` excludes.
    pub(super) fn meets_another_branch(
        &mut self,
        case: &Case,
        rival: &Case,
        targets: &[Case],
    ) -> Result<bool, String> {
        let is_excluded = |pick: &&Pick| {
            rival.picks.iter().any(|own| own.union == pick.union && own.position != pick.position)
        };
        for other in targets.iter().filter(|other| other.kind == case.kind) {
            let excluded: Vec<NodeId> =
                other.picks.iter().filter(is_excluded).map(|pick| pick.branch).collect();
            if !excluded.is_empty()
                && !self.are_apart(case, other, 0)?
                && !self.excludes_one_of(case, &excluded)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a `oneOf` of `case` itself refuses all that meets one of these branches of the other schema.
    fn excludes_one_of(&mut self, case: &Case, branches: &[NodeId]) -> Result<bool, String> {
        let mut pairs = Vec::new();
        for pick in &case.picks {
            let siblings = self.from.node(pick.union).logic.one.iter().enumerate();
            for (_, &sibling) in siblings.filter(|(position, _)| *position != pick.position) {
                pairs.extend(branches.iter().map(|&branch| (sibling, branch)));
            }
        }
        if pairs.iter().any(|&(sibling, branch)| self.is_unchanged(sibling, branch)) {
            return Ok(true);
        }
        if self.turns == MOST_TURNS {
            return Ok(false);
        }
        let direction =
            if self.direction == Direction::OldInNew { Direction::NewInOld } else { Direction::OldInNew };
        let mut turned =
            Cover { steps: self.steps, turns: self.turns + 1, ..Cover::new(self.to, self.from, direction) };
        let mut is_covered = false;
        for (sibling, branch) in pairs {
            is_covered = is_covered || refusals(&turned.values(&[branch], &[sibling])?) == 0;
        }
        self.steps = turned.steps;
        Ok(is_covered)
    }

    fn is_unchanged(&self, from: NodeId, to: NodeId) -> bool {
        let Some(own) = self.from.source(from) else { return false };
        self.to.source(to) == Some(own)
            && serde_json::to_string(own).is_ok_and(|json| !self.may_differ(&json))
    }

    /// Whether it can be shown that no value is in both cases, which have one type.
    fn are_apart(&mut self, from: &Case, to: &Case, depth: usize) -> Result<bool, String> {
        if from.kind == Types::OBJECT && self.differ_in_a_tag(from, to) {
            return Ok(true);
        }
        if let Some(values) = self.from.listed(from) {
            return Ok(!values.iter().any(|value| self.to.admits(&to.parts, value)));
        }
        // `listed` would leave out the very values that meet two branches.
        if let Some(values) = self.to.candidates(to) {
            return Ok(!values.iter().any(|value| self.from.admits(&from.parts, value)));
        }
        if is_below(self.from, from, self.to, to) || is_below(self.to, to, self.from, from) {
            return Ok(true);
        }
        let members = match from.kind {
            Types::OBJECT => required_members(self.from, from, self.to, to),
            Types::ARRAY => required_items(self.from, from, self.to, to),
            _ => Vec::new(),
        };
        // These take no step, of which a large enum would run out.
        if members.iter().any(|(own, other)| self.are_plainly_apart(own, other)) {
            return Ok(true);
        }
        for (own, other) in members.iter().filter(|_| depth < DEEPEST) {
            if self.values_are_apart(own, other, depth + 1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An enum asks this of each pair of its variants, so it allocates nothing.
    fn differ_in_a_tag(&self, from: &Case, to: &Case) -> bool {
        let properties = self.from.nodes(&from.parts).flat_map(|node| &node.object.properties);
        properties.filter(|own| own.required).any(|own| {
            let mut others = self.to.nodes(&to.parts).filter_map(|node| node.object.property(&own.name));
            others.any(|other| self.are_plainly_apart(&[own.node], &[other.node]))
        })
    }

    fn are_plainly_apart(&self, from: &[NodeId], to: &[NodeId]) -> bool {
        let own = self.from.nodes(from).find_map(|node| node.choices.as_ref());
        let other = self.to.nodes(to).find_map(|node| node.choices.as_ref());
        let share_no_choice = own
            .zip(other)
            .is_some_and(|(own, other)| !own.listed.iter().any(|choice| other.listed.contains(choice)));
        share_no_choice || from.contains(&Schema::NOTHING) || to.contains(&Schema::NOTHING)
    }

    fn values_are_apart(&mut self, from: &[NodeId], to: &[NodeId], depth: usize) -> Result<bool, String> {
        let others = self.to.cases(to)?;
        for own in self.from.cases(from)? {
            for other in others.iter().filter(|other| other.kind == own.kind) {
                self.step()?;
                if !self.are_apart(&own, other, depth)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// What each side demands of one member.
type Demands = (Vec<NodeId>, Vec<NodeId>);

/// For each key that a value in both cases would have.
fn required_members(from_side: &Side<'_>, from: &Case, to_side: &Side<'_>, to: &Case) -> Vec<Demands> {
    let own = Members::of(from_side, from);
    let other = Members::of(to_side, to);
    let demands = |side: &Side<'_>, case: &Case, members: &Members<'_>, key: &str| {
        if side.seals_out(case, key) { vec![Schema::NOTHING] } else { members.value_of(key) }
    };
    let mut keys: Vec<&str> = own.required.union(&other.required).copied().collect();
    // So that the number of steps is the same on every run.
    keys.sort_unstable();
    keys.into_iter()
        .map(|key| (demands(from_side, from, &own, key), demands(to_side, to, &other, key)))
        .collect()
}

/// For each position that a list in both cases would have, up to the first that is like all later ones.
fn required_items(from_side: &Side<'_>, from: &Case, to_side: &Side<'_>, to: &Case) -> Vec<Demands> {
    let arrays = from_side.nodes(&from.parts).chain(to_side.nodes(&to.parts)).map(|node| &node.array);
    let fewest = arrays.clone().map(|array| *array.count.start()).max().unwrap_or(0);
    let fixed = arrays.map(|array| array.prefix.len()).max().unwrap_or(0);
    let demands = |side: &Side<'_>, case: &Case, index| {
        side.nodes(&case.parts).map(|node| node.array.item(index)).collect()
    };
    (0..=fixed)
        .take(fewest)
        .map(|index| (demands(from_side, from, index), demands(to_side, to, index)))
        .collect()
}
