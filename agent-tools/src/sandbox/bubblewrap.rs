//! Isolation by Linux namespaces, through bubblewrap.

use std::future::pending;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use agent_core::{BoxFuture, ToolError};

use super::{Backend, Job, Language, Limits, Output, WORKSPACE, memory, tidy};
use crate::support::process::home::home;
use crate::support::process::{LEFT_RUNNING, Run};

/// Who the code is when the host is root, whom no limit on processes binds. Debian reserves this id.
const UNPRIVILEGED: u32 = 65533;
const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
const TRIAL_TIME: Duration = Duration::from_secs(60);
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// bubblewrap passes on any descriptor that the host left open.
const CLOSE_DESCRIPTORS: &str = "for f in /proc/self/fd/*; do f=${f##*/}; ((f > 2)) && exec {f}>&-; done";

/// The default [`Backend`]. It needs Linux 5.14, bubblewrap 0.8 and bash, and as root also `setpriv`.
#[derive(Clone, Debug)]
pub(super) struct Bubblewrap {
    program: PathBuf,
    is_root: bool,
}

impl Bubblewrap {
    /// Finds `bwrap` on the `PATH`, and tries it.
    pub(super) fn new() -> io::Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("bwrap"));
        let found = candidates.find(|program| program.is_absolute() && program.is_file());
        Self::at(found.unwrap_or_else(|| "/usr/bin/bwrap".into()))
    }

    /// Tries the `bwrap` at this path, and fails with the reason if it cannot isolate code here.
    fn at(program: impl AsRef<Path>) -> io::Result<Self> {
        Self::tried(program.as_ref()).map_err(|cause| {
            io::Error::new(
                io::ErrorKind::Unsupported,
                format!("the sandbox cannot isolate code here: {cause}"),
            )
        })
    }

    fn tried(program: &Path) -> io::Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(io::Error::other("bubblewrap needs Linux, so give the sandbox another backend"));
        }
        let program = program.canonicalize().map_err(|error| {
            io::Error::other(format!("install bubblewrap ({}: {error})", program.display()))
        })?;
        memory::check_support()?;
        #[cfg(unix)]
        let is_root = rustix::process::getuid().is_root() || rustix::process::geteuid().is_root();
        #[cfg(not(unix))]
        let is_root = false;
        let backend = Self { program, is_root };
        let workspace = tempfile::tempdir()?;
        backend.prepare(workspace.path())?;
        let command = backend.command(Language::Bash, workspace.path(), Limits::default()).into();
        let run = Run { command, input: Vec::new(), max_output: Limits::default().output, is_logged: false };
        // In the way that code is run, which leaves no zombie.
        let (done, outcome) = std::sync::mpsc::channel();
        home()?.spawn(async move {
            let tried = async { io::Result::Ok(run.start().await?.finish(TRIAL_TIME, pending()).await) };
            done.send(tried.await).is_ok()
        });
        let Output { stderr, exit_code, stopped, .. } = outcome.recv().map_err(io::Error::other)??;
        let ending = match exit_code {
            Some(0) => return Ok(backend),
            Some(code) => format!("It exited with {code}."),
            None => stopped.unwrap_or_default(),
        };
        Err(io::Error::other(format!("{} ({ending}) {}", stderr.trim(), cure_for(&stderr))))
    }

    /// A command that runs the code on its standard input.
    fn command(&self, language: Language, mut workspace: &Path, limits: Limits) -> Command {
        let mut command = Command::new(&self.program);
        // Not `--clearenv`, since the code can read bubblewrap's own environment in /proc/1.
        command.env_clear().env("PATH", PATH).env("LANG", "C.UTF-8").env("HOME", "/tmp");
        if self.is_root {
            // A first bubblewrap only puts the workspace where the other user can reach it.
            command.args([
                "--die-with-parent",
                "--cap-add",
                "ALL",
                "--dev-bind",
                "/",
                "/",
                "--tmpfs",
                "/tmp",
            ]);
            command.arg("--bind").arg(workspace).arg("/tmp/workspace");
            command.arg("--ro-bind").arg(&self.program).args(["/tmp/bwrap", "--chdir", "/"]);
            // It drops its right to signal that user, so a shell stays between them to pass its death on.
            command.args(["/bin/bash", "-c", r#""$@"; exit"#, "sandbox"]);
            command.args(["setpriv", &format!("--reuid={UNPRIVILEGED}"), &format!("--regid={UNPRIVILEGED}")]);
            command.args(["--clear-groups", "--inh-caps=-all", "/tmp/bwrap"]);
            workspace = Path::new("/tmp/workspace");
        }
        command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session", "--hostname", "sandbox"]);
        for path in SYSTEM {
            command.args(["--ro-bind-try", path, path]);
        }
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        for scratch in ["/tmp", "/dev/shm"] {
            // These are held in memory.
            command.args(["--size", &(limits.memory / 8).max(1).to_string(), "--tmpfs", scratch]);
        }
        command.arg("--bind").arg(workspace).args([WORKSPACE, "--chdir", WORKSPACE]);
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "/bin/bash", "-c"]);
        command.arg(launcher(language, limits));
        command
    }
}

