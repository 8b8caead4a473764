use std::time::{Duration, SystemTime};

use agent_core::agent::{AgentBuilder, Limits, RunErrorKind, Stop};
use agent_core::message::{Message, Native, Part, ToolCall};
use agent_core::model::{ModelError, ModelErrorKind, Reply};
use agent_core::store::{MemoryStore, Runs, StoreErrorKind};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Decision;
use agent_core::{Agent, people, tool, tools};

use crate::support::*;

fn release(lot: u32) -> Reply {
    Reply::new(vec![Part::ToolCall(ToolCall::new("c1", "release", format!(r#"{{"lot": "{lot}"}}"#)))])
}

#[tokio::test]
async fn the_other_calls_of_a_suspended_turn_are_neither_lost_nor_repeated() {
    let calls = [
        ("send", r#"{"text":"a"}"#),
        ("release", r#"{"lot":"4"}"#),
        ("count", "{}"),
        ("send", r#"{"text":"b"}"#),
    ];
    let disk = Disk::new();
    let model = ScriptedModel::new().calls(calls).text("done");
    let (agent, done) = agent(&model);
    let waiting = agent.run("go").system("Mind the tide.").saved_in(&disk.runs()).await.unwrap();
    assert_eq!(
        (waiting.stop, pending(&waiting)),
        (Stop::Suspended, vec![r#"release {"lot":4,"gate":"north"}"#.into()])
    );
    assert_eq!((log(&done), waiting.tool_calls.len()), (vec!["send a".into()], 1));
    assert_eq!(agent.resume(&disk.runs(), &waiting.run_id).await.unwrap().pending, waiting.pending);

    let before = SystemTime::now();
    disk.runs().decide(&waiting.run_id, "call_2", Decision::approve().by("ann")).await.unwrap();
    for _ in 0..2 {
        let result = agent.resume(&disk.runs(), &waiting.run_id).await.unwrap();
        assert_eq!(
            (result.output.as_str(), result.tool_calls.len(), result.metrics.total_cycles),
            ("done", 4, 2)
        );
        let decided = result.tool_calls[1].decided.as_ref().unwrap();
        assert!(decided.decision.decided_by() == Some("ann") && decided.at >= before);
    }
    assert_eq!(log(&done), ["send a", "release 4 north", "count", "send b"]);
    assert!(model.requests()[1].results().iter().map(|result| &result.text).eq(["sent", "4", "0", "sent"]));
    assert_eq!(model.requests()[1].system, "Mind the tide.");
}

#[tokio::test]
async fn a_decision_covers_one_call_once() {
    let runs = Runs::new(MemoryStore::new());
    let model = ScriptedModel::new().reply(release(4)).reply(release(9));
    let (agent, done) = agent(&model);
    let id = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "c1", true).await.unwrap();
    assert_eq!(runs.decide(&id, "c1", false).await.unwrap_err().kind(), StoreErrorKind::NotFound);
    let again = agent.resume(&runs, &id).await.unwrap();
    assert_eq!(pending(&again), [r#"release {"lot":9,"gate":"north"}"#]);
    assert_eq!(runs.decide(&id, "c1", true).await.unwrap_err().kind(), StoreErrorKind::NotFound);
    assert_eq!(
        (agent.resume(&runs, &id).await.unwrap().stop, log(&done)),
        (Stop::Suspended, vec!["release 4 north".into()])
    );
}

#[tokio::test]
async fn an_edit_is_validated_and_the_model_is_told_of_it() {
    let runs = Runs::new(MemoryStore::new());
    let model = ScriptedModel::new().reply(release(4)).text("done");
    let (agent, done) = agent(&model);
    let id = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    for (wrong, word) in
        [(Decision::edit(r#"{"lot": 100}"#), "99"), (Decision::answer("yes"), "not a question")]
    {
        assert!(runs.decide(&id, "c1", wrong).await.unwrap_err().to_string().contains(word));
    }
    runs.decide(&id, "c1", Decision::edit(r#"{"lot":5}"#)).await.unwrap();
    agent.resume(&runs, &id).await.unwrap();
    assert_eq!(log(&done), ["release 5 north"]);
    assert_eq!(model.requests()[1].results()[0].text, "5\nA person changed the arguments to {\"lot\":5}.");
}

#[tokio::test]
async fn a_request_that_expires_is_denied() {
    let runs = Runs::new(MemoryStore::new());
    let limits = Limits::new().decision_time(Duration::from_millis(200));
    let model = ScriptedModel::new().reply(release(4)).text("too late").reply(release(4)).text("too late");
    let (agent, done) = agent(&model);
    let id = agent.run("go").limits(limits).saved_in(&runs).await.unwrap().run_id;
    tokio::time::sleep(Duration::from_millis(250)).await;
    assert!(runs.decide(&id, "c1", true).await.unwrap_err().to_string().contains("expired"));
    agent.resume(&runs, &id).await.unwrap();
    agent.run("go").limits(limits).approve(|_| std::future::pending::<bool>()).await.unwrap();
    assert!(
        [1, 3].iter().all(|at| model.requests()[*at].results()[0].text.contains("expired"))
            && log(&done).is_empty()
    );
}

#[tokio::test]
async fn the_model_can_ask_a_question_or_for_approval() {
    let calls = [
        ("ask_user", r#"{"question":"Size?","deadline_seconds":600}"#),
        ("request_approval", r#"{"action":"Buy."}"#),
    ];
    let runs = Runs::new(MemoryStore::new());
    let model = ScriptedModel::new().calls(calls).text("done");
    let agent = Agent::builder(model.clone())
        .tools(people::ask_user())
        .tools(people::request_approval())
        .build()
        .unwrap();
    let waiting = agent.run("go").saved_in(&runs).await.unwrap();
    assert!(
        waiting
            .pending
            .iter()
            .map(|call| (call.is_question, call.expires_at.is_some()))
            .eq([(true, true), (false, false)])
    );
    assert_eq!(
        runs.decide(&waiting.run_id, "call_1", true).await.unwrap_err().kind(),
        StoreErrorKind::Refused
    );
    runs.decide(&waiting.run_id, "call_1", Decision::answer("42")).await.unwrap();
    agent.resume(&runs, &waiting.run_id).approve(|_| async { true }).await.unwrap();
    assert!(model.requests()[1].results().iter().map(|result| &result.text).eq(["42", "Approved."]));
}

#[tokio::test]
async fn an_agent_used_as_a_tool_suspends_the_whole_run() {
    let inner = ScriptedModel::new().call("send", r#"{"text":"a"}"#).reply(release(4)).text("released");
    let disk = Disk::new();
    let (builder, done) = yard(&inner);
    let wrap = |inner: AgentBuilder, name: &str| {
        let model = ScriptedModel::new()
            .call(&format!("ask_{name}"), r#"{"prompt":"go"}"#)
            .text(format!("{name} did it"));
        Agent::builder(model).tools(inner.name(name).description("Helps.").build().unwrap())
    };
    let agent = wrap(wrap(builder, "keeper"), "chief").build().unwrap();
    let waiting = agent.run("go").saved_in(&disk.runs()).await.unwrap();
    assert_eq!(
        (waiting.pending[0].id.as_str(), waiting.pending[0].name.as_str()),
        ("call_1/call_1/c1", "release")
    );
    disk.runs().decide(&waiting.run_id, &waiting.pending[0].id, true).await.unwrap();
    assert_eq!(agent.resume(&disk.runs(), &waiting.run_id).await.unwrap().output, "chief did it");
    assert_eq!((log(&done), inner.requests().len()), (vec!["send a".into(), "release 4 north".into()], 3));
}

#[tokio::test]
async fn signed_reasoning_survives_the_store_and_a_failed_run_can_be_resumed() {
    let signed = |n: u8| {
        Part::Native(Native::new("anthropic", serde_json::json!({ "type": "thinking", "signature": n })))
    };
    let mut reply = release(4);
    reply.parts.splice(..0, [signed(1), signed(2)]);
    let down = ModelError::new(ModelErrorKind::Unavailable, "down");
    let disk = Disk::new();
    let model = ScriptedModel::new().reply(reply.clone()).fail(down).text("done");
    let (agent, done) = agent(&model);
    let id = agent.run("go").saved_in(&disk.runs()).await.unwrap().run_id;
    agent.resume(&disk.runs(), &id).approve(|_| async { true }).await.unwrap_err();
    assert_eq!(disk.runs().list().await.unwrap()[0].stop, Stop::Failed);
    assert_eq!(agent.resume(&disk.runs(), &id).await.unwrap().output, "done");
    assert_eq!((&model.requests()[2].messages[1], log(&done).len()), (&Message::Assistant(reply.parts), 1));
}

struct Token(&'static str);

/// Release a lot.
#[tool(name = "release", confirmation)]
fn release_v1(#[context] token: &Token, lot: u32) -> usize {
    token.0.len() + lot as usize
}

/// Release a lot, with a reason if there is one.
#[tool(name = "release", confirmation)]
fn release_v2(#[context] token: &Token, lot: u32, reason: Option<String>) -> usize {
    token.0.len() + lot as usize + reason.iter().len()
}

#[tokio::test]
async fn resuming_takes_trusted_values_again_and_a_compatible_catalog() {
    let disk = Disk::new();
    let model = ScriptedModel::new().reply(release(4)).text("done");
    let with = |catalog: agent_core::Catalog| Agent::builder(model.clone()).tools(catalog).build().unwrap();
    let id = with(tools![release_v1])
        .run("go")
        .with(Token("token_marker"))
        .saved_in(&disk.runs())
        .await
        .unwrap()
        .run_id;
    disk.runs().decide(&id, "c1", true).await.unwrap();
    assert!(disk.holds("release") && !disk.holds("token_marker"));

    let refused =
        [(with(tools![release_v1]), "Token"), (with(tools![]), "`release`"), (agent(&model).0, "lot")];
    for (agent, word) in refused {
        let error = agent.resume(&disk.runs(), &id).await.unwrap_err();
        assert!(*error.kind() == RunErrorKind::Setup && error.to_string().contains(word), "{error}");
    }
    with(tools![release_v2]).resume(&disk.runs(), &id).with(Token("abc")).await.unwrap();
    assert_eq!(model.requests()[1].results()[0].text, "7");
}

#[tokio::test]
async fn a_runs_folder_outlives_a_suspension_and_not_the_run() {
    let jot = |text| ("jot", format!(r#"{{"text":"{text}"}}"#));
    let model = ScriptedModel::new()
        .calls([jot("a")])
        .reply(release(4))
        .calls([jot("b")])
        .text("done")
        .calls([jot("c")])
        .text("done");
    let disk = Disk::new();
    let (agent, done) = agent(&model);
    let id = agent.run("go").saved_in(&disk.runs()).await.unwrap().run_id;
    agent.resume(&disk.runs(), &id).approve(|_| async { false }).await.unwrap();
    agent.run("unsaved").await.unwrap();
    assert_eq!([3, 5].map(|at| model.requests()[at].results()[0].text.clone()), ["ab", "c"]);
    assert!(log(&done).iter().all(|file| !std::path::Path::new(file).parent().unwrap().exists()));
}
