//! The AI SDK's UI message stream.

mod history;
mod request;
mod stream;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub(super) use self::history::history;
use self::request::Held;
use self::stream::Chunks;
use super::feed::Reader;
use super::refusal::Refusal;
use super::session::{Caller, Session};
use super::sse;

pub(super) async fn turn(caller: Caller, body: Vec<u8>) -> Result<Response, Refusal> {
    let (conversation, input, held) = request::read(&body)?;
    drop(body);
    Ok(respond(caller.in_conversation(conversation)?.take(input).await?, held))
}

pub(super) async fn pick_up(session: Session) -> Result<Response, Refusal> {
    Ok(match session.pick_up().await? {
        Some(reader) => respond(reader, None),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

fn respond(reader: Reader, held: Option<Held>) -> Response {
    let chunks = Chunks::new(&reader.message_id, held);
    ([("x-vercel-ai-ui-message-stream", "v1")], sse::respond(reader, chunks)).into_response()
}
