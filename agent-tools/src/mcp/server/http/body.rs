//! Reads the body of a request, within limits on its size, its time and all bodies together.

use std::borrow::Cow;
use std::time::Duration;

use agent_core::Catalog;
use axum::Json;
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, watch};

use super::endpoint::unavailable;
use crate::mcp::server::Server;
use crate::mcp::server::screening::{Weight, refusal, screen};
use crate::mcp::wire::outline::Outline;

const LONGEST_READ: Duration = Duration::from_secs(30);
const MOST_AT_ONCE: usize = 64 << 20;
/// So much of a body is always read, so that unfinished large ones hold up no ordinary call.
const ALWAYS_READ: usize = 32 << 10;

pub(super) struct Bodies {
    most: usize,
    room: Semaphore,
    catalog: watch::Receiver<Catalog>,
}

impl Bodies {
    pub(super) fn new(server: &Server) -> Self {
        let room = Semaphore::new(server.max_body.clamp(MOST_AT_ONCE, Semaphore::MAX_PERMITS));
        Self { most: server.max_body, room, catalog: server.catalog.clone() }
    }

    pub(super) async fn read(&self, body: Body) -> Result<(Vec<u8>, Weight), Box<Response>> {
        let late = |_| {
            let why = format!("The body did not arrive within {LONGEST_READ:?}.");
            (StatusCode::REQUEST_TIMEOUT, why).into_response()
        };
        let bytes = tokio::time::timeout(LONGEST_READ, self.collect(body)).await.map_err(late)??;
        let catalog = self.catalog.borrow().clone();
        match screen(&bytes, &catalog) {
            Ok((Cow::Owned(sealed), weight)) => Ok((sealed, weight)),
            Ok((Cow::Borrowed(_), weight)) => Ok((bytes, weight)),
            Err(why) => {
                let refusal = Json(refusal(&why, Outline::of(&bytes).id()));
                Err((StatusCode::BAD_REQUEST, refusal).into_response().into())
            }
        }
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
