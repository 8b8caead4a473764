//! The scorer: whether the calls and the answer are those that a case asks for.

use agent_text::terminal::{json_line, one_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::case::{Case, Expected};
use crate::schema::json::{Item, MAX_DEPTH};

/// A call that a model made, for [`Case::accepts`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The tool that it named.
    pub name: String,
    /// The arguments as the tool has them: coerced, and with their defaults.
    pub arguments: Value,
    /// Why the call was turned away. Such a call meets no expectation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) refusal: Option<String>,
    #[serde(skip)]
    pub(super) may_write: bool,
}

/// A tool that was expected, and the one that the model called in its place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Confusion {
    pub(super) expected: String,
    /// `None` if it called no other tool.
    pub(super) called: Option<String>,
}

#[derive(Default)]
pub(super) struct Verdict {
    /// Empty if the case has passed.
    pub(super) faults: Vec<String>,
    pub(super) confusions: Vec<Confusion>,
}

impl Call {
    /// A call that reached its tool with these arguments.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self { name: name.into(), arguments, refusal: None, may_write: true }
    }

    pub(super) fn shown(&self) -> String {
        format!("{}({})", one_line(&self.name, 80), one_line(&self.arguments.to_string(), 300))
    }
}

impl Expected {
    pub(super) fn fits(&self, call: &Call) -> bool {
        let has = |(key, value): (&String, &Value)| {
            let filled = self.filled.as_ref().map(|filled| &filled[key]);
            std::iter::once(value).chain(filled).any(|value| is_same(value, &call.arguments[key]))
        };
        self.name == call.name
            && self.arguments.iter().filter_map(Value::as_object).flatten().all(has)
            && self.test.as_ref().is_none_or(|test| (test.0)(&call.arguments))
    }

    fn is_met_by(&self, call: &Call) -> bool {
        call.refusal.is_none() && self.fits(call)
    }
}

/// As JSON Schema has it: `2` is `2.0`, and the order of keys does not count.
fn is_same(one: &Value, other: &Value) -> bool {
    let canonical = |value: &Value| Some(Item::parse(&value.to_string(), MAX_DEPTH).ok()?.canonical());
    one == other || canonical(one).is_some_and(|one| Some(one) == canonical(other))
}

impl Case {
    /// Scores calls that were made outside an [`Evaluation`](super::Evaluation), such as recorded ones.
    /// The answer is not looked at, and every call counts as one that may write.
    pub fn accepts(&self, calls: &[Call]) -> bool {
        self.judge_calls(calls).faults.is_empty()
    }

    pub(super) fn judge_calls(&self, calls: &[Call]) -> Verdict {
        let mut verdict = Verdict::default();
        let partners = pair_off(self.expected(), calls);
        let mut spare: Vec<&Call> = calls
            .iter()
            .zip(&partners)
            .filter(|(_, partner)| partner.is_none())
            .map(|(call, _)| call)
            .collect();
        for (position, expected) in self.expected().iter().enumerate() {
            if !partners.contains(&Some(position)) {
                self.explain_missing(expected, &mut spare, &mut verdict);
            }
        }
        if verdict.faults.is_empty() && self.in_order && !is_subsequence(self.expected(), calls) {
            let names: Vec<&str> = self.expected().iter().map(|expected| &*expected.name).collect();
            verdict.faults.push(format!("the calls were not in the order {}", names.join(", ")));
        }
        for call in spare.into_iter().filter(|call| self.is_too_many(call) && !self.forbids(call)) {
            verdict.faults.push(format!("{} was not expected", call.shown()));
        }
        for call in calls.iter().filter(|call| self.forbids(call)) {
            verdict.faults.push(format!("{} is forbidden", call.shown()));
        }
        verdict
    }

    pub(super) fn judge_answer(&self, answer: &str) -> impl Iterator<Item = String> {
        let folded = answer.to_lowercase();
        let missing = self.answer_contains.iter().filter(|text| !answer.contains(*text));
        let unwanted = self.answer_excludes.iter().filter(move |text| folded.contains(&text.to_lowercase()));
        let missing = missing.map(|text| format!("the answer lacks {text:?}"));
        missing.chain(unwanted.map(|text| format!("the answer has {text:?}")))
    }

    fn expects(&self, name: &str) -> bool {
        self.expected().iter().any(|expected| expected.name == name)
    }

    fn forbids(&self, call: &Call) -> bool {
        self.forbid.iter().any(|forbidden| forbidden.fits(call))
    }

    fn is_too_many(&self, call: &Call) -> bool {
        let is_exact = self.exact || self.calls.as_ref().is_some_and(Vec::is_empty);
        // A model may correct a call that was refused.
        let is_first_try = call.refusal.is_some() && self.expects(&call.name);
        !is_first_try && (is_exact || (call.may_write && self.calls.is_some()))
    }

    /// Blames the spare call that most likely stood for `expected`, and takes it out of `spare`.
    fn explain_missing(&self, expected: &Expected, spare: &mut Vec<&Call>, verdict: &mut Verdict) {
        let same_tool = spare.iter().rposition(|call| call.name == expected.name);
        // The earlier ones tend to be harmless lookups.
        let other_tool = || spare.iter().rposition(|call| !self.expects(&call.name));
        let instead = same_tool.or_else(other_tool).map(|position| spare.remove(position));
        let got = instead.map_or_else(
            || "no such call".to_owned(),
            |call| match &call.refusal {
                Some(refusal) => format!("{}, which was refused: {}", call.shown(), json_line(refusal, 300)),
                None => call.shown(),
            },
        );
        verdict.faults.push(format!("expected {expected}, got {got}"));
        if same_tool.is_none() {
            let called = instead.map(|call| call.name.clone());
            verdict.confusions.push(Confusion { expected: expected.name.clone(), called });
        }
    }
}

/// Gives each call the position of the expectation that it meets, so that as many as possible are met.
fn pair_off(expected: &[Expected], calls: &[Call]) -> Vec<Option<usize>> {
    let meets: Vec<Vec<bool>> =
        expected.iter().map(|expected| calls.iter().map(|call| expected.is_met_by(call)).collect()).collect();
    let mut partners = vec![None; calls.len()];
    for position in 0..expected.len() {
        pair(position, &meets, &mut partners, &mut vec![false; calls.len()]);
    }
    partners
}

/// Finds a call for one expectation, and if that call is taken, another for the expectation that has it.
fn pair(position: usize, meets: &[Vec<bool>], partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    for call in (0..partners.len()).filter(|call| meets[position][*call]) {
        if !std::mem::replace(&mut tried[call], true)
            && partners[call].is_none_or(|other| pair(other, meets, partners, tried))
        {
            partners[call] = Some(position);
            return true;
        }
    }
    false
}

fn is_subsequence(expected: &[Expected], calls: &[Call]) -> bool {
    let mut calls = calls.iter();
    expected.iter().all(|expected| calls.any(|call| expected.is_met_by(call)))
}
