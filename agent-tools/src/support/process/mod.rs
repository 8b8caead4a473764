//! Runs a program under limits of time and output, and leaves nothing of it running.

mod capture;
#[cfg(any(feature = "aws", feature = "shell"))]
pub(crate) mod environment;
#[cfg(unix)]
mod family;

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use agent_core::ToolContext;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use self::capture::Capture;

/// How long to wait for the pipes to close, which a process that escaped may hold for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// What a program printed, and how it ended.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
#[cfg_attr(not(any(feature = "sandbox", feature = "shell")), expect(unreachable_pub))]
pub struct Output {
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// 0 is success. There is none if the program was stopped.
    pub exit_code: Option<i32>,
    /// Why it was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

/// `limit`, or less if the call would end first and lose what was printed.
pub(crate) fn time_within(ctx: &ToolContext, limit: Duration) -> Duration {
    limit.min(ctx.deadline().saturating_duration_since(Instant::now() + 4 * LAST_OUTPUT))
}

pub(crate) struct Run<'a> {
    pub(crate) command: Command,
    pub(crate) input: &'a [u8],
    pub(crate) time: Duration,
    /// For each of the two streams.
    pub(crate) max_output: usize,
}

impl Run<'_> {
    /// Runs it to its end, unless `watch`, which gets the process id, first gives a reason to stop it.
    /// Dropping the future stops it too.
    pub(crate) async fn watched<W>(mut self, watch: impl FnOnce(u32) -> W) -> io::Result<Output>
    where
        W: Future<Output = String>,
    {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        let (mut child, family) = family::Family::spawn(&mut self.command)?;
        #[cfg(not(unix))]
        let mut child = self.command.spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let mut out = Capture::new(self.max_output);
        let mut err = Capture::new(self.max_output);
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(self.input).await;
            }
        };
        let watch = watch(child.id().unwrap_or_default());
        let ending = {
            let mut pipes = pin!(async { tokio::join!(feed, out.drain(stdout), err.drain(stderr)) });
            let mut watch = pin!(watch);
            let mut alarm = pin!(sleep(self.time));
            let mut open = true;
            let ending = loop {
                tokio::select! {
                    _ = &mut pipes, if open => open = false,
                    status = child.wait() => break exit_code(status?),
                    reason = &mut watch => break Err(reason),
                    () = &mut alarm => break Err(format!("It timed out after {:?}.", self.time)),
                }
            };
            #[cfg(unix)]
            let _ = tokio::task::spawn_blocking(|| drop(family)).await;
            let _ = timeout(LAST_OUTPUT, child.kill()).await;
            if open {
                let _ = timeout(LAST_OUTPUT, pipes).await;
            }
            ending
        };
        let exit_code = ending.as_ref().ok().copied();
        let stopped = ending.err();
        Ok(Output { stdout: out.into_text(), stderr: err.into_text(), exit_code, stopped })
    }
}

fn exit_code(status: ExitStatus) -> Result<i32, String> {
    status.code().ok_or_else(|| format!("It was ended by {status}."))
}
