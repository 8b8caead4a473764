//! The version field of a stored format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Written as the number `N`, and refuses any other. As a struct's first field, it is read before
/// anything that a newer format may have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version<const N: u64>;

impl<const N: u64> Serialize for Version<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(N)
    }
}

impl<'de, const N: u64> Deserialize<'de> for Version<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            found if found == N => Ok(Self),
            found => Err(de::Error::custom(format_args!(
                "this was saved in format version {found}, and this release of agent-core reads version {N}"
            ))),
        }
    }
}
