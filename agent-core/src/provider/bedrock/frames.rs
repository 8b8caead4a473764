//! AWS's binary event stream.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use bytes::BytesMut;
use serde_json::{Value, json};

use crate::provider::wire::{Event, Failure, Framing, OnEvent, bad_response, cut_off, parse_text};

#[derive(Default)]
pub(super) struct Frames {
    decoder: MessageFrameDecoder,
    unread: BytesMut,
    is_inside_frame: bool,
}

impl Framing for Frames {
    fn push(&mut self, bytes: Option<&[u8]>, on_event: &mut OnEvent<'_>) -> Result<(), Failure> {
        let Some(bytes) = bytes else { return if self.is_inside_frame { Err(cut_off()) } else { Ok(()) } };
        self.unread.extend_from_slice(bytes);
        while !self.unread.is_empty() {
            self.is_inside_frame = true;
            let frame = self.decoder.decode_frame(&mut self.unread);
            let frame =
                frame.map_err(|error| bad_response(format!("the event stream is damaged: {error}")))?;
            let DecodedFrame::Complete(message) = frame else { break };
            self.is_inside_frame = false;

            let header = |name: &str| {
                let found = message.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(found.value().as_string().ok()?.as_str())
            };
            let data = parse_text(message.payload())?;
            if let Some(kind) = header(":exception-type").or(header(":error-code")) {
                let payload: Value = serde_json::from_str(data).unwrap_or_default();
                let text = header(":error-message").or(payload["message"].as_str()).unwrap_or(kind);
                return Err(Failure::reported(None, &json!({"type": kind, "message": text}).to_string()));
            }
            on_event(Event { name: header(":event-type").unwrap_or_default(), data })?;
        }
        Ok(())
    }
}
