//! What a successful call gives back.

pub(crate) mod cut;
mod finite;

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};

use super::ToolError;
use crate::message::{Media, ToolCall, ToolResult, attachments};

/// The result of a call: text or JSON, and any images and files. It displays as the model sees it.
///
/// ```
/// use agent_core::ToolOutput;
///
/// let output = ToolOutput::json(&[3, 5, 8])?;
/// assert!(output.is_json());
/// assert_eq!(output.as_str(), "[3,5,8]");
/// assert_eq!(output.decode::<Vec<u32>>()?, [3, 5, 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolOutput(Box<Inner>);

// Boxed because a result goes up through many layers, and then does so in a register.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Inner {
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
        Self(Box::new(Inner { shown: text.into(), ..Inner::default() }))
    }

    /// A result of JSON. A string becomes plain text. Each [`Media`] in the value is attached, and the JSON
    /// has a placeholder for its bytes.
    ///
    /// # Errors
    ///
    /// `Failed` if `value` has a number that is not finite, and `Internal` if it cannot be serialised as
    /// JSON.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self, ToolError> {
        let (json, media) = attachments::with_list(|| serde_json::to_string(value));
        let json = json.map_err(ToolError::internal)?;
        // With a list of its own, so that no media is encoded for it.
        let is_finite = || attachments::with_list(|| finite::is_finite(value)).0;
        // serde_json writes NaN and the infinities as `null`, so only then is a second look needed.
        if has_null(&json) && !is_finite() {
            return Err(ToolError::failed("The tool ran, but its result has a number that is not finite."));
        }
        Self::from_json_text(json, media)
    }

    #[inline]
    pub(crate) fn of_scalar(json: String) -> Self {
        Self(Box::new(Inner { shown: json, is_json: true, ..Inner::default() }))
    }

    #[inline]
    fn from_json_text(json: String, media: Vec<Media>) -> Result<Self, ToolError> {
        let is_json = !json.starts_with('"');
        let shown = if is_json { json } else { serde_json::from_str(&json).map_err(ToolError::internal)? };
        Ok(Self(Box::new(Inner { shown, is_json, media, ..Inner::default() })))
    }

    /// Adds an image or a file.
    #[must_use]
    pub fn with_media(mut self, media: Media) -> Self {
        self.0.media.push(media);
        self
    }

    /// The text that the model sees, which may have been cut.
    pub fn as_str(&self) -> &str {
        &self.0.shown
    }

    /// All of the text, even if the model sees less. A direct call always has it. A run keeps 64 MiB
    /// of its cut results whole, and saves none of them.
    pub fn whole(&self) -> Option<&str> {
        if self.0.is_cut { self.0.whole.as_deref() } else { Some(&self.0.shown) }
    }

    pub(crate) fn forget_whole(&mut self) {
        self.0.whole = None;
    }

    /// Whether the text is JSON. It still is after a cut.
    pub fn is_json(&self) -> bool {
        self.0.is_json
    }

    /// Whether the model sees less than the tool returned.
    pub fn is_cut(&self) -> bool {
        self.0.is_cut
    }

    /// The images and files.
    pub fn media(&self) -> &[Media] {
        &self.0.media
    }

    /// Reads the whole result, never the cut one, as the type that the tool returned.
    ///
    /// # Errors
    ///
    /// If the result is not a `T`, or if it was cut and the [whole](Self::whole) is no longer kept.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        let whole = self
            .whole()
            .ok_or_else(|| serde_json::Error::custom("the result was cut, and the rest is gone"))?;
        if !self.0.is_json {
            return serde_json::from_value(whole.into());
        }
        let read = || {
            self.0.media.iter().for_each(|media| drop(attachments::attach(media)));
            serde_json::from_str(whole)
        };
        attachments::with_list(read).0
    }

    #[inline]
    pub(crate) fn is_text_within(&self, most: usize) -> bool {
        self.0.shown.len() <= most && self.0.media.is_empty()
    }

    /// Cuts what is shown to `most` bytes. `keep` may store the whole text, and return its id.
    pub(crate) fn limited(mut self, most: usize, keep: impl FnOnce(&Arc<str>) -> Option<String>) -> Self {
        if self.0.shown.len() > most {
            let whole = self.0.whole.take().unwrap_or_else(|| Arc::from(std::mem::take(&mut self.0.shown)));
            let id = keep(&whole);
            let cut = if self.0.is_json { cut::json } else { cut::text };
            self.0.shown = cut(&whole, most, id.as_deref());
            self.0.whole = Some(whole);
            self.0.is_cut = true;
        }
        self
    }

    pub(crate) fn to_result(&self, call: &ToolCall) -> ToolResult {
        ToolResult {
            is_json: self.0.is_json,
            media: self.0.media.clone(),
            ..ToolResult::new(call, &self.0.shown)
        }
    }
}

fn has_null(json: &str) -> bool {
    // Setting a search up takes longer than this does on a short result.
    json.as_bytes().contains(&b'u') && json.contains("null")
}

impl fmt::Display for ToolOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.shown)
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
        Self(Box::new(Inner { media, ..Inner::default() }))
    }
}
