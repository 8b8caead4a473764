use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use agent_core::message::Media;
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, Progress, ToolErrorKind, ToolOutput, ToolSpec};
use agent_core::{Agent, Catalog, ToolContext, ToolError, tool, tools};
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

fn picture(byte: u8) -> Media {
    Media::new("image/png", vec![byte; 3])
}

#[test]
fn optional_media_reaches_the_model_as_an_image() {
    /// Photograph the quay.
    #[tool]
    fn photograph() -> Result<Option<Media>, ToolError> {
        Ok(Some(picture(1).with_name("quay.png")))
    }

    let model = ScriptedModel::new().call("photograph", "{}").text("A quay.");
    Agent::builder(model.clone()).tools(tools![photograph]).build().unwrap().run("Look.").wait().unwrap();
    let requests = model.requests();
    let result = &requests[1].results()[0];
    assert_eq!(result.text, r#"{"media_type":"image/png","name":"quay.png","bytes":"[attachment 1]"}"#);
    assert_eq!(result.media, [picture(1).with_name("quay.png")]);
}

#[test]
fn media_is_attached_from_any_depth_and_can_be_decoded_again() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Page {
        Scan(Media),
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Survey {
        missing: Option<Media>,
        pair: (u8, Media),
        by_berth: BTreeMap<u8, Vec<Media>>,
        page: Page,
        #[serde(flatten)]
        cover: Media,
    }

    /// Survey the harbour.
    #[tool]
    fn survey() -> Survey {
        Survey {
            missing: None,
            pair: (0, picture(1)),
            by_berth: [(7, vec![picture(2), picture(3)])].into(),
            page: Page::Scan(picture(4)),
            cover: picture(5),
        }
    }

    let output = tools![survey].call("survey", "{}").wait().unwrap();
    assert_eq!(output.media(), [1, 2, 3, 4, 5].map(picture));
    let shown: Value = output.decode().unwrap();
    assert_eq!(shown["by_berth"]["7"][1]["bytes"], "[attachment 3]");
    assert_eq!(shown["bytes"], "[attachment 5]");
    assert_eq!(output.decode::<Survey>().unwrap(), survey());
}

#[test]
fn media_is_base64_outside_a_result_even_after_one_that_panicked() {
    struct Broken;

    impl Serialize for Broken {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            panic!("as it should")
        }
    }

    assert_eq!(ToolOutput::json(&[picture(1)]).unwrap().media(), [picture(1)]);
    assert!(std::panic::catch_unwind(|| ToolOutput::json(&(picture(1), Broken)).is_ok()).is_err());
    assert_eq!(json!(picture(1)), json!({"media_type": "image/png", "bytes": "AQEB"}));
}
