//! Ids: random ones for runs, calls and errors, and ones that stand for a text.

use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

thread_local! {
    // fastrand seeds itself from the clock, which two machines can share. `RandomState` asks the system.
    static RANDOM: RefCell<fastrand::Rng> = RefCell::new(fastrand::Rng::with_seed(RandomState::new().hash_one(0)));
}

/// A number until someone asks for its text, which most calls never do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Id(u128);

impl Id {
    #[inline]
    pub(crate) fn random() -> Self {
        Self(RANDOM.with_borrow_mut(|random| random.u128(..)))
    }

    /// For an id that may end up in a URL. Callers see the output of the generator behind `random`, in
    /// the references of errors, and could work out its state. This is SipHash under a key from the system.
    pub(crate) fn unguessable() -> Self {
        let keyed = RandomState::new();
        Self(u128::from(keyed.hash_one(0)) << 64 | u128::from(keyed.hash_one(1)))
    }

    /// The same id every time for the same `index`, and another for each.
    pub(crate) fn derive(self, index: usize) -> Self {
        Self(self.0.wrapping_add(1 + index as u128))
    }

    /// The id for a run inside this call. Multiplying keeps what is derived from it away from the
    /// neighbours of this one.
    pub(crate) fn nested(self) -> Self {
        Self(self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
    }

    /// The last `digits` hexadecimal digits.
    pub(crate) fn short(self, digits: usize) -> String {
        self.to_string().split_off(32 - digits)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for Id {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// Up to 12 letters and digits that stand for `text`. This is FNV-1a, because the standard
/// library's hash may change between releases.
pub(crate) fn digest(text: &str, length: u32) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    (0..length).filter_map(|place| char::from_digit((hash / 36u64.pow(place) % 36) as u32, 36)).collect()
}
