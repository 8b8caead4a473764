//! AG-UI.

mod request;
mod snapshot;
mod stream;

use axum::http::StatusCode;
use axum::response::Response;
use futures_util::stream::iter;
use serde_json::json;

use self::request::RunInput;
use self::stream::Events;
use super::input::Input;
use super::refusal::Refusal;
use super::session::{Caller, Session};
use super::sse;

pub(super) async fn turn(caller: Caller, body: Vec<u8>) -> Result<Response, Refusal> {
    let (run, input) = request::read(&body)?;
    drop(body);
    let session = caller.in_conversation(run.thread_id.clone())?;
    let Input { prompt, answers } = &input;
    let is_continuing = prompt.is_none();
    if is_continuing && answers.is_empty() {
        return restore(&session, run).await;
    }
    match session.take(input).await {
        Ok(reader) => {
            let events = Events::new(run, &reader.message_id, is_continuing);
            Ok(sse::respond(reader, events))
        }
        // The client keeps its interrupts until a run finishes, so one that repeats itself must not get an error.
        Err(refusal) if is_continuing && refusal.status == StatusCode::CONFLICT => {
            restore(&session, run).await
        }
        Err(refusal) => Err(refusal),
    }
}

/// For a request with nothing new: replaces the client's history with the server's, and streams the last turn.
async fn restore(session: &Session, run: RunInput) -> Result<Response, Refusal> {
    let under_way = session.pick_up().await?;
    let transcript = session.transcript(|_| true).await?;
    // An interrupt's id begins with that of its call.
    let was_asked = |id: &String| {
        transcript
            .calls()
            .any(|call| id.starts_with(&format!("{}:", call.id)) || id.starts_with(&format!("{}/", call.id)))
    };
    if !run.resolved.iter().all(was_asked) {
        let error = json!({ "type": "RUN_ERROR", "message": "The run resolves an interrupt that this thread never had." });
        return Ok(sse::events(iter([run.started().to_string(), error.to_string()])));
    }
    if transcript.is_empty() {
        let snapshot = json!({ "type": "MESSAGES_SNAPSHOT", "messages": [] });
        let events = [run.started(), snapshot, run.finished(json!({ "type": "success" }))];
        return Ok(sse::events(iter(events.map(|event| event.to_string()))));
    }
    let reader = under_way.map_or_else(|| session.replay(&transcript), Ok)?;
    let messages = snapshot::before(&reader.message_id, &transcript, &session.caller.agent()?);
    let mut events = Events::new(run, &reader.message_id, false);
    events.push(json!({ "type": "MESSAGES_SNAPSHOT", "messages": messages }));
    Ok(sse::respond(reader, events))
}
