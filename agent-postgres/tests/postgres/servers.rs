//! Postgres and pgbouncer on loopback. They end with the thread that started them, however that ends.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use agent_postgres::PostgresStore;
use tempfile::TempDir;

pub(crate) struct Server {
    process: Child,
    pooler: Option<Child>,
    port: u16,
    /// The pooler's, if there is one.
    pub(crate) public_port: u16,
    pub(crate) folder: TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::start_after(|_| {})
    }

    /// `prepare` gets the data folder before the server reads it.
    pub(crate) fn start_after(prepare: impl FnOnce(&Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        let mut initdb = unprivileged(folder.path(), program("initdb"));
        output_of(initdb.args([
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]));
        prepare(&folder.path().join("data"));
        let port = free_port();
        Self { process: launch(folder.path(), port), pooler: None, port, public_port: port, folder }
    }

    /// One connection to the server for all clients, so that whatever relies on a session goes wrong.
    pub(crate) fn behind_pgbouncer() -> Self {
        let mut server = Self::start();
        server.public_port = free_port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=test\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
             default_pool_size = 1\nmax_client_conn = 500\nserver_login_retry = 0.2\n",
            server.port, server.public_port
        );
        fs::write(server.folder.path().join("pgbouncer.ini"), settings).unwrap();
        let mut pooler = unprivileged(server.folder.path(), "pgbouncer");
        server.pooler = Some(pooler.args(["-q", "pgbouncer.ini"]).spawn().unwrap());
        wait_until("pgbouncer listens", || TcpStream::connect(("127.0.0.1", server.public_port)).is_ok());
        server
    }

    pub(crate) fn url(&self, parameters: &str) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres?{parameters}", self.public_port)
    }

    pub(crate) async fn store(&self, parameters: &str) -> PostgresStore {
        PostgresStore::connect(&self.url(parameters)).await.unwrap()
    }

    pub(crate) fn sql(&self, statements: &str) -> String {
        output_of(self.client("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statements]))
    }

    /// Without the lines that differ from one dump to the next.
    pub(crate) fn dump(&self, options: &[&str]) -> String {
        let dump = output_of(self.client("pg_dump").args(options));
        dump.lines().filter(|line| !line.starts_with('\\')).collect::<Vec<_>>().join("\n")
    }

    /// `QUIT` is like a crash, and `INT` is an orderly end.
    pub(crate) fn stop(&mut self, signal: &str) {
        send(signal, &self.process);
        self.process.wait().unwrap();
    }

    pub(crate) fn start_again(&mut self) {
        self.process = launch(self.folder.path(), self.port);
    }

    fn client(&self, name: &str) -> Command {
        let mut client = Command::new(program(name));
        client.arg(format!("--dbname=postgres://test@127.0.0.1:{}/postgres", self.port));
        client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A shell's background job ignores QUIT and INT, and pgbouncer inherits the first. Postgres has its own handler.
        if let Some(pooler) = &mut self.pooler {
            let _ = pooler.kill().and_then(|()| pooler.wait());
        }
        if let Ok(None) = self.process.try_wait() {
            send("QUIT", &self.process);
            let _ = self.process.wait();
        }
    }
}

fn launch(folder: &Path, port: u16) -> Child {
    let log = File::options().create(true).append(true).open(folder.join("log")).unwrap();
    let port = port.to_string();
    let mut postgres = unprivileged(folder, program("postgres"));
    postgres.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", "", "-N", "200"]);
    // The machine does not crash, so a write need not reach its disk to survive the server.
    let mut process = postgres.arg("-F").stdout(Stdio::null()).stderr(log).spawn().unwrap();
    wait_until("Postgres is ready", || {
        assert_eq!(process.try_wait().unwrap(), None, "{}", fs::read_to_string(folder.join("log")).unwrap());
        let mut probe = Command::new(program("pg_isready"));
        probe.args(["-q", "-h", "127.0.0.1", "-U", "test", "-p", &port]).status().unwrap().success()
    });
    process
}

/// Neither server runs as root.
pub(crate) fn unprivileged(folder: &Path, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("setpriv");
    if fs::metadata("/proc/self").unwrap().uid() == 0 {
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    command.arg("--pdeathsig=KILL").arg(program.as_ref()).current_dir(folder);
    command
}

/// Debian keeps the server's programs off the `PATH`.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin"));
    folders.filter(|folder| folder.join("postgres").exists()).max().unwrap_or_default().join(name)
}

pub(crate) fn free_port() -> u16 {
    // Below the ports that the system gives to clients, one of which could take it during a restart.
    let mut ports = std::iter::repeat_with(|| fastrand::u16(15_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub(crate) fn send(signal: &str, process: &Child) {
    output_of(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", process.id())]));
}

pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
