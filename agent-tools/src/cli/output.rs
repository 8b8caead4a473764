//! Writing to stdout and stderr. A closed pipe is no reason to panic, and no text acts on a terminal.

use std::fmt::{Display, Write as _};
use std::io::{Write, stderr, stdout};

use agent_text::terminal::{is_command, printable};
use filedescriptor::{AsRawFileDescriptor, FileDescriptor, StdioDescriptor};
use serde::Serialize;
use serde_json::value::RawValue;

/// Prints `text` on stdout as it is, with no line break.
pub(super) fn put(text: &str) {
    let mut out = stdout().lock();
    let _ = write!(out, "{}", printable(text)).and_then(|()| out.flush());
}

/// While it lives, what tools and their children print goes to stderr, and so cannot spoil JSON on stdout.
pub(super) struct Diversion(Option<FileDescriptor>);

impl Diversion {
    pub(super) fn begin() -> Self {
        Self(point_stdout_at(&stderr()))
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        self.0.as_ref().and_then(point_stdout_at);
    }
}

/// Gives where it pointed before. A stream that is closed has nothing to spoil.
fn point_stdout_at(target: &impl AsRawFileDescriptor) -> Option<FileDescriptor> {
    let _ = stdout().flush();
    FileDescriptor::redirect_stdio(target, StdioDescriptor::Stdout).ok()
}

/// Prints a line on stderr.
pub(super) fn note(line: impl Display) {
    let _ = writeln!(stderr(), "{}", printable(&line.to_string()));
}

/// Prints an error, and gives the exit code for it.
pub(super) fn fail(error: impl Display) -> u8 {
    note(format_args!("error: {error}"));
    1
}

pub(super) fn put_json(value: &impl Serialize) {
    let mut line = String::new();
    for c in serde_json::to_string_pretty(value).unwrap_or_default().chars() {
        // serde_json escapes the ASCII controls below a space, and these can only be inside a string.
        if c > ' ' && is_command(c) {
            let _ = write!(line, "\\u{:04x}", u32::from(c));
        } else {
            // Between the tokens of JSON that was passed through, a return is only white space.
            line.extend((c != '\r').then_some(c));
        }
    }
    put(&(line + "\n"));
}

/// JSON text with its numbers as written, or else a string.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Embedded<'a> {
    Json(&'a RawValue),
    Text(&'a str),
}

impl<'a> Embedded<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        // Few readers take JSON that is nested more deeply than serde_json builds it.
        let is_readable = serde_json::from_str::<serde_json::Value>(text).is_ok();
        serde_json::from_str(text).ok().filter(|_| is_readable).map_or(Self::Text(text), Self::Json)
    }
}
