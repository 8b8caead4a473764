//! Images and files.

use std::fmt;
use std::sync::Arc;

use base64::display::Base64Display;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::attachments;

/// The bytes of an image or a file. A cheap clone.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct Media {
    media_type: String,
    #[serde(default)]
    name: Option<String>,
    #[serde(deserialize_with = "read_bytes")]
    bytes: Arc<[u8]>,
}

impl Media {
    /// Bytes of a media type such as `image/png` or `application/pdf`.
    pub fn new(media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { media_type: media_type.into().to_ascii_lowercase(), name: None, bytes: bytes.into() }
    }

    /// Gives it a file name.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    #[cfg(feature = "_http")]
    pub(crate) fn relabel(&mut self, media_type: &str) {
        self.media_type = media_type.into();
    }

    /// The media type, in lower case.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The file name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether the media type is that of an image.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Media")
            .field("media_type", &self.media_type)
            .field("name", &self.name)
            .field("length", &self.bytes.len())
            .finish()
    }
}

impl Serialize for Media {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Media", 2 + usize::from(self.name.is_some()))?;
        fields.serialize_field("media_type", &self.media_type)?;
        if self.name.is_some() {
            fields.serialize_field("name", &self.name)?;
        } else {
            fields.skip_field("name")?;
        }
        // Only the bytes give way to the placeholder, so that serde can still flatten or tag the struct.
        match attachments::attach(self) {
            Some(placeholder) => fields.serialize_field("bytes", &placeholder)?,
            None => {
                let encoded = Base64Display::new(&self.bytes, &BASE64_STANDARD);
                fields.serialize_field("bytes", &format_args!("{encoded}"))?;
            }
        }
        fields.end()
    }
}

fn read_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    let text = String::deserialize(deserializer)?;
    match attachments::find(&text) {
        Some(attached) => Ok(attached.bytes),
        None => BASE64_STANDARD.decode(text).map(Arc::from).map_err(de::Error::custom),
    }
}
