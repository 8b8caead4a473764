use agent_core::eval::{Case, Evaluation};
use agent_core::testing::ScriptedModel;
use serde_json::json;

use crate::support::{Folder, Literal, Yard, literal_cases};

fn refusal(text: impl AsRef<[u8]>) -> String {
    Folder::with(text).evaluation(&Yard::default().agent(ScriptedModel::new())).unwrap_err().to_string()
}

#[tokio::test]
async fn a_byte_order_mark_carriage_returns_and_blank_lines_change_nothing() {
    let clean = literal_cases(&[("a", "weigh", "weigh"), ("b", "weigh", "shift")]);
    let messy = format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n \t\r\n"));
    let mut reports = Vec::new();
    for text in [clean, messy] {
        let agent = Yard::default().agent(Literal::default());
        reports.push(json!(Folder::with(text).evaluation(&agent).unwrap().await.unwrap()));
    }
    assert_eq!(reports[0], reports[1]);
    assert_eq!((&reports[0]["passed"], &reports[0]["total"]), (&json!(1), &json!(2)));
}

#[test]
fn a_fault_names_its_line_and_its_cause() {
    let many = json!({"prompt": "Go", "calls": vec![json!({"name": "weigh"}); 101]}).to_string();
    let deep = format!(r#"{{"prompt": "Go", "calls": [{{"name": "weigh", "result": {}"#, "[".repeat(100_000));
    for (line, cause) in [
        (r#"{"prompt": "#, "all on one line"),
        (r#"["a", "Go"]"#, "one JSON object"),
        ("{}", "missing field `prompt`"),
        (r#"{"prompt": " "}"#, "the prompt is empty"),
        (r#"{"Prompt": "Go"}"#, "unknown field `Prompt`"),
        (r#"{"prompt": "Go", "prompt": "Stop"}"#, "duplicate field"),
        (r#"{"prompt": "Go", "id": "first"}"#, "an earlier case has the id"),
        (r#"{"prompt": "Go", "in_order": true}"#, "needs `calls`"),
        (r#"{"prompt": "Go", "answer_contains": 9}"#, "a string or a list of strings"),
        (r#"{"prompt": "Go", "answer_contains": ""}"#, "empty text"),
        (r#"{"prompt": "Go", "calls": [{"name": "wiegh"}]}"#, "Did you mean weigh?"),
        (r#"{"prompt": "Go", "calls": [4]}"#, "a tool's name, or an object"),
        (r#"{"prompt": "Go", "forbid": ["shfit"]}"#, "Did you mean shift?"),
        (r#"{"prompt": "Go", "forbid": [{"name": "shift", "args": {}}]}"#, "unknown field `args`"),
        (r#"{"prompt": "Go", "forbid": [{"name": "shift", "result": 1}]}"#, "cannot have a result"),
        (
            r#"{"prompt": "Go", "calls": [{"name": "shift"}], "forbid": ["shift"]}"#,
            "both expected and forbidden",
        ),
        (r#"{"prompt": "Go", "calls": [{"name": "weigh", "arguments": [4]}]}"#, "have to be an object"),
        (r#"{"prompt": "Go", "calls": [{"name": "weigh", "arguments": {"lots": 4}}]}"#, "Did you mean lot?"),
        (r#"{"prompt": "Go", "calls": [{"name": "weigh", "arguments": {"lot": -4}}]}"#, "would refuse"),
        ("{\"prompt\": \"Go\", \"\\u001b[2J\": 1}", "\\u{1b}[2J"),
        (&many, "at most 100 calls"),
        (&deep, "recursion limit"),
    ] {
        let error = refusal(format!("{{\"prompt\": \"Go\", \"id\": \"first\"}}\r\n\r\n{line}\r\n"));
        assert!(error.contains("cases.jsonl, line 3: ") && error.contains(cause), "{error}");
        assert!(!error.contains("line 1"), "{error}");
    }
}

#[test]
fn all_the_faults_of_a_file_are_listed_up_to_a_screenful() {
    assert_eq!(refusal("{}\n{\"prompt\": \"Go\"}\n{}").lines().count(), 2);
    assert_eq!(refusal("{}\n".repeat(10_000)).lines().count(), 21);
    assert!(refusal("\u{feff}\n\n").contains("no cases"));
    assert!(refusal(b"{\"prompt\": \"Go\"}\n{\"prompt\": \"Troms\xf8\"}").contains("line 2 is not UTF-8"));
    assert!(refusal(vec![b' '; (64 << 20) + 1]).contains("at most 64 MiB"));
}

#[tokio::test]
async fn what_cannot_work_is_refused_before_the_first_request() {
    type Setup<'a> = &'a dyn Fn(Evaluation) -> Evaluation;
    let model = ScriptedModel::new();
    let agent = Yard::default().agent(model.clone());
    let cases = r#"{"prompt": "Go"}"#;
    let folder = Folder::with(cases);
    std::fs::write(folder.path("newer.json"), r#"{"version": 2}"#).unwrap();
    for (set_up, cause) in [
        (&(|it: Evaluation| it.repeat(0)) as Setup<'_>, "from 1 to 1000"),
        (&|it| it.concurrency(1001), "from 1 to 1000"),
        (&|it| it.allow_tool("shfit"), "Did you mean shift?"),
        (&|it| it.baseline(folder.path("missing.json")), "missing.json"),
        (&|it| it.baseline(folder.path("newer.json")), "version 2"),
        (&|it| it.save(folder.cases()), "another file"),
    ] {
        let error = set_up(folder.evaluation(&agent).unwrap()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(std::fs::read_to_string(folder.cases()).unwrap(), cases);
    assert!(model.requests().is_empty());
    let error = Evaluation::new(&agent, [Case::new("Go"), Case::new("")]).unwrap_err();
    assert_eq!(error.to_string(), "case 2: the prompt is empty");
}
