//! A thread for libraries that recurse on their input, where tokio's 2 MiB would overflow.

use agent_core::ToolError;
use tokio::sync::oneshot;

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 12 << 20;

/// Runs `work`, which has to stop by itself once its call is cancelled.
pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let (done, outcome) = oneshot::channel();
    let thread = std::thread::Builder::new().name("agent-tools".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(done.send(work()))).map_err(ToolError::internal)?;
    outcome.await.map_err(|_| ToolError::internal("the tool's thread panicked"))?
}

/// As [`run`], once one of `turns` is free. The thread keeps it, and not the call, which can end first.
#[cfg(any(feature = "calculator", feature = "web"))]
pub(crate) async fn run_in_turn<T: Send + 'static>(
    turns: &'static tokio::sync::Semaphore,
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let turn = turns.acquire().await.map_err(ToolError::internal)?;
    run(move || {
        let _turn = turn;
        work()
    })
    .await
}
