//! Splits a stream into lines, and keeps none that is too long.

use super::outline::Outline;

pub(in crate::mcp) const LONGEST_MESSAGE: usize = 16 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub(in crate::mcp) struct Line {
    kept: Vec<u8>,
    pub(in crate::mcp) outline: Outline,
}

impl Line {
    /// Takes bytes up to the end of a line. Gives their number, and the line if that completes it. No
    /// bytes mean the end of the stream, whose last line may lack its end.
    pub(in crate::mcp) fn feed(&mut self, available: &[u8]) -> (usize, Option<Self>) {
        let end = available.iter().position(|byte| *byte == b'\n');
        let taken = &available[..end.map_or(available.len(), |end| end + 1)];
        self.outline.feed(taken);
        if self.outline.bytes > LONGEST_MESSAGE {
            self.kept = Vec::new();
        } else {
            self.kept.extend_from_slice(taken);
        }
        let is_whole = end.is_some() || (available.is_empty() && self.outline.bytes > 0);
        (taken.len(), is_whole.then(|| std::mem::take(self)))
    }

    pub(in crate::mcp) fn bytes(&self) -> Result<&[u8], String> {
        if self.outline.bytes > LONGEST_MESSAGE {
            return Err(too_long());
        }
        Ok(self.kept.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.kept))
    }
}

pub(in crate::mcp) fn too_long() -> String {
    format!("it has more than {LONGEST_MESSAGE} bytes")
}
