//! An amount of money.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PARTS_OF_A_DOLLAR: f64 = 1e9;

/// US dollars, exact to a billionth, so that sums do not depend on their order. It serialises as a number
/// of dollars, and displays as `$0.0123`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cost(u64);

impl Cost {
    /// So many dollars. What is below zero, or not a number, is zero.
    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * PARTS_OF_A_DOLLAR).round() as u64)
    }

    /// The amount in dollars.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / PARTS_OF_A_DOLLAR
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// What is left of this after `spent`, in so many equal parts.
    pub(crate) fn share_after(self, spent: Option<Self>, parts: usize) -> Self {
        Self(self.0.saturating_sub(spent.unwrap_or_default().0) / parts.max(1) as u64)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dollars() {
            // Rounding would show it as free.
            dollars if dollars > 0.0 && dollars < 0.0001 => write!(f, "${dollars}"),
            dollars => write!(f, "${dollars:.4}"),
        }
    }
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        f64::deserialize(deserializer).map(Self::from_dollars)
    }
}
