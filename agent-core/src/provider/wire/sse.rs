//! Server-sent events.

use super::{Event, Failure, Framing, OnEvent, parse_text};

/// Works on bytes until an event is whole, so a chunk may end inside a character.
#[derive(Default)]
pub(crate) struct ServerEvents {
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    /// Whether the last line ended with CR, so that an LF now is part of that ending.
    after_cr: bool,
    name: Vec<u8>,
    data: Vec<u8>,
}

impl Framing for ServerEvents {
    fn push(&mut self, bytes: Option<&[u8]>, on_event: &mut OnEvent<'_>) -> Result<(), Failure> {
        // Some servers leave out the blank line after their last event.
        let mut rest = bytes.unwrap_or(b"\n\n\n");
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest) {
            let completes_crlf = self.after_cr && end == 0 && rest[0] == b'\n' && self.partial.is_empty();
            self.after_cr = rest[end] == b'\r';
            if !self.partial.is_empty() {
                let mut line = std::mem::take(&mut self.partial);
                line.extend_from_slice(&rest[..end]);
                self.line(&line, on_event)?;
            } else if !completes_crlf {
                self.line(&rest[..end], on_event)?;
            }
            rest = &rest[end + 1..];
        }
        self.partial.extend_from_slice(rest);
        Ok(())
    }
}

impl ServerEvents {
    fn line(&mut self, line: &[u8], on_event: &mut OnEvent<'_>) -> Result<(), Failure> {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            name.trim_ascii().clone_into(&mut self.name);
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // How older versions of llama.cpp report a failure.
            return Err(Failure::reported(None, parse_text(error)?));
        } else if line.is_empty() {
            let data = self.data.trim_ascii();
            if !data.is_empty() {
                on_event(Event { name: parse_text(&self.name)?, data: parse_text(data)? })?;
            }
            self.name.clear();
            self.data.clear();
        }
        Ok(())
    }
}
