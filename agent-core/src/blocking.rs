//! Waits for a run or a call without a runtime of the caller's.

use std::future::pending;
use std::sync::LazyLock;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle};
use tracing::instrument::{Instrument, WithSubscriber};

/// One for the process, because pooled connections die with the runtime that opened them.
static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("agent-core".into()).spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
});

pub(crate) fn runtime() -> Result<&'static Handle, &'static io::Error> {
    RUNTIME.as_ref()
}

/// Whether this thread is one that waits here, and so holds up nobody else.
pub(crate) fn is_waiting(current: &Handle) -> bool {
    let is_ours = matches!(LazyLock::get(&RUNTIME), Some(Ok(ours)) if ours.id() == current.id());
    is_ours && tokio::task::try_id().is_none()
}

pub(crate) fn wait<T: Send>(runtime: &Handle, work: impl Future<Output = T> + Send) -> T {
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // tokio panics when one of its own threads blocks on a future.
    let work = work.in_current_span().with_current_subscriber();
    let joined = thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
    joined.unwrap_or_else(|panic| panic::resume_unwind(panic))
}
