//! A run that is read as it goes.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use tokio::sync::mpsc;

use super::error::RunError;
use super::event::Event;
use crate::BoxFuture;
use crate::run::RunResult;

/// The events that may wait for the reader. Beyond them, the run waits instead.
const BUFFERED: usize = 64;

type Outcome<T> = Result<RunResult<T>, RunError>;

/// The [`Event`]s of a run, from [`Run::stream`](super::Run::stream). The run advances as they are
/// read, and dropping the stream cancels it.
///
/// ```
/// use agent_core::agent::Event;
/// # use agent_core::{Agent, testing::ScriptedModel};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let agent = Agent::builder(ScriptedModel::new().text("Ahoy")).build()?;
///
/// let mut stream = agent.run("Greet me").stream();
/// while let Some(event) = stream.next().await {
///     if let Event::Text(text) = event {
///         print!("{text}");
///     }
/// }
/// let result = stream.finish().await?;
/// # Ok(()) }
/// ```
#[must_use = "a run does nothing until its events are read"]
pub struct RunStream<'c, T = String> {
    events: mpsc::Receiver<Event>,
    progress: Stage<'c, T>,
    /// The events read since the run was last polled.
    read: usize,
}

enum Stage<'c, T> {
    Running(BoxFuture<'c, Outcome<T>>),
    Ended(Box<Outcome<T>>),
}

impl<'c, T> RunStream<'c, T> {
    pub(super) fn new(start: impl FnOnce(mpsc::Sender<Event>) -> BoxFuture<'c, Outcome<T>>) -> Self {
        let (sender, events) = mpsc::channel(BUFFERED);
        Self { events, progress: Stage::Running(start(sender)), read: 0 }
    }

    /// The next event, or `None` after [`Event::Finished`].
    pub async fn next(&mut self) -> Option<Event> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Lets the run end, skipping the events that are left, and gives its result.
    ///
    /// # Errors
    ///
    /// The same as awaiting the [run](super::Run#errors).
    pub async fn finish(mut self) -> Result<RunResult<T>, RunError> {
        self.events.close();
        match self.progress {
            Stage::Running(run) => run.await,
            Stage::Ended(outcome) => *outcome,
        }
    }
}

impl<T> Stream for RunStream<'_, T> {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        let this = self.get_mut();
        // Events come first, so that the run is never far ahead of what its reader has seen. But a tool
        // that floods the channel must not keep the run from noticing its own deadline.
        if let Stage::Running(run) = &mut this.progress
            && (this.events.is_empty() || this.read >= BUFFERED)
        {
            this.read = 0;
            if let Poll::Ready(outcome) = run.as_mut().poll(cx) {
                this.progress = Stage::Ended(Box::new(outcome));
                this.events.close();
            }
        }
        this.read += 1;
        Poll::Ready(ready!(this.events.poll_recv(cx)))
    }
}

impl<T> fmt::Debug for RunStream<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
