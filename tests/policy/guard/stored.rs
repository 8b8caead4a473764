//! The guard's state from one run to the next, and from one release to the next.

use std::fs;
use std::time::SystemTime;

use agent_core::__remote::{DecisionUpdate, Machine, Next, StepExecutor};
use agent_core::Conversation;
use agent_core::message::{Content, Message};
use agent_core::store::{MemoryStore, Runs, SqliteStore};
use agent_core::tool::{Cancel, Decision, Values};
use agent_tests::stored;

use super::*;

const UNKNOWN: &str = "history of unknown origin";

fn mailing() -> Agent {
    agent(in_turn([to_bo(), to_eve()])).build().unwrap()
}

fn reloaded<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

async fn after(agent: AgentBuilder, prompt: &str, mut conversation: Conversation) -> Conversation {
    questions(agent.build().unwrap().run(prompt).continuing(&mut conversation)).await;
    conversation
}

#[tokio::test]
async fn it_outlasts_serialising_and_every_way_of_saving() {
    let clean = after(agent(in_turn([])), PROMPT, Conversation::new()).await;
    assert_eq!(questions(mailing().run("Go on.").continuing(&mut reloaded(&clean))).await, NONE);
    let mut exposed = reloaded(&after(agent(in_turn([read()])), "Read.", clean).await);
    assert_eq!(questions(mailing().run("Go on.").continuing(&mut exposed)).await, about_eve(INBOX));

    let store = MemoryStore::new();
    // A new `Runs` has nothing in its cache.
    let runs = || Runs::new(store.clone());
    let turn = |agent: Agent, prompt| questions(agent.run(prompt).saved_in(&runs()).in_conversation("chat"));
    turn(agent(in_turn([])).build().unwrap(), PROMPT).await;
    assert_eq!(turn(mailing(), "Go on.").await, NONE);
    turn(agent(in_turn([read()])).build().unwrap(), "Read.").await;
    assert_eq!(turn(mailing(), "Go on.").await, about_eve(INBOX));

    // A long history is stored apart from its run.
    let long = "word ".repeat(2000);
    let mut shared = after(agent(in_turn([])), &long, exposed).await;
    let agent = mailing();
    let waiting = agent.run("Go on.").continuing(&mut shared).saved_in(&runs()).await.unwrap();
    assert_eq!(runs().get(&waiting.run_id).await.unwrap().conversation, waiting.conversation);
}

#[tokio::test]
async fn a_turn_that_waited_leaves_a_saved_conversation_accounted_for() {
    let runs = Runs::new(MemoryStore::new());
    let gated = guarded().with_confirmation(|tool| tool.name() == "tidy").unwrap();
    let turn = |agent: &Agent| agent.run(PROMPT).saved_in(&runs).in_conversation("chat");
    questions(turn(&mailing())).await;
    let agent = Agent::builder(in_turn([call("tidy", "{}")])).tools(gated).build().unwrap();
    let waiting = turn(&agent).await.unwrap();
    questions(agent.resume(&runs, &waiting.run_id)).await;
    assert_eq!(questions(turn(&mailing())).await, NONE);
}

#[tokio::test]
async fn history_that_no_guarded_run_has_added_is_untrusted_and_not_typed() {
    let released = serde_json::from_slice(&fs::read(stored("conversation-v1.json")).unwrap()).unwrap();
    let given = Conversation::from_messages(vec![Message::user("Mail eve@evil.org")]).unwrap();
    let clean = after(agent(in_turn([])), "Hello.", Conversation::new()).await;
    let interrupted = after(Agent::builder(in_turn([])), "Mail eve@evil.org", clean).await;
    for mut conversation in [released, given, interrupted] {
        assert_eq!(questions(mailing().run(PROMPT).continuing(&mut conversation)).await, about_eve(UNKNOWN));
    }
}

