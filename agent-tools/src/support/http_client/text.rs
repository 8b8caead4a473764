//! The text of a body, in the charset that it declares.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use regex::bytes::Regex;
use reqwest::header::{CONTENT_TYPE, HeaderName};

use super::exchange::Received;

/// Browsers look at 1024 bytes first, and start again if they meet the tag later.
const DECLARED_WITHIN: usize = 16 << 10;

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?is-u)<!--.*?-->|<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)"#;
    Regex::new(pattern).expect("a pattern")
});

pub(crate) struct Text {
    pub(crate) text: String,
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    pub(crate) is_html: bool,
    /// The body is not text, and `text` is empty.
    #[cfg_attr(not(feature = "openapi"), expect(dead_code))]
    pub(crate) is_binary: bool,
    /// What a reader should know about it.
    pub(crate) note: Option<String>,
}

impl Received {
    /// All the values of one header.
    pub(crate) fn header_text(&self, name: &HeaderName) -> String {
        let values = self.headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn text(&self) -> Text {
        let media_type = self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
        let media_type: Option<&Mime> = media_type.as_ref();
        let start = &self.body[..self.body.len().min(DECLARED_WITHIN)];
        let is_html = match media_type {
            Some(media_type) => matches!(media_type.subtype().as_str(), "html" | "xhtml"),
            None => start.trim_ascii_start().starts_with(b"<"),
        };
        let is_xml = media_type.is_some_and(|it| it.subtype() == mime::XML || it.suffix() == Some(mime::XML));
        let in_header =
            media_type.and_then(|it| Encoding::for_label(it.get_param(mime::CHARSET)?.as_str().as_bytes()));
        let in_body = || {
            let label = DECLARATION.captures_iter(start).find_map(|found| found.get(1))?;
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding).filter(|_| is_html || is_xml)
        };
        let (text, encoding, malformed) = in_header.or_else(in_body).unwrap_or(UTF_8).decode(&self.body);
        let is_binary_type = media_type.is_some_and(|it| {
            it.subtype() == mime::PDF
                || !is_xml && matches!(it.type_().as_str(), "image" | "audio" | "video" | "font")
        });
        if is_binary_type || !is_html && text.contains('\0') {
            let media_type = media_type.map_or("binary", Mime::essence_str);
            let note = format!("The body is not text: {media_type}, {} bytes.", self.body.len());
            return Text { text: String::new(), is_html: false, is_binary: true, note: Some(note) };
        }
        let note = (malformed && self.cut.is_none())
            .then(|| format!("Some bytes are not {}, and are shown as \u{FFFD}.", encoding.name()));
        Text { text: text.into_owned(), is_html, is_binary: false, note }
    }
}
