//! The routes, and whose each request is.

use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::Values;
use axum::extract::{FromRequestParts, Path, Query, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, LINK};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::session::{Caller, Session};
use super::{Chat, ag_ui, ai_sdk, origins};
use crate::support::http_server::body::BodyReader;

const MOST_BODIES_AT_ONCE: usize = 256 << 20;
const LONGEST_READ: Duration = Duration::from_secs(120);
const USUAL_PAGE: usize = 100;
const LONGEST_PAGE: usize = 1000;

#[derive(Clone)]
pub(super) struct Shared {
    chat: Arc<Chat>,
    bodies: Arc<BodyReader>,
}

pub(super) fn router<S: Clone + Send + Sync + 'static>(chat: Chat) -> Router<S> {
    let bodies = Arc::new(BodyReader::new(chat.max_body, MOST_BODIES_AT_ONCE, LONGEST_READ));
    Router::new()
        .route("/api/chat", post(ai_sdk_turn).get(list))
        .route("/api/chat/{id}", get(history).delete(delete))
        .route("/api/chat/{id}/stream", get(ai_sdk::pick_up))
        .route("/api/chat/{id}/stop", post(stop))
        .route("/ag-ui", post(ag_ui_turn))
        .with_state(Shared { chat: Arc::new(chat), bodies })
}

impl FromRequestParts<Shared> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, Shared { chat, .. }: &Shared) -> Result<Self, Refusal> {
        if origins::is_foreign(&request.headers, &chat.origins) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, origins::FOREIGN));
        }
        let values = request.extensions.get::<Values>().cloned().unwrap_or_default();
        let runs = match values.owner() {
            Some(owner) => chat.runs.owned_by(owner),
            None if chat.is_for_operator => chat.runs.clone(),
            None => {
                let message = "Nobody is signed in: no layer has given this request `Values` with an owner.";
                return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
            }
        };
        Ok(Self { chat: chat.clone(), values, runs })
    }
}

#[derive(Deserialize)]
struct InPath {
    id: String,
}

impl FromRequestParts<Shared> for Session {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, shared: &Shared) -> Result<Self, Refusal> {
        let caller = Caller::from_request_parts(request, shared).await?;
        // By its name, since the routes may be nested in a path that has parameters of its own.
        let path = Path::<InPath>::from_request_parts(request, shared).await;
        caller.in_conversation(path.map_err(|rejection| Refusal::bad(rejection.body_text()))?.0.id)
    }
}

/// A form of another site cannot send this type.
fn is_json(headers: &HeaderMap) -> bool {
    let given = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case("application/json"))
}

async fn json_body(shared: &Shared, request: Request) -> Result<Vec<u8>, Response> {
    if !is_json(request.headers()) {
        let message = "Send the request with `content-type: application/json`.";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message).into_response());
    }
    shared.bodies.read(request.into_body()).await.map_err(|refusal| *refusal)
}

async fn ai_sdk_turn(
    caller: Caller,
    State(shared): State<Shared>,
    request: Request,
) -> Result<Response, Response> {
    Ok(ai_sdk::turn(caller, json_body(&shared, request).await?).await.into_response())
}

async fn ag_ui_turn(
    caller: Caller,
    State(shared): State<Shared>,
    request: Request,
) -> Result<Response, Response> {
    Ok(ag_ui::turn(caller, json_body(&shared, request).await?).await.into_response())
}

#[derive(Deserialize)]
struct Paging {
    cursor: Option<String>,
    limit: Option<usize>,
}

async fn list(caller: Caller, Query(Paging { cursor, limit }): Query<Paging>) -> Result<Response, Refusal> {
    let limit = limit.unwrap_or(USUAL_PAGE).min(LONGEST_PAGE);
    let decoded = |cursor| String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
    let cursor =
        cursor.map(|cursor| decoded(cursor).ok_or_else(|| Refusal::bad("That is not a page's cursor.")));
    let page = caller.runs.conversations(cursor.transpose()?.as_deref(), limit).await?;
    let listed = page.conversations.iter().map(|conversation| {
        let updated_at = jiff::Timestamp::try_from(conversation.updated_at).unwrap_or_default();
        json!({ "id": conversation.id, "updatedAt": updated_at.to_string() })
    });
    let link =
        |next| format!("<?limit={limit}&cursor={}>; rel=\"next\"", BASE64_URL_SAFE_NO_PAD.encode(next));
    Ok((page.next.map(|next| [(LINK, link(next))]), private(listed.collect())).into_response())
}

async fn history(session: Session) -> Result<Response, Refusal> {
    let transcript = session.transcript(|_| true).await?;
    if transcript.is_empty() {
        return Err(Refusal::no_such_conversation());
    }
    Ok(private(ai_sdk::history(&transcript, &session.caller.agent()?)))
}

fn private(items: Vec<Value>) -> Response {
    ([(CACHE_CONTROL, "no-store")], Json(items)).into_response()
}

async fn stop(session: Session) -> Result<StatusCode, Refusal> {
    Ok(if session.stop().await? { StatusCode::NO_CONTENT } else { StatusCode::ACCEPTED })
}

async fn delete(session: Session) -> Result<StatusCode, Refusal> {
    let stopped = session.stop().await;
    // A conversation that cannot be read, or has been rewound to nothing, still has text to erase.
    session.caller.runs.delete_conversation(&session.key.conversation).await?;
    match stopped {
        Err(refusal) if refusal.status == StatusCode::NOT_FOUND => Err(refusal),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}
