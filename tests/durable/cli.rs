use serde_json::json;

use crate::support::Disk;
use agent_tests::mock_model::{MockModel, calls, text};
use agent_tests::program::Program;

#[test]
fn a_run_suspends_and_other_processes_decide_and_resume() {
    let release = calls(&[("release", r#"{"lot": "4"}"#), ("release", r#"{"lot": 5}"#), ("tide_now", "{}")]);
    let disk = Disk::new();
    let model = MockModel::start([release, text("One of two.")]);
    let file = disk.file().display().to_string();
    let run = |arguments: &[&str]| {
        Program::new(arguments.iter().copied().chain(["--store", &file]))
            .model(&model.url)
            .env("USER", "ann")
            .run()
    };
    assert!(run(&["runs", "list"]).stderr.contains("no store") && !disk.file().exists());

    let ran = run(&["run", "Release", "--system", "Be brief.", "--json"]);
    let report = ran.json();
    let first = json!({ "id": "c0", "name": "release", "arguments": { "lot": 4 } });
    assert_eq!((ran.code, &report["stop"], &report["pending"][0]), (3, &json!("suspended"), &first));
    let id = report["run_id"].as_str().unwrap();
    assert!(
        run(&["runs", "list"]).stdout.lines().any(|line| line.starts_with(id) && line.ends_with("suspended"))
    );
    assert_eq!(run(&["runs", "show", id]).json()["pending"], report["pending"]);
    assert_eq!(run(&["runs", "show", id, "--owner", "bo"]).code, 1);

    assert_eq!(run(&["runs", "answer", id, "c0", "yes"]).code, 1);
    assert_eq!(run(&["runs", "deny", id, "c0", "wait for high tide"]).code, 0);
    assert_eq!(run(&["runs", "resume", id]).code, 3);
    assert_eq!(run(&["runs", "approve", id, "c1", "--edit", r#"{"lot":6}"#]).code, 0);
    let ran = run(&["runs", "resume", id]);
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "One of two.\n"));
    let sent = model.requests()[1]["messages"].to_string();
    assert!(
        ["Be brief.", "wait for high tide", "lot 6 released by pilot-7"]
            .iter()
            .all(|words| sent.contains(words)),
        "{sent}"
    );
    assert!(!sent.contains("lot 4 released"));
    assert!(ran.stderr.contains(r#"changed the arguments to {"lot":6}"#));
    let decision = run(&["runs", "show", id]).json()["tool_calls"][1]["decision"].take();
    assert_eq!((&decision["by"], &decision["edited_arguments"]), (&json!("ann"), &json!({ "lot": 6 })));

    assert_eq!([run(&["runs", "delete", id]).code, run(&["runs", "delete", id]).code], [0, 1]);
    assert!(!disk.holds("high tide"));
    assert_eq!(Program::new(["runs", "resume", id]).model(&model.url).run().code, 2);
}
