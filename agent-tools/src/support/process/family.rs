//! A process and all that it starts.

use std::io;

use rustix::process::{Pid, Signal, kill_process_group, setsid};
use tokio::process::{Child, Command};

/// Kills them all when it is dropped.
pub(super) struct Family {
    leader: Option<Pid>,
    #[cfg(target_os = "linux")]
    mark: Mark,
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
        let family = Self {
            leader: child.id().and_then(|id| Pid::from_raw(id.cast_signed())),
            #[cfg(target_os = "linux")]
            mark,
        };
        Ok((child, family))
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        #[cfg(target_os = "linux")]
        self.mark.kill_bearers();
    }
}

/// Finds the processes that left the group, as a daemon or `timeout` does. It is a random value of the
/// limit on file locks, which Linux does not enforce, and which outlives `setsid`, `exec` and `env -i`.
#[cfg(target_os = "linux")]
#[derive(Clone, Copy)]
struct Mark(u64);

#[cfg(target_os = "linux")]
impl Mark {
    /// A bearer can start another while the list is read.
    const MAX_SWEEPS: usize = 20;

    fn new() -> Self {
        Self(fastrand::u64(1 << 60..1 << 62))
    }

    fn put_on(self) {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let _ = setrlimit(Resource::Locks, Rlimit { current: Some(self.0), ..getrlimit(Resource::Locks) });
    }

    fn kill_bearers(self) {
        let mark = self.0.to_string();
        let mut seen = std::collections::HashSet::new();
        for _ in 0..Self::MAX_SWEEPS {
            let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            let ids = processes.filter_map(|process| process.file_name().to_str()?.parse::<i32>().ok());
            let bearers = ids.filter(|&id| seen.insert(id)).filter(|id| {
                std::fs::read_to_string(format!("/proc/{id}/limits")).is_ok_and(|all| all.contains(&mark))
            });
            let killed = bearers.filter_map(Pid::from_raw).inspect(|&bearer| {
                let _ = rustix::process::kill_process(bearer, Signal::KILL);
            });
            if killed.count() == 0 {
                return;
            }
        }
    }
}
