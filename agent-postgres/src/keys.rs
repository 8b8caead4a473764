//! How keys and times are written in the tables. This is part of their format.

use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

/// The index of keys has this many bytes of each.
const INDEXED_BYTES: usize = 256;

pub(crate) fn digest(key: &str) -> Vec<u8> {
    Sha256::digest(key).to_vec()
}

/// What the logs that are paged through together have in common: the digest of a key up to its second slash. A slash
/// inside a JSON string does not count, since that is how an owner is written. Every key that begins with `prefix`
/// has the same shelf as `prefix`, if that has one.
pub(crate) fn shelf(prefix: &str) -> Option<Vec<u8>> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let mut slashes = prefix.bytes().enumerate().filter(|(_, byte)| {
        is_quoted ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        *byte == b'/' && !is_quoted
    });
    slashes.nth(1).map(|(end, _)| digest(&prefix[..end]))
}

/// The range of the index that has every key with this prefix. Its end is not in it.
pub(crate) fn range(prefix: &str) -> [Vec<u8>; 2] {
    let start = &prefix.as_bytes()[..prefix.len().min(INDEXED_BYTES)];
    // No text has this byte.
    [start.to_vec(), [start, &[0xff]].concat()]
}

/// The nearest time that Postgres can hold, for a request that is to wait for ever.
pub(crate) fn storable(time: SystemTime) -> SystemTime {
    time.clamp(SystemTime::UNIX_EPOCH, end_of_time())
}

/// The year 9999.
pub(crate) fn end_of_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(253_370_764_800)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_owner_has_a_shelf_whatever_is_in_the_name() {
        for owner in ["null", r#""a/b""#, r#""a\"/b""#, r#""a\\""#] {
            let expected = Some(digest(&format!("run/{owner}")));
            assert_eq!(shelf(&format!("run/{owner}/")), expected);
            assert_eq!(shelf(&format!("run/{owner}/more/parts")), expected);
            assert_eq!(shelf(&format!("run/{owner}")), None);
        }
    }
}
