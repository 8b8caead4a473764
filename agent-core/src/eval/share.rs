//! A share, and how far it can be trusted.

use std::fmt;

/// So many out of a total, with a 95% Wilson score interval. It displays as `7 of 10 (70.0%)`.
///
/// ```
/// use agent_core::eval::Share;
///
/// let (low, high) = Share::new(7, 10).interval();
/// assert_eq!(format!("{low:.2} to {high:.2}"), "0.40 to 0.89");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    count: usize,
    total: usize,
    /// How many independent observations are behind it.
    observations: usize,
}

impl Share {
    /// The share of `count` in `total` independent tries.
    pub fn new(count: usize, total: usize) -> Self {
        Self { count: count.min(total), total, observations: total }
    }

    /// Repeats of one case tend to end alike, so counting each would make the interval too narrow.
    pub(super) fn over_cases(self, cases: usize) -> Self {
        Self { observations: cases, ..self }
    }

    /// How many there are.
    pub fn count(self) -> usize {
        self.count
    }

    /// How many there could have been.
    pub fn total(self) -> usize {
        self.total
    }

    /// From 0 to 1. It is 0 if the total is.
    pub fn fraction(self) -> f64 {
        self.count as f64 / self.total.max(1) as f64
    }

    /// The lower and the upper end of the interval, from 0 to 1.
    pub fn interval(self) -> (f64, f64) {
        const Z: f64 = 1.959_964;
        let size = self.observations as f64;
        let count = self.fraction() * size;
        let reach = Z * (count * (1.0 - self.fraction()) + Z * Z / 4.0).sqrt();
        let end = |reach: f64| ((count + Z * Z / 2.0 + reach) / (size + Z * Z)).clamp(0.0, 1.0);
        (end(-reach), end(reach))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} ({:.1}%)", self.count, self.total, 100.0 * self.fraction())
    }
}
