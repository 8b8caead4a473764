use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use agent_core::eval::{Report, Share};
use agent_core::model::ModelErrorKind;
use agent_core::provider::Priced;
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_tests::stored;
use serde_json::json;

use crate::support::{Folder, Literal, Yard, evaluation, literal_cases};

fn three_cases() -> Folder {
    Folder::with(literal_cases(&[("a", "weigh", "weigh"), ("b", "measure", "weigh"), ("c", "chat", "shift")]))
}

async fn resumable(folder: &Folder, model: &Literal) -> Report {
    let agent = Yard::default().agent(model.clone());
    folder.evaluation(&agent).unwrap().repeat(2).resumable().await.unwrap()
}

#[tokio::test]
async fn the_report_has_the_share_the_tokens_the_cost_and_the_confusions() {
    let model = Priced::new(Literal::default(), |usage| usage.input_tokens as f64 / 1e4).unwrap();
    let report = three_cases().evaluation(&Yard::default().agent(model)).unwrap().repeat(2).await.unwrap();
    let text = r#"FAILED 2 of 2: b
  - expected weigh, got measure({"lot":4})
  It called: measure({"lot":4})
  It answered: Done.

FAILED 2 of 2: c
  - expected shift, got no such call
  It answered: No.

Confused tools
  2 x expected shift, called nothing
  2 x expected weigh, called measure

model   literal
passed  2 of 6 (33.3%), 95% interval 6.1% to 79.2%
tokens  100 in, 20 out
cost    $0.0100"#;
    assert_eq!(report.to_string(), text);
    assert_eq!(report.share().interval(), Share::new(1, 3).interval());
    report.assert_at_least(0.3);
    assert!(std::panic::catch_unwind(|| report.assert_at_least(0.4)).is_err());
    assert!(std::panic::catch_unwind(|| report.assert_passed()).is_err());
}

#[tokio::test]
async fn what_a_model_says_cannot_act_on_a_terminal() {
    let model = ScriptedModel::new().call("\u{1b}[2J", "\u{1b}[2J\n").text("\u{1b}[2J");
    let report =
        evaluation(&Yard::default().agent(model), json!({"calls": [{"name": "weigh"}]})).await.unwrap();
    assert!(!report.has_passed() && !report.to_string().contains('\u{1b}'), "{report}");
}

#[tokio::test(start_paused = true)]
async fn repeats_run_at_once_up_to_the_limit() {
    let model = Literal::default();
    let told = Arc::new(Mutex::new(Vec::new()));
    let listener = told.clone();
    let evaluation = evaluation(&Yard::default().agent(model.clone()), json!({})).repeat(20).concurrency(7);
    let evaluation =
        evaluation.on_progress(move |share, total| listener.lock().unwrap().push((share.total(), total)));
    evaluation.await.unwrap().assert_passed();
    assert_eq!((model.0.runs.load(SeqCst), model.0.most_at_once.load(SeqCst)), (20, 7));
    assert_eq!(*told.lock().unwrap(), Vec::from_iter((0..=20).map(|done| (done, 20))));
}

#[tokio::test]
async fn the_report_says_what_changed_since_a_baseline() {
    let agent = Yard::default().agent(Literal::default());
    let before = three_cases();
    let saved = before.path("reports/baseline.json");
    let report = before.evaluation(&agent).unwrap().save(&saved).await.unwrap();
    assert_eq!(report.error(), None);

    let now = Folder::with(literal_cases(&[
        ("a", "measure", "weigh"),
        ("b", "weigh", "weigh"),
        ("d", "weigh", "weigh"),
    ]));
    for baseline in [saved, stored("evaluation-v1.json")] {
        let report = now.evaluation(&agent).unwrap().repeat(2).baseline(baseline).await.unwrap().to_string();
        let changes = "Against the baseline, in which literal passed 1 of 3 (33.3%)
  Its tokens were 50 in, 10 out, and its cost unknown.
  worse, from 1 of 1 (100.0%) to 0 of 2 (0.0%): a
  better, from 0 of 1 (0.0%) to 2 of 2 (100.0%): b
  added: d
  removed: c
";
        assert!(report.contains(changes), "{report}");
    }
}

