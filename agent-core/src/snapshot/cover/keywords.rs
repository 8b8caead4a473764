//! Compares what two cases of one type say about the value itself.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::cases::{Case, Side};
use super::{Cover, Gap, Weight, refusals};
use crate::schema::node::{Node, NodeId, Types};
use crate::schema::number::Num;

/// Keywords of which nothing is known but that the same text means the same, and the types they bind.
const OPAQUE: [(&str, Types); 16] = [
    ("pattern", Types::STRING),
    // The schema does not enforce it, but the type behind it does.
    ("format", Types::STRING),
    ("contains", Types::ARRAY),
    ("minContains", Types::ARRAY),
    ("maxContains", Types::ARRAY),
    ("uniqueItems", Types::ARRAY),
    ("unevaluatedItems", Types::ARRAY),
    ("propertyNames", Types::OBJECT),
    ("unevaluatedProperties", Types::OBJECT),
    ("dependencies", Types::OBJECT),
    ("dependentRequired", Types::OBJECT),
    ("dependentSchemas", Types::OBJECT),
    ("not", Types::ALL),
    ("if", Types::ALL),
    ("then", Types::ALL),
    ("else", Types::ALL),
];

#[derive(Clone, Copy)]
struct Limit {
    at: Num,
    exclusive: bool,
}

impl Limit {
    /// Whether it shuts out a value that `other` lets in.
    fn is_stricter(self, other: Self, is_lower: bool) -> bool {
        let further = if is_lower { self.at > other.at } else { self.at < other.at };
        further || (self.at == other.at && self.exclusive && !other.exclusive)
    }

    /// The same limit for integers, among which "above 0" is "at least 1".
    fn whole(self, is_lower: bool) -> Self {
        let inward = if is_lower { 1 } else { -1 };
        let (nearest, is_exact) = match self.at {
            Num::Int(n) => (n, true),
            Num::Float(n) => ((if is_lower { n.ceil() } else { n.floor() }) as i128, n.fract() == 0.0),
        };
        let at = if self.exclusive && is_exact { nearest.saturating_add(inward) } else { nearest };
        Self { at: Num::Int(at), exclusive: false }
    }

    fn shown(self) -> String {
        format!("{}{}", self.at, if self.exclusive { " (exclusive)" } else { "" })
    }
}

fn count(node: &Node, kind: Types) -> &RangeInclusive<usize> {
    match kind {
        Types::STRING => &node.length,
        Types::ARRAY => &node.array.count,
        _ => &node.object.count,
    }
}

/// The strictest limit on a number, or on the length of anything else.
fn limit(side: &Side<'_>, case: &Case, is_lower: bool) -> Option<Limit> {
    let of_node = |node: &Node| {
        let numbers = &node.numbers;
        let [inclusive, exclusive] = match (case.kind.has(Types::NUMBER), is_lower, count(node, case.kind)) {
            (true, true, _) => [numbers.min, numbers.above],
            (true, false, _) => [numbers.max, numbers.below],
            (false, true, count) => [(*count.start() > 0).then(|| Num::Int(*count.start() as i128)), None],
            (false, false, count) => {
                [(*count.end() < usize::MAX).then(|| Num::Int(*count.end() as i128)), None]
            }
        };
        [(inclusive, false), (exclusive, true)].map(|(at, exclusive)| Some(Limit { at: at?, exclusive }))
    };
    let limits = side.nodes(&case.parts).flat_map(of_node).flatten();
    limits.reduce(|kept, next| if next.is_stricter(kept, is_lower) { next } else { kept })
}

/// Whether every number or length that `case` allows is below those that `other` allows.
pub(super) fn is_below(side: &Side<'_>, case: &Case, other_side: &Side<'_>, other: &Case) -> bool {
    let (Some(upper), Some(lower)) = (limit(side, case, false), limit(other_side, other, true)) else {
        return false;
    };
    let (upper, lower) =
        if case.kind == Types::INTEGER { (upper.whole(false), lower.whole(true)) } else { (upper, lower) };
    upper.at < lower.at || (upper.at == lower.at && (upper.exclusive || lower.exclusive))
}

fn brief(values: &[&Value]) -> Option<String> {
    let text = values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
    (!text.is_empty()).then(|| crate::arguments::shortened(&text, 120).to_string())
}

