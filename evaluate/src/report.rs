//! The counts over all cases, with their intervals.

use std::fmt;

use agent_core::eval::Share;

use crate::trial::Outcome;

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub cases: usize,
    pub right_as_sent: usize,
    pub right_after_coercion: usize,
    pub right_after_retry: usize,
    pub without_call: usize,
    pub cut_off: usize,
    pub refused: usize,
    pub retry_valid: usize,
    pub retry_right: usize,
}

impl Report {
    pub fn add(&mut self, outcome: &Outcome) {
        let first = &outcome.first;
        self.cases += 1;
        self.right_as_sent += usize::from(outcome.right_as_sent);
        self.right_after_coercion += usize::from(outcome.right_after_coercion);
        self.right_after_retry += usize::from(outcome.right_after_retry);
        self.without_call += usize::from(first.is_accepted() && first.ran.is_empty());
        self.cut_off += usize::from(first.is_cut_off());
        if let Some(retry) = &outcome.retry {
            self.refused += 1;
            self.retry_valid += usize::from(retry.is_accepted() && !retry.ran.is_empty());
            self.retry_right += usize::from(outcome.right_after_retry);
        }
    }
}

/// A Markdown table.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("| Outcome | Cases | Share | 95% interval |\n|---|---|---|---|")?;
        let rows = [
            ("Right as the model sent it", self.right_as_sent, self.cases),
            ("Right after coercion", self.right_after_coercion, self.cases),
            ("Right after one retry", self.right_after_retry, self.cases),
            ("First reply had no call", self.without_call, self.cases),
            ("First reply was cut off", self.cut_off, self.cases),
            ("First reply was refused", self.refused, self.cases),
            ("Refused, and valid after the retry", self.retry_valid, self.refused),
            ("Refused, and right after the retry", self.retry_right, self.refused),
        ];
        rows.into_iter().filter(|(.., total)| *total > 0).try_for_each(|(what, count, total)| {
            let share = Share::new(count, total);
            let (low, high) = share.interval();
            let [share, low, high] = [share.fraction(), low, high].map(|fraction| 100.0 * fraction);
            write!(f, "\n| {what} | {count} of {total} | {share:.1}% | {low:.1}% to {high:.1}% |")
        })
    }
}
