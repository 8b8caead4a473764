//! Legal stand-ins for names and ids that a provider would refuse.
//!
//! A stand-in depends on the original alone, so it is the same in every run and whatever else is in
//! the catalog. History keeps the originals, which lets a conversation move between providers.

use std::borrow::Cow;

use agent_text::{MAX_NAME_LENGTH, name_fault};

pub(crate) use crate::id::digest;

/// A tool's name on every wire.
pub(crate) fn tool(name: &str) -> Cow<'_, str> {
    if name_fault(name).is_none() { name.into() } else { stand_in(name, MAX_NAME_LENGTH).into() }
}

/// `text` itself if it has 1 to `limit` characters, all letters, digits or `punctuation`.
pub(crate) fn legal<'a>(text: &'a str, punctuation: &[u8], limit: usize) -> Cow<'a, str> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || punctuation.contains(&byte);
    let is_legal = (1..=limit).contains(&text.len()) && text.bytes().all(allowed);
    if is_legal { text.into() } else { stand_in(text, limit).into() }
}

/// Keeps the end of a long name, since a prefix is what many tools share.
fn stand_in(original: &str, limit: usize) -> String {
    let mut name: String =
        original.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    name.drain(..name.len().saturating_sub(limit - "t_12345678".len()));
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert(0, 't');
    }
    format!("{name}_{}", digest(original, 8))
}