#[tokio::test]
async fn an_evaluation_goes_on_where_it_stopped_and_then_starts_afresh() {
    let folder = three_cases();
    let model = Literal::default();
    model.0.failing.lock().unwrap().insert("measure", ModelErrorKind::Unavailable);
    let stopped = resumable(&folder, &model).await;
    assert_eq!((stopped.share().total(), folder.files()), (4, 2));
    assert!(stopped.error().unwrap().contains("the provider said no") && !stopped.has_passed());

    for (runs, resumed) in [(2, 4), (6, 0)] {
        let model = Literal::default();
        let report = resumable(&folder, &model).await;
        assert_eq!((model.0.runs.load(SeqCst), &json!(report)["resumed"]), (runs, &json!(resumed)));
        assert_eq!(
            (report.share().count(), report.share().total(), report.usage().input_tokens),
            (2, 6, 100)
        );
        assert_eq!(folder.files(), 1);
    }
}

#[tokio::test]
async fn a_changed_case_or_tool_is_run_again_and_a_torn_line_is_passed_over() {
    let interrupted = async || {
        let folder = three_cases();
        let model = Literal::default();
        model.0.failing.lock().unwrap().insert("chat", ModelErrorKind::Timeout);
        assert_eq!(resumable(&folder, &model).await.share().total(), 4);
        folder
    };

    let folder = interrupted().await;
    let edited = std::fs::read_to_string(folder.cases()).unwrap().replace("measure", "weigh");
    std::fs::write(folder.cases(), edited).unwrap();
    assert_eq!(json!(resumable(&folder, &Literal::default()).await)["resumed"], 2);

    let folder = interrupted().await;
    let agent = Yard::default().agent(Literal::default()).to_builder().tools(agent_core::people::ask_user());
    let report = folder.evaluation(&agent.build().unwrap()).unwrap().repeat(2).resumable().await.unwrap();
    assert_eq!(json!(report)["resumed"], 0);

    let folder = interrupted().await;
    let mut files = folder.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let progress = files.find(|path| *path != folder.cases()).unwrap();
    let lines = std::fs::read(&progress).unwrap();
    std::fs::write(&progress, &lines[..lines.len() - 20]).unwrap();
    assert_eq!(json!(resumable(&folder, &Literal::default()).await)["resumed"], 3);
}

#[tokio::test]
async fn only_a_failure_that_is_about_the_case_is_scored() {
    for (kind, runs, scored) in [
        (ModelErrorKind::Refusal, 10, 10),
        (ModelErrorKind::RateLimit, 3, 0),
        (ModelErrorKind::Authentication, 1, 0),
    ] {
        let model = Literal::default();
        model.0.failing.lock().unwrap().insert("Go", kind);
        let folder = Folder::with(r#"{"prompt": "Go"}"#);
        let evaluation = folder.evaluation(&Yard::default().agent(model.clone())).unwrap();
        let report =
            evaluation.repeat(10).concurrency(1).save(folder.path("saved")).resumable().await.unwrap();
        assert_eq!(model.0.runs.load(SeqCst), runs);
        assert_eq!((report.share().count(), report.share().total()), (0, scored));
        assert_eq!(folder.files(), if scored > 0 { 2 } else { 1 });
    }
}

#[tokio::test]
async fn a_cancelled_evaluation_reports_the_runs_that_had_ended() {
    let cancel = Cancel::new();
    let thrown = cancel.clone();
    let evaluation =
        evaluation(&Yard::default().agent(Literal::default()), json!({})).repeat(50).concurrency(1);
    let evaluation = evaluation.cancel_on(&cancel).on_progress(move |share, _| {
        if share.total() == 3 {
            thrown.cancel();
        }
    });
    let report = evaluation.await.unwrap();
    assert_eq!((report.share().total(), report.error()), (3, Some("the evaluation was cancelled")));
    assert!(report.to_string().starts_with("UNFINISHED: 47 of 50 runs") && !report.has_passed());
}
