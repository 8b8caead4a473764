use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use agent_tests::mock_model::{MockModel, calls, text};
use agent_tests::program::{Program, Ran};

fn declared(dialect: &str, position: usize) -> Value {
    Program::new(["schema", "--dialect", dialect]).run().json()[position].clone()
}

#[test]
fn list_is_a_table() {
    let table = Program::new(["list"]).run().stdout;
    let row = table.lines().find(|line| line.starts_with("release(lot)")).unwrap();
    assert!(row.contains("may write, approval") && row.ends_with("Release a lot."), "{table}");
}

#[test]
fn schemas_suit_every_wire() {
    let neutral = Program::new(["schema"]).run().json();
    assert_eq!(neutral[1]["name"], "tide_now");
    assert_eq!(neutral[1]["output_schema"], json!({ "type": "string" }));
    let places = [
        ("mcp", "/inputSchema"),
        ("openai", "/parameters"),
        ("openai-chat", "/function/parameters"),
        ("openai-strict", "/parameters"),
        ("anthropic", "/input_schema"),
        ("bedrock", "/toolSpec/inputSchema/json"),
    ];
    for (dialect, place) in places {
        let tide = declared(dialect, 1);
        let schema = tide.pointer(place).unwrap_or_else(|| panic!("{dialect}: {tide}"));
        assert_eq!((&schema["type"], &schema["properties"]), (&json!("object"), &json!({})), "{dialect}");
        assert!(!declared(dialect, 0).to_string().contains("uint"), "{dialect}");
    }
    assert_eq!(declared("mcp", 1)["outputSchema"]["properties"]["result"], json!({ "type": "string" }));
    assert_eq!(declared("gemini", 1)["name"], "tide_now");
}

#[test]
fn wrong_usage_exits_2() {
    for arguments in [&[][..], &["sail"], &["call"], &["schema", "--dialect", "morse"], &["run", "no model"]]
    {
        let ran = Program::new(arguments.iter().copied()).run();
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{ran:?}");
    }
    assert_eq!(Program::new(["--help"]).run().code, 0);
}

#[test]
fn call_reads_stdin_as_people_save_it() {
    let call = |input: &[u8]| Program::new(["call", "echo", "-"]).input(input).run().json();
    assert_eq!(call("\u{feff}\r\n{\r\n\"text\": \"ø\"\r\n}\r\n\r\n".as_bytes())["output"], "ø");
    assert!(call(b"{\"text\": \"\xff\"}")["error"]["message"].as_str().unwrap().contains("utf-8"));
    assert!(call(&[b' '; 5000])["error"]["message"].as_str().unwrap().contains("1024"));
}

#[test]
fn what_a_tool_prints_does_not_spoil_the_json() {
    let arguments = r#"{"text": "stray"}"#;
    let ran = Program::new(["call", "echo", arguments]).run();
    assert_eq!(ran.json()["output"], "stray");
    assert!(ran.stderr.contains("a line,\nand half of one"), "{ran:?}");

    let model = MockModel::start([calls(&[("echo", arguments)]), text("Done.")]);
    assert_eq!(Program::new(["run", "Echo", "--json"]).model(&model.url).run().json()["output"], "Done.");
}

