//! What a successful call gives back.

pub(crate) mod cut;
mod finite;

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};

use super::ToolError;
use crate::message::{Media, ToolCall, ToolResult};

/// The result of a call: text or JSON, and any images and files. It displays as the model sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    shown: String,
    is_json: bool,
    is_cut: bool,
    /// All of the text, when what is shown was cut.
    #[serde(skip)]
    whole: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    media: Vec<Media>,
}

impl ToolOutput {
    /// A result of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { shown: text.into(), ..Self::default() }
    }

    /// A result of JSON. A string becomes plain text, and a number that is not finite is an error.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self, ToolError> {
        let json = serde_json::to_string(value).map_err(ToolError::internal)?;
        // serde_json writes NaN and the infinities as `null`, so only then is a second look needed.
        if json.contains("null") && !finite::is_finite(value) {
            return Err(ToolError::failed("The tool ran, but its result has a number that is not finite."));
        }
        Self::from_json_text(json)
    }

    fn from_json_text(json: String) -> Result<Self, ToolError> {
        if json.starts_with('"') {
            return serde_json::from_str::<String>(&json).map(Self::text).map_err(ToolError::internal);
        }
        Ok(Self { shown: json, is_json: true, ..Self::default() })
    }

    /// Adds an image or a file.
    #[must_use]
    pub fn with_media(mut self, media: Media) -> Self {
        self.media.push(media);
        self
    }

    /// The text that the model sees, which may have been cut.
    pub fn as_str(&self) -> &str {
        &self.shown
    }

    /// All of the text, even if the model sees less. A direct call always has it. A run keeps 64 MiB
    /// of its cut results whole, and saves none of them.
    pub fn whole(&self) -> Option<&str> {
        if self.is_cut { self.whole.as_deref() } else { Some(&self.shown) }
    }

    pub(crate) fn forget_whole(&mut self) {
        self.whole = None;
    }

    /// Whether the text is JSON. It still is after a cut.
    pub fn is_json(&self) -> bool {
        self.is_json
    }

    /// Whether the model sees less than the tool returned.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// The images and files.
    pub fn media(&self) -> &[Media] {
        &self.media
    }

    /// Reads the whole result, never the cut one, as the type that the tool returned.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        let whole = self
            .whole()
            .ok_or_else(|| serde_json::Error::custom("the result was cut, and the rest is gone"))?;
        if self.is_json { serde_json::from_str(whole) } else { serde_json::from_value(whole.into()) }
    }

    /// Cuts what is shown to `most` bytes. `keep` may store the whole text, and return its id.
    pub(crate) fn limited(mut self, most: usize, keep: impl FnOnce(&Arc<str>) -> Option<String>) -> Self {
        if self.shown.len() > most {
            let whole = self.whole.take().unwrap_or_else(|| Arc::from(std::mem::take(&mut self.shown)));
            let id = keep(&whole);
            let cut = if self.is_json { cut::json } else { cut::text };
            self.shown = cut(&whole, most, id.as_deref());
            (self.whole, self.is_cut) = (Some(whole), true);
        }
        self
    }

    pub(crate) fn to_result(&self, call: &ToolCall) -> ToolResult {
        ToolResult { is_json: self.is_json, media: self.media.clone(), ..ToolResult::new(call, &self.shown) }
    }
}

impl fmt::Display for ToolOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<Media> for ToolOutput {
    fn from(media: Media) -> Self {
        vec![media].into()
    }
}

impl From<Vec<Media>> for ToolOutput {
    fn from(media: Vec<Media>) -> Self {
        Self { media, ..Self::default() }
    }
}
