use agent_tests::mock_model::{MockModel, calls, text};
use agent_tests::program::{Program, Ran};
use serde_json::{Value, json};

use crate::support::Folder;

const TIDE: &str = r#"{"prompt": "Tide?", "calls": [{"name": "tide_now"}], "answer_contains": "high"}"#;

fn program(folder: &Folder, model: &MockModel, flags: &[&str]) -> Program {
    let cases = folder.cases();
    let arguments = ["eval", cases.to_str().unwrap(), "--concurrency", "1"];
    Program::new(arguments.into_iter().chain(flags.iter().copied())).model(&model.url)
}

fn counts(ran: &Ran) -> (i32, Value) {
    (ran.code, json!([ran.json()["passed"], ran.json()["total"]]))
}

#[test]
fn it_exits_0_only_if_every_run_passes() {
    let folder = Folder::with(TIDE);
    let tide = || calls(&[("tide_now", "{}"), ("echo", r#"{"text": "stray"}"#)]);
    let model = MockModel::start([tide(), text("It is high."), tide(), text("It is high."), text("Low.")]);
    assert_eq!(counts(&program(&folder, &model, &["--json"]).run()), (0, json!([1, 1])));
    assert_eq!(counts(&program(&folder, &model, &["--json", "--repeat", "2"]).run()), (1, json!([1, 2])));
    assert_eq!(folder.files(), 1);
}

#[test]
fn a_write_needs_a_flag_and_its_approval_another() {
    let folder =
        Folder::with(r#"{"prompt": "Release 4", "calls": [{"name": "release", "arguments": {"lot": 4}}]}"#);
    for (flags, told) in [
        (&[][..], "done"),
        (&["--yes"], "done"),
        (&["--allow-writes"], "forbidden"),
        (&["--allow-tool", "release", "--yes"], "released by pilot-7"),
    ] {
        let model = MockModel::start([calls(&[("release", r#"{"lot": 4}"#)]), text("Released.")]);
        let ran = program(&folder, &model, flags).run();
        assert!(ran.code == 0 && ran.stdout.contains("passed  1 of 1") && ran.stderr.is_empty(), "{ran:?}");
        let result = model.requests()[1]["messages"][2]["content"].to_string();
        assert!(result.contains(told), "{flags:?}: {result}");
    }
}

#[test]
fn the_hidden_cause_of_a_failed_call_goes_to_stderr_and_not_into_the_report() {
    let model = MockModel::start([calls(&[("ledger", "{}")]), text("It failed.")]);
    let folder = Folder::with(r#"{"prompt": "Open the ledger", "answer_contains": "open"}"#);
    let ran = program(&folder, &model, &["--allow-writes", "--json"]).run();
    assert!(ran.stderr.contains("svc_marker") && ran.stderr.contains("show_errors"), "{ran:?}");
    assert!(!ran.stdout.contains("svc_marker"), "{ran:?}");
}

#[test]
fn the_report_counts_the_calls_that_ran_and_failed() {
    let folder = Folder::with(r#"{"prompt": "Moor", "calls": ["moor"]}"#);
    let replies =
        || [calls(&[("moor", "{}"), ("widths", r#"{"small": 999}"#), ("tide_now", "{}")]), text("Done.")];
    let model = MockModel::start([replies(), replies(), replies()].concat());
    let ran = program(&folder, &model, &["--allow-writes"]).run();
    assert!(ran.code == 0 && ran.stdout.contains("calls   1 ran and failed"), "{ran:?}");
    assert_eq!(program(&folder, &model, &["--allow-writes", "--json"]).run().json()["failed_calls"], 1);
    assert_eq!(program(&folder, &model, &["--json"]).run().json().get("failed_calls"), None);
}

#[test]
fn a_bad_line_costs_no_request() {
    let model = MockModel::start([]);
    let ran = program(&Folder::with(format!("{TIDE}\n\n{{\"promt\": 1}}")), &model, &["--json"]).run();
    assert!(ran.stderr.contains("line 3") && model.requests().is_empty(), "{ran:?}");
    assert_eq!(counts(&ran), (1, json!([0, 0])));

    let ran = program(&Folder::with(TIDE), &model, &[]).env("NO_PILOT", "1").run();
    assert!(ran.code == 1 && ran.stderr.contains("Pilot") && model.requests().is_empty(), "{ran:?}");
}

#[test]
fn a_killed_evaluation_goes_on_with_the_same_command() {
    let folder = Folder::with(r#"{"prompt": "Hello"}"#);
    let flags = ["--repeat", "3", "--json"];
    let model = MockModel::start([text("Hello."), text("Hello."), calls(&[("wait", "{}")])]);
    let mut child = program(&folder, &model, &flags).start();
    while model.requests().len() < 3 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let model = MockModel::start([text("Hello.")]);
    assert_eq!(counts(&program(&folder, &model, &flags).run()), (0, json!([3, 3])));
    assert_eq!((model.requests().len(), folder.files()), (1, 1));
}

#[test]
fn a_saved_report_is_the_next_baseline() {
    let folder = Folder::with(r#"{"prompt": "Tide?", "answer_contains": "high"}"#);
    let saved = folder.path("baseline.json");
    let model = MockModel::start([text("It is high."), text("Low.")]);
    let flags = ["--save", saved.to_str().unwrap(), "--system", "Be brief."];
    assert_eq!(program(&folder, &model, &flags).run().code, 0);
    assert_eq!(model.requests()[0]["messages"][0]["content"], "Be brief.");
    let ran = program(&folder, &model, &["--baseline", saved.to_str().unwrap()]).run();
    assert!(ran.code == 1 && ran.stdout.contains("(0.0%): Tide?"), "{ran:?}");
}
