//! The text in a file's bytes, and the bytes for a text.

use std::borrow::Cow;
use std::io::{self, ErrorKind};

use agent_core::ToolError;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::capacity_for;

pub(crate) fn encoding_named(label: Option<&str>) -> Result<&'static Encoding, ToolError> {
    let Some(label) = label else { return Ok(UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        ToolError::invalid_input(format!("{label:?} is not an encoding, as windows-1252 or shift_jis is."))
    })
}

/// The text without its byte order mark, which overrides `encoding`.
pub(crate) fn decode<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> io::Result<Cow<'a, str>> {
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if text.contains('\0') {
        return Err(binary());
    }
    if is_malformed {
        let line = 1 + text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count();
        return Err(malformed(line, encoding));
    }
    Ok(text)
}

pub(crate) fn binary() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is binary, or else UTF-16 with no byte order mark")
}

pub(super) fn malformed(line: usize, encoding: &'static Encoding) -> io::Error {
    let name = encoding.name();
    let cause =
        format!("line {line} is not {name}. If it is text, give its `encoding`, such as windows-1252");
    io::Error::new(ErrorKind::InvalidData, cause)
}

/// `None` if the encoding lacks one of the characters.
pub(crate) fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Option<Cow<'a, [u8]>> {
    // encoding_rs reads UTF-16, but does not write it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, unmappable) = encoding.encode(text);
    (!unmappable).then_some(bytes)
}

/// A CR alone ends a line only in a text that has no LF. Elsewhere no compiler takes it for an ending.
pub(crate) fn ends_lines_in_cr(text: &str) -> bool {
    !text.contains('\n') && text.contains('\r')
}

/// The text with each line ending as LF.
pub(crate) fn with_lf(text: &str) -> Cow<'_, str> {
    if !text.contains('\r') {
        return text.into();
    }
    let mut lines = text.split(if ends_lines_in_cr(text) { "\r" } else { "\r\n" });
    let mut unified = String::with_capacity(capacity_for(text.len()));
    unified.extend(lines.next());
    lines.for_each(|line| unified.extend(["\n", line]));
    unified.into()
}
