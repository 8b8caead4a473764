//! Finds the values that one schema allows and another refuses.
//!
//! Both are split into cases of one JSON type each, and every case of the first has to fit inside
//! a single case of the second. What cannot be shown to fit is reported, so doubt errs on that side.

mod cases;
mod keywords;
mod members;
mod overlap;
mod unevaluated;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use self::cases::{Case, Side};
use crate::schema::Schema;
use crate::schema::node::NodeId;

const DEEPEST: usize = 128;
const MOST_STEPS: usize = 1_000_000;
/// For one value. Types that are shared at every level could otherwise double the list at each.
const MOST_GAPS: usize = 1000;

/// Which schema's values are tried on the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    OldInNew,
    NewInOld,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Weight {
    /// Some value does not fit.
    Refused,
    Harmless,
    Wording,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Gap {
    pub(super) weight: Weight,
    /// Like `.stops[].port`.
    pub(super) path: String,
    /// Always worded from old to new, so that both directions say the same of one change.
    pub(super) what: String,
}

impl Gap {
    fn new(weight: Weight, what: impl Into<String>) -> Self {
        Self { weight, path: String::new(), what: what.into() }
    }

    fn below(&self, step: &str) -> Self {
        Self { path: format!("{step}{}", self.path), ..self.clone() }
    }
}

/// The error says why the two cannot be compared.
pub(super) fn gaps(old: &Value, new: &Value, direction: Direction) -> Result<Vec<Gap>, String> {
    let old = Side::new(old)?;
    let new = Side::new(new)?;
    let (from, to) = if direction == Direction::OldInNew { (&old, &new) } else { (&new, &old) };
    Ok(Cover::new(from, to, direction).values(&[Schema::ROOT], &[Schema::ROOT])?.to_vec())
}

type Pair = (Vec<NodeId>, Vec<NodeId>);

struct Cover<'a> {
    from: &'a Side<'a>,
    to: &'a Side<'a>,
    direction: Direction,
    known: HashMap<Pair, Rc<[Gap]>>,
    /// The pairs being compared, and whether a recursive type has assumed that they fit.
    open: HashMap<Pair, bool>,
    steps: usize,
    /// How many comparisons in the other direction this one serves.
    turns: usize,
}

impl<'a> Cover<'a> {
    fn new(from: &'a Side<'a>, to: &'a Side<'a>, direction: Direction) -> Self {
        Self { from, to, direction, known: HashMap::new(), open: HashMap::new(), steps: 0, turns: 0 }
    }

    /// Compares the values that meet all of `from` with those that meet all of `to`.
    fn values(&mut self, from: &[NodeId], to: &[NodeId]) -> Result<Rc<[Gap]>, String> {
        let pair = (from.to_vec(), to.to_vec());
        if let Some(gaps) = self.known.get(&pair) {
            return Ok(gaps.clone());
        }
        if let Some(assumed) = self.open.get_mut(&pair) {
            *assumed = true;
            return Ok(Rc::default());
        }
        if self.open.len() > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        self.open.insert(pair.clone(), false);
        let sources = self.from.cases(from)?;
        let targets = self.to.cases(to)?;
        let mut gaps = self.wording(from, to);
        for case in &sources {
            gaps.extend(self.case(case, &sources, &targets, to)?);
        }
        let mut seen = HashSet::new();
        gaps.retain(|gap| seen.insert(gap.clone()));
        gaps.sort_by_key(|gap| gap.weight);
        gaps.truncate(MOST_GAPS);
        if self.open.remove(&pair) == Some(true) && refusals(&gaps) > 0 {
            // Some of these rest on the assumption that has just failed.
            self.known.clear();
        }
        Ok(self.known.entry(pair).insert_entry(gaps.into()).get().clone())
    }

    fn case(
        &mut self,
        case: &Case,
        sources: &[Case],
        targets: &[Case],
        to: &[NodeId],
    ) -> Result<Vec<Gap>, String> {
        self.step()?;
        if let Some(values) = self.from.listed(case) {
            let refused = values.into_iter().filter(|value| !self.to.admits(to, value));
            let name = |value: Value| {
                if value.is_boolean() && targets.iter().all(|other| other.kind != case.kind) {
                    case.noun().to_owned()
                } else {
                    value.to_string()
                }
            };
            return Ok(refused.map(|value| self.lost(&name(value))).collect());
        }
        let mut rivals: Vec<&Case> = targets.iter().filter(|target| target.kind == case.kind).collect();
        if rivals.is_empty() {
            return Ok(vec![self.lost(case.noun_among(sources, targets))]);
        }
        let is_variant =
            rivals.len() > 1 || sources.iter().filter(|other| other.kind == case.kind).count() > 1;
        let same_tag = |rival: &Case| rival.tag == case.tag;
        rivals.sort_by_key(|rival| !same_tag(rival));

        let mut nearest: Option<Vec<Gap>> = None;
        for rival in rivals {
            self.step()?;
            let mut gaps = self.within(case, rival)?;
            if refusals(&gaps) == 0 && self.meets_another_branch(case, rival, targets)? {
                gaps.push(self.lost(&format!(
                    "{} that fits two branches of its `oneOf`",
                    case.noun_among(sources, &[])
                )));
            }
            let explains = !is_variant || same_tag(rival) || case.tag.is_none() || refusals(&gaps) == 0;
            let rank = |gaps: &[Gap]| (refusals(gaps), gaps.len());
            if explains && nearest.as_deref().is_none_or(|nearest| rank(&gaps) < rank(nearest)) {
                nearest = Some(gaps);
            }
            if nearest
                .as_deref()
                .is_some_and(|gaps| gaps.is_empty() || (refusals(gaps) == 0 && case.tag.is_some()))
            {
                break;
            }
        }
        Ok(match (nearest, &case.tag) {
            (Some(gaps), Some(tag)) if is_variant && !tag.is_key => {
                gaps.iter().map(|gap| gap.below(&format!("({})", tag.name))).collect()
            }
            (Some(gaps), _) => gaps,
            (None, tag) => {
                vec![self.lost(&format!("the variant `{}`", tag.as_ref().map_or("", |tag| &tag.name)))]
            }
        })
    }

    fn step(&mut self) -> Result<(), String> {
        self.steps += 1;
        if self.steps > MOST_STEPS { Err(format!("that takes more than {MOST_STEPS} steps")) } else { Ok(()) }
    }

    /// `from` allows these values, and `to` does not.
    fn lost(&self, values: &str) -> Gap {
        let when = if self.direction == Direction::OldInNew { "can no longer" } else { "can now" };
        Gap::new(Weight::Refused, format!("{when} be {values}"))
    }

    /// Puts something of `from` and something of `to` in the order old, new.
    fn in_order<T>(&self, from: T, to: T) -> (T, T) {
        if self.direction == Direction::OldInNew { (from, to) } else { (to, from) }
    }

    fn changed(&self, weight: Weight, keyword: &str, from: Option<String>, to: Option<String>) -> Gap {
        let what = match self.in_order(from, to) {
            (Some(old), Some(new)) => format!("changed its {keyword} from {old} to {new}"),
            (Some(old), None) => format!("lost its {keyword} {old}"),
            (None, new) => format!("gained the {keyword} {}", new.unwrap_or_default()),
        };
        Gap::new(weight, what)
    }
}

fn refusals(gaps: &[Gap]) -> usize {
    gaps.iter().filter(|gap| gap.weight == Weight::Refused).count()
}
