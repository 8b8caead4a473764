//! Shows a file to a model, as lines or as an image.

use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;

use agent_core::message::Media;
use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError};
use cap_std::fs::File;
use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::text::{binary, encoding_named, malformed};
use super::{Folder, cannot};

const PIECE_BYTES: usize = 64 << 10;

/// A range of lines, counted from 1, with both ends in it.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    pub(crate) first: usize,
    pub(crate) last: Option<usize>,
}

impl Folder {
    /// Shows `file`, which the model calls `path`.
    pub(crate) fn show(
        &self,
        ctx: &ToolContext,
        path: &str,
        file: &Path,
        lines: Lines,
        encoding: Option<&str>,
    ) -> Result<ToolOutput, ToolError> {
        if lines.first == 0 || lines.last.is_some_and(|last| last < lines.first) {
            return Err(ToolError::invalid_input(
                "Lines count from 1, and end_line cannot precede start_line.",
            ));
        }
        let encoding = encoding_named(encoding)?;
        let failed = cannot("read", path);
        let (opened, size) = self.open_file(file).map_err(&failed)?;
        let mut start = Vec::new();
        (&opened).take(12).read_to_end(&mut start).map_err(&failed)?;
        if let Some(media_type) = image_type(&start) {
            let _room = self.room_for(file, ctx)?;
            let bytes = self.bytes(file).map_err(&failed)?;
            let caption = format!("{path} is an image: {media_type}, {} bytes.", bytes.len());
            return Ok(ToolOutput::text(caption).with_media(Media::new(media_type, bytes)));
        }
        if lines.first == 1 && lines.last.is_none() {
            self.fits(size).map_err(read_less).map_err(&failed)?;
        }
        let _room = lines.last.is_none().then(|| self.room_for(file, ctx)).transpose()?;
        Ok(self.lines(ctx, &opened, lines, encoding).map_err(&failed)?.into())
    }

    /// Holds only the lines that are asked for, and reads no further.
    fn lines(
        &self,
        ctx: &ToolContext,
        file: &File,
        lines: Lines,
        encoding: &'static Encoding,
    ) -> io::Result<String> {
        let ending = line_ending(ctx, file, encoding)?;
        let mut pieces = Pieces::new(file, encoding)?;
        let mut chosen = String::new();
        let mut number = 1;
        let mut is_mid_line = false;
        while let Some(piece) = pieces.next(ctx)? {
            if piece.contains('\0') {
                return Err(binary());
            }
            for part in piece.split_inclusive(ending) {
                let line = part.strip_suffix(ending);
                is_mid_line = line.is_none();
                if number >= lines.first {
                    chosen.push_str(line.unwrap_or(part));
                }
                if is_mid_line {
                    continue;
                }
                if number >= lines.first {
                    // It may have come with the piece before.
                    if chosen.ends_with('\r') {
                        chosen.pop();
                    }
                    chosen.push('\n');
                }
                if Some(number) == lines.last {
                    return self.fits(chosen.len() as u64).map(|()| chosen).map_err(read_less);
                }
                number += 1;
            }
            self.fits(chosen.len() as u64).map_err(read_less)?;
        }
        if pieces.is_malformed {
            return Err(malformed(number, pieces.decoder.encoding()));
        }
        if chosen.is_empty() && lines.first > 1 {
            let total = number - 1 + usize::from(is_mid_line);
            let cause = format!("it has {total} lines, so no line {}", lines.first);
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        Ok(chosen)
    }
}

fn read_less(too_large: io::Error) -> io::Error {
    io::Error::new(too_large.kind(), format!("{too_large}. Read less of it, with start_line and end_line"))
}

/// By the rule of [`ends_lines_in_cr`](super::text::ends_lines_in_cr).
fn line_ending(ctx: &ToolContext, file: &File, encoding: &'static Encoding) -> io::Result<char> {
    let mut pieces = Pieces::new(file, encoding)?;
    while let Some(piece) = pieces.next(ctx)? {
        if piece.contains('\n') || piece.contains('\0') {
            return Ok('\n');
        }
    }
    Ok('\r')
}

/// A file's text from its start, up to its end or the first bytes that are not in its encoding.
struct Pieces<'a> {
    file: &'a File,
    decoder: Decoder,
    has_ended: bool,
    is_malformed: bool,
}

impl<'a> Pieces<'a> {
    fn new(mut file: &'a File, encoding: &'static Encoding) -> io::Result<Self> {
        file.rewind()?;
        Ok(Self { file, decoder: encoding.new_decoder(), has_ended: false, is_malformed: false })
    }

    fn next(&mut self, ctx: &ToolContext) -> io::Result<Option<String>> {
        if ctx.is_cancelled() {
            return Err(io::Error::other("the call was given up"));
        }
        if self.has_ended || self.is_malformed {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(PIECE_BYTES);
        self.has_ended = self.file.take(PIECE_BYTES as u64).read_to_end(&mut bytes)? < PIECE_BYTES;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(&bytes, &mut text, self.has_ended);
        self.is_malformed = result != DecoderResult::InputEmpty;
        // What follows the fault can still show that the file is binary.
        if self.is_malformed && self.decoder.encoding().is_ascii_compatible() && bytes.contains(&0) {
            return Err(binary());
        }
        Ok(Some(text))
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
