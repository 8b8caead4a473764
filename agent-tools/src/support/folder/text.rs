//! The text in a file's bytes.

use std::io::{self, ErrorKind};

use agent_core::ToolError;
use encoding_rs::{Encoding, UTF_8};

pub(crate) fn encoding_named(label: Option<&str>) -> Result<&'static Encoding, ToolError> {
    let Some(label) = label else { return Ok(UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        ToolError::invalid_input(format!("{label:?} is not an encoding, as windows-1252 or shift_jis is."))
    })
}

/// The text without its byte order mark, which overrides `encoding`.
pub(crate) fn decode(bytes: &[u8], encoding: &'static Encoding) -> io::Result<String> {
    let (text, encoding, malformed) = encoding.decode(bytes);
    let cause = if text.contains('\0') {
        "it is binary, or else UTF-16 with no byte order mark".to_owned()
    } else if malformed {
        let line = 1 + text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count();
        let name = encoding.name();
        format!("line {line} is not {name}. If it is text, give its `encoding`, such as windows-1252")
    } else {
        return Ok(text.into_owned());
    };
    Err(io::Error::new(ErrorKind::InvalidData, cause))
}

/// The text with each CRLF, and each CR alone, as LF.
pub(crate) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
