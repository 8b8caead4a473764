//! `unevaluatedProperties` and `unevaluatedItems`, whose meaning depends on all that stands beside them.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::cases::{Case, Side};
use super::{Cover, Gap, Weight};
use crate::schema::Schema;
use crate::schema::node::{NodeId, Types};

/// Keywords that take members out of an unevaluated keyword's reach in some values only.
const CONDITIONAL: [&str; 6] = ["if", "then", "else", "dependentSchemas", "dependencies", "contains"];

/// One thing that takes members out of an unevaluated keyword's reach.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim<'a> {
    Key(&'a str),
    Pattern(&'a str),
    Position(usize),
    AllOthers,
    /// A keyword and its JSON.
    Conditional(&'static str, String),
}

impl Side<'_> {
    /// `holder`, and each schema that it can apply to the same value.
    fn in_place(&self, holder: NodeId) -> HashSet<NodeId> {
        let mut found = HashSet::new();
        let mut unread = vec![holder];
        while let Some(id) = unread.pop() {
            if found.insert(id) {
                let logic = &self.node(id).logic;
                unread.extend(logic.all.iter().chain(&logic.any).chain(&logic.one));
                unread.extend(logic.condition.iter().flatten());
                unread.extend(logic.dependent.iter().map(|(_, part)| part));
            }
        }
        found
    }

    fn claims(&self, holder: NodeId, kind: Types, keyword: &str) -> BTreeSet<Claim<'_>> {
        let mut claims = BTreeSet::new();
        for id in self.in_place(holder) {
            let Some(source) = self.source(id) else { continue };
            let node = self.node(id);
            let takes_others = if kind == Types::OBJECT {
                claims.extend(node.object.properties.iter().map(|property| Claim::Key(&property.name)));
                claims
                    .extend(node.object.patterns.iter().map(|(pattern, _)| Claim::Pattern(&pattern.source)));
                source.get("additionalProperties")
            } else {
                claims.extend((0..node.array.prefix.len()).map(Claim::Position));
                source.get("items").filter(|items| !items.is_array()).or(source.get("additionalItems"))
            };
            let nested = source.get(keyword).filter(|_| id != holder);
            if takes_others.or(nested).is_some_and(|others| *others != false) {
                claims.insert(Claim::AllOthers);
            }
            let conditional = |name| Some(Claim::Conditional(name, source.get(name)?.to_string()));
            claims.extend(CONDITIONAL.into_iter().filter_map(conditional));
        }
        claims
    }

    /// Whether `unevaluatedProperties: false` refuses `key` in every value of the case.
    pub(super) fn seals_out(&self, case: &Case, key: &str) -> bool {
        let may_take_it = |claim: &Claim<'_>| match claim {
            Claim::Key(name) => *name == key,
            Claim::Pattern(_) | Claim::AllOthers => true,
            Claim::Position(_) | Claim::Conditional(..) => false,
        };
        let mut holders =
            case.parts.iter().filter(|&&id| self.node(id).object.unevaluated == Some(Schema::NOTHING));
        holders.any(|&id| !self.claims(id, Types::OBJECT, "unevaluatedProperties").iter().any(may_take_it))
    }

    fn holders(&self, case: &Case, keyword: &str) -> Vec<(NodeId, &Value)> {
        case.parts.iter().filter_map(|&id| Some((id, self.source(id)?.get(keyword)?))).collect()
    }
}

impl Cover<'_> {
    /// The keyword reads the same in both cases, and yet may refuse more in `to`.
    pub(super) fn unevaluated(&self, from: &Case, to: &Case) -> Option<Gap> {
        let keyword = match from.kind {
            Types::OBJECT => "unevaluatedProperties",
            Types::ARRAY => "unevaluatedItems",
            _ => return None,
        };
        let own = self.from.holders(from, keyword);
        let is_met = |&(holder, demand): &(NodeId, &Value)| {
            let wanted = self.to.claims(holder, from.kind, keyword);
            own.iter().filter(|(_, own_demand)| *own_demand == demand).any(|&(own_holder, _)| {
                let claims = self.from.claims(own_holder, from.kind, keyword);
                let is_in_doubt =
                    |claim: &Claim<'_>| matches!(claim, Claim::Conditional(_, json) if self.may_differ(json));
                // Unless no other member was allowed, a new claim can be stricter than the keyword was.
                let are_kept = if *demand == false { claims.is_subset(&wanted) } else { claims == wanted };
                are_kept && !claims.iter().any(is_in_doubt)
            })
        };
        let allows_anything =
            |demand: &Value| *demand == true || demand.as_object().is_some_and(|demand| demand.is_empty());
        let holders = self.to.holders(to, keyword);
        let is_unmet = holders.iter().any(|holder| !allows_anything(holder.1) && !is_met(holder));
        is_unmet.then(|| Gap::new(Weight::Refused, format!("changed what its `{keyword}` applies to")))
    }
}
