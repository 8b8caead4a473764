//! JSON numbers, compared and converted without rounding an integer.

use std::cmp::Ordering;
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Num {
    Int(i128),
    Float(f64),
}

impl Num {
    /// Reads valid JSON number text. `None` if no `f64` is that large.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let integer = text.parse().ok().or_else(|| integer_text(text)?.parse().ok());
        integer.map(Self::Int).or_else(|| text.parse().ok().filter(|n: &f64| n.is_finite()).map(Self::Float))
    }

    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Float(n) => n,
        }
    }

    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        if let (Self::Int(n), Self::Int(step)) = (self, step) {
            return n.checked_rem(step) == Some(0);
        }
        // 0.3 / 0.1 is not quite 3 in binary.
        let quotient = self.as_f64() / step.as_f64();
        (quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON
    }
}

/// The plain digits of valid JSON number text that is exactly an integer, such as `5.0` or `1e3`.
pub(crate) fn integer_text(text: &str) -> Option<String> {
    const MOST_DIGITS: i64 = 309;
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let unpadded = digits.trim_end_matches('0');
    let significant = unpadded.trim_start_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - unpadded.len() as i64;
    (0..=MOST_DIGITS).contains(&zeros).then(|| format!("{sign}{significant}{}", "0".repeat(zeros as usize)))
}

impl From<&serde_json::Number> for Num {
    fn from(number: &serde_json::Number) -> Self {
        number.as_i128().map_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::Int)
    }
}

impl PartialEq for Num {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Num {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // A tie after rounding means the float is whole, so it converts back exactly.
        let mixed = |int: i128, float: f64| {
            Some((int as f64).partial_cmp(&float)?.then_with(|| int.cmp(&(float as i128))))
        };
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Int(a), Self::Float(b)) => mixed(a, b),
            (Self::Float(a), Self::Int(b)) => mixed(b, a).map(Ordering::reverse),
        }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(n) => n.fmt(f),
            Self::Float(n) if n.abs() >= 1e21 => write!(f, "{n:e}"),
            Self::Float(n) => n.fmt(f),
        }
    }
}
