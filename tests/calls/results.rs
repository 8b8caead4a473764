use std::sync::{Arc, Mutex};

use agent_core::message::Media;
use agent_core::tool::{DynamicTool, Progress, ToolErrorKind, ToolOutput, ToolSpec};
use agent_core::{Catalog, ToolContext, tool, tools};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Report {
    note: String,
    rows: Vec<u32>,
    revision: u32,
}

/// Report at length.
#[tool(max_result = "2KiB")]
fn report() -> Report {
    Report { note: "ø\"".repeat(1 << 20), rows: (0..100_000).collect(), revision: 7 }
}

#[test]
fn cut_json_stays_json_and_the_host_still_has_all_of_it() {
    let output = tools![report].call("report", "{}").wait().unwrap();
    let shown: Value = serde_json::from_str(output.as_str()).unwrap();
    assert!(output.is_cut() && output.as_str().len() <= 2048);
    assert_eq!((&shown["revision"], &shown["rows"][3]), (&json!(7), &json!(3)));
    assert!(shown["note"].as_str().unwrap().ends_with("more bytes]"));
    assert!(shown["rows"].as_array().unwrap().last().unwrap().as_str().unwrap().ends_with("more items]"));
    assert_eq!(output.decode::<Report>().unwrap(), report());
}

fn any_json(random: &mut Rng, depth: usize) -> Value {
    let size = random.choice([0, 1, 3, 12]).unwrap();
    let text = |random: &mut Rng| {
        random.choice(["a", "港", "\"", "\u{1}", "\n"]).unwrap().repeat(random.usize(..=size * size * 3))
    };
    match random.u8(..if depth == 0 { 2 } else { 5 }) {
        0 => random.u64(..).into(),
        1 => text(random).into(),
        2 => (0..size).map(|n| (format!("{n}{}", text(random)), any_json(random, depth - 1))).collect(),
        _ => (0..size).map(|_| any_json(random, depth - 1)).collect(),
    }
}

#[tokio::test]
async fn any_result_is_cut_to_any_limit() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let whole = any_json(random, 3);
        let most = random.choice([64, 65, 100, 255, 300, 1000, 5000]).unwrap();
        let output = ToolOutput::json(&whole).unwrap();
        let spec = ToolSpec::new("give", "Give.", json!({})).with_max_result(most);
        let tool = DynamicTool::new(spec, move |_: Value, _| std::future::ready(Ok(output.clone())));
        let output = Catalog::new().merge(tool).unwrap().call("give", "{}").await.unwrap();
        assert!(output.as_str().len() <= most, "seed {seed}: {output}");
        assert!(
            !output.is_json() || serde_json::from_str::<Value>(output.as_str()).is_ok(),
            "seed {seed}: {output}"
        );
        assert_eq!(output.is_cut(), output.as_str().contains("[cut: "), "seed {seed}: {output}");
        assert_eq!(output.decode::<Value>().unwrap(), whole);
    }
}

/// Draw, and say how it goes.
#[tool]
fn draw(ctx: &ToolContext, bytes: usize) -> Media {
    ctx.progress(Progress::from("inking").at(1, 2));
    Media::new("image/png", vec![0; bytes])
}

#[test]
fn media_and_progress_reach_the_host() {
    let catalog = tools![draw];
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let output = catalog
        .call("draw", r#"{"bytes": 9}"#)
        .on_progress(move |progress| log.lock().unwrap().push(progress))
        .wait();
    assert_eq!(output.unwrap().media()[0].bytes().len(), 9);
    assert_eq!(*heard.lock().unwrap(), [Progress::from("inking").at(1, 2)]);
    assert_eq!(
        catalog.call("draw", r#"{"bytes": 30000000}"#).wait().unwrap_err().kind(),
        ToolErrorKind::Failed
    );
}