#[test]
fn call_approves_with_yes_and_supplies_trusted_values() {
    let ran = Program::new(["call", "release", r#"{"lot": 4}"#, "--yes"]).run();
    assert_eq!(ran.json(), json!({ "status": "success", "output": "lot 4 released by pilot-7" }));
    assert_eq!(Program::new(["call", "chart"]).run().json()["media"][0]["media_type"], "image/png");
}

#[test]
fn a_hidden_error_reaches_stderr_with_its_reference_and_a_hint() {
    let ran = Program::new(["call", "ledger"]).run();
    let reference = ran.json()["error"]["reference"].as_str().unwrap().to_owned();
    assert!(
        [&reference, "svc_marker", "show_errors"].iter().all(|word| ran.stderr.contains(*word)),
        "{ran:?}"
    );
    assert_eq!(ran.stderr.matches("svc_marker").count(), 1, "{ran:?}");
}

#[test]
fn an_empty_model_string_is_called_that() {
    let ran = Program::new(["run", "Hello"]).env("AGENT_MODEL", "").run();
    assert!(ran.code == 1 && ran.stderr.contains("the model string is empty"), "{ran:?}");
}

#[test]
fn there_is_no_hint_where_show_errors_would_not_help() {
    let without_context =
        Program::new(["call", "release", r#"{"lot": 1}"#, "--yes"]).env("NO_PILOT", "1").run();
    let panicked = Program::new(["call", "panic_async"]).run();
    for (ran, cause) in [(without_context, "`#[context]`"), (panicked, "panic_marker")] {
        assert!(ran.stderr.contains(cause) && !ran.stderr.contains("show_errors"), "{ran:?}");
    }
}

#[test]
fn run_reports_calls_and_metrics_streamed_or_not() {
    for flags in [&["--json"][..], &["--json", "--stream"]] {
        let model = MockModel::start([
            calls(&[("tide_now", "{}"), ("berths", "{\"zone\": \"no"), ("ledger", "{}")]),
            text("High."),
        ]);
        let arguments = ["run", "Tide?", "--system", "Be brief."].into_iter().chain(flags.iter().copied());
        let ran = Program::new(arguments).model(&model.url).run();
        let report = ran.json();
        assert_eq!((ran.code, &report["output"], &report["stop"]), (0, &json!("High."), &json!("finished")));
        let call = |at: usize| {
            ["name", "arguments", "iteration", "status"].map(|key| report["tool_calls"][at][key].clone())
        };
        assert_eq!(
            json!([call(0), call(1)]),
            json!([["tide_now", {}, 1, "success"], ["berths", "{\"zone\": \"no", 1, "error"]])
        );
        assert_eq!(report["metrics"]["total_cycles"], 2);
        assert_eq!(report["metrics"]["usage"]["input_tokens"], 20);
        assert_eq!(report["metrics"]["tool_usage"]["berths"]["errors"], 1);
        assert!(
            ["> tide_now({})", "< tide_now: high", "svc_marker"].iter().all(|line| ran.stderr.contains(line)),
            "{ran:?}"
        );
        assert_eq!(model.requests()[0]["messages"][0]["content"], "Be brief.");
        assert!(!model.requests()[1].to_string().contains("svc_marker"));
    }
}

#[test]
fn a_failed_run_still_prints_its_json() {
    let model = MockModel::start([calls(&[("tide_now", "{}")])]);
    let ran = Program::new(["run", "Tide?", "--json"]).model(&model.url).run();
    assert_eq!(
        (ran.code, &ran.json()["stop"], &ran.json()["tool_calls"][0]["name"]),
        (1, &json!("failed"), &json!("tide_now"))
    );

    let ran = Program::new(["run", "Tide?", "--json", "--model", "nonsense"]).run();
    assert_eq!((ran.code, &ran.json()["stop"], ran.stderr.lines().count()), (1, &json!("failed"), 1));
}

#[test]
fn a_missing_key_is_one_line() {
    let ran = Program::new(["run", "Tide?", "--model", "openai-chat/gpt-4o-mini"]).run();
    assert!(
        ran.code == 1 && ran.stderr.lines().count() == 1 && ran.stderr.contains("OPENAI_API_KEY"),
        "{ran:?}"
    );
}

#[test]
fn text_from_a_model_never_acts_on_the_terminal() {
    for flags in [&[][..], &["--stream"], &["--json"]] {
        let model = MockModel::start([
            calls(&[("\u{1b}[2J", "\u{1b}]0;x\u{7}"), ("echo", r#"{"text": "\u009b"}"#)]),
            text("\u{1b}[31m\u{9b}red"),
        ]);
        let ran =
            Program::new(["run", "go"].into_iter().chain(flags.iter().copied())).model(&model.url).run();
        assert!(
            ran.stdout.contains("red") && !(ran.stdout + &ran.stderr).contains(['\u{1b}', '\u{9b}', '\u{7}'])
        );
    }
}

#[test]
fn chat_keeps_its_history_and_asks_before_a_gated_call() {
    let release = || calls(&[("release", r#"{"lot": "4"}"#)]);
    let model = MockModel::start([release(), text("Released."), release(), text("Not now.")]);
    let ran = Program::new(["chat"])
        .model(&model.url)
        .input("Release lot 4\ny\n\nAgain\nwait for high tide\n")
        .run();
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "Released.\nNot now.\n"));
    assert!(ran.stderr.contains(r#"release needs approval: {"lot":4}"#), "{ran:?}");
    let last = model.requests()[3]["messages"].to_string();
    assert!(last.contains("lot 4 released by pilot-7") && last.contains("wait for high tide"), "{last}");
}

#[test]
fn chat_goes_on_without_a_line_that_failed() {
    let model = MockModel::start([]);
    let ran =
        Program::new(["chat"]).model(&model.url).input(b"\xef\xbb\xbfone\r\n\xff\ntwo\n".to_vec()).run();
    let sent: Vec<_> = model.requests().iter().map(|request| request["messages"].clone()).collect();
    assert_eq!(sent, ["one", "two"].map(|prompt| json!([{ "role": "user", "content": prompt }])), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_a_turn_and_the_chat_goes_on() {
    let model = MockModel::start([calls(&[("wait", "{}")]), text("Still here.")]);
    let mut child = Program::new(["chat"]).model(&model.url).input("Wait\nHello\n").start();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("waiting (1/2)")));
    let kill = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(progress.any(|line| line.unwrap().contains("it was cancelled")));
    assert_eq!(Ran::of(child).stdout, "Still here.\n");
    assert!(model.requests()[1]["messages"][2]["content"].as_str().unwrap().contains("cancelled"));
}
