//! A turn costs the store what that turn added.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use agent_core::agent::{Conversation, History};
use agent_core::message::Media;
use agent_core::store::{Log, LogSummary, MemoryStore, Runs, Store, StoreError};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, ToolSpec};
use agent_core::{Agent, BoxFuture};
use serde_json::{Value, json};

use crate::support::*;

/// Counts the bytes that are read.
#[derive(Clone, Default)]
struct Metered(MemoryStore, Arc<AtomicUsize>);

impl Metered {
    async fn size(&self) -> usize {
        let mut size = 0;
        for log in self.0.list("").await.unwrap() {
            size += self.0.read(log.key()).await.unwrap().concat().len();
        }
        size
    }
}

impl Store for Metered {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        self.0.lock(key)
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.read_from(key, 0)
    }

    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        Box::pin(async move {
            let records = self.0.read_from(key, skipped).await?;
            self.1.fetch_add(records.concat().len(), Ordering::Relaxed);
            Ok(records)
        })
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        self.0.list(prefix)
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        self.0.delete(keys)
    }
}

fn talker(replies: usize) -> ScriptedModel {
    (0..replies).fold(ScriptedModel::new(), |model, n| model.text(format!("answer {n}")))
}

#[tokio::test]
async fn ten_times_the_turns_read_and_write_ten_times_the_bytes() {
    for history in [History::Fit, History::Whole, History::Window(4), History::Summary(4)] {
        let cost = async |turns: usize| {
            let store = Metered::default();
            let runs = Runs::new(store.clone());
            let agent = Agent::builder(talker(2 * turns)).history(history).build().unwrap();
            for _ in 0..turns {
                agent.run("And then?").saved_in(&runs).in_conversation("chat").await.unwrap();
            }
            let read = store.1.load(Ordering::Relaxed);
            let cold = Runs::new(store.clone()).conversation("chat").await.unwrap();
            assert_eq!(
                (cold.messages().len(), &cold),
                (2 * turns, &runs.conversation("chat").await.unwrap())
            );
            [read, store.size().await]
        };
        let [few, many] = [cost(20).await, cost(200).await];
        assert!(many[0] < 12 * few[0] && many[1] < 12 * few[1], "{history:?}: {few:?} {many:?}");
    }
}

#[tokio::test]
async fn a_turn_with_an_approval_does_not_read_the_turns_before_it() {
    let read = async |turns: usize| {
        let store = Metered::default();
        let runs = Runs::new(store.clone());
        let model = (0..turns)
            .fold(ScriptedModel::new(), |model, _| model.call("release", r#"{"lot":1}"#).text("ok"));
        let (agent, _) = agent(&model);
        for _ in 0..turns {
            let waiting = agent.run("go").saved_in(&runs).in_conversation("chat").await.unwrap();
            runs.decide(&waiting.run_id, &waiting.pending[0].id, true).await.unwrap();
            agent.resume(&runs, &waiting.run_id).await.unwrap();
        }
        let read = store.1.load(Ordering::Relaxed);
        assert_eq!(Runs::new(store).conversation("chat").await.unwrap().messages().len(), 4 * turns);
        read
    };
    assert!(read(50).await < 12 * read(5).await);
}

#[tokio::test]
async fn an_image_is_stored_once_wherever_the_conversation_is_kept() {
    const IMAGE: usize = 30_000;
    for is_named in [true, false] {
        let store = Metered::default();
        let runs = Runs::new(store.clone());
        let agent = Agent::builder(talker(30)).history(History::Window(40)).build().unwrap();
        let mut conversation = Conversation::new();
        for n in 0..30 {
            let run = agent.run("Look.").attach(Media::new("image/png", vec![n; IMAGE])).saved_in(&runs);
            let result =
                if is_named { run.in_conversation("chat") } else { run.continuing(&mut conversation) };
            let result = result.await.unwrap();
            assert_eq!(
                Runs::new(store.clone()).get(&result.run_id).await.unwrap().conversation,
                result.conversation
            );
        }
        assert!(store.size().await < 30 * IMAGE * 3 / 2, "{}", store.size().await);
    }
}

#[tokio::test]
async fn a_shared_history_lasts_exactly_as_long_as_a_run_has_it() {
    let disk = Disk::new();
    let runs = disk.runs();
    let (agent, _) = agent(&talker(5));
    let mut conversation = Conversation::new();
    let mut ids = Vec::new();
    for n in 0..5 {
        if n == 4 {
            conversation.rewind(4).unwrap();
        }
        let prompt = format!("secret_{n}_ ").repeat(1000);
        ids.push(agent.run(prompt).continuing(&mut conversation).saved_in(&runs).await.unwrap().run_id);
    }
    let kept = || (0..5).filter(|n| disk.holds(&format!("secret_{n}_"))).collect::<Vec<_>>();
    for (deleted, left) in [(1, &[0, 1, 2, 3, 4][..]), (3, &[0, 1, 2, 4]), (0, &[0, 1, 2, 4])] {
        runs.delete(&ids[deleted]).await.unwrap();
        assert_eq!(kept(), left);
        assert_eq!(runs.get(&ids[2]).await.unwrap().conversation.messages().len(), 6);
    }
    runs.delete(&ids[2]).await.unwrap();
    assert_eq!((kept(), runs.get(&ids[4]).await.unwrap().conversation), (vec![0, 1, 4], conversation));
    runs.prune(std::time::Duration::ZERO).await.unwrap();
    assert!(kept().is_empty());
}

#[tokio::test]
async fn a_runs_size_does_not_depend_on_tools_that_it_never_calls() {
    let size = async |tools: usize| {
        let tool = |n| {
            let spec = ToolSpec::new(format!("tool_{n}"), "Does one thing.", json!({"properties": {}}));
            DynamicTool::new(spec, |_: Value, _| async { Ok("done".into()) })
        };
        let model = ScriptedModel::new().call("tool_0", "{}").text("Hi");
        let agent = Agent::builder(model).tools((0..tools).map(tool).collect::<Vec<_>>()).build().unwrap();
        let store = Metered::default();
        agent.run("Hi").saved_in(&Runs::new(store.clone())).await.unwrap();
        store.size().await
    };
    // Only the digits of the times differ.
    assert!(size(100).await < size(1).await + 50);
}
