use agent_core::provider::IntoModel;
use agent_core::testing::{Recorder, Replay, Samples, ScriptedModel, probe};
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{Agent, Catalog, ToolError, tool, tools};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Cargo {
    Bulk(u8),
    Boxed(Vec<Cargo>),
}

/// Book a berth.
#[tool]
fn book(
    #[arg(pattern = r"^[A-Z]{2}-\d+$")] ship: &str,
    #[arg(range(min = 1, max = 9))] days: u8,
    cargo: Cargo,
) -> String {
    let size = match cargo {
        Cargo::Bulk(tonnes) => tonnes.into(),
        Cargo::Boxed(inner) => inner.len(),
    };
    format!("{} {} {size}", &ship[..2], 90 / days)
}

/// Share out.
#[tool]
fn share(among: u8) -> u8 {
    100 / among
}

/// Need what no generator can guess.
#[tool]
fn riddle(#[arg(pattern = "^a+$", length(min = 50))] word: String) -> String {
    word
}

#[test]
fn a_probe_passes_a_sound_tool_and_finds_the_edge_that_breaks_another() {
    let catalog = tools![book, share, riddle];
    let report = probe(&catalog, "book").run().unwrap();
    assert!(report.succeeded == report.valid && report.valid > 60 && report.invalid > 40, "{report:?}");
    let error = probe(&catalog, "share").seed(3).run().unwrap_err().to_string();
    assert!(error.contains(r#"{"among":0}"#) && error.contains("divide by zero"), "{error}");
    assert!(probe(&catalog, "riddle").run().unwrap_err().to_string().contains("no valid arguments"));

    let samples = |seed| Samples::new(&catalog, "book", seed).unwrap().take(20).collect::<Vec<_>>();
    assert!(samples(1) == samples(1) && samples(1) != samples(2));
}

#[test]
fn a_probe_in_which_no_call_succeeds_asks_for_an_example() {
    /// Find an order.
    #[tool]
    fn find(id: &str) -> Result<(), ToolError> {
        if id == "order-1001" { Ok(()) } else { Err(ToolError::not_found("No such order.")) }
    }

    /// Find an order.
    #[tool]
    fn find_by_example(#[arg(example = "order-1001")] id: &str) -> Result<(), ToolError> {
        find(id)
    }

    let catalog = tools![find, find_by_example];
    let error = probe(&catalog, "find").run().unwrap_err().to_string();
    assert!(error.contains("`example`") && error.contains("No such order."), "{error}");
    assert!(probe(&catalog, "find_by_example").run().unwrap().succeeded > 0);
}

/// Read the gauge.
#[tool]
fn gauge(#[context] level: &u32) -> Result<u32, ToolError> {
    Ok(*level)
}

async fn ask(model: impl IntoModel, prompt: &str, level: u32) -> Result<String, String> {
    let agent = Agent::builder(model).tools(tools![gauge, share]).build().unwrap();
    agent.run(prompt).with(level).await.map(|result| result.output).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_recorded_run_replays_and_says_what_differs() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/run.json");
    let recorder = Recorder::new(
        ScriptedModel::new().calls([("gauge", "{}"), ("share", r#"{"among": 0}"#)]).text("Seven."),
    )
    .unwrap();
    ask(recorder.clone(), "Level?", 7).await.unwrap();
    recorder.save(&file).unwrap();
    let saved = std::fs::read_to_string(&file).unwrap();

    let replay = || Replay::load(&file).unwrap();
    assert_eq!(ask(replay(), "Level?", 7).await.unwrap(), "Seven.");
    assert!(ask(replay(), "Depth?", 7).await.unwrap_err().contains("Depth?"));
    assert!(ask(replay(), "Level?", 8).await.unwrap_err().contains("the results"));
    assert_eq!(ask(replay().ignoring_results(), "Level?", 8).await.unwrap(), "Seven.");

    std::fs::write(&file, format!("\u{feff}{}\r\n", saved.replace('\n', "\r\n"))).unwrap();
    assert_eq!(ask(replay(), "Level?", 7).await.unwrap(), "Seven.");
    std::fs::write(&file, saved.replace("\"version\": 2", "\"version\": 999")).unwrap();
    assert!(Replay::load(&file).unwrap_err().to_string().contains("version 999"));
}

#[tokio::test]
async fn version_1_of_the_recording_format_replays() {
    assert_eq!(
        ask(Replay::load(agent_tests::stored("recording-v1.json")).unwrap(), "Level?", 7).await.unwrap(),
        "Seven."
    );
}

fn weigh_with(model: impl IntoModel, description: &str, unit: &str) -> Result<String, String> {
    let schema = json!({
        "type": "object",
        "properties": {"lot": {"type": "integer"}, "unit": {"type": unit}},
        "additionalProperties": false
    });
    let spec = ToolSpec::new("weigh", description, schema);
    let tool = DynamicTool::new(spec, |_: Value, _| async { Ok(ToolOutput::text("9")) });
    let agent = Agent::builder(model).tools(Catalog::new().merge(tool).unwrap()).build().unwrap();
    agent.run("Weigh lot 5.").wait().map(|result| result.output).map_err(|error| error.to_string())
}

#[test]
fn a_replay_names_the_tool_whose_declaration_changed() {
    let folder = tempfile::tempdir().unwrap();
    let fresh = folder.path().join("run.json");
    let recorder = Recorder::new(ScriptedModel::new().call("weigh", r#"{"lot":5}"#).text("Nine.")).unwrap();
    weigh_with(recorder.clone(), "Weigh a lot.", "string").unwrap();
    recorder.save(&fresh).unwrap();
    assert_eq!(std::fs::read_to_string(&fresh).unwrap().matches("Weigh a lot.").count(), 1);

    for file in [fresh, agent_tests::stored("recording-v2.json")] {
        let replay = |description, unit| weigh_with(Replay::load(&file).unwrap(), description, unit);
        assert_eq!(replay("Weigh a lot.", "string").unwrap(), "Nine.");
        let error = replay("Weigh a lot.", "boolean").unwrap_err();
        assert!(error.contains("the schema of the tool `weigh`"), "{error}");
        let error = replay("Weigh it.", "string").unwrap_err();
        assert!(error.contains("the description of the tool `weigh`"), "{error}");
    }
}

#[test]
fn a_recording_that_lacks_a_declaration_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.json");
    let saved = std::fs::read_to_string(agent_tests::stored("recording-v2.json")).unwrap();
    let mut recording: Value = serde_json::from_str(&saved).unwrap();
    recording["declarations"] = json!([]);
    std::fs::write(&file, recording.to_string()).unwrap();
    assert!(Replay::load(&file).unwrap_err().to_string().contains("a declaration that is missing"));
}

#[test]
fn a_recording_without_tools_keeps_version_1() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.json");
    let recorder = Recorder::new(ScriptedModel::new().text("Hello.")).unwrap();
    Agent::builder(recorder.clone()).build().unwrap().run("Hi.").wait().unwrap();
    recorder.save(&file).unwrap();
    assert!(std::fs::read_to_string(&file).unwrap().contains("\"version\": 1"));
}
