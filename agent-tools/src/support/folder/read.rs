//! Shows a file to a model, as lines or as an image.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use agent_core::message::Media;
use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError};

use super::text::{decode, encoding_named, with_lf};
use super::{Folder, cannot};

/// A range of lines, counted from 1, with both ends in it.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    pub(crate) first: usize,
    pub(crate) last: Option<usize>,
}

impl Lines {
    fn count(self) -> usize {
        self.last.map_or(usize::MAX, |last| last - self.first + 1)
    }

    fn past_the_end(self, total: usize) -> io::Error {
        io::Error::new(ErrorKind::InvalidInput, format!("it has {total} lines, so no line {}", self.first))
    }
}

impl Folder {
    pub(crate) fn show(
        &self,
        ctx: &ToolContext,
        path: &str,
        lines: Lines,
        encoding: Option<&str>,
    ) -> Result<ToolOutput, ToolError> {
        if lines.first == 0 || lines.last.is_some_and(|last| last < lines.first) {
            return Err(ToolError::invalid_input(
                "Lines count from 1, and end_line cannot precede start_line.",
            ));
        }
        let file = self.resolve(path)?;
        let encoding = encoding_named(encoding)?;
        let show = || match self.bytes(&file) {
            Ok(bytes) => {
                if let Some(media_type) = image_type(&bytes) {
                    let caption = format!("{path} is an image: {media_type}, {} bytes.", bytes.len());
                    return Ok(ToolOutput::text(caption).with_media(Media::new(media_type, bytes)));
                }
                let text = with_lf(&decode(&bytes, encoding)?);
                let chosen: String =
                    text.split_inclusive('\n').skip(lines.first - 1).take(lines.count()).collect();
                if chosen.is_empty() && lines.first > 1 {
                    return Err(lines.past_the_end(text.lines().count()));
                }
                Ok(chosen.into())
            }
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Ok(with_lf(&decode(&self.part_of_large_file(ctx, &file, lines, error)?, encoding)?).into())
            }
            Err(error) => Err(error),
        };
        show().map_err(cannot("read", path))
    }

    fn part_of_large_file(
        &self,
        ctx: &ToolContext,
        path: &Path,
        lines: Lines,
        too_large: io::Error,
    ) -> io::Result<Vec<u8>> {
        let refusal = || {
            let advice = format!("{too_large}. Read less of it, with start_line and end_line");
            io::Error::new(too_large.kind(), advice)
        };
        if lines.first == 1 && lines.last.is_none() {
            return Err(refusal());
        }
        let mut reader = BufReader::new(self.open_file(path)?.0);
        let mut part = Vec::new();
        for number in 1..=lines.last.unwrap_or(usize::MAX) {
            if number <= lines.first {
                part.clear();
            }
            let room = self.max_file + 1 - part.len() as u64;
            if (&mut reader).take(room).read_until(b'\n', &mut part)? == 0 {
                return if number <= lines.first { Err(lines.past_the_end(number - 1)) } else { Ok(part) };
            }
            if part.len() as u64 > self.max_file || ctx.is_cancelled() {
                return Err(refusal());
            }
        }
        Ok(part)
    }
}

/// The formats that the providers take.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
