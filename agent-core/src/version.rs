//! The version field of a stored format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The version of one stored value, in a format that has the versions 1 to `NEWEST`.
///
/// A value is written with the lowest version that can hold it. So an older release goes on reading
/// what uses nothing new, and refuses the rest instead of dropping a field. As a struct's first field,
/// it is read before anything that a newer format may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version<const NEWEST: u64>(u64);

impl<const NEWEST: u64> Version<NEWEST> {
    /// Version `N`. It does not compile unless this release can also read that.
    pub(crate) const fn of<const N: u64>() -> Self {
        const { assert!(1 <= N && N <= NEWEST) };
        Self(N)
    }
}

impl Version<2> {
    /// The version for a value that does, or does not, use something that version 1 lacks.
    pub(crate) const fn second_if(is_needed: bool) -> Self {
        if is_needed { Self::of::<2>() } else { Self::of::<1>() }
    }
}

impl Version<3> {
    /// The lowest version that can hold `value`.
    pub(crate) fn lowest_for(value: &impl Grown) -> Self {
        match (value.needs_third(), value.needs_second()) {
            (true, _) => Self::of::<3>(),
            (_, true) => Self::of::<2>(),
            _ => Self::of::<1>(),
        }
    }
}

/// A stored type that has more to it in version 2.
pub(crate) trait Grown {
    /// Whether this value uses any of that.
    fn needs_second(&self) -> bool;

    /// Whether it uses anything that version 2 lacks.
    fn needs_third(&self) -> bool {
        false
    }
}

/// For `skip_serializing_if` on a field that an older version lacks.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Says why a release that has the versions 1 to `newest` cannot read version `found`.
pub(crate) fn check(found: u64, newest: u64) -> Result<(), String> {
    match found {
        0 => Err("this has format version 0, which no release of agent-core writes".into()),
        _ if found > newest => Err(format!(
            "this was saved in format version {found}, and this release of agent-core reads up to \
             version {newest}: open it with a newer release"
        )),
        _ => Ok(()),
    }
}

impl<const NEWEST: u64> Default for Version<NEWEST> {
    fn default() -> Self {
        Self::of::<1>()
    }
}

impl<const NEWEST: u64> Serialize for Version<NEWEST> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.0)
    }
}

impl<'de, const NEWEST: u64> Deserialize<'de> for Version<NEWEST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = u64::deserialize(deserializer)?;
        check(found, NEWEST).map_err(de::Error::custom)?;
        Ok(Self(found))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_str, json};

    use super::*;

    #[test]
    fn a_format_that_has_grown_reads_every_version_up_to_its_newest() {
        assert_eq!(from_str::<Version<3>>("1").unwrap(), Version::of::<1>());
        assert_eq!(from_str::<Version<3>>("2").unwrap(), Version::of::<2>());
        assert_eq!(from_str::<Version<3>>("3").unwrap(), Version::of::<3>());
        for (found, words) in [("0", "version 0"), ("4", "version 4"), ("4", "up to version 3")] {
            assert!(from_str::<Version<3>>(found).unwrap_err().to_string().contains(words));
        }
    }

    #[test]
    fn an_older_release_refuses_only_what_was_marked_as_new() {
        let older = |written: Version<2>| serde_json::from_value::<Version<1>>(json!(written));
        assert!(older(Version::default()).is_ok());
        assert!(older(Version::of::<2>()).is_err());
    }
}
