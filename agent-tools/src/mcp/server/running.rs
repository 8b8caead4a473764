//! A call that is under way, which can outlast the request that began it.

use agent_core::tool::{Cancel, Decision, PendingCall, Progress};
use agent_core::{BoxFuture, ToolError, ToolOutput};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::{mpsc, oneshot};

use super::connection::Connection;

pub(super) type Outcome = Result<ToolOutput, ToolError>;

pub(super) struct Running {
    pub(super) work: BoxFuture<'static, Outcome>,
    pub(super) is_spawned: bool,
    pub(super) cancel: Cancel,
    /// Thrown when the client can no longer be asked anything about the call.
    pub(super) gone: Cancel,
    pub(super) writes: bool,
    pub(super) reports: mpsc::Receiver<Progress>,
    /// Only where the client is asked by a result.
    pub(super) questions: Option<mpsc::UnboundedReceiver<InnerQuestion>>,
}

/// A call that a script or a tool made, and that waits for the client's user.
pub(super) struct InnerQuestion {
    pub(super) call: Box<PendingCall>,
    pub(super) answer: oneshot::Sender<Decision>,
}

pub(super) enum Pause {
    Ended(Outcome),
    Asks(InnerQuestion),
}

impl InnerQuestion {
    pub(super) fn is_open(&self) -> bool {
        !self.answer.is_closed()
    }
}

impl Running {
    /// Serves the request of `context` until there is something to answer it with.
    pub(super) async fn advance(
        &mut self,
        context: &RequestContext<RoleServer>,
        connection: &Connection,
        overdue: &Cancel,
    ) -> Pause {
        let Self { work, cancel, gone, writes, reports, questions, .. } = self;
        let paused = Cancel::new();
        let called_off = async {
            context.ct.cancelled().await;
            // A hang-up says nothing of what the client wants, and half a write is the worst outcome.
            if *writes {
                gone.cancel();
                connection.cancelled(&context.id).await;
            }
        };
        let stopped = async {
            tokio::select! {
                () = called_off => {}
                () = overdue.cancelled() => {}
            }
        };
        let working = async {
            let pause = tokio::select! {
                biased;
                outcome = &mut *work => Pause::Ended(outcome),
                () = stopped => {
                    cancel.cancel();
                    Pause::Ended(work.await)
                }
                Some(question) = next_open(questions.as_mut()) => Pause::Asks(question),
            };
            paused.cancel();
            pause
        };
        tokio::join!(working, forward(reports, &paused, context)).0
    }

    /// Lets it go on between two requests, so that its other calls release their locks and its time runs out.
    pub(super) fn spawned(self) -> Self {
        if self.is_spawned {
            return self;
        }
        let task = tokio::spawn(self.work);
        let work = Box::pin(async { task.await.unwrap_or_else(|error| Err(ToolError::internal(error))) });
        Self { work, is_spawned: true, ..self }
    }
}

async fn next_open(questions: Option<&mut mpsc::UnboundedReceiver<InnerQuestion>>) -> Option<InnerQuestion> {
    let questions = questions?;
    loop {
        let question = questions.recv().await?;
        if question.is_open() {
            return Some(question);
        }
    }
}

/// Sends every report that was made before the call paused, so that none follows the result.
async fn forward(
    reports: &mut mpsc::Receiver<Progress>,
    paused: &Cancel,
    context: &RequestContext<RoleServer>,
) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let mut last: Option<f64> = None;
    loop {
        let report = tokio::select! {
            biased;
            Some(report) = reports.recv() => report,
            () = paused.cancelled() => return,
        };
        let done = report.steps.map_or(last.map_or(1.0, |last| last.floor() + 1.0), |(done, _)| done as f64);
        // The protocol wants every report to be further along than the last.
        let done = last.map_or(done, |last| done.max(last.next_up()));
        last = Some(done);
        let mut params = ProgressNotificationParam::new(token.clone(), done);
        params.total = report.steps.map(|(_, total)| total as f64);
        params.message = Some(report.message).filter(|message| !message.is_empty());
        // Boxed so that the calls with no progress, which are most, have a small future.
        if Box::pin(context.peer.notify_progress(params)).await.is_err() {
            return;
        }
    }
}
