use std::fs;

use agent_core::message::Message;
use serde_json::{Value, json};

use super::{Folder, RIGHT, booking, case};

fn cases(count: usize) -> String {
    (0..count).map(|id| format!("{}\n", case(&id.to_string(), &[2]))).collect()
}

#[tokio::test]
async fn a_byte_order_mark_carriage_returns_and_blank_lines_make_no_difference() {
    let messy = format!("\u{FEFF}{}", cases(3).replace('\n', "\r\n \r\n"));
    let report = Folder::with(messy).evaluate(&booking(&[RIGHT; 3]), &[]).await.unwrap();
    assert_eq!((report.cases, report.right_as_sent), (3, 3));
}

#[tokio::test]
async fn a_bad_case_is_refused_by_line_before_any_is_run() {
    let with = |pointer, value: Value| {
        let mut case = case("b", &[2]);
        *case.pointer_mut(pointer).unwrap() = value;
        case.to_string()
    };
    for (line, cause) in [
        ("{\"id\": ".into(), "EOF"),
        ("{\"id\": \"b\"}".into(), "missing field `messages`"),
        (with("/id", json!("0")), "an earlier case has the id"),
        (with("/messages/1/role", json!("assistant")), "role"),
        (with("/messages/1/content", json!(" ")), "empty"),
        (with("/accepted/0/name", json!("other")), "not among its tools"),
        (with("/accepted/0/arguments/nights", json!(2)), "expected a sequence"),
        (with("/tools/0/input_schema", json!({"$ref": "#/nowhere"})), "berth.book"),
    ] {
        let folder = Folder::with(cases(1) + "\n" + &line);
        let model = booking(&[RIGHT]);
        let error = folder.evaluate(&model, &[]).await.unwrap_err();
        assert!(error.contains("line 3 of") && error.contains(cause), "{error}");
        assert!(model.requests().is_empty());
    }
    assert!(Folder::with("\n").evaluate(&booking(&[]), &[]).await.unwrap_err().contains("no cases"));
}

#[tokio::test]
async fn the_seed_decides_the_sample() {
    let drawn = async |flags: &[&str]| -> Vec<Message> {
        let model = booking(&[RIGHT; 5]);
        Folder::with(cases(50)).evaluate(&model, flags).await.unwrap();
        model.requests().iter().map(|request| request.messages[0].clone()).collect()
    };
    let five = drawn(&["--sample", "5"]).await;
    assert_eq!(drawn(&["--sample", "3"]).await, five[..3]);
    assert_ne!(drawn(&["--sample", "5", "--seed", "2"]).await, five);
    assert!(five.iter().any(|prompt| (25..50).any(|id| *prompt == Message::user(id.to_string()))));
}

#[tokio::test]
async fn a_stopped_run_goes_on_however_much_of_its_last_line_was_written() {
    for (lost, asked) in [(0, 1), (1, 1), (2, 2), (40, 2)] {
        let folder = Folder::with(cases(3));
        let error = folder.evaluate(&booking(&[RIGHT; 2]), &[]).await.unwrap_err();
        assert!(error.contains("stopped at the case"), "{error}");
        let saved = fs::read(folder.path("results")).unwrap();
        fs::write(folder.path("results"), &saved[..saved.len() - lost]).unwrap();

        for asked in [asked, 0] {
            let model = booking(&[RIGHT; 3]);
            assert_eq!(folder.evaluate(&model, &[]).await.unwrap().right_as_sent, 3);
            assert_eq!(model.requests().len(), asked);
        }
    }
}

#[tokio::test]
async fn saved_results_are_read_and_no_other_file_is_written_to() {
    let folder = Folder::with(cases(1));
    let version_1 = include_str!("results-v1.jsonl");
    fs::write(folder.path("results"), version_1).unwrap();
    let report = folder.evaluate(&booking(&[]), &[]).await.unwrap().to_string();
    assert!(
        report.contains("| Refused, and right after the retry | 1 of 1 | 100.0% | 20.7% to 100.0% |"),
        "{report}"
    );

    for (text, cause) in [
        (version_1.replace("scripted", "local"), "--model \"local\""),
        (version_1.replace("\"version\":1", "\"version\":2"), "version 1"),
        (cases(1), "not a result"),
        ("notes".into(), "line 1"),
    ] {
        fs::write(folder.path("results"), &text).unwrap();
        let error = folder.evaluate(&booking(&[RIGHT]), &[]).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(folder.path("results")).unwrap(), text);
    }
}
