//! Files between a browser and a conversation.

use agent_core::message::Media;
use base64::prelude::{BASE64_STANDARD, Engine};
use data_url::mime::Mime;
use data_url::{DataUrl, forgiving_base64};

use super::refusal::Refusal;

const LARGEST: usize = 10 << 20;
const LONGEST_NAME: usize = 255;

/// Any other URL would be fetched with the server's rights.
pub(super) fn from_url(url: &str, media_type: Option<&str>, name: Option<String>) -> Result<Media, Refusal> {
    let url = DataUrl::process(url).map_err(|_| not_inline())?;
    let (bytes, _) = url.decode_to_vec().map_err(|_| not_base64())?;
    let own_type = essence(url.mime_type());
    checked(media_type.filter(|given| !given.is_empty()).unwrap_or(&own_type), bytes, name)
}

pub(super) fn from_base64(data: &str, media_type: &str, name: Option<String>) -> Result<Media, Refusal> {
    checked(media_type, forgiving_base64::decode_to_vec(data.as_bytes()).map_err(|_| not_base64())?, name)
}

pub(super) fn to_base64(media: &Media) -> String {
    BASE64_STANDARD.encode(media.bytes())
}

pub(super) fn to_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type(), to_base64(media))
}

pub(super) fn not_inline() -> Refusal {
    Refusal::bad("An attachment has to come with its bytes, as in a `data:` URL. The server fetches none.")
}

fn not_base64() -> Refusal {
    Refusal::bad("An attachment is not valid base64.")
}

fn essence(mime: &Mime) -> String {
    format!("{}/{}", mime.type_, mime.subtype)
}

fn checked(media_type: &str, bytes: Vec<u8>, name: Option<String>) -> Result<Media, Refusal> {
    if bytes.len() > LARGEST {
        return Err(Refusal::too_large(format!("An attachment has more than the limit of {LARGEST} bytes.")));
    }
    if media_type.len().max(name.as_ref().map_or(0, String::len)) > LONGEST_NAME {
        return Err(Refusal::bad(format!(
            "An attachment's name or type has more than {LONGEST_NAME} bytes."
        )));
    }
    let mime = media_type.parse().map_err(|_| Refusal::bad("An attachment's type is not a media type."))?;
    Ok(name.into_iter().fold(Media::new(essence(&mime), bytes), Media::with_name))
}
