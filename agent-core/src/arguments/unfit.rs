//! A value that next to no type takes. A type that does take it has not looked at it.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::id::Id;

/// A string that a trusting pass offers as bytes. serde can buffer and ignore those, but even a
/// `serde_json::Value` cannot hold them. No caller can know it, and its first character is always escaped.
static MARK: LazyLock<String> = LazyLock::new(|| format!("\0{}", Id::unguessable()));

/// They are not UTF-8.
pub(super) const BYTES: &[u8] = &[0xff];

pub(super) fn value() -> Value {
    json!([[[*MARK]]])
}

#[inline]
pub(super) fn is_mark(text: &str) -> bool {
    text.starts_with('\0') && text == *MARK
}
