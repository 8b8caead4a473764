//! A turn as a response of server-sent events.

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::feed::Reader;
use super::item::Item;

/// Puts items into a protocol's events.
pub(super) trait Encoder: Send + 'static {
    /// The data of a last event, for a protocol that has one.
    const LAST: Option<&'static str>;

    /// `is_earlier` says that the item is from before this request.
    fn encode(&mut self, item: Item, is_earlier: bool);

    fn take_events(&mut self) -> Vec<Value>;
}

pub(super) fn respond<E: Encoder>(reader: Reader, mut encoder: E) -> Response {
    let first = stream::iter(encoder.take_events());
    let batches = stream::unfold((reader, encoder), async |(mut reader, mut encoder)| {
        for (item, is_earlier) in reader.next().await? {
            encoder.encode(item, is_earlier);
        }
        Some((stream::iter(encoder.take_events()), (reader, encoder)))
    });
    let data = first
        .chain(batches.flatten())
        .map(|event| event.to_string())
        .chain(stream::iter(E::LAST.map(Into::into)));
    events(data)
}

pub(crate) fn events(data: impl futures_util::Stream<Item = String> + Send + 'static) -> Response {
    let events = data.map(|data| Ok::<_, std::convert::Infallible>(Event::default().data(data)));
    // nginx would otherwise hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}
