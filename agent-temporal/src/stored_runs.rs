//! What released versions left in Temporal has to go on under this one.

use std::time::SystemTime;

use agent_core::__remote::{DecisionUpdate, Facts, Job, Machine, Next};
use agent_core::agent::Stop;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::history::v1::History;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_sdk::workflow_replayer::{WorkflowReplayFailure, WorkflowReplayer, WorkflowReplayerOptions};

use crate::workflow::{AgentRun, RunPayload};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/stored");

fn read(file: &str) -> Vec<u8> {
    std::fs::read(format!("{STORED}/{file}")).unwrap()
}

/// In protobuf, as the server keeps it. The SDK's JSON stops being readable when the SDK gains a field.
fn history(file: &str) -> History {
    History::decode(&read(&format!("histories/{file}"))[..]).unwrap()
}

fn decoded(payloads: &Payloads) -> Value {
    serde_json::from_slice(&payloads.payloads[0].data).unwrap_or_default()
}

/// Runs the workflow on the events, as a worker does that takes the run over.
async fn replay(history: History) -> Option<WorkflowReplayFailure> {
    let options = WorkflowReplayerOptions::new().register_workflow::<AgentRun>().unwrap().build();
    let results = WorkflowReplayer::new(options).unwrap().replay_workflows([history.into()]).await;
    results.unwrap().remove(0).replay_failure
}

#[tokio::test]
async fn every_recorded_history_replays() {
    let files: Vec<_> = std::fs::read_dir(format!("{STORED}/histories")).unwrap().collect();
    assert!(files.len() >= 10);
    for file in files {
        let name = file.unwrap().file_name().into_string().unwrap();
        let history = history(&name);
        let Some(Attributes::WorkflowExecutionStartedEventAttributes(start)) = &history.events[0].attributes
        else {
            panic!("{name} has no start")
        };
        let input = decoded(start.input.as_ref().unwrap());
        assert_eq!(json!(RunPayload::<Machine>::deserialize(&input).unwrap()), input, "{name}");
        assert_eq!(replay(history).await, None, "{name}");
    }
}

/// Changes the first result of an activity that has a fact of this kind.
fn with_changed_result(mut history: History, fact: &str, change: impl Fn(&mut Value)) -> History {
    let mut results = history.events.iter_mut().filter_map(|event| match &mut event.attributes {
        Some(Attributes::ActivityTaskCompletedEventAttributes(completed)) => completed.result.as_mut(),
        _ => None,
    });
    let result = results.find(|result| decoded(result)["facts"][0].get(fact).is_some()).unwrap();
    let mut facts = decoded(result);
    change(&mut facts);
    result.payloads[0].data = facts.to_string().into();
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
    let changed = with_changed_result(history("v1-several-writers.pb"), "replied", all_in_one_lane);
    let failure = replay(changed).await;
    assert!(matches!(failure, Some(WorkflowReplayFailure::Nondeterminism { .. })), "{failure:?}");
}

/// Version 1 dropped messages and went on, where this release would fail the run.
#[tokio::test]
async fn a_history_that_outgrew_a_payload_still_replays() {
    let with_long_text = |facts: &mut Value| {
        let parts = facts["facts"][0]["replied"]["reply"]["parts"].as_array_mut().unwrap();
        parts.insert(0, json!({"text": "x".repeat(1_600_000)}));
    };
    assert_eq!(
        replay(with_changed_result(history("v1-several-writers.pb"), "replied", with_long_text)).await,
        None
    );
}

#[tokio::test]
async fn facts_of_a_later_release_are_left_to_a_worker_that_can_read_them() {
    for fact in ["replied", "finished"] {
        let newer = |facts: &mut Value| facts["version"] = 999.into();
        let failure = replay(with_changed_result(history("v1-several-writers.pb"), fact, newer)).await;
        let Some(WorkflowReplayFailure::WorkflowTaskFailure { message }) = failure else {
            panic!("{fact}: {failure:?}")
        };
        assert!(message.contains("version 999"), "{message}");
    }
}

#[test]
fn version_1_of_the_payloads_opens_and_its_run_goes_on() {
    #[derive(Deserialize)]
    struct Saved {
        waiting: RunPayload<Machine>,
        #[serde(rename = "ruling")]
        update: DecisionUpdate,
        job: RunPayload<Job>,
        called: Facts,
        answered: Facts,
    }
    let saved: Saved = serde_json::from_slice(&read("payloads-v1.json")).unwrap();
    let mut machine = saved.waiting.content;
    let now = SystemTime::UNIX_EPOCH;
    assert_eq!(saved.waiting.owner.as_deref(), Some("ann"));
    assert_eq!(machine.clone().result().pending[0].arguments, r#"{"invoice":7}"#);

    machine.decide(saved.update, now).unwrap();
    let Next::Call(job) = machine.next(now, false) else { panic!("the call was not made") };
    assert_eq!(json!(job), json!(saved.job.content));
    machine.apply(saved.called);
    assert!(matches!(machine.next(now, false), Next::Ask(_)));
    machine.apply(saved.answered);
    assert!(matches!(machine.next(now, false), Next::Done));

    let result = machine.result();
    assert_eq!((result.stop, result.output.as_str()), (Stop::Finished, "Paid."));
    let calls: Vec<_> = result.tool_calls.iter().map(ToString::to_string).collect();
    assert_eq!(calls, ["balance({}) -> 90", r#"pay({"invoice":7}) -> 7"#]);
}