fn cure_for(complaint: &str) -> &'static str {
    if ["RTM_NEWADDR", "RTM_NEWLINK", "uid map"].iter().any(|sign| complaint.contains(sign)) {
        "It needs unprivileged user namespaces, which AppArmor restricts from Ubuntu 24.04 on. Give bwrap an \
         AppArmor profile that allows `userns`, or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0"
    } else {
        "It needs bubblewrap 0.8 or later, and unprivileged user namespaces"
    }
}

/// The limits are set inside the new user namespace, where processes are counted for this sandbox alone.
/// Memory is `-d` and not `-v`, because node reserves far more addresses than it uses.
fn launcher(language: Language, limits: Limits) -> String {
    let start = match language {
        Language::Python => "cat >/tmp/main.py && PYTHONPATH=$PWD exec python3 -Bu /tmp/main.py </dev/null",
        // From standard input, `require` looks in the workspace.
        Language::Javascript => "exec node -",
        Language::Bash => "cat >/tmp/main.sh && exec bash /tmp/main.sh </dev/null",
    };
    let memory = limits.memory.div_ceil(1024);
    let file_size = limits.file_size.div_ceil(1024);
    // The launcher is one more, and its `sleep` another.
    let with_launcher = u64::from(limits.processes) + 1;
    let with_sleep = with_launcher + 1;
    // Everything is killed when the launcher ends, so it gives a `tee` two seconds to pass on what it holds.
    format!(
        "{CLOSE_DESCRIPTORS}; export OMP_NUM_THREADS=1; \
         ulimit -c 0 -d {memory} -f {file_size} -u {with_sleep} || exit; exec 3>&2 2>/dev/null; \
         (exec 2>&3 3>&-; ulimit -u {with_launcher} && {start}); code=$?; \
         for _ in {{1..40}}; do kill -0 -1 || exit $code; sleep 0.05; done; \
         echo '[{LEFT_RUNNING}]' >&3; exit $code"
    )
}

impl Backend for Bubblewrap {
    #[cfg(unix)]
    fn prepare(&self, workspace: &Path) -> io::Result<()> {
        if self.is_root {
            std::os::unix::fs::chown(workspace, Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
        }
        Ok(())
    }

    fn execute<'a>(&'a self, job: Job<'a>) -> BoxFuture<'a, Result<Output, ToolError>> {
        let Job { language, code, workspace, limits } = job;
        let command = self.command(language, workspace, limits).into();
        let run = Run { command, input: code.into(), max_output: limits.output, is_logged: true };
        Box::pin(async move {
            let running = run.start().await.map_err(ToolError::internal)?;
            let process = running.child.id().unwrap_or_default();
            let watch = async {
                tokio::select! {
                    reason = memory::exceeded(process, limits.memory) => reason,
                    () = tidy::outgrown(workspace, limits.workspace) => "It filled its workspace.".into(),
                }
            };
            Ok(running.finish(limits.time, watch).await)
        })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn without_isolation_it_refuses_to_start() {
        let missing = Bubblewrap::at("/no/such/bwrap").unwrap_err().to_string();
        assert!(missing.contains("cannot isolate") && missing.contains("bubblewrap"), "{missing}");
        assert!(Bubblewrap::at("/usr/bin/false").unwrap_err().to_string().contains("cannot isolate"));
    }

    #[test]
    fn a_refusal_by_apparmor_names_both_cures() {
        for complaint in
            ["bwrap: loopback: Failed RTM_NEWADDR", "bwrap: setting up uid map: Permission denied"]
        {
            let cure = cure_for(complaint);
            assert!(cure.contains("apparmor_restrict_unprivileged_userns") && cure.contains("`userns`"));
        }
    }
}
