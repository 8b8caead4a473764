use std::time::Duration;

use agent_core::agent::{History, RunErrorKind, Stop};
use agent_core::message::Message;
use agent_core::store::{MemoryStore, Runs, Store, StoreErrorKind};
use agent_core::testing::ScriptedModel;

use crate::support::*;

#[tokio::test]
async fn a_saved_conversation_goes_on_across_processes_and_waits_for_its_suspended_run() {
    let model = ScriptedModel::new().text("one").call("release", r#"{"lot":1}"#).text("three").text("four");
    let disk = Disk::new();
    let agent = yard(&model).0.history(History::Window(7)).build().unwrap();
    let say = async |prompt| agent.run(prompt).saved_in(&disk.runs()).in_conversation("chat").await;
    say("first").await.unwrap();
    let waiting = say("second").await.unwrap();
    assert!(say("too soon").await.unwrap_err().to_string().contains(&waiting.run_id));
    disk.runs().cancel(&waiting.run_id).await.unwrap();
    assert_eq!(agent.resume(&disk.runs(), &waiting.run_id).await.unwrap().stop, Stop::Cancelled);
    say("third").await.unwrap();
    let last = say("fourth").await.unwrap();
    assert!(format!("{:?}", model.requests()[2].messages).contains("did not run"));
    assert_eq!(disk.runs().conversation("chat").await.unwrap(), last.conversation);
    assert_eq!(last.conversation.messages()[0], Message::user("first"));
    assert_eq!(last.conversation.window()[0], Message::user("third"));
    assert_eq!(
        disk.runs().get(&waiting.run_id).await.unwrap().conversation.messages()[0],
        Message::user("first")
    );
}

#[tokio::test]
async fn a_conversation_whose_run_died_goes_on_with_the_call_interrupted() {
    let disk = Disk::new();
    let model = ScriptedModel::new().call("send", r#"{"text":"slow"}"#).text("unsure");
    let (agent, done) = agent(&model);
    crash(agent.run("go").saved_in(&disk.runs()).in_conversation("chat"), &done).await;
    agent.run("Well?").saved_in(&disk.runs()).in_conversation("chat").await.unwrap();
    let Message::ToolResults(results) = &model.requests()[1].messages[2] else { panic!("no result") };
    assert!(results[0].text.contains("interrupted") && log(&done).len() == 1);
}

#[tokio::test]
async fn an_owners_runs_and_conversations_are_invisible_to_every_other() {
    for all in [Runs::new(MemoryStore::new()), Disk::new().runs()] {
        let ann = all.owned_by("ann");
        let (agent, _) = agent(&ScriptedModel::new().call("release", r#"{"lot":1}"#));
        let id = agent.run("go").saved_in(&ann).in_conversation("chat").await.unwrap().run_id;
        for other in
            [all.clone(), all.owned_by(""), all.owned_by("an"), all.owned_by("ann\"/"), all.owned_by("%")]
        {
            for id in [id.clone(), format!("../\"ann\"/{id}")] {
                let errors = [
                    other.get(&id).await.err(),
                    other.decide(&id, "call_1", true).await.err(),
                    other.delete(&id).await.err(),
                ];
                assert_eq!(errors.map(|error| error.unwrap().kind()), [StoreErrorKind::NotFound; 3]);
                assert_eq!(
                    *agent.resume(&other, id).await.unwrap_err().kind(),
                    RunErrorKind::Store(StoreErrorKind::NotFound)
                );
            }
            other.delete_conversation("chat").await.unwrap();
            assert!(
                other.list().await.unwrap().is_empty()
                    && other.conversation("chat").await.unwrap().messages().is_empty()
            );
        }
        assert_eq!(
            (ann.list().await.unwrap().len(), ann.conversation("chat").await.unwrap().messages().len()),
            (1, 3)
        );
    }
}

#[tokio::test]
async fn pruning_spares_recent_and_suspended_runs() {
    let disk = Disk::new();
    let model = ScriptedModel::new().text("a").text("b").call("release", r#"{"lot":1}"#);
    let runs = disk.runs();
    let (agent, _) = agent(&model);
    for runs in [&runs, &runs.owned_by("ann"), &runs] {
        agent.run("go").saved_in(runs).await.unwrap();
    }
    assert_eq!(runs.prune(Duration::from_secs(3600)).await.unwrap(), 0);
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap(), 1);
    assert_eq!(runs.prune_for_all_owners(Duration::ZERO).await.unwrap(), 1);
    assert!(runs.list().await.unwrap().iter().map(|run| run.stop).eq([Stop::Suspended]));
}

#[tokio::test]
async fn what_is_written_does_not_grow_with_the_history() {
    let written = async |turns: usize| {
        let store = MemoryStore::new();
        let model = (0..turns).fold(ScriptedModel::new(), |model, _| {
            model.call("count", "{}").call("count", "{}").text("none")
        });
        for _ in 0..turns {
            agent(&model)
                .0
                .run("How many?")
                .saved_in(&Runs::new(store.clone()))
                .in_conversation("chat")
                .await
                .unwrap();
        }
        let mut keys = vec![r#"conversation/null/"chat""#.to_owned()];
        keys.extend(
            Runs::new(store.clone())
                .list()
                .await
                .unwrap()
                .iter()
                .map(|run| format!("run/null/{}", run.run_id)),
        );
        let logs = futures_util::future::try_join_all(keys.iter().map(|key| store.read(key))).await.unwrap();
        assert!(logs.iter().all(|records| !records.is_empty()));
        logs.concat().concat().len()
    };
    assert!(written(50).await < 11 * written(5).await);
}

#[tokio::test]
async fn a_call_that_waits_is_shown_as_waiting() {
    let runs = Runs::new(MemoryStore::new());
    let (agent, _) = agent(&ScriptedModel::new().call("release", r#"{"lot":1}"#));
    agent.run("go").saved_in(&runs).in_conversation("chat").await.unwrap();
    let conversation = runs.conversation("chat").await.unwrap();
    assert!(conversation.messages()[2].results()[0].text.contains(r#""kind":"pending""#));
}

#[tokio::test]
async fn conversations_are_listed_by_page_with_the_latest_first() {
    let disk = Disk::new();
    for all in [Runs::new(MemoryStore::new()), disk.runs()] {
        let ann = all.owned_by("ann");
        let names = ["a", "b/\"c", "d-1", "é", "f", "a"];
        let (agent, _) = agent(&(0..7).fold(ScriptedModel::new(), |model, _| model.text("Hi")));
        agent.run("Hi").saved_in(&all.owned_by("bo")).in_conversation("other").await.unwrap();
        for name in names {
            agent.run("Hi").saved_in(&ann).in_conversation(name).await.unwrap();
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let mut pages = Vec::new();
        let mut cursor = None;
        while pages.is_empty() || cursor.is_some() {
            let page = ann.conversations(cursor.as_deref(), 2).await.unwrap();
            pages.push(page.conversations.into_iter().map(|found| found.id).collect::<Vec<_>>());
            cursor = page.next;
        }
        assert_eq!(pages, [&["a", "f"][..], &["é", "d-1"], &["b/\"c"]]);
        assert_eq!(ann.conversations(Some("nonsense"), 2).await.unwrap_err().kind(), StoreErrorKind::Refused);
    }
}

#[tokio::test]
async fn a_rewound_conversation_goes_on_from_there_and_its_old_runs_stay_whole() {
    let disk = Disk::new();
    let runs = disk.runs();
    let model = ScriptedModel::new().text("one").text("two").text("three").text("again").text("fresh");
    let agent = yard(&model).0.history(History::Window(2)).build().unwrap();
    let say =
        async |prompt, runs: &Runs| agent.run(prompt).saved_in(runs).in_conversation("chat").await.unwrap();
    say("first", &runs).await;
    say("second", &runs).await;
    let third = say("third", &runs).await;

    assert_eq!(runs.rewind("chat", 7).await.unwrap_err().kind(), StoreErrorKind::Refused);
    assert_eq!(disk.runs().rewind("chat", 3).await.unwrap(), third.conversation.messages()[3..]);
    let regenerated = say("", &runs).await.conversation;
    assert_eq!(
        (regenerated.messages().len(), &model.requests()[3].messages[..]),
        (4, &[Message::user("second")][..])
    );
    assert_eq!(disk.runs().conversation("chat").await.unwrap(), regenerated);
    assert_eq!(runs.get(&third.run_id).await.unwrap().conversation, third.conversation);

    // The first `Runs` remembers the conversation, and has to notice that it is gone.
    disk.runs().delete_conversation("chat").await.unwrap();
    assert_eq!(say("anew", &runs).await.conversation.messages().len(), 2);
}

/// Give a long text.
#[agent_core::tool(read_only, max_result = "1000B")]
async fn dump() -> String {
    "x".repeat(3000) + " the end"
}

#[tokio::test]
async fn a_cut_result_can_be_read_on_after_a_suspension_and_in_a_later_turn() {
    let disk = Disk::new();
    let build = |model: &ScriptedModel| yard(model).0.tools(agent_core::tools![dump]).build().unwrap();
    let model = ScriptedModel::new().call("dump", "{}").call("release", r#"{"lot":1}"#);
    let waiting = build(&model).run("go").saved_in(&disk.runs()).in_conversation("chat").await.unwrap();
    let marker = waiting.conversation.messages()[2].results()[0].text.clone();
    let id = marker
        .split(' ')
        .find(|word| word.len() == 9 && word.starts_with('r'))
        .unwrap_or_else(|| panic!("{marker}"));
    let rest = serde_json::json!({"id": id, "offset": 2900});

    let model =
        ScriptedModel::new().call("read_result", &rest).text("a").call("read_result", &rest).text("b");
    disk.runs().decide(&waiting.run_id, &waiting.pending[0].id, true).await.unwrap();
    let resumed = build(&model).resume(&disk.runs(), &waiting.run_id).await.unwrap();
    let later = build(&model).run("Again.").saved_in(&disk.runs()).in_conversation("chat").await.unwrap();
    for result in [resumed, later] {
        assert!(result.tool_calls.last().unwrap().outcome.as_ref().unwrap().as_str().ends_with("the end"));
    }
}

#[tokio::test]
async fn a_change_to_a_tool_with_no_open_call_does_not_strand_a_run() {
    let runs = Runs::new(MemoryStore::new());
    let model = ScriptedModel::new().call("dump", "{}").call("release", r#"{"lot":1}"#).text("Released.");
    let before = yard(&model).0.tools(agent_core::tools![dump]).build().unwrap();
    let waiting = before.run("go").saved_in(&runs).await.unwrap();
    runs.decide(&waiting.run_id, &waiting.pending[0].id, true).await.unwrap();
    let (without_dump, done) = agent(&model);
    assert_eq!(without_dump.resume(&runs, &waiting.run_id).await.unwrap().output, "Released.");
    assert_eq!(log(&done), ["release 1 north"]);
}

#[tokio::test]
async fn erasing_a_run_that_died_leaves_its_turn_in_the_conversation() {
    for is_pruned in [true, false] {
        let all = Runs::new(MemoryStore::new());
        let ann = all.owned_by("ann/\"a");
        let model =
            ScriptedModel::new().call("send", r#"{"text":"cheque"}"#).call("send", r#"{"text":"slow"}"#);
        let (agent, done) = agent(&model);
        crash(agent.run("go").saved_in(&ann).in_conversation("chat"), &done).await;
        let before = ann.conversation("chat").await.unwrap();
        match is_pruned {
            true => assert_eq!(all.prune_for_all_owners(Duration::ZERO).await, Ok(1)),
            false => ann.delete(&ann.list().await.unwrap()[0].run_id).await.unwrap(),
        }
        assert_eq!((before.messages().len(), ann.conversation("chat").await.unwrap()), (5, before));
    }
}
