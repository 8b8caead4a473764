use std::path::Path;
use std::time::Duration;

use agent_core::tool::Cancel;
use agent_core::tool::ToolErrorKind::{Failed, Forbidden};
use agent_core::tools;
use agent_tools::shell::Shell;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{eventually, ok, refused, text};

/// Writes its process id to `pids`, and sleeps.
pub(crate) const SLEEPER: &str = "sh -c 'echo $$ >>pids; exec sleep 300'";

fn run(shell: Shell, command: &str) -> Value {
    ok(&tools![Shell::{unattended} = shell], "shell", json!({"command": command}))
}

pub(crate) fn assert_gone(folder: &Path, count: usize) {
    let pids = std::fs::read_to_string(folder.join("pids")).unwrap();
    assert_eq!(pids.lines().count(), count);
    for pid in pids.lines() {
        eventually(|| {
            std::fs::read_to_string(format!("/proc/{pid}/stat")).ok().is_none_or(|it| it.contains(") Z "))
        });
    }
}

#[test]
fn a_command_needs_approval() {
    let folder = tempdir().unwrap();
    let shell = tools![Shell = Shell::new(folder.path())];
    refused(&shell, "shell", json!({"command": "touch made"}), Forbidden, "");
    assert!(!folder.path().join("made").exists());
    shell.call("shell", r#"{"command": "touch made"}"#).approve(|_| async { true }).wait().unwrap();
    assert!(folder.path().join("made").exists());
}

#[test]
fn a_command_gets_no_input_and_little_environment() {
    let folder = tempdir().unwrap();
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let shell = Shell::new(folder.path()).env("GIVEN", "s3cret");
    assert!(!format!("{shell:?}").contains("s3cret"));
    let output = run(shell, "cat; echo \"$GIVEN$CARGO_MANIFEST_DIR\"; echo bad >&2; exit 3");
    assert_eq!(output, json!({"stdout": "s3cret\n", "stderr": "bad\n", "exit_code": 3}));
    let lost = tools![Shell::{unattended} = Shell::new(folder.path().join("none"))];
    refused(&lost, "shell", json!({"command": "true"}), Failed, "working folder");
}

#[tokio::test]
async fn a_timeout_keeps_the_output_and_kills_the_pipeline() {
    let folder = tempdir().unwrap();
    let shell = tools![Shell::{unattended} = Shell::new(folder.path()).timeout(Duration::from_secs(100))];
    let arguments = json!({"command": format!("echo begun; {SLEEPER} | {SLEEPER}")}).to_string();
    let progressed = Cancel::new();
    let heard = progressed.clone();
    let call = shell.call("shell", &arguments).on_progress(move |_| heard.cancel());
    // The time runs out once the pipeline stands, however long a busy machine takes to start it.
    let run_out_the_time = async {
        // Another thread starts the command, so only progress shows that the call has set its timer.
        progressed.cancelled().await;
        while std::fs::read_to_string(folder.path().join("pids")).unwrap_or_default().lines().count() < 2 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(100)).await;
        tokio::time::resume();
    };
    let (output, ()) = tokio::join!(call.into_future(), run_out_the_time);
    assert_eq!(
        output.unwrap().decode::<Value>().unwrap(),
        json!({"stdout": "begun\n", "stderr": "", "exit_code": null, "stopped": "It timed out after 100s."})
    );
    assert_gone(folder.path(), 2);
    assert!(format!("{:?}", Shell::new(".")).contains("timeout: 60s"));
}

#[test]
#[cfg(target_os = "linux")]
fn not_even_a_daemon_outlives_its_command() {
    let folder = tempdir().unwrap();
    let wait = "until [ $(wc -l <pids) = 2 ]; do sleep 0.05; done";
    let output =
        run(Shell::new(folder.path()), &format!(": >pids; {SLEEPER} & (setsid env -i {SLEEPER} &); {wait}"));
    assert_eq!(output["exit_code"], 0);
    assert_eq!(output["note"], "Processes that it left running were killed.");
    assert_gone(folder.path(), 2);
}

#[test]
fn a_cancelled_command_is_killed() {
    let folder = tempdir().unwrap();
    let cancel = Cancel::new();
    let shell = tools![Shell::{unattended} = Shell::new(folder.path())];
    let arguments = json!({"command": format!("{SLEEPER} | cat")}).to_string();
    std::thread::scope(|threads| {
        let call = threads.spawn(|| shell.call("shell", &arguments).cancel_on(&cancel).wait());
        eventually(|| std::fs::metadata(folder.path().join("pids")).is_ok_and(|file| file.len() > 0));
        cancel.cancel();
        assert!(call.join().unwrap().is_err());
    });
    assert_gone(folder.path(), 1);
}

#[test]
fn long_output_keeps_its_head_and_tail() {
    let folder = tempdir().unwrap();
    for limit in 200..207 {
        let output = run(
            Shell::new(folder.path()).max_output(limit),
            "echo first; yes 港湾 | head -n 50000; echo last",
        );
        let stdout = text(&output["stdout"]);
        assert!(stdout.starts_with("first\n港湾") && stdout.ends_with("港湾\nlast\n"), "{stdout}");
        assert!(
            stdout.len() <= limit && stdout.contains("[cut: 349") && !stdout.contains('\u{FFFD}'),
            "{stdout}"
        );
    }
}
