//! What a user says, or has read, while a run is at work.

use std::time::Duration;

use agent_core::agent::{Conversation, Event, Inbox, Stop};
use agent_core::message::{Message, Part};
use agent_core::model::{Delta, Model, ModelError, ModelErrorKind, Reply, Request, Usage};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_core::{Agent, BoxFuture, tool, tools};
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_message_joins_after_the_open_calls_and_before_the_next_request() {
    let model = ScriptedModel::new().calls([work(100)]).text("Left alone.");
    let inbox = Inbox::new();
    let typing = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        inbox.send("Leave db.py alone");
    };
    let (result, ()) = tokio::join!(agent(&model).run("Refactor").listen_to(&inbox).into_future(), typing);
    assert_eq!(model.requests()[1].messages[3], Message::user("Leave db.py alone"));
    assert_valid(result.unwrap().conversation.messages());
    assert!(inbox.is_empty());
}

#[tokio::test]
async fn a_message_that_comes_too_late_for_a_run_is_not_lost() {
    let model = ScriptedModel::new().text("one").text("two");
    let runs = Runs::new(MemoryStore::new());
    let inbox = Inbox::new();
    let late = inbox.clone();
    let type_late = move |event: &Event| match event {
        Event::CycleFinished { .. } => late.send("during the last reply"),
        Event::Finished { .. } => late.send("after the end"),
        _ => {}
    };
    let run = |prompt| agent(&model).run(prompt).saved_in(&runs).in_conversation("chat").listen_to(&inbox);
    run("first").on_event(type_late).await.unwrap();
    run("second").await.unwrap();
    let sent = json!(model.requests()[1].messages).to_string();
    let places =
        ["first", "one", "during the last", "after the end", "second"].map(|text| sent.find(text).unwrap());
    assert!(places.is_sorted(), "{sent}");
}

/// Streams a few words and then hangs or fails, unless the history already has them.
struct Halting {
    fails: bool,
}

impl Model for Halting {
    fn name(&self) -> &str {
        "halting"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let Some(deltas) = request.deltas else {
                return Ok(Reply::new(vec![Part::Text(json!(request.messages).to_string())]));
            };
            deltas.report_usage(Usage::new(1200, 1));
            deltas.send(Delta::Text("High tide is".into())).await;
            if !self.fails {
                std::future::pending::<()>().await;
            }
            Err(ModelError::new(ModelErrorKind::Unavailable, "the stream broke"))
        })
    }
}

#[tokio::test]
async fn text_that_was_read_is_in_the_history_with_its_tokens_however_the_stream_ends() {
    for fails in [false, true] {
        let agent = Agent::builder(Halting { fails }).build().unwrap();
        let cancel = Cancel::new();
        let mut conversation = Conversation::new();
        let mut stream = agent.run("When?").continuing(&mut conversation).cancel_on(&cancel).stream();
        assert!(matches!(stream.next().await, Some(Event::Text(_))));
        cancel.cancel();
        let result = stream.finish().await.unwrap_or_else(|error| error.partial().clone());
        assert_eq!((result.output.as_str(), result.metrics.usage.input_tokens), ("High tide is", 1200));
        assert_eq!(conversation.messages()[1], Message::Assistant(vec![Part::Text("High tide is".into())]));
        assert!(
            agent.run("Go on").continuing(&mut conversation).await.unwrap().output.contains("High tide is")
        );
    }
}

#[tokio::test]
async fn a_dropped_stream_leaves_its_text_in_a_saved_conversation() {
    let agent = Agent::builder(Halting { fails: false }).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let mut stream = agent.run("When?").saved_in(&runs).in_conversation("chat").stream();
    stream.next().await.unwrap();
    drop(stream);
    assert_eq!(runs.conversation("chat").await.unwrap().messages().len(), 2);
    let next = agent.run("Go on").saved_in(&runs).in_conversation("chat").await.unwrap();
    assert!(next.output.contains("High tide is"));
    assert_eq!(runs.conversation("chat").await.unwrap().messages().len(), 4);
}

/// Pay.
#[tool(confirmation)]
async fn pay() {}

#[tokio::test]
async fn the_last_event_says_all_that_a_client_needs() {
    let model =
        ScriptedModel::new().call("pay", "{}").fail(ModelError::new(ModelErrorKind::RateLimit, "slow down"));
    let agent = Agent::builder(model).tools(tools![pay]).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let last_event = async |run: agent_core::agent::Run<'_>| {
        let events: Vec<_> = futures_util::StreamExt::collect(run.stream()).await;
        json!(events.last())["data"].take()
    };
    let waiting = last_event(agent.run("Pay.").saved_in(&runs)).await;
    let run_id = waiting["run_id"].as_str().unwrap();
    runs.decide(run_id, waiting["pending"][0]["id"].as_str().unwrap(), true).await.unwrap();
    let failed = last_event(agent.resume(&runs, run_id)).await;
    assert_eq!(
        (&failed["stop"], &failed["error"]),
        (&json!(Stop::Failed), &json!({"kind": "rate_limit", "message": "slow down"}))
    );
}
