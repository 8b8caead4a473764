//! Finds the processes that left their group, as a daemon or `timeout` does.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, child_subreaper, getpid, getrlimit, kill_process, setrlimit,
    waitpid,
};

/// A bearer can start another while the list is read.
const MAX_SWEEPS: usize = 20;
/// The wait for killed processes to die, which one that is stuck in the kernel may never do.
const MAX_PAUSES: usize = 200;
const PAUSE: Duration = Duration::from_millis(10);

/// A random value of the limit on file locks, which Linux does not enforce, and which outlives `setsid`,
/// `exec` and `env -i`.
#[derive(Clone, Copy)]
pub(super) struct Mark(u64);

impl Mark {
    pub(super) fn new() -> Self {
        Self(fastrand::u64(1 << 60..1 << 62))
    }

    pub(super) fn put_on(self) {
        let _ = setrlimit(Resource::Locks, Rlimit { current: Some(self.0), ..getrlimit(Resource::Locks) });
    }

    pub(super) fn kill_bearers(self) {
        let mut seen = HashSet::new();
        for _ in 0..MAX_SWEEPS {
            let bearers = processes().filter(|&process| seen.insert(process) && self.is_on(process));
            if bearers.filter(|&bearer| kill_process(bearer, Signal::KILL).is_ok()).count() == 0 {
                return;
            }
        }
    }

    /// The same for `sh`, to follow another command.
    pub(super) fn script_that_kills_bearers(self) -> String {
        format!(
            "; for f in $(grep -l {} /proc/[0-9]*/limits); do f=${{f%/*}}; kill -9 ${{f##*/}}; done",
            self.0
        )
    }

    /// Whether orphans become this process's children, as they do for the first one in a container.
    pub(super) fn adopts_orphans() -> bool {
        getpid().is_init() || child_subreaper().is_ok_and(|reaper| reaper.is_some())
    }

    /// Waits for the bearers that were killed, which would otherwise stay as zombies. Tokio does so for `leader`.
    pub(super) fn collect_bearers(self, leader: Option<Pid>) {
        for _ in 0..MAX_PAUSES {
            let bearers = processes().filter(|&process| Some(process) != leader && self.is_on(process));
            let left =
                bearers.filter(|&bearer| !matches!(waitpid(Some(bearer), WaitOptions::NOHANG), Ok(Some(_))));
            if left.count() == 0 {
                return;
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn is_on(self, process: Pid) -> bool {
        let limits = fs::read_to_string(format!("/proc/{}/limits", process.as_raw_nonzero()));
        limits.is_ok_and(|limits| limits.contains(&self.0.to_string()))
    }
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}
