use agent_core::message::{Part, ToolCall};
use agent_core::model::{Finish, Reply};
use agent_core::testing::ScriptedModel;

use super::{Folder, RIGHT, booking, case};
use crate::report::Report;

const REFUSED: &str = r#"{"nights": "two"}"#;
const WRONG: &str = r#"{"nights": 3}"#;

fn right(as_sent: usize, after_coercion: usize, after_retry: usize) -> Report {
    Report {
        cases: 1,
        right_as_sent: as_sent,
        right_after_coercion: after_coercion,
        right_after_retry: after_retry,
        ..Report::default()
    }
}

fn retried(valid: usize, is_right: usize) -> Report {
    Report { refused: 1, retry_valid: valid, retry_right: is_right, ..right(0, 0, is_right) }
}

#[tokio::test]
async fn only_a_refusal_earns_a_retry_and_only_one() {
    let mut cut_off = Reply::new(vec![Part::ToolCall(ToolCall::new("1", "berth.book", RIGHT))]);
    cut_off.finish = Finish::Length;
    for (model, expected) in [
        (booking(&[RIGHT]), right(1, 1, 1)),
        (booking(&[r#"{"nights": "2"}"#]), right(0, 1, 1)),
        (booking(&[WRONG, RIGHT]), right(0, 0, 0)),
        (booking(&[]).text("No."), Report { without_call: 1, ..right(0, 0, 0) }),
        (booking(&[]).reply(cut_off), Report { cut_off: 1, ..right(0, 0, 0) }),
        (booking(&[REFUSED, RIGHT]), retried(1, 1)),
        (booking(&[r#"{"nights": 2"#, RIGHT]), retried(1, 1)),
        (booking(&[]).call("book", RIGHT).call("berth.book", RIGHT), retried(1, 1)),
        (booking(&[REFUSED, WRONG]), retried(1, 0)),
        (booking(&[REFUSED, REFUSED, RIGHT]), retried(0, 0)),
        (booking(&[REFUSED]).text("Sorry."), retried(0, 0)),
    ] {
        let report = Folder::with(case("a", &[2])).evaluate(&model, &[]).await.unwrap();
        assert_eq!(report, expected);
        assert_eq!(model.requests().len(), 1 + report.refused);
    }
}

#[tokio::test]
async fn a_retry_adds_to_the_calls_that_already_ran() {
    let both = |second| [("berth.book", WRONG), ("berth.book", second)];
    let first = || ScriptedModel::new().calls(both(REFUSED));
    for (model, is_right) in [(first().call("berth.book", RIGHT), 1), (first().calls(both(RIGHT)), 0)] {
        assert_eq!(Folder::with(case("a", &[2, 3])).evaluate(&model, &[]).await, Ok(retried(1, is_right)));
    }
}

#[tokio::test]
async fn with_saved_first_replies_the_model_is_asked_for_the_same_retry_alone() {
    let earlier = Folder::with(case("a", &[2]));
    let first_run = booking(&[REFUSED, WRONG]);
    earlier.evaluate(&first_run, &[]).await.unwrap();
    let retry = &first_run.requests()[1];
    assert_eq!(retry.system, "Be brief.");
    assert!(retry.results()[0].text.contains("nights: expected an integer"), "{retry:?}");

    let model = booking(&[RIGHT]);
    let saved = earlier.path("results");
    let flags = ["--first-replies", saved.to_str().unwrap()];
    assert_eq!(Folder::with(case("a", &[2])).evaluate(&model, &flags).await, Ok(retried(1, 1)));
    assert_eq!(model.requests(), std::slice::from_ref(retry));
}
