//! What the command line does as the owner of its process: logs, signals and the exit.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_core::ToolError;
use agent_core::tool::{Cancel, ToolErrorKind};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::causes::{self, Causes, Failure};

/// How long a sync body that was given up may keep the program from ending.
const LINGER: Duration = Duration::from_secs(2);

/// How long the program has after SIGTERM.
#[cfg(unix)]
const CLEARING_UP: Duration = Duration::from_secs(5);
/// What a shell reports for a program that SIGTERM has ended.
const TERMINATED: u8 = 143;

static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);

/// Shows warnings, or what `RUST_LOG` asks for, unless the program has a subscriber of its own.
pub(super) fn log_to_stderr() {
    let asked = std::env::var("RUST_LOG").ok().and_then(|filter| filter.parse::<Targets>().ok());
    let filter = asked.unwrap_or_else(|| Targets::new().with_default(LevelFilter::WARN));
    let filter = filter.with_target(causes::TARGET, LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(std::io::stderr);
    let causes = Causes.with_filter(Targets::new().with_target(causes::TARGET, LevelFilter::WARN));
    let _ = tracing_subscriber::registry().with(lines.with_filter(filter)).with(causes).try_init();
}

/// Tells the operator what the model was not told about a failed call.
pub(crate) fn explain(tool: &str, error: &ToolError) {
    if matches!(error.kind(), ToolErrorKind::Timeout | ToolErrorKind::Cancelled | ToolErrorKind::Interrupted)
    {
        HAS_GIVEN_UP.store(true, Ordering::Relaxed);
    }
    Failure::of(tool, error).print();
}

/// For a command that does not see its calls end, and so cannot tell whether one was given up.
pub(super) fn expect_abandoned_calls() {
    HAS_GIVEN_UP.store(true, Ordering::Relaxed);
}

/// Awaits `work`. The first Ctrl-C throws `cancel`, and a second ends the program.
pub(super) async fn interruptible<T>(cancel: &Cancel, work: impl IntoFuture<Output = T>) -> T {
    let interrupts = async {
        while tokio::signal::ctrl_c().await.is_ok() {
            if cancel.is_cancelled() {
                std::process::exit(130);
            }
            cancel.cancel();
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = interrupts => never,
        outcome = work.into_future() => outcome,
    }
}

/// Awaits `work`, or drops it at SIGTERM, which kills its commands and removes its folders.
pub(super) async fn until_terminated(work: impl Future<Output = u8>) -> u8 {
    let terminated = Cancel::new();
    #[cfg(unix)]
    listen_for_termination(terminated.clone()).await;
    tokio::select! {
        code = work => code,
        () = terminated.cancelled() => TERMINATED,
    }
}

/// On a thread of its own, so that the program ends even while the work blocks, as on its input.
#[cfg(unix)]
async fn listen_for_termination(terminated: Cancel) {
    use tokio::signal::unix::{SignalKind, signal};
    let (listening, is_listening) = tokio::sync::oneshot::channel::<()>();
    let listen = move || -> Option<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        runtime.block_on(async {
            let mut terminations = signal(SignalKind::terminate()).ok()?;
            drop(listening);
            terminations.recv().await
        })?;
        terminated.cancel();
        std::thread::sleep(CLEARING_UP);
        std::process::exit(TERMINATED.into())
    };
    let _ = std::thread::Builder::new().spawn(listen);
    let _ = is_listening.await;
}

pub(super) fn exit_code(code: u8) -> ExitCode {
    // A runtime that shuts down waits for its blocking threads, and a hung body would hold it for good.
    if HAS_GIVEN_UP.load(Ordering::Relaxed) {
        std::thread::spawn(move || {
            std::thread::sleep(LINGER);
            std::process::exit(code.into());
        });
    }
    code.into()
}
