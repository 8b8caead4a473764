//! `--store` with a URL, `runs copy` and `runs work`.

use std::process::Stdio;

use agent_core::agent::Stop;
use agent_core::store::Runs;
use serde_json::Value;

use crate::servers::{Server, output_of, send};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn runs_move_from_a_file_to_postgres_and_a_worker_finishes_them() {
    let server = Server::behind_pgbouncer();
    let url = server.url("");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("runs.db").display().to_string();
    let command = |arguments: &[&str]| output_of(replica(folder.path()).args(arguments));
    let ids = [&file, &url].map(|store| {
        let mut run = replica(folder.path());
        let ran = run.args(["run", "Pay.", "--json", "--owner", "ada", "--store", store]).output().unwrap();
        assert_eq!(ran.status.code(), Some(3), "{ran:?}");
        serde_json::from_slice::<Value>(&ran.stdout).unwrap()["run_id"].as_str().unwrap().to_owned()
    });
    command(&["runs", "copy", "--store", &file, "--to", &url]);
    assert_eq!(command(&["runs", "list", "--owner", "ada", "--store", &url]).matches("suspended").count(), 2);

    let mut worker = replica(folder.path());
    let mut worker =
        Killed(worker.args(["runs", "work", "--store", &url]).stderr(Stdio::null()).spawn().unwrap());
    let runs = Runs::new(server.store("").await).owned_by("ada");
    for id in &ids {
        let call = runs.get(id).await.unwrap().pending.remove(0).id;
        command(&["runs", "approve", id, &call, "--owner", "ada", "--store", &url]);
        let ended = stopped(&runs, id, Stop::Finished).await;
        // The second note, so the run still had its folder.
        assert_eq!(ended.tool_calls[2].outcome.as_ref().unwrap().to_string(), "2");
    }
    send("INT", &worker.0);
    assert!(eventually(async || worker.0.try_wait().unwrap()).await.success());
    assert_eq!(std::fs::read_to_string(folder.path().join("ledger")).unwrap().lines().count(), 2);
}

#[test]
#[ignore = "needs the replica, which `--test` alone does not build"]
fn a_wrong_url_is_one_line_without_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let absent = format!("postgres://u:hunter2@127.0.0.1:{}/d", crate::servers::free_port());
    for url in ["postgress://u:hunter2@h/d", "postgres:/u:hunter2@h/d", "host=h password=hunter2", &absent] {
        for command in [["runs", "list"], ["run", "Pay."]] {
            let ran = replica(folder.path()).args(command).args(["--store", url]).output().unwrap();
            let said = String::from_utf8(ran.stderr).unwrap();
            assert_eq!((ran.status.code(), said.lines().count()), (Some(1), 1), "{said}");
            assert!(said.contains("Postgres") && !said.contains("hunter2"), "{said}");
        }
    }
}