impl Cover<'_> {
    /// Everything that keeps the values of `from` out of `to`, which has the same type.
    pub(super) fn within(&mut self, from: &Case, to: &Case) -> Result<Vec<Gap>, String> {
        let mut gaps = self.wording(&from.parts, &to.parts);
        if let Some(values) = self.to.listed(to) {
            let values = brief(&values.iter().collect::<Vec<_>>()).or(Some("of nothing".into()));
            gaps.push(self.changed(Weight::Refused, "choices", None, values));
        }
        gaps.extend([true, false].into_iter().filter_map(|is_lower| self.bound(from, to, is_lower)));
        gaps.extend(self.multiple(from, to));
        let binding = OPAQUE.iter().filter(|(_, kinds)| kinds.has(from.kind));
        gaps.extend(binding.filter_map(|(keyword, _)| self.opaque(keyword, from, to)));
        match from.kind {
            Types::ARRAY => gaps.extend(self.items(from, to)?),
            Types::OBJECT => gaps.extend(self.properties(from, to)?),
            _ => {}
        }
        if refusals(&gaps) == 0 {
            gaps.extend(self.unevaluated(from, to));
        }
        Ok(gaps)
    }

    fn bound(&self, from: &Case, to: &Case, is_lower: bool) -> Option<Gap> {
        let own = limit(self.from, from, is_lower);
        let wanted = limit(self.to, to, is_lower)?;
        let exact = |limit: Limit| if from.kind == Types::INTEGER { limit.whole(is_lower) } else { limit };
        let side = if is_lower { "minimum" } else { "maximum" };
        let keyword = if from.kind.has(Types::NUMBER) { side.to_owned() } else { format!("{side} length") };
        own.is_none_or(|own| exact(wanted).is_stricter(exact(own), is_lower))
            .then(|| self.changed(Weight::Refused, &keyword, own.map(Limit::shown), Some(wanted.shown())))
    }

    fn multiple(&self, from: &Case, to: &Case) -> Option<Gap> {
        let own = || self.from.nodes(&from.parts).filter_map(|node| node.numbers.step);
        let whole = (from.kind == Types::INTEGER).then_some(Num::Int(1));
        let mut wanted = self.to.nodes(&to.parts).filter_map(|node| node.numbers.step);
        let unmet = wanted.find(|&step| {
            from.kind.has(Types::NUMBER) && !own().chain(whole).any(|own| own.is_multiple_of(step))
        })?;
        let own = own().next().map(|step| step.to_string());
        Some(self.changed(Weight::Refused, "`multipleOf`", own, Some(unmet.to_string())))
    }

    fn opaque(&self, keyword: &str, from: &Case, to: &Case) -> Option<Gap> {
        let own = self.from.written(&from.parts, keyword);
        let mut wanted = self.to.written(&to.parts, keyword);
        wanted.retain(|value| keyword != "uniqueItems" || **value == true);
        let unmet = wanted.iter().any(|value| !own.contains(value) || self.may_differ(&value.to_string()));
        unmet.then(|| self.changed(Weight::Refused, &format!("`{keyword}`"), brief(&own), brief(&wanted)))
    }

    /// Whether this JSON can mean two things in the two schemas, as a reference to another definition does.
    pub(super) fn may_differ(&self, json: &str) -> bool {
        let leaves_definitions = |json: &str| {
            let mut targets = json.split("\"$ref\":").skip(1);
            targets.any(|target| !target.starts_with("\"#/$defs/") && !target.starts_with("\"#/definitions/"))
        };
        let differ = |key: &&str| {
            let definitions = &self.from.json[key];
            *definitions != self.to.json[key] || leaves_definitions(&definitions.to_string())
        };
        json.contains("\"$ref\"") && (leaves_definitions(json) || ["$defs", "definitions"].iter().any(differ))
    }

    /// The differences that refuse nothing.
    pub(super) fn wording(&self, from: &[NodeId], to: &[NodeId]) -> Vec<Gap> {
        let both = |keyword| (self.from.written(from, keyword), self.to.written(to, keyword));
        let mut gaps = Vec::new();
        let (own, other) = both("default");
        if own != other {
            gaps.push(self.changed(Weight::Harmless, "default", brief(&own), brief(&other)));
        }
        for keyword in ["description", "title", "examples"] {
            let (own, other) = both(keyword);
            if own != other {
                gaps.push(Gap::new(Weight::Wording, format!("changed its {keyword}")));
            }
        }
        gaps
    }
}
