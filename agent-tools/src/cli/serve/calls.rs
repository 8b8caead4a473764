//! What the page lists the tools and calls one with. A call is a stream, so that it can wait for a person
//! without being made twice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::{Confirmation, PendingCall, Progress, ToolSpec, Values};
use agent_core::{Catalog, Decision, ToolError, ToolOutput};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::stream;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::cli::process::explain;
use crate::serve::sse;
use crate::support::lock;

const MOST_CALLS: u32 = 64;
const LARGEST_BODY: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Progress beyond so many unread events is dropped.
const BUFFERED: usize = 64;

#[derive(Clone)]
pub(super) struct Calls {
    catalog: Catalog,
    values: Values,
    model: Option<String>,
    room: Arc<Semaphore>,
    waiting: Arc<Mutex<HashMap<String, oneshot::Sender<Decision>>>>,
}

#[derive(Deserialize)]
struct Verdict {
    approved: bool,
    /// The answer to a question, or the reason for a denial.
    reason: Option<String>,
}

impl Calls {
    pub(super) fn new(catalog: Catalog, values: Values, model: Option<String>) -> Self {
        Self {
            catalog,
            values,
            model,
            room: Arc::new(Semaphore::new(MOST_CALLS as usize)),
            waiting: Arc::default(),
        }
    }

    pub(super) fn router(&self) -> Router {
        Router::new()
            .route("/api/tools", get(list))
            .route("/api/tools/{name}", post(call))
            .route("/api/decisions/{id}", post(decide))
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .with_state(self.clone())
    }

    pub(super) async fn finish(&self) {
        lock(&self.waiting).clear();
        let _ = self.room.acquire_many(MOST_CALLS).await;
    }

    async fn ask(self, call: PendingCall, events: mpsc::Sender<Value>) -> Decision {
        let id = uuid::Uuid::new_v4().to_string();
        let (decide, decision) = oneshot::channel();
        lock(&self.waiting).insert(id.clone(), decide);
        let request = json!({
            "type": "request",
            "id": id,
            "kind": if call.form.is_some() { "form" } else if call.is_question { "question" } else { "approval" },
            "toolName": call.name,
            "arguments": call.arguments,
            "reason": call.reason,
            "preview": call.preview,
            "form": call.form,
        });
        let asked = async { events.send(request).await.ok().and(decision.await.ok()) };
        let decision = tokio::select! {
            decision = tokio::time::timeout(LONGEST_WAIT, asked) => decision.ok().flatten(),
            () = events.closed() => None,
        };
        lock(&self.waiting).remove(&id);
        decision.unwrap_or_else(|| Decision::deny("Nobody decided."))
    }
}

async fn list(State(calls): State<Calls>) -> Response {
    match calls.catalog.offered_to(&calls.values).await {
        Ok(offered) => {
            let tools: Vec<Value> = offered.specs().map(describe).collect();
            Json(json!({ "model": calls.model, "tools": tools })).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.cause().unwrap_or_else(|| error.to_string()))
            .into_response(),
    }
}

fn describe(spec: &ToolSpec) -> Value {
    let effects = [
        (spec.is_read_only(), "read-only"),
        (!spec.is_read_only(), "writes"),
        (spec.is_idempotent() && !spec.is_read_only(), "idempotent"),
        (spec.is_destructive(), "destructive"),
        (spec.confirmation() == Confirmation::Always, "needs approval"),
        (spec.confirmation() == Confirmation::Sometimes, "may need approval"),
        (spec.is_open_world(), "open world"),
        (spec.is_publishing(), "publishes"),
        (spec.has_private_output(), "private output"),
        (spec.is_external(), "runs in the client"),
    ];
    let effects: Vec<&str> =
        effects.into_iter().filter_map(|(holds, effect)| holds.then_some(effect)).collect();
    json!({
        "name": spec.name(),
        "title": spec.title(),
        "description": spec.description(),
        "effects": effects,
        "schema": spec.input_schema(),
    })
}

async fn call(
    State(calls): State<Calls>,
    Path(name): Path<String>,
    Json(arguments): Json<Box<RawValue>>,
) -> Response {
    let Ok(place) = calls.room.clone().try_acquire_owned() else {
        return (StatusCode::TOO_MANY_REQUESTS, format!("The limit of {MOST_CALLS} calls is under way."))
            .into_response();
    };
    let (events, mut unread) = mpsc::channel(BUFFERED);
    // In a task of its own, so that a write which has begun is not cut off when the page is closed.
    tokio::spawn(async move {
        let progress = events.clone();
        let report = move |Progress { message, steps, .. }| {
            let _ = progress.try_send(json!({ "type": "progress", "message": message, "steps": steps }));
        };
        let asker = (calls.clone(), events.clone());
        let call = calls.catalog.call(&name, arguments.get()).with_values(&calls.values).on_progress(report);
        let outcome = call.approve(move |call| asker.0.clone().ask(call, asker.1.clone())).await;
        drop(place);
        let _ = events.send(result(&name, &outcome)).await;
    });
    let mut is_over = false;
    sse::events(stream::poll_fn(move |context| match is_over {
        // A task that the tool left behind can still hold a sender.
        true => std::task::Poll::Ready(None),
        false => unread.poll_recv(context).map(|event| {
            let event = event?;
            is_over = event["type"] == "result" || event["type"] == "error";
            Some(event.to_string())
        }),
    }))
}

fn result(name: &str, outcome: &Result<ToolOutput, ToolError>) -> Value {
    match outcome {
        Ok(output) => {
            let files = output.media().iter().map(|media| {
                let url =
                    format!("data:{};base64,{}", media.media_type(), BASE64_STANDARD.encode(media.bytes()));
                json!({ "mediaType": media.media_type(), "filename": media.name(), "url": url })
            });
            json!({ "type": "result", "text": output.as_str(), "isJson": output.is_json(), "files": files.collect::<Value>() })
        }
        Err(error) => {
            explain(name, error);
            json!({ "type": "error", "kind": error.kind(), "message": error.message() })
        }
    }
}

async fn decide(
    State(calls): State<Calls>,
    Path(id): Path<String>,
    Json(verdict): Json<Verdict>,
) -> Response {
    let decision = match verdict {
        Verdict { approved: true, reason: Some(answer) } => Decision::answer(answer),
        Verdict { approved: true, reason: None } => Decision::approve(),
        Verdict { approved: false, reason } => Decision::deny(reason.unwrap_or_default()),
    };
    match lock(&calls.waiting).remove(&id).map(|waiting| waiting.send(decision)) {
        Some(Ok(())) => StatusCode::NO_CONTENT.into_response(),
        _ => (StatusCode::CONFLICT, "That call no longer waits.").into_response(),
    }
}
