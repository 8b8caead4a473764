//! What released versions left in Temporal has to go on under this one.

use std::time::SystemTime;

use agent_core::__remote::{Facts, Job, Machine, Next, Ruling};
use agent_core::agent::Stop;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{WorkflowReplayFailure, WorkflowReplayer, WorkflowReplayerOptions};

use crate::MOST_BYTES;
use crate::workflow::{Addressed, AgentRun};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/stored");

fn read(file: &str) -> String {
    std::fs::read_to_string(format!("{STORED}/{file}")).unwrap()
}

fn history(file: &str) -> Value {
    serde_json::from_str(&read(&format!("histories/{file}"))).unwrap()
}

fn decoded(payload: &Value) -> Value {
    serde_json::from_slice(&BASE64_STANDARD.decode(payload["data"].as_str().unwrap()).unwrap()).unwrap()
}

/// Runs the workflow on the events, as a worker does that takes the run over.
async fn replay(history: &Value) -> Option<WorkflowReplayFailure> {
    let options = WorkflowReplayerOptions::new().register_workflow::<AgentRun>().unwrap().build();
    let history = WorkflowHistory::from_json(history.to_string().as_bytes()).unwrap();
    let results = WorkflowReplayer::new(options).unwrap().replay_workflows([history]).await;
    results.unwrap().remove(0).replay_failure
}

#[tokio::test]
async fn every_recorded_history_replays() {
    let files: Vec<_> = std::fs::read_dir(format!("{STORED}/histories")).unwrap().collect();
    assert!(files.len() >= 10);
    for file in files {
        let name = file.unwrap().file_name().into_string().unwrap();
        let history = history(&name);
        assert_eq!(replay(&history).await, None, "{name}");

        let input = &history["events"][0]["workflowExecutionStartedEventAttributes"]["input"];
        let input = decoded(&input["payloads"][0]);
        assert_eq!(json!(Addressed::<Machine>::deserialize(&input).unwrap()), input, "{name}");
    }
}

/// Changes the first result of an activity that has a fact of this kind.
fn with_changed_result(mut history: Value, fact: &str, change: impl Fn(&mut Value)) -> Value {
    let events = history["events"].as_array_mut().unwrap().iter_mut();
    let mut results = events
        .filter_map(|event| event.pointer_mut("/activityTaskCompletedEventAttributes/result/payloads/0"));
    let payload = results.find(|payload| decoded(payload)["facts"][0].get(fact).is_some()).unwrap();
    let mut facts = decoded(payload);
    change(&mut facts);
    payload["data"] = BASE64_STANDARD.encode(facts.to_string()).into();
    history
}

#[tokio::test]
async fn a_replay_notices_when_calls_start_in_another_order() {
    let all_in_one_lane = |facts: &mut Value| {
        for admission in facts["facts"][0]["replied"]["admissions"].as_array_mut().unwrap() {
            admission["Ok"]["lane"] = 0.into();
            admission["Ok"]["writes"] = true.into();
        }
    };
    let changed = with_changed_result(history("v1-several-writers.json"), "replied", all_in_one_lane);
    let failure = replay(&changed).await;
    assert!(matches!(failure, Some(WorkflowReplayFailure::Nondeterminism { .. })), "{failure:?}");
}

#[tokio::test]
async fn facts_of_a_later_release_are_left_to_a_worker_that_can_read_them() {
    for fact in ["replied", "finished"] {
        let newer = |facts: &mut Value| facts["version"] = 999.into();
        let failure = replay(&with_changed_result(history("v1-several-writers.json"), fact, newer)).await;
        let Some(WorkflowReplayFailure::WorkflowTaskFailure { message }) = failure else {
            panic!("{fact}: {failure:?}")
        };
        assert!(message.contains("version 999"), "{message}");
    }
}

#[test]
fn version_1_of_the_payloads_opens_and_its_run_goes_on() {
    #[derive(Deserialize)]
    struct Payloads {
        waiting: Addressed<Machine>,
        ruling: Ruling,
        job: Addressed<Job>,
        called: Facts,
        answered: Facts,
    }
    let saved: Payloads = serde_json::from_str(&read("payloads-v1.json")).unwrap();
    let (mut machine, now) = (saved.waiting.content, SystemTime::UNIX_EPOCH);
    assert_eq!(saved.waiting.owner.as_deref(), Some("ann"));
    assert_eq!(machine.clone().result().pending[0].arguments, r#"{"invoice":7}"#);

    machine.decide(saved.ruling, now).unwrap();
    let Next::Call(job) = machine.next(now, false, MOST_BYTES) else { panic!("the call was not made") };
    assert_eq!(json!(job), json!(saved.job.content));
    machine.apply(saved.called);
    assert!(matches!(machine.next(now, false, MOST_BYTES), Next::Ask(_)));
    machine.apply(saved.answered);
    assert!(matches!(machine.next(now, false, MOST_BYTES), Next::Done));

    let result = machine.result();
    assert_eq!((result.stop, result.output.as_str()), (Stop::Finished, "Paid."));
    let calls: Vec<_> = result.tool_calls.iter().map(ToString::to_string).collect();
    assert_eq!(calls, ["balance({}) -> 90", r#"pay({"invoice":7}) -> 7"#]);
}
