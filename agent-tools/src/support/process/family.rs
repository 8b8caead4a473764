//! A process and all that it starts.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process_group, setsid};
use tokio::process::{Child, Command};

#[cfg(target_os = "linux")]
use super::mark::Mark;

/// Kills them all when it is dropped.
pub(crate) struct Family {
    leader: Option<Pid>,
    #[cfg(target_os = "linux")]
    mark: Mark,
    /// Kills the group if the host dies first.
    watchdog: Option<std::process::Child>,
    has_ended: AtomicBool,
}

impl Family {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        #[cfg(target_os = "linux")]
        let mark = Mark::new();
        // A session of its own is a group to kill, and has no hold on the host's terminal.
        let prepare = move || {
            #[cfg(target_os = "linux")]
            mark.put_on();
            Ok(setsid().map(drop)?)
        };
        // SAFETY: between fork and exec, `prepare` only makes system calls. It takes no lock and no memory.
        #[expect(unsafe_code, reason = "std has no safe way to start a session or to set a limit")]
        let child = unsafe { command.pre_exec(prepare) }.spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let mut script = String::from("read _");
        script.extend(leader.map(|leader| format!("; kill -9 -{}", leader.as_raw_nonzero())));
        #[cfg(target_os = "linux")]
        script.push_str(&mark.script_that_kills_bearers());
        let family = Self {
            leader,
            #[cfg(target_os = "linux")]
            mark,
            watchdog: watchdog(&script).ok(),
            has_ended: false.into(),
        };
        Ok((child, family))
    }

    /// Kills them, and blocks until they are gone if this process has to collect them.
    pub(super) fn end(&self) {
        self.kill();
        self.has_ended.store(true, Ordering::Relaxed);
        #[cfg(target_os = "linux")]
        if Mark::adopts_orphans() {
            self.mark.collect_bearers(self.leader);
        }
    }

    pub(crate) fn kill(&self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        #[cfg(target_os = "linux")]
        self.mark.kill_bearers();
    }
}

/// Its input ends only when this process does. In a group of its own, it is not hit by the host's Ctrl-C.
fn watchdog(script: &str) -> io::Result<std::process::Child> {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", script]).env_clear().current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

impl Drop for Family {
    fn drop(&mut self) {
        if !*self.has_ended.get_mut() {
            self.kill();
            #[cfg(target_os = "linux")]
            if Mark::adopts_orphans() {
                let mark = self.mark;
                let leader = self.leader;
                let _ = std::thread::Builder::new().spawn(move || mark.collect_bearers(leader));
            }
        }
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill().and_then(|()| watchdog.wait());
        }
    }
}
