use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agent_core::agent::{Conversation, Event, Stop};
use agent_core::message::Part;
use agent_core::model::{Delta, Model, ModelError, Reply, Request};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use agent_core::{Agent, BoxFuture, Shared, tool, tools};
use futures_util::StreamExt;
use tokio::time::sleep;

use crate::support::*;

fn name(event: &Event) -> String {
    match event {
        Event::Text(text) => format!("text {text}"),
        Event::Reasoning(text) => format!("reasoning {text}"),
        Event::CallStarted(call) => format!("started {}", call.id),
        Event::Progress { call_id, progress, .. } => format!("{} {call_id}", progress.message),
        Event::CallFinished(call) => format!("{} {}", call.status, call.id),
        Event::CycleFinished { cycle, .. } => format!("cycle {cycle}"),
        Event::Finished { stop, output, .. } => format!("{stop:?} {output}"),
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_tells_everything_in_order_and_leaves_the_same_history() {
    let model = || {
        let answer = Reply::new(vec![Part::Reasoning("hm".into()), Part::Text("done".into())]);
        ScriptedModel::new().calls([work(20), work(10), ("sail", "{}".into())]).reply(answer)
    };
    let mut stream = agent(&model()).run("go").stream();
    let events: Vec<String> = (&mut stream).map(|event| name(&event)).collect().await;
    let expected = "started call_3, error call_3, started call_1, started call_2, working call_1, working call_2, \
        success call_2, success call_1, cycle 1, reasoning hm, text done, cycle 2, Finished done";
    assert_eq!(events.join(", "), expected);
    assert_eq!(
        stream.finish().await.unwrap().conversation,
        agent(&model()).run("go").await.unwrap().conversation
    );
}

/// Sends this many deltas, and then makes a call.
struct Chatty(usize, Arc<AtomicUsize>);

impl Model for Chatty {
    fn name(&self) -> &str {
        "chatty"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            for _ in 0..self.0 {
                request.deltas.unwrap().send(Delta::Text("a".into())).await;
                self.1.fetch_add(1, Ordering::SeqCst);
            }
            sleep(Duration::from_secs(1)).await;
            Ok(Reply::new(vec![call("work", r#"{"ms":1}"#)]))
        })
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_holds_the_model_back() {
    let sent = Arc::new(AtomicUsize::new(0));
    let mut stream = Agent::builder(Chatty(100_000, sent.clone())).build().unwrap().run("go").stream();
    for read in 0..500 {
        stream.next().await.unwrap();
        sleep(Duration::from_millis(10)).await;
        assert!(sent.load(Ordering::SeqCst) <= read + 65);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_arrives_after_a_cancel_never_starts() {
    let sent = Arc::new(AtomicUsize::new(0));
    let bench = Arc::new(Bench::default());
    let cancel = Cancel::new();
    let agent = Agent::builder(Chatty(1, sent.clone())).tools(tools![Bench = bench.clone()]).build().unwrap();
    let mut stream = agent.run("go").cancel_on(&cancel).stream();
    stream.next().await.unwrap();
    cancel.cancel();
    sleep(Duration::from_secs(5)).await;
    let result = stream.finish().await.unwrap();
    assert_eq!((result.stop, bench.log().len(), sent.load(Ordering::SeqCst)), (Stop::Cancelled, 0, 1));
    assert_valid(result.conversation.messages());
}

#[tokio::test(start_paused = true)]
async fn dropping_a_run_cancels_its_tools_and_keeps_the_conversation() {
    let model = ScriptedModel::new().calls([work(10), work(500)]);
    let (builder, bench) = bench(&model);
    let mut conversation = Conversation::new();
    let mut stream = builder.build().unwrap().run("go").continuing(&mut conversation).stream();
    while !matches!(stream.next().await.unwrap(), Event::CallFinished(_)) {}
    drop(stream);
    sleep(Duration::from_secs(5)).await;
    assert_eq!(bench.log(), ["begin 10", "begin 500", "end 10"]);
    let saved = serde_json::to_string(&conversation).unwrap();
    assert!(saved.contains(r#""text":"10""#) && saved.contains("interrupted"), "{saved}");
    assert_valid(conversation.messages());
}

struct Door(bool);

#[tool]
impl Door {
    /// Open, slowly.
    #[tool]
    async fn open(&mut self) {
        sleep(Duration::from_secs(1)).await;
        self.0 = true;
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_stalls_does_not_keep_a_tools_lock() {
    let door = Shared::new(Door(false));
    let agent = Agent::builder(ScriptedModel::new().call("open", "{}"))
        .tools(tools![Door = door.clone()])
        .build()
        .unwrap();
    let mut stream = agent.run("go").stream();
    stream.next().await.unwrap();
    sleep(Duration::from_secs(2)).await;
    assert!(door.read().await.0);
}
