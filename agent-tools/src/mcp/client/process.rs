//! A server's process, from its start until it is reaped.
//!
//! Plain threads look after it, so that it is ended even while the async runtime shuts down.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::pin::Pin;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::io::AsyncWrite;
use tokio::process::{ChildStdin, ChildStdout};

use super::{Remote, lock};

#[cfg(not(windows))]
const INHERITED: &[&str] = &["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
#[cfg(windows)]
const INHERITED: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];
const STDERR_KEPT: usize = 4 << 10;
/// For each of the two polite ways to end a process. Short, because a drop blocks its thread.
pub(super) const BRIEF_GRACE: Duration = Duration::from_millis(500);
const IDLE_POLL: Duration = Duration::from_millis(100);
const ENDING_POLL: Duration = Duration::from_millis(5);

pub(super) struct Process {
    stdin: Stdin,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    reader: JoinHandle<()>,
    end: mpsc::Sender<Duration>,
    keeper: Mutex<Option<JoinHandle<Option<ExitStatus>>>>,
}

impl Process {
    pub(super) fn start(program: &OsStr, remote: &Remote) -> io::Result<(Self, ChildStdout, Stdin)> {
        let mut child = command(program, remote)?.spawn()?;
        let (Some(stdin), Some(stdout), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let (end, ending) = mpsc::channel();
        let keeper = thread::Builder::new().name("mcp-child".into()).spawn(move || keep(child, &ending))?;
        let stderr = Arc::<Mutex<_>>::default();
        let tail = stderr.clone();
        let reader =
            thread::Builder::new().name("mcp-stderr".into()).spawn(move || keep_tail(errors, &tail))?;
        let stdin = Stdin(Arc::new(Mutex::new(Some(ChildStdin::from_std(stdin)?))));
        let process = Self { stdin: stdin.clone(), stderr, reader, end, keeper: Mutex::new(Some(keeper)) };
        Ok((process, ChildStdout::from_std(stdout)?, stdin))
    }

    /// Blocks until the process is reaped. Gives its status if it needed no signal.
    pub(super) fn end(&self, grace: Duration) -> Option<ExitStatus> {
        lock(&self.stdin.0).take();
        let _ = self.end.send(grace);
        let mut keeper = lock(&self.keeper);
        keeper.take()?.join().ok()?
    }

    /// Ends the process, and says what it left behind, to be added to an error.
    pub(super) fn post_mortem(&self) -> String {
        let status = self.end(BRIEF_GRACE).filter(|status| !status.success());
        wait_for(BRIEF_GRACE, || self.reader.is_finished());
        status.map(|status| format!(" ({status})")).unwrap_or_default() + &self.last_words()
    }

    pub(super) fn last_words(&self) -> String {
        let mut tail = lock(&self.stderr);
        let is_cut = tail.len() >= STDERR_KEPT;
        let text = String::from_utf8_lossy(tail.make_contiguous());
        // What is left of a secret that was cut in two could not be recognised.
        match text.trim_start_matches(|c: char| is_cut && !c.is_whitespace()).trim() {
            "" => String::new(),
            text => format!(". Its stderr ends:\n{text}"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end(BRIEF_GRACE);
    }
}

fn command(program: &OsStr, remote: &Remote) -> io::Result<Command> {
    let inherited = INHERITED.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
    let env: Vec<_> = inherited.chain(remote.env.iter().cloned()).collect();
    let folder = std::path::absolute(remote.cwd.as_deref().unwrap_or(".".as_ref()))?;
    if !folder.is_dir() {
        return Err(io::Error::other(format!("its working directory {} is not a folder", folder.display())));
    }
    // Unlike `Command`, this finds `npx.cmd` for `npx` on Windows.
    let path = env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path);
    let found = which::which_in(program, path, &folder).map_err(|_| {
        let hint =
            if program.to_string_lossy().contains(' ') { ". Give its arguments separately" } else { "" };
        io::Error::other(format!("the program {program:?} was not found, or is not executable{hint}"))
    })?;
    let mut command = Command::new(found);
    command.args(&remote.args).env_clear().envs(env).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Ok(command)
}

/// Waits until the child exits or is to be ended, and leaves nothing of its group.
fn keep(mut child: Child, ending: &mpsc::Receiver<Duration>) -> Option<ExitStatus> {
    let has_exited = |child: &mut Child| !matches!(child.try_wait(), Ok(None));
    let grace = loop {
        match ending.recv_timeout(IDLE_POLL) {
            Err(mpsc::RecvTimeoutError::Timeout) if !has_exited(&mut child) => {}
            asked => break asked.unwrap_or_default(),
        }
    };
    let went_by_itself = wait_for(grace, || has_exited(&mut child));
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
        // What the child started could hold its pipes open, and a wrapper may pass no signal on.
        let group = Pid::from_child(&child);
        let _ = kill_process_group(group, Signal::TERM);
        if !wait_for(grace.min(BRIEF_GRACE), || {
            has_exited(&mut child) && test_kill_process_group(group).is_err()
        }) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
    let _ = child.kill();
    child.wait().ok().filter(|_| went_by_itself)
}

fn wait_for(time: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() >= time {
            return false;
        }
        thread::sleep(ENDING_POLL);
    }
    true
}

/// A pipe that nobody reads would fill, and stop the server.
fn keep_tail(mut stderr: ChildStderr, tail: &Mutex<VecDeque<u8>>) {
    let mut chunk = [0; STDERR_KEPT];
    while let Ok(length @ 1..) = stderr.read(&mut chunk) {
        let mut tail = lock(tail);
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(STDERR_KEPT);
        tail.drain(..excess);
    }
}

/// The child's stdin, which [`Process::end`] can close without the help of the task that writes to it.
#[derive(Clone)]
pub(super) struct Stdin(Arc<Mutex<Option<ChildStdin>>>);

impl Stdin {
    fn with<T>(&self, poll: impl FnOnce(Pin<&mut ChildStdin>) -> Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        lock(&self.0)
            .as_mut()
            .map_or(Poll::Ready(Err(io::ErrorKind::BrokenPipe.into())), |pipe| poll(Pin::new(pipe)))
    }
}

impl AsyncWrite for Stdin {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.with(|pipe| pipe.poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.with(|pipe| pipe.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.with(|pipe| pipe.poll_shutdown(cx))
    }
}
