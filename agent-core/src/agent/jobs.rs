//! The calls and questions that are under way in one turn.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::BoxFuture;
use crate::run::Fact;

#[derive(Default)]
pub(super) struct Jobs {
    /// Polled in the run's own task, so that they see its task-locals.
    local: FuturesUnordered<BoxFuture<'static, Vec<Fact>>>,
    spawned: JoinSet<Vec<Fact>>,
    /// What local jobs gave while the driver was busy.
    ended: VecDeque<Vec<Fact>>,
}

impl Jobs {
    pub(super) fn push(&mut self, job: impl Future<Output = Vec<Fact>> + Send + 'static) {
        self.local.push(Box::pin(job));
    }

    /// For a job that has to go on while the run is not polled.
    pub(super) fn spawn(&mut self, job: impl Future<Output = Vec<Fact>> + Send + 'static) {
        self.spawned.spawn(job.in_current_span());
    }

    /// The facts of the next job to end, or `None` if there are no jobs.
    pub(super) async fn next(&mut self) -> Option<Vec<Fact>> {
        poll_fn(|cx| {
            self.poll_local(cx);
            if let Some(facts) = self.ended.pop_front() {
                return Poll::Ready(Some(facts));
            }
            match self.spawned.poll_join_next(cx) {
                Poll::Ready(Some(Ok(facts))) => Poll::Ready(Some(facts)),
                // A tool's panic is caught on the call path. This one is a hook's or a callback's.
                Poll::Ready(Some(Err(error))) if error.is_panic() => {
                    std::panic::resume_unwind(error.into_panic())
                }
                // The runtime is shutting down.
                Poll::Ready(Some(Err(_))) => Poll::Ready(None),
                Poll::Ready(None) if self.local.is_empty() => Poll::Ready(None),
                Poll::Ready(None) | Poll::Pending => Poll::Pending,
            }
        })
        .await
    }

    /// Awaits `work`, and keeps the local jobs going, since one of them may hold what it waits for.
    pub(super) async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            self.poll_local(cx);
            work.as_mut().poll(cx)
        })
        .await
    }

    /// The facts that have already come.
    pub(super) fn take_ended(&mut self) -> Vec<Fact> {
        let spawned = std::iter::from_fn(|| self.spawned.try_join_next()).flatten();
        self.ended.drain(..).chain(spawned).flatten().collect()
    }

    fn poll_local(&mut self, cx: &mut Context<'_>) {
        while let Poll::Ready(Some(facts)) = self.local.poll_next_unpin(cx) {
            self.ended.push_back(facts);
        }
    }
}
