//! The start and the end of a server's process.

use agent_core::Catalog;
use agent_tools::mcp::{Client, Remote};
use serde_json::Value;
use tokio::runtime::Builder;

use crate::support::{FIXTURE, soon, stub};

fn script(text: &str) -> Remote {
    Remote::command("sh").args(["-c", text, FIXTURE])
}

/// The fields of `/proc/PID/stat` from the state on.
fn stat(pid: &str) -> Option<Vec<String>> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit(')').next()?.split_whitespace().map(str::to_owned).collect())
}

async fn pid(tools: &Catalog) -> String {
    tools.call("env", "{}").await.unwrap().decode::<Value>().unwrap()["pid"].to_string()
}

/// A server behind a wrapper, both deaf to the end of their input and to SIGTERM, and their ids.
async fn stubborn() -> (Client, [String; 2]) {
    let client = script(r#"trap "" TERM; "$0" stub stubborn; sleep 600"#).connect().await.unwrap();
    let server = pid(&client.catalog().await.unwrap()).await;
    (client, [stat(&server).unwrap()[1].clone(), server])
}

fn assert_gone([wrapper, server]: &[String; 2]) {
    assert_eq!(stat(wrapper), None);
    // Only init can reap an orphan, and that of a container may never do so.
    let is_dead = || stat(server).is_none_or(|stat| stat[0] == "Z");
    assert!((0..500).any(|_| is_dead() || {
        std::thread::sleep(std::time::Duration::from_millis(10));
        false
    }));
}

#[tokio::test]
async fn closing_ends_the_wrapper_and_the_server() {
    let (client, pids) = stubborn().await;
    let tools = client.catalog().await.unwrap();
    soon(client.close()).await;
    assert_gone(&pids);
    assert!(tools.call("count", "{}").await.unwrap_err().message().contains("closed"));
}

#[test]
fn so_does_a_drop_during_or_after_the_runtimes_shutdown() {
    for is_during in [true, false] {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, pids) = runtime.block_on(stubborn());
        let mut kept = Some(client);
        let moved = kept.take_if(|_| is_during);
        runtime.spawn(async move {
            let _client = moved;
            std::future::pending::<()>().await
        });
        drop(runtime);
        drop(kept);
        assert_gone(&pids);
    }
}

#[tokio::test]
async fn the_server_lives_as_long_as_any_of_its_tools() {
    let tools = stub("plain").catalog().await.unwrap();
    let server = pid(&tools).await;
    let derived = tools.prefixed("far").unwrap();
    drop(tools);
    assert!(derived.call("far_count", "{}").await.is_ok());
    drop(derived);
    assert_eq!(stat(&server), None);
}

#[tokio::test]
async fn a_failed_start_is_reported_with_the_end_of_stderr() {
    let remote = script(r#"seq 100000 >&2; echo "bad key $KEY" >&2; exit 7"#).env("KEY", "key_marker");
    let error = soon(remote.connect()).await.unwrap_err().to_string();
    assert!(error.ends_with("100000\nbad key [hidden]") && error.contains("status: 7"), "{error}");
    assert!(error.len() < 5000);
}

#[tokio::test]
async fn an_exit_is_noticed_though_another_process_holds_the_pipe() {
    let tools = script(r#"sleep 600 & exec "$0" stub plain"#).catalog().await.unwrap();
    let error = soon(tools.call("exit", "{}")).await.unwrap_err();
    assert!(error.cause().unwrap().contains("out of fuel") && !error.message().contains("fuel"), "{error:?}");
}

#[tokio::test]
async fn a_call_does_not_run_while_its_server_cannot_be_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let remote = script(r#"test -e broken && exit 9; exec "$0" stub plain"#).cwd(folder.path());
    let tools = remote.catalog().await.unwrap();
    std::fs::write(folder.path().join("broken"), "").unwrap();
    soon(tools.call("exit", "{}")).await.unwrap_err();
    let error = soon(tools.call("count", "{}")).await.unwrap_err();
    assert!(
        error.message().contains("did not run") && error.cause().unwrap().contains("status: 9"),
        "{error:?}"
    );
    std::fs::remove_file(folder.path().join("broken")).unwrap();
    assert!(soon(tools.call("count", "{}")).await.is_ok());
}
