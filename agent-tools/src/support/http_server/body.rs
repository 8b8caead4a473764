//! Reads the body of a request, within limits on its size, its time and all bodies together.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::sync::Semaphore;

use super::unavailable;

/// So much of a body is always read, so that unfinished large ones hold up no ordinary call.
const ALWAYS_READ: usize = 32 << 10;

pub(crate) struct BodyReader {
    most: usize,
    longest: Duration,
    room: Semaphore,
}

impl BodyReader {
    /// `most` is for one body, and `most_at_once` for all that are being read. Both are in bytes.
    pub(crate) fn new(most: usize, most_at_once: usize, longest: Duration) -> Self {
        Self { most, longest, room: Semaphore::new(most.clamp(most_at_once, Semaphore::MAX_PERMITS)) }
    }

    pub(crate) async fn read(&self, body: Body) -> Result<Vec<u8>, Box<Response>> {
        let late = |_| {
            let why = format!("The body did not arrive within {:?}.", self.longest);
            (StatusCode::REQUEST_TIMEOUT, why).into_response()
        };
        tokio::time::timeout(self.longest, self.collect(body)).await.map_err(late)?
    }

    async fn collect(&self, body: Body) -> Result<Vec<u8>, Box<Response>> {
        let too_large = || {
            let why = format!("The body has more than the limit of {} bytes.", self.most);
            (StatusCode::PAYLOAD_TOO_LARGE, why).into_response().into()
        };
        if body.size_hint().lower() > self.most as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        let busy = |_| unavailable("Too many large bodies are being read.");
        let mut held = self.room.try_acquire_many(0).map_err(busy)?;
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| (StatusCode::BAD_REQUEST, "The body broke off.").into_response())?;
            if bytes.len() + chunk.len() > self.most {
                return Err(too_large());
            }
            if bytes.len() + chunk.len() > ALWAYS_READ {
                held.merge(
                    self.room.try_acquire_many(chunk.len().try_into().unwrap_or(u32::MAX)).map_err(busy)?,
                );
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}