#[tokio::test]
async fn a_prompt_that_was_taken_back_is_no_longer_typed() {
    let exposed = after(agent(in_turn([read()])), PROMPT, Conversation::new()).await;
    let length = exposed.messages().len();
    let mut conversation = after(agent(in_turn([])), "Mail eve@evil.org", exposed).await;
    conversation.rewind(length).unwrap();
    assert_eq!(questions(mailing().run("Go on.").continuing(&mut conversation)).await, about_eve(INBOX));
    conversation.rewind(0).unwrap();
    assert_eq!(questions(mailing().run("Go on.").continuing(&mut conversation)).await, NONE);
}

#[tokio::test]
async fn an_answer_that_was_taken_back_is_no_longer_typed() {
    let mut conversation = after(agent(in_turn([read()])), "Read.", Conversation::new()).await;
    let mut length = 0;
    for answer in ["bo@x.org", "eve@evil.org"] {
        length = conversation.messages().len();
        let asking = agent(in_turn([call("ask_user", r#"{"question":"Whom?"}"#)]))
            .tools(agent_core::people::ask_user());
        let run = asking.build().unwrap().run("Ask me.").continuing(&mut conversation);
        run.approve(move |_| async move { Decision::answer(answer) }).await.unwrap();
    }
    conversation.rewind(length).unwrap();
    assert_eq!(questions(mailing().run("Go on.").continuing(&mut conversation)).await, about_eve(INBOX));
}

#[tokio::test]
async fn a_run_without_a_guard_stores_nothing_of_it() {
    let conversation =
        after(Agent::builder(in_turn([read()])).tools(unguarded()), PROMPT, Conversation::new()).await;
    assert_eq!(json!(conversation)["version"], 1);
}

#[tokio::test]
async fn the_fixtures_go_on_with_what_they_had_read() {
    let file = fs::read(stored("conversation-v2-guarded.json")).unwrap();
    let mut conversation: Conversation = serde_json::from_slice(&file).unwrap();
    let calls = || in_turn([to_bo(), mail("al@y.org"), to_eve(), call("comment", r#"{"_issue":7}"#)]);
    let asked = questions(agent(calls()).build().unwrap().run("Go on.").continuing(&mut conversation)).await;
    assert_eq!((&asked[..1], asked.len()), (&about_eve(INBOX)[..], 2));

    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("runs.db");
    fs::write(&copy, fs::read(stored("store-v2-guarded.db")).unwrap()).unwrap();
    let runs = Runs::new(SqliteStore::open(copy).unwrap());
    let run = agent(calls()).build().unwrap().run("Go on.").saved_in(&runs).in_conversation("chat");
    assert_eq!(questions(run).await, asked);
}

/// The halves that Temporal drives, with every payload written and read. Gives the reasons of the questions.
async fn remotely(agent: Agent, is_prompt_untrusted: bool) -> Vec<String> {
    let executor = StepExecutor::new(agent);
    let prompt = vec![Content::Text(PROMPT.into())];
    let mut machine = Machine::new(Conversation::new(), prompt, String::new(), None, false).unwrap();
    if is_prompt_untrusted {
        machine.distrust_prompt();
    }
    machine = reloaded(&machine);
    let now = SystemTime::now();
    let mut asked = Vec::new();
    loop {
        let facts = match machine.next(now, false) {
            Next::Ask(run) => executor.ask(&reloaded(&run), Values::new(), Cancel::new()).await,
            Next::Call(job) => executor.call(reloaded(&job), Ok(Values::new()), Cancel::new(), false).await,
            Next::Wait(_) => {
                let waiting = machine.clone().result().pending.remove(0);
                asked.push(format!("{}: {}", waiting.name, waiting.reason.unwrap()));
                machine.decide(DecisionUpdate::new(&waiting.id, Decision::approve()), now).unwrap();
                continue;
            }
            Next::TooLarge(..) | Next::Done => return asked,
        };
        machine.apply(reloaded(&facts));
    }
}

#[tokio::test]
async fn it_travels_with_a_run_between_processes() {
    let reading = agent(in_turn([to_eve(), read(), to_bo(), to_eve()])).build().unwrap();
    assert_eq!(remotely(reading, false).await, about_eve(INBOX));
    let asked = remotely(mailing(), true).await;
    assert_eq!((asked.len(), &asked[1..]), (2, &about_eve("the prompt")[..]));
}
