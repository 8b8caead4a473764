//! Runs a program under limits of time and output, and leaves nothing of it running.

mod capture;
#[cfg(any(feature = "aws", feature = "shell"))]
pub(crate) mod environment;
#[cfg(unix)]
pub(crate) mod family;
#[cfg(any(feature = "sandbox", feature = "shell"))]
pub(crate) mod history;
pub(crate) mod home;
#[cfg(any(feature = "sandbox", feature = "shell"))]
mod log;
#[cfg(target_os = "linux")]
mod mark;
#[cfg(any(feature = "sandbox", feature = "shell"))]
mod paging;
pub(crate) mod printed;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_core::ToolContext;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::home::home;
use self::printed::Printed;

/// How long what a program leaves running may go on printing, as `tee` does in `exec > >(tee log)`.
const AFTER_THE_END: Duration = Duration::from_secs(2);
/// How long to wait for the pipes to close, which a process that escaped may hold for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
pub(crate) const LEFT_RUNNING: &str = "Processes that it left running were killed.";

/// What a program printed, and how it ended.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
#[cfg_attr(not(any(feature = "sandbox", feature = "shell")), expect(unreachable_pub))]
pub struct Output {
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// 0 is success. There is none if the program was stopped, or is still running.
    pub exit_code: Option<i32>,
    /// Why it was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// By this, all of its output can be read or searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    /// Set if a stream was cut.
    #[serde(skip)]
    #[cfg_attr(not(any(feature = "sandbox", feature = "shell")), expect(dead_code))]
    pub(crate) whole: Option<Arc<Printed>>,
}

/// `limit`, or less if the call would end first and lose what was printed.
pub(crate) fn time_within(ctx: &ToolContext, limit: Duration) -> Duration {
    limit.min(ctx.deadline().saturating_duration_since(Instant::now() + AFTER_THE_END + 4 * LAST_OUTPUT))
}

pub(crate) struct Run {
    pub(crate) command: Command,
    pub(crate) input: Vec<u8>,
    /// For each of the two streams.
    pub(crate) max_output: usize,
    /// Whether what is cut from them can be read later.
    pub(crate) is_logged: bool,
}

/// Dropping it stops the program.
pub(crate) struct Running {
    pub(crate) child: Child,
    #[cfg(unix)]
    pub(crate) family: Arc<family::Family>,
    pub(crate) printed: Arc<Printed>,
    pipes: JoinSet<()>,
}

impl Run {
    pub(crate) async fn start(self) -> io::Result<Running> {
        home()?.spawn(async { self.start_here() }).await?
    }

    fn start_here(mut self) -> io::Result<Running> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        let (mut child, family) = family::Family::spawn(&mut self.command)?;
        #[cfg(not(unix))]
        let mut child = self.command.spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let printed = Arc::new(Printed::new(self.max_output));
        let streams = printed.clone();
        let mut pipes = JoinSet::new();
        pipes.spawn(async move {
            let feed = async {
                if let Some(mut stdin) = stdin {
                    // A program need not read its input.
                    let _ = stdin.write_all(&self.input).await;
                }
            };
            let [out, err] = &streams.0;
            tokio::join!(feed, out.drain(stdout, self.is_logged), err.drain(stderr, self.is_logged));
        });
        Ok(Running {
            child,
            #[cfg(unix)]
            family: Arc::new(family),
            printed,
            pipes,
        })
    }
}

impl Running {
    /// Waits for its end, unless `time` passes or `watch` first gives a reason to stop it.
    pub(crate) async fn finish(mut self, time: Duration, watch: impl Future<Output = String>) -> Output {
        let ending = tokio::select! {
            biased;
            status = self.child.wait() => exit_code(status),
            reason = watch => Err(reason),
            () = sleep(time) => Err(format!("It timed out after {time:?}.")),
        };
        let has_left_some = ending.is_ok() && timeout(AFTER_THE_END, self.pipes.join_next()).await.is_err();
        #[cfg(unix)]
        let _ = tokio::task::spawn_blocking(move || self.family.end()).await;
        let _ = timeout(LAST_OUTPUT, self.child.kill()).await;
        let _ = timeout(LAST_OUTPUT, self.pipes.join_next()).await;
        let [(stdout, is_out_cut), (stderr, is_err_cut)] =
            self.printed.0.each_ref().map(|stream| stream.kept().ends.take_text());
        Output {
            stdout,
            stderr,
            exit_code: ending.as_ref().ok().copied(),
            stopped: ending.err(),
            id: None,
            note: has_left_some.then(|| LEFT_RUNNING.into()),
            whole: (is_out_cut || is_err_cut).then_some(self.printed),
        }
    }
}

fn exit_code(status: io::Result<ExitStatus>) -> Result<i32, String> {
    let status = status.map_err(|error| format!("How it ended is not known: {error}."))?;
    status.code().ok_or_else(|| format!("It was ended by {status}."))
}
