//! Commands in the background, progress, and output that is too long for one result.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::ToolErrorKind::{Conflict, NotFound};
use agent_core::{Catalog, tools};
use agent_tools::shell::Shell;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::shell::{SLEEPER, assert_gone};
use crate::{call_as, eventually, ok, refused, text};

fn shell(set: impl FnOnce(Shell) -> Shell) -> (TempDir, Catalog) {
    let folder = tempdir().unwrap();
    let catalog = tools![Shell::{unattended} = set(Shell::new(folder.path()))];
    (folder, catalog)
}

fn has_sleepers(folder: &TempDir, count: usize) -> bool {
    std::fs::read_to_string(folder.path().join("pids")).unwrap_or_default().lines().count() == count
}

#[test]
fn a_command_in_the_background_is_its_owners_to_read_and_stop() {
    let (folder, shell) = shell(|shell| shell.max_background(1));
    let start = json!({"command": format!("printf up; echo warn >&2; {SLEEPER}"), "background": true});
    let id = call_as("ada", &shell, "shell", &start).unwrap()["id"].clone();
    let it = json!({"id": id});
    let read = || call_as("ada", &shell, "shell_output", &it).unwrap();
    eventually(|| {
        has_sleepers(&folder, 1) && read()["stdout"]["text"] == "up" && read()["stderr"]["text"] == "warn\n"
    });
    assert_eq!(read()["running"], true);
    assert_eq!(call_as("ada", &shell, "shell", &start), Err(Conflict));
    for name in ["shell_output", "shell_stop"] {
        assert_eq!(call_as("bo", &shell, name, &it), Err(NotFound));
        refused(&shell, name, it.clone(), NotFound, "");
    }
    assert_eq!(call_as("bo", &shell, "shell_output", &json!({})), Err(NotFound));

    assert_eq!(call_as("ada", &shell, "shell_stop", &it).unwrap(), "Stopped.");
    assert_gone(folder.path(), 1);
    assert_eq!((&read()["running"], &read()["stdout"]["text"]), (&json!(false), &json!("up")));
    call_as("ada", &shell, "shell", &json!({"command": "echo done; exit 4", "background": true})).unwrap();
    let ended = call_as("ada", &shell, "shell_output", &json!({"wait_seconds": 600})).unwrap();
    assert_eq!((&ended["exit_code"], &ended["stdout"]["text"]), (&json!(4), &json!("done\n")));
}

#[test]
fn it_outlasts_the_runtime_of_its_call_and_ends_with_the_shell() {
    let (folder, shell) = shell(|shell| shell);
    let command = format!("until [ -e go ]; do sleep 0.02; done; (setsid {SLEEPER} &); {SLEEPER}");
    let start = json!({"command": command, "background": true}).to_string();
    tokio::runtime::Runtime::new().unwrap().block_on(shell.call("shell", &start).into_future()).unwrap();
    std::fs::write(folder.path().join("go"), "").unwrap();
    eventually(|| has_sleepers(&folder, 2));
    drop(shell);
    assert_gone(folder.path(), 2);
}

#[test]
fn a_command_can_shorten_its_time_and_not_lengthen_it() {
    let short = Duration::from_millis(50);
    let (_folder, hasty) = shell(|shell| shell.timeout(short).background_timeout(short));
    let (_folder, patient) = shell(|shell| shell);
    let sleep = |seconds, background| json!({"command": "sleep 300", "timeout_seconds": seconds, "background": background});
    assert_eq!(ok(&patient, "shell", sleep(1, false))["stopped"], "It timed out after 1s.");
    assert_eq!(ok(&hasty, "shell", sleep(999, false))["stopped"], "It timed out after 50ms.");
    ok(&hasty, "shell", sleep(999, true));
    assert_eq!(
        ok(&hasty, "shell_output", json!({"wait_seconds": 600}))["stopped"],
        "It timed out after 50ms."
    );
}

#[test]
fn output_is_progress_while_the_command_runs() {
    let (folder, shell) = shell(|shell| shell);
    let told = Arc::new(Mutex::new(String::new()));
    let heard = told.clone();
    let go = folder.path().join("go");
    // The command ends only once its first line has been heard, which stops in the middle of a character.
    let command =
        json!({"command": r"printf 'one\n\xc3'; until [ -e go ]; do sleep 0.02; done; printf '\xa9'"})
            .to_string();
    let call = shell.call("shell", &command).on_progress(move |progress| {
        heard.lock().unwrap().push_str(&progress.message);
        std::fs::write(&go, "").unwrap();
    });
    assert_eq!(call.wait().unwrap().decode::<Value>().unwrap()["exit_code"], 0);
    assert_eq!(*told.lock().unwrap(), "one\né");
}

#[test]
fn all_of_a_long_output_can_be_paged_through_and_searched() {
    let (_folder, shell) = shell(|shell| shell);
    let output =
        ok(&shell, "shell", json!({"command": "seq -f '港 %g' 20000; yes é | head -n 20000 | tr -d '\\n'"}));
    let whole = (1..=20_000).map(|n| format!("港 {n}\n")).collect::<String>() + &"é".repeat(20_000);
    let mut paged = String::new();
    while paged.len() < whole.len() {
        let page =
            &ok(&shell, "shell_output", json!({"id": output["id"], "stdout_offset": paged.len()}))["stdout"];
        paged += text(&page["text"]);
        assert_eq!(page["next_offset"], paged.len());
    }
    assert!(paged == whole);
    let found = ok(&shell, "shell_output", json!({"pattern": " 12345$"}));
    assert_eq!(found["stdout"]["text"], format!("{}: 港 12345\n", whole.find("港 12345").unwrap()));
}

#[test]
fn beyond_the_limit_the_start_and_the_end_are_kept() {
    let (_folder, shell) = shell(|shell| shell);
    let command = "echo first; head -c 30000000 /dev/zero | tr '\\0' x; echo; echo last";
    ok(&shell, "shell", json!({"command": command}));
    let found = ok(&shell, "shell_output", json!({"pattern": "^(first|last)"}));
    let gap = 30_000_012 - (16 << 20);
    assert_eq!(
        found["stdout"]["text"],
        format!("0: first\n[cut: {gap} bytes that were not kept]\n30000007: last\n")
    );
}

#[test]
fn what_passes_through_a_tee_arrives_and_what_is_cut_is_counted() {
    let (_folder, shell) = shell(|shell| shell);
    for _ in 0..20 {
        let output = ok(&shell, "shell", json!({"command": "exec > >(tee log) 2>&1; echo one; echo two"}));
        assert_eq!(output, json!({"stdout": "one\ntwo\n", "stderr": "", "exit_code": 0}));
    }
    let output = ok(&shell, "shell", json!({"command": r"head -c 10000 /dev/zero | tr '\0' '\377'"}));
    let shown = text(&output["stdout"]).matches('\u{FFFD}').count();
    assert!(text(&output["stdout"]).contains(&format!("[cut: {} bytes]", 10_000 - shown)));
}
