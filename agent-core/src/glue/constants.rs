//! Bounds, and the checks that the compiler can make of them when they are constants.

use serde::Serialize;
use serde_json::Value;

use super::parameter::json_of;

#[diagnostic::on_unimplemented(
    message = "a bound of `range` is a number, not a `{Self}`",
    label = "use an integer or a float"
)]
pub trait Bound: Serialize {
    type Number;
}

macro_rules! bounds {
    ($($number:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Bound for $number {
            type Number = Self;
        }
    )*};
}

bounds!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

pub fn bound(number: impl Bound) -> Value {
    literal(number)
}

/// What is not a number gets no type here, so that no cast complains of it.
pub const fn number<T: Bound<Number = T>>(value: T) -> <T as Bound>::Number {
    value
}

/// A value as it is sent.
pub fn literal(value: impl Serialize) -> Value {
    json_of(&value).unwrap_or_default()
}

/// A number of any type, as three casts of it.
#[derive(Clone, Copy)]
pub struct Measure(pub i128, pub f32, pub f64);

impl Measure {
    /// False where rounding leaves that in doubt, and the catalog then decides.
    pub const fn exceeds(self, other: Self, or_equals: bool) -> bool {
        let is_equal = self.0 == other.0 && self.2 == other.2;
        // The largest `u128`s wrap around in the first.
        (self.0 > other.0 && self.2 >= other.2) || self.1 > other.1 || (or_equals && is_equal)
    }
}

pub const fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

pub const fn characters(text: &str) -> usize {
    let mut bytes = text.as_bytes();
    let mut count = 0;
    while let [byte, rest @ ..] = bytes {
        count += (*byte & 0xc0 != 0x80) as usize;
        bytes = rest;
    }
    count
}
