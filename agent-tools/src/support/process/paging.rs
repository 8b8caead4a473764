//! Reads on in what a program has printed, or searches it.

use std::fmt::Write;

use agent_core::{ToolContext, ToolError};
use schemars::JsonSchema;
use serde::Serialize;

use super::capture::source_length;
use super::log::KEPT;
use super::printed::{Printed, Stream};
use crate::support::pattern::{Pattern, Verdict};

const PAGE_BYTES: usize = 16 << 10;
/// A longer line is searched in parts.
const SEARCHED_AT_ONCE: usize = 1 << 20;

/// A part of one stream.
#[derive(Debug, JsonSchema, Serialize)]
pub(super) struct Page {
    /// With a pattern, each line that matches, after its offset.
    text: String,
    /// Where to go on.
    next_offset: u64,
    /// The bytes printed so far.
    total: u64,
}

impl Printed {
    /// A page of each stream. Only a program that `has_ended` has printed all of its last line.
    pub(super) fn pages(
        &self,
        ctx: &ToolContext,
        offsets: [u64; 2],
        pattern: Option<&str>,
        has_ended: bool,
    ) -> Result<[Page; 2], ToolError> {
        let mut pattern = pattern.filter(|pattern| !pattern.is_empty()).map(Pattern::new).transpose()?;
        let [stdout, stderr] = [0, 1].map(|nth| match &mut pattern {
            Some(pattern) => self.0[nth].search(ctx, offsets[nth], pattern, has_ended),
            None => self.0[nth].page(offsets[nth], has_ended),
        });
        Ok([stdout?, stderr?])
    }

    /// The bytes that its logs take up.
    pub(super) fn size(&self) -> u64 {
        self.0.iter().map(|stream| stream.total().min(2 * KEPT)).sum()
    }

    /// Tells the host what has been printed since `told`, or the latest page of that.
    #[cfg(feature = "shell")]
    pub(crate) fn report(&self, ctx: &ToolContext, told: &mut [u64; 2], has_ended: bool) {
        for (stream, told) in self.0.iter().zip(told) {
            let offset = stream.total().saturating_sub(PAGE_BYTES as u64).max(*told);
            if let Ok(page) = stream.page(offset, has_ended)
                && !page.text.is_empty()
            {
                *told = page.next_offset;
                ctx.progress(page.text);
            }
        }
    }
}

impl Stream {
    fn total(&self) -> u64 {
        self.kept().log.total
    }

    /// Reads from `page.next_offset`, which moves past any bytes that were not kept.
    fn read(&self, page: &mut Page, most: usize) -> Result<Vec<u8>, ToolError> {
        let mut kept = self.kept();
        let read = kept.log.read(page.next_offset, most);
        let (start, bytes) =
            read.map_err(|error| ToolError::failed(format!("The output is lost: {error}.")))?;
        if start > page.next_offset {
            let _ = writeln!(page.text, "[cut: {} bytes that were not kept]", start - page.next_offset);
        }
        page.next_offset = start;
        page.total = kept.log.total;
        Ok(bytes)
    }

    fn page(&self, offset: u64, has_ended: bool) -> Result<Page, ToolError> {
        let mut page = Page { text: String::new(), next_offset: offset, total: 0 };
        let mut bytes = self.read(&mut page, PAGE_BYTES)?;
        let is_last = page.next_offset + bytes.len() as u64 == page.total;
        if !is_last && let Some(ending) = bytes.iter().rposition(|&byte| byte == b'\n') {
            bytes.truncate(ending + 1);
        }
        // The rest of a character may be on the next page, or may not have been printed yet.
        let loose = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let goes_on = if is_last { !has_ended } else { loose < bytes.len() };
        if goes_on {
            bytes.truncate(bytes.len() - loose);
        }
        let text = String::from_utf8_lossy(&bytes);
        let shown = text.floor_char_boundary(PAGE_BYTES);
        page.text.push_str(&text[..shown]);
        page.next_offset += source_length(&bytes, shown) as u64;
        Ok(page)
    }

    fn search(
        &self,
        ctx: &ToolContext,
        offset: u64,
        pattern: &mut Pattern,
        has_ended: bool,
    ) -> Result<Page, ToolError> {
        let mut page = Page { text: String::new(), next_offset: offset, total: 0 };
        // A program can print faster than this reads.
        let end = self.total();
        loop {
            let bytes = self.read(&mut page, SEARCHED_AT_ONCE)?;
            let is_last = page.next_offset + bytes.len() as u64 >= end;
            for line in bytes.split_inclusive(|&byte| byte == b'\n') {
                let is_open = !line.ends_with(b"\n");
                if is_open && !is_last && line.len() < bytes.len() {
                    break;
                }
                if page.text.len() >= PAGE_BYTES {
                    return Ok(page);
                }
                let at = page.next_offset;
                let _ =
                    match pattern.judge(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']), ctx)? {
                        Verdict::Found(text) => writeln!(page.text, "{at}: {text}"),
                        Verdict::TooLong => {
                            writeln!(page.text, "[skipped the line at {at}: {}]", Verdict::TOO_LONG)
                        }
                        Verdict::Absent => Ok(()),
                    };
                // A line that is still being printed is searched again next time.
                if !is_open || !is_last || has_ended {
                    page.next_offset += line.len() as u64;
                }
            }
            if is_last {
                return Ok(page);
            }
        }
    }
}
