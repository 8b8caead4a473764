//! Media as the APIs take it, encoded as it is written.

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};

use crate::message::Media;

pub(crate) struct Base64<'a>(pub(crate) &'a Media);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0.bytes(), &BASE64_STANDARD))
    }
}

pub(crate) struct DataUrl<'a>(pub(crate) &'a Media);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data = Base64Display::new(self.0.bytes(), &BASE64_STANDARD);
        serializer.collect_str(&format_args!("data:{};base64,{data}", self.0.media_type()))
    }
}

pub(crate) fn is_common_image(media: &Media) -> bool {
    matches!(media.media_type(), "image/png" | "image/jpeg" | "image/gif" | "image/webp")
}

pub(crate) fn is_image_or_pdf(media: &Media) -> bool {
    is_common_image(media) || media.media_type() == "application/pdf"
}
