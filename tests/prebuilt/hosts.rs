//! What is left when the host is killed, is the first process of a container, or goes on after a call. Each
//! test runs itself again as that host.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use agent_core::tool::Cancel;
use agent_core::{Catalog, tools};
use agent_tools::code_mode::CodeMode;
use agent_tools::files::Files;
use agent_tools::sandbox::Sandbox;
use agent_tools::shell::Shell;
use serde_json::json;

use crate::shell::{SLEEPER, assert_gone};
use crate::{eventually, ok, put};

fn is_the_host() -> bool {
    std::env::var_os("IS_THE_HOST").is_some()
}

/// The current test as a process of its own in `folder`, started by the words of `wrapper`.
pub(crate) fn host(wrapper: &[&str], folder: &Path) -> Command {
    let mut host = Command::new("env");
    host.args(wrapper).arg(std::env::current_exe().unwrap());
    host.args(["--include-ignored", "--exact", std::thread::current().name().unwrap()]);
    host.env("IS_THE_HOST", "1").current_dir(folder);
    host
}

fn passes_as_the_host(wrapper: &[&str]) {
    let output = host(wrapper, tempfile::tempdir().unwrap().path()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

#[test]
fn no_command_outlives_a_host_that_is_killed() {
    if is_the_host() {
        let command = format!("(setsid {SLEEPER} &); {SLEEPER}");
        ok(&tools![Shell::{unattended} = Shell::new(".")], "shell", json!({"command": command}));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut host = host(&[], folder.path()).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| {
        std::fs::read_to_string(folder.path().join("pids")).is_ok_and(|all| all.lines().count() == 2)
    });
    // The watchdog is started just after the command.
    eventually(|| children(host.id()) == 2);
    host.kill().unwrap();
    host.wait().unwrap();
    assert_gone(folder.path(), 2);
}

#[test]
fn sigterm_during_a_call_leaves_no_command_and_no_workspace() {
    let folder = tempfile::tempdir().unwrap();
    let temporary = tempfile::tempdir().unwrap();
    let mut host = Command::new(env!("CARGO_BIN_EXE_shell-cli"));
    host.args(["call", "shell", &json!({"command": SLEEPER}).to_string()]).env("TMPDIR", temporary.path());
    let mut host = host.current_dir(&folder).spawn().unwrap();
    eventually(|| std::fs::read_to_string(folder.path().join("pids")).is_ok_and(|all| all.ends_with('\n')));
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 1);
    assert!(Command::new("sh").args(["-c", &format!("kill {}", host.id())]).status().unwrap().success());
    assert_eq!(host.wait().unwrap().code(), Some(143));
    assert_gone(folder.path(), 1);
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
}

fn threads(process: u32, file: &str) -> Vec<String> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    threads.filter_map(|thread| std::fs::read_to_string(thread.path().join(file)).ok()).collect()
}

fn children(process: u32) -> usize {
    threads(process, "children").concat().split_whitespace().count()
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_first_process_of_a_container_collects_no_zombies() {
    if !is_the_host() {
        let is_root = std::os::unix::fs::MetadataExt::uid(&std::fs::metadata("/proc/self").unwrap()) == 0;
        let user = if is_root { "--fork" } else { "--map-current-user" };
        return passes_as_the_host(&["unshare", user, "--pid", "--fork", "--mount-proc"]);
    }
    assert_eq!(std::process::id(), 1);
    let catalog = tools![Sandbox = Sandbox::new().unwrap(), Shell::{unattended} = Shell::new(".")];
    for _ in 0..5 {
        assert_eq!(
            ok(&catalog, "sandbox_execute_code", json!({"language": "bash", "code": "echo a"}))["stdout"],
            "a\n"
        );
        ok(&catalog, "shell", json!({"command": "sleep 300 &>/dev/null & setsid sleep 300 &>/dev/null &"}));
    }
    assert_eq!(children(1), 0);
}

#[test]
fn a_cancelled_search_gives_its_thread_back() {
    let root = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(20);
    put(
        root.path(),
        "f",
        (0..16_000_000 / 64)
            .flat_map(|_| format!("{:064b}", random.u64(..)).into_bytes())
            .collect::<Vec<_>>(),
    );
    let files = tools![Files = Files::new(&root).unwrap()];
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let cancel = Cancel::new();
    let search = files.call("file_search", r#"{"pattern": "0[01]{2000}[^01]"}"#).cancel_on(&cancel);
    let soon = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        cancel.cancel();
    };
    assert!(runtime.block_on(async { tokio::join!(search.into_future(), soon).0 }).is_err());
    // That waits for its blocking threads, and the whole search would take hours.
    let ending = std::thread::spawn(|| drop(runtime));
    eventually(|| ending.is_finished());
}

#[test]
fn no_script_keeps_its_thread() {
    if !is_the_host() {
        return passes_as_the_host(&[]);
    }
    let catalog =
        Catalog::new().merge(CodeMode::new(Catalog::new()).timeout(Duration::from_millis(200))).unwrap();
    for code in [
        "while (true) console.log('x'.repeat(1e6))",
        "const s = 'x'.repeat(1e7); while (true) console.log(s)",
        "const s = 'x'.repeat(1e7); while (true) try { s.indexOf('y') } catch {}",
        "const a = new Uint8Array(3e7); while (true) try { a.reverse() } catch {}",
        "const a = Array(1e6).fill(1); while (true) try { [...a] } catch {}",
        "new Array(4e9).sort()",
        "[].concat(new Array(4e9))",
        "[].reverse.call({length: 2 ** 52})",
        "let n = 0; [].reverse.call({get length() { return n++ ? 2 ** 52 : 1 }})",
        "Array(1e5).fill(new Array(4e9)).flat()",
        "JSON.stringify({}, new Array(4e9))",
        "new Array(4e9).keys().drop(4e9).next()",
        "'a'.repeat(2e6).indexOf('a'.repeat(1e6) + 'b')",
    ] {
        assert!(catalog.call("run_code", &json!({"code": code}).to_string()).wait().is_err(), "{code}");
        println!("{code}");
        eventually(|| !threads(std::process::id(), "comm").contains(&"agent-tools\n".into()));
    }
}
