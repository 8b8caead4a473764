//! Isolation by Linux namespaces, through bubblewrap.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_core::{BoxFuture, ToolError};

use super::{Backend, Job, Language, Limits, Output, WORKSPACE, memory};
use crate::support::process::Run;

/// Who the code is when the host is root, whom no limit on processes binds. Debian reserves this id.
const UNPRIVILEGED: u32 = 65533;
const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// bubblewrap passes on any descriptor that the host left open.
const CLOSE_DESCRIPTORS: &str = "for f in /proc/self/fd/*; do f=${f##*/}; ((f > 2)) && exec {f}>&-; done";

/// The default [`Backend`]. It needs Linux 5.14, bubblewrap 0.8 and bash, and as root also `setpriv`.
#[derive(Clone, Debug)]
pub struct Bubblewrap {
    program: PathBuf,
    is_root: bool,
}

impl Bubblewrap {
    /// Finds `bwrap` on the `PATH`, and tries it.
    pub fn new() -> io::Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("bwrap"));
        let found = candidates.find(|program| program.is_absolute() && program.is_file());
        Self::at(found.unwrap_or_else(|| "/usr/bin/bwrap".into()))
    }

    /// Tries the `bwrap` at this path, and fails with the reason if it cannot isolate code here.
    pub fn at(program: impl AsRef<Path>) -> io::Result<Self> {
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
        let tried = backend.command(Language::Bash, workspace.path(), Limits::default()).output()?;
        if !tried.status.success() {
            return Err(io::Error::other(format!(
                "{} ({}). It needs bubblewrap 0.8 or later, and unprivileged user namespaces",
                String::from_utf8_lossy(&tried.stderr).trim(),
                tried.status
            )));
        }
        Ok(backend)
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
    format!(
        "{CLOSE_DESCRIPTORS}; export OMP_NUM_THREADS=1; \
         ulimit -c 0 -d {memory} -f {file_size} -u {} && {start}",
        limits.processes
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
        let run = Run { command, input: code.as_bytes(), time: limits.time, max_output: limits.output };
        Box::pin(async move {
            run.watched(|process| memory::exceeded(process, limits.memory)).await.map_err(ToolError::internal)
        })
    }
}
