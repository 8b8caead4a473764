//! Judges an attachment by its bytes, against the limits that a provider publishes.

use crate::message::Media;

/// Claude takes smaller images once a request has more than this many.
const MANY_IMAGES: usize = 20;

#[derive(Clone, Copy)]
pub(crate) struct MediaLimits {
    image_bytes: usize,
    document_bytes: usize,
    longest_side: u32,
    longest_side_of_many: u32,
    /// In one turn.
    images: usize,
    documents: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Fit,
    /// Its bytes are of this type.
    Mislabelled(&'static str),
    Unfit(&'static str),
}

impl MediaLimits {
    pub(crate) const NONE: Self = Self {
        image_bytes: usize::MAX,
        document_bytes: usize::MAX,
        longest_side: u32::MAX,
        longest_side_of_many: u32::MAX,
        images: usize::MAX,
        documents: usize::MAX,
    };

    /// An image may have 10 MiB as base64.
    pub(crate) const CLAUDE: Self = Self {
        image_bytes: (10 << 20) / 4 * 3,
        longest_side: 8000,
        longest_side_of_many: 2000,
        ..Self::NONE
    };

    pub(crate) const CONVERSE: Self = Self {
        image_bytes: 3840 << 10,
        document_bytes: 4608 << 10,
        images: 20,
        documents: 5,
        ..Self::CLAUDE
    };

    /// The limits for a request that has this many images.
    pub(super) fn for_images(self, count: usize) -> Self {
        if count > MANY_IMAGES { Self { longest_side: self.longest_side_of_many, ..self } } else { self }
    }

    /// Judges the next attachment of a turn, and counts it if it fits.
    pub(super) fn admit(&mut self, media: &Media) -> Verdict {
        let declared = media.media_type();
        // Text is sent as text, whatever it begins with.
        if declared.starts_with("text/") || declared.ends_with("json") || declared.ends_with("xml") {
            return Verdict::Fit;
        }
        let bytes = media.bytes();
        let actual = media_type_of(bytes);
        let (most_bytes, left) = if actual.unwrap_or(declared).starts_with("image/") {
            (self.image_bytes, &mut self.images)
        } else {
            (self.document_bytes, &mut self.documents)
        };
        if bytes.is_empty() {
            Verdict::Unfit("it is empty")
        } else if bytes.len() > most_bytes {
            Verdict::Unfit("it is larger than this model takes")
        } else if actual.and_then(|actual| longest_side(actual, bytes)) > Some(self.longest_side) {
            Verdict::Unfit("it has more pixels than this model takes")
        } else if *left == 0 {
            Verdict::Unfit("this model takes no more in one turn")
        } else {
            *left -= 1;
            actual.filter(|actual| *actual != declared).map_or(Verdict::Fit, Verdict::Mislabelled)
        }
    }
}

fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        _ => return None,
    })
}

/// For the types that screenshots and photographs have. Any other that is too large is refused, and cured.
fn longest_side(media_type: &str, bytes: &[u8]) -> Option<u32> {
    let number = |at: usize, length: usize| {
        Some(bytes.get(at..at + length)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)))
    };
    match media_type {
        "image/png" if bytes.get(12..16)? == b"IHDR" => number(16, 4).max(number(20, 4)),
        "image/jpeg" => {
            // Each segment has a marker and its length. The one that starts a frame has the size.
            let mut at = 2;
            loop {
                match number(at, 2)? {
                    0xffc0..=0xffc3 => return number(at + 5, 2).max(number(at + 7, 2)),
                    0xffc4..=0xfffe => at += 2 + number(at + 2, 2)? as usize,
                    _ => return None,
                }
            }
        }
        _ => None,
    }
}
