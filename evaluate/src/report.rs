//! The counts over all cases, with their intervals.

use std::fmt;

use crate::trial::Outcome;

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub cases: u32,
    pub right_as_sent: u32,
    pub right_after_coercion: u32,
    pub right_after_retry: u32,
    pub without_call: u32,
    pub cut_off: u32,
    pub refused: u32,
    pub retry_valid: u32,
    pub retry_right: u32,
}

impl Report {
    pub fn add(&mut self, outcome: &Outcome) {
        let first = &outcome.first;
        self.cases += 1;
        self.right_as_sent += u32::from(outcome.right_as_sent);
        self.right_after_coercion += u32::from(outcome.right_after_coercion);
        self.right_after_retry += u32::from(outcome.right_after_retry);
        self.without_call += u32::from(first.is_accepted() && first.ran.is_empty());
        self.cut_off += u32::from(first.is_cut_off());
        if let Some(retry) = &outcome.retry {
            self.refused += 1;
            self.retry_valid += u32::from(retry.is_accepted() && !retry.ran.is_empty());
            self.retry_right += u32::from(outcome.right_after_retry);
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
            let [share, low, high] = wilson(count, total).map(|share| 100.0 * share);
            write!(f, "\n| {what} | {count} of {total} | {share:.1}% | {low:.1}% to {high:.1}% |")
        })
    }
}

/// The share, and the ends of its 95% Wilson score interval.
pub fn wilson(count: u32, total: u32) -> [f64; 3] {
    const Z: f64 = 1.959_964;
    let count = f64::from(count);
    let total = f64::from(total);
    let reach = Z * (count * (total - count) / total + Z * Z / 4.0).sqrt();
    let end = |reach: f64| ((count + Z * Z / 2.0 + reach) / (total + Z * Z)).clamp(0.0, 1.0);
    [count / total, end(-reach), end(reach)]
}
