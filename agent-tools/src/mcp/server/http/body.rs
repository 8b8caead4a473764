//! Reads the body of a request, and screens it before the SDK parses it.

use std::borrow::Cow;
use std::time::Duration;

use agent_core::Catalog;
use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::sync::watch;

use crate::mcp::server::Server;
use crate::mcp::server::screening::{Weight, refusal, screen};
use crate::mcp::wire::outline::Outline;
use crate::support::http_server::body::BodyReader;

const LONGEST_READ: Duration = Duration::from_secs(30);
const MOST_AT_ONCE: usize = 64 << 20;

pub(super) struct Bodies {
    reader: BodyReader,
    catalog: watch::Receiver<Catalog>,
}

impl Bodies {
    pub(super) fn new(server: &Server) -> Self {
        let reader = BodyReader::new(server.max_body, MOST_AT_ONCE, LONGEST_READ);
        Self { reader, catalog: server.catalog.clone() }
    }

    pub(super) async fn read(&self, body: Body) -> Result<(Vec<u8>, Weight), Box<Response>> {
        let bytes = self.reader.read(body).await?;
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
}
