//! Compares what two cases say about the items of a list, or the members of an object.

use std::collections::HashSet;

use super::cases::{Case, Side};
use super::{Cover, Direction, Gap, Weight};
use crate::schema::Schema;
use crate::schema::node::{NodeId, Object};

/// The parts of one object case.
pub(super) struct Members<'a> {
    objects: Vec<&'a Object>,
    pub(super) required: HashSet<&'a str>,
}

impl<'a> Members<'a> {
    pub(super) fn of(side: &'a Side<'_>, case: &'a Case) -> Self {
        let objects: Vec<_> = side.nodes(&case.parts).map(|node| &node.object).collect();
        let required = objects.iter().flat_map(|object| &object.required).map(String::as_str).collect();
        Self { objects, required }
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        let listed = |object: &&'a Object| {
            object
                .properties
                .iter()
                .map(|property| &property.name)
                .chain(&object.required)
                .map(String::as_str)
        };
        self.objects.iter().flat_map(listed)
    }

    fn has(&self, key: &str) -> bool {
        self.required.contains(key) || self.objects.iter().any(|object| object.property(key).is_some())
    }

    /// What the value of `key` has to meet.
    pub(super) fn value_of(&self, key: &str) -> Vec<NodeId> {
        let of_object = |object: &&Object| {
            let matching = object.patterns.iter().filter(|(pattern, _)| pattern.is_match(key));
            let own = object.property(key).map(|property| property.node);
            let nodes: Vec<NodeId> = own.into_iter().chain(matching.map(|(_, node)| *node)).collect();
            if nodes.is_empty() { object.additional.into_iter().collect() } else { nodes }
        };
        self.objects.iter().flat_map(of_object).collect()
    }

    fn patterns(&self) -> impl Iterator<Item = (&'a str, NodeId)> {
        let patterns = self.objects.iter().flat_map(|object| &object.patterns);
        patterns.map(|(pattern, node)| (pattern.source.as_str(), *node))
    }

    fn others(&self) -> Vec<NodeId> {
        self.objects.iter().filter_map(|object| object.additional).collect()
    }
}

impl Cover<'_> {
    fn inside(&mut self, step: &str, from: &[NodeId], to: &[NodeId]) -> Result<Vec<Gap>, String> {
        Ok(self.values(from, to)?.iter().map(|gap| gap.below(step)).collect())
    }

    pub(super) fn items(&mut self, from: &Case, to: &Case) -> Result<Vec<Gap>, String> {
        let own = self.from.nodes(&from.parts);
        let wanted = self.to.nodes(&to.parts);
        let both = own.clone().chain(wanted.clone()).map(|node| &node.array);
        let fixed = both.clone().map(|array| array.prefix.len()).max().unwrap_or(0);
        // A position that either side cannot have is a matter of length, which is reported as that.
        let most = both.map(|array| *array.count.end()).min().unwrap_or(usize::MAX);
        let mut gaps = Vec::new();
        for index in (0..=fixed).take(most) {
            let [own, wanted] = [own.clone().collect::<Vec<_>>(), wanted.clone().collect()].map(|nodes| {
                let items = nodes.into_iter().map(|node| node.array.item(index));
                items.filter(|&item| item != Schema::ANYTHING).collect::<Vec<_>>()
            });
            let step = if index < fixed { format!("[{index}]") } else { "[]".into() };
            gaps.extend(self.inside(&step, &own, &wanted)?);
        }
        Ok(gaps)
    }

    pub(super) fn properties(&mut self, from: &Case, to: &Case) -> Result<Vec<Gap>, String> {
        let own = Members::of(self.from, from);
        let wanted = Members::of(self.to, to);
        let mut gaps = Vec::new();
        let mut seen = HashSet::new();
        for key in own.names().chain(wanted.names()).filter(|key| seen.insert(*key)) {
            gaps.extend(self.property(key, &own, &wanted)?.iter().map(|gap| gap.below(&format!(".{key}"))));
        }
        gaps.extend(self.unlisted(&own, &wanted)?);
        Ok(gaps)
    }

    fn property(&mut self, key: &str, own: &Members<'_>, wanted: &Members<'_>) -> Result<Vec<Gap>, String> {
        let (old, new) = self.in_order(own, wanted);
        if !new.has(key) {
            // Even where the object takes other keys, nothing reads or writes this one any more.
            return Ok(vec![Gap::new(Weight::Refused, "was removed or renamed")]);
        }
        let is_demanded = wanted.required.contains(key) && !own.required.contains(key);
        let need = if new.required.contains(key) { "required" } else { "optional" };
        let mut gaps = Vec::new();
        if !old.has(key) {
            let weight = if is_demanded { Weight::Refused } else { Weight::Harmless };
            gaps.push(Gap::new(weight, format!("was added, and is {need}")));
            // Only a map's callers may have used the key already.
            if self.direction == Direction::NewInOld || old.value_of(key).is_empty() {
                return Ok(gaps);
            }
        } else if is_demanded {
            gaps.push(Gap::new(Weight::Refused, format!("is now {need}")));
        }
        if !own.value_of(key).contains(&Schema::NOTHING) {
            gaps.extend(self.values(&own.value_of(key), &wanted.value_of(key))?.iter().cloned());
        }
        Ok(gaps)
    }

    /// The keys that neither side names. Two different patterns may match any of the same keys.
    fn unlisted(&mut self, own: &Members<'_>, wanted: &Members<'_>) -> Result<Vec<Gap>, String> {
        let is_shared =
            |source: &str, other: &Members<'_>| other.patterns().any(|(other, _)| other == source);
        let by_pattern = own.patterns().map(|(source, node)| (Some(source), vec![node]));
        let mut gaps = Vec::new();
        for (source, values) in by_pattern.chain([(None, own.others())]) {
            if values.contains(&Schema::NOTHING) {
                continue;
            }
            let applies = |(other, _): &(&str, NodeId)| source == Some(other) || !is_shared(other, own);
            let mut demands: Vec<NodeId> = wanted.patterns().filter(applies).map(|(_, node)| node).collect();
            if !source.is_some_and(|source| is_shared(source, wanted)) {
                demands.extend(wanted.others());
            }
            if demands.contains(&Schema::NOTHING) {
                let keys = source.map_or("other keys".into(), |source| format!("keys that match {source:?}"));
                gaps.push(self.lost(&format!("an object with {keys}")));
            } else {
                gaps.extend(self.inside(".*", &values, &demands)?);
            }
        }
        Ok(gaps)
    }
}
