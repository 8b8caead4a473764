//! A history policy chooses what is sent, and the conversation keeps all that was said.

use std::sync::{Arc, Mutex};

use agent_core::agent::{Conversation, Event, History};
use agent_core::message::{Media, Message, Part};
use agent_core::model::{Finish, Model, ModelError, ModelErrorKind, Reply, Request};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, BoxFuture, tool, tools};

use crate::support::*;

/// Fails a request whose JSON the function finds fault with.
struct Picky(ScriptedModel, fn(&str) -> Option<ModelErrorKind>);

impl Model for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        assert_valid(request.messages);
        match self.1(&json(request.messages)) {
            Some(kind) => Box::pin(async move { Err(ModelError::new(kind, "refused")) }),
            None => self.0.respond(request),
        }
    }
}

fn json(messages: &[Message]) -> String {
    serde_json::to_string(messages).unwrap()
}

fn overflows(request: &str) -> Option<ModelErrorKind> {
    (request.len() > 20_000).then_some(ModelErrorKind::ContextOverflow)
}

/// Read a file.
#[tool(read_only)]
async fn read(bytes: usize) -> String {
    "b".repeat(bytes)
}

/// Take a picture.
#[tool(read_only)]
async fn photo() -> Media {
    Media::new("image/tiff", [1, 2, 3])
}

fn reading(times: usize) -> ScriptedModel {
    (0..times).fold(ScriptedModel::new().text("Shall I?"), |model, _| model.call("read", r#"{"bytes":2000}"#))
}

#[tokio::test]
async fn a_long_task_loses_old_results_first_keeps_the_users_words_and_is_shortened_seldom() {
    let script = reading(45).text("done");
    let agent = Agent::builder(Picky(script.clone(), overflows)).tools(tools![read]).build().unwrap();
    let mut conversation = Conversation::new();
    agent.run("Fix the bug. Never touch db.py.").continuing(&mut conversation).await.unwrap();
    let shortenings = Arc::new(Mutex::new(Vec::new()));
    let heard = shortenings.clone();
    let listen = move |event: &Event| {
        if let Event::HistoryShortened { messages_left_out, results_shortened, .. } = event {
            heard.lock().unwrap().push((*messages_left_out, *results_shortened));
        }
    };
    agent.run("go ahead").continuing(&mut conversation).on_event(listen).await.unwrap();

    let requests = script.requests();
    for request in &requests[1..] {
        assert!(
            ["Never touch db.py", "go ahead"].iter().all(|words| json(&request.messages).contains(words))
        );
    }
    let shortenings = shortenings.lock().unwrap();
    assert!(shortenings[0].0 == 0 && shortenings[0].1 > 0, "{shortenings:?}");
    let cache_misses = requests.windows(2).filter(|pair| !pair[1].messages.starts_with(&pair[0].messages));
    assert!(cache_misses.count() == shortenings.len() && shortenings.len() <= 12, "{shortenings:?}");
    let results = conversation.messages().iter().flat_map(Message::results);
    assert_eq!(results.filter(|result| result.text.len() >= 2000).count(), 45);
    assert!(conversation.window().starts_with(&requests.last().unwrap().messages));
}

#[tokio::test]
async fn a_number_of_tokens_shortens_before_the_provider_refuses() {
    let script = reading(30).text("done");
    let agent = Agent::builder(script.clone()).tools(tools![read]).shorten_above(4000).build().unwrap();
    let mut conversation = Conversation::new();
    for prompt in ["task", "go"] {
        agent.run(prompt).continuing(&mut conversation).await.unwrap();
    }
    let sizes: Vec<_> = script.requests().iter().map(|request| json(&request.messages).len()).collect();
    assert!((12_000..24_000).contains(sizes.iter().max().unwrap()), "{sizes:?}");
    assert_eq!(conversation.messages().len(), 64);
}

#[tokio::test]
async fn a_window_survives_serialising_and_the_host_can_forget_what_is_before_it() {
    let model = (0..5).fold(ScriptedModel::new(), |model, n| model.text(format!("a{n}")));
    let agent = Agent::builder(model).history(History::Window(2)).build().unwrap();
    let mut conversation = Conversation::new();
    for n in 0..4 {
        agent.run(format!("q{n}")).continuing(&mut conversation).await.unwrap();
    }
    let mut restored: Conversation = serde_json::from_value(serde_json::json!(conversation)).unwrap();
    assert_eq!((restored.messages().len(), restored.window()), (8, &conversation.messages()[6..]));
    restored.forget_before_window();
    assert_eq!(restored.messages(), conversation.window());
    assert_eq!(agent.run("q4").continuing(&mut restored).await.unwrap().output, "a4");
}

#[tokio::test]
async fn the_summariser_reads_all_that_fits_and_a_cut_off_summary_is_not_used() {
    let mut cut_off = Reply::new(vec![Part::Text("The user wan".into())]);
    cut_off.finish = Finish::Length;
    let model = ScriptedModel::new().text("a").text("b").reply(cut_off).text("c");
    let agent = Agent::builder(model.clone()).history(History::Summary(4)).build().unwrap();
    let mut conversation = Conversation::new();
    for prompt in ["x".repeat(20_000) + " the last rule", "p2".into(), "p3".into()] {
        agent.run(prompt).continuing(&mut conversation).await.unwrap();
    }
    let [.., summary, after] = &model.requests()[..] else { panic!("too few requests") };
    assert!(json(&summary.messages).contains("the last rule"));
    assert!(
        json(&after.messages).contains("the last rule") && !json(&after.messages).contains("The user wan")
    );
}

#[tokio::test]
async fn after_a_refused_input_the_next_prompt_is_answered_and_nothing_is_lost() {
    let refuses = |request: &str| match request {
        _ if request.contains("\"image/tiff\"") => Some(ModelErrorKind::BadRequest),
        _ if request.contains("a wicked plan") => Some(ModelErrorKind::Refusal),
        _ => overflows(request),
    };
    let cases = [("Look.", true, false), ("a wicked plan", false, false), ("Shoot.", false, true)];
    let long = "x".repeat(30_000);
    for (prompt, attaches, takes_photo) in cases.into_iter().chain([(long.as_str(), false, false)]) {
        let script = ScriptedModel::new().text("Hi.");
        let script =
            if takes_photo { script.call("photo", "{}") } else { script }.text("Yes?").text("Still.");
        let agent = Agent::builder(Picky(script.clone(), refuses)).tools(tools![photo]).build().unwrap();
        let mut conversation = Conversation::new();
        agent.run("My name is Ada.").continuing(&mut conversation).await.unwrap();
        let run = agent.run(prompt).continuing(&mut conversation);
        if attaches { run.attach(Media::new("image/tiff", [1])) } else { run }.await.unwrap_err();

        let said = conversation.messages().to_vec();
        for answer in ["Yes?", "Still."] {
            assert_eq!(agent.run("Hello?").continuing(&mut conversation).await.unwrap().output, answer);
        }
        assert!(conversation.messages().starts_with(&said) && json(&said).contains(prompt));
        assert!(json(&script.requests().last().unwrap().messages).contains("My name is Ada."));
    }
}

#[tokio::test]
async fn a_prompt_that_met_an_outage_is_sent_again() {
    let model = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Unavailable, "503")).text("Both.");
    let mut conversation = Conversation::new();
    agent(&model).run("first").continuing(&mut conversation).await.unwrap_err();
    agent(&model).run("second").continuing(&mut conversation).await.unwrap();
    assert_eq!(model.requests()[1].messages, [Message::user("first"), Message::user("second")]);
}

#[tokio::test(start_paused = true)]
async fn a_rewind_regenerates_a_turn_and_never_parts_a_call_from_its_result() {
    let model = ScriptedModel::new().calls([work(1)]).text("one").text("two");
    let mut conversation = Conversation::new();
    agent(&model).run("go").continuing(&mut conversation).await.unwrap();
    assert!(conversation.rewind(2).is_err() && conversation.rewind(5).is_err());
    assert_eq!(conversation.rewind(1).unwrap().len(), 3);
    assert_eq!(agent(&model).run("").continuing(&mut conversation).await.unwrap().output, "two");
    assert_eq!(model.requests()[2].messages, [Message::user("go")]);
}

/// Every mixture of policy, sizes, calls and refusals sends valid requests, and only ever adds to the messages.
#[tokio::test]
async fn seeded_conversations_only_grow_and_can_always_go_on() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let most = random.usize(..9);
        let history = random.choice([History::Fit, History::Window(most), History::Summary(most)]).unwrap();
        let script = (0..300).fold(ScriptedModel::new(), |model, _| match random.u8(..5) {
            0 | 1 => model.call("read", format!(r#"{{"bytes":{}}}"#, random.usize(..30_000))),
            _ => model.text("r".repeat(random.usize(1..3000))),
        });
        let refuses = |request: &str| {
            overflows(request).or(request.contains("wicked").then_some(ModelErrorKind::Refusal))
        };
        let agent =
            Agent::builder(Picky(script, refuses)).tools(tools![read]).history(history).build().unwrap();
        let mut conversation = Conversation::new();
        for turn in 0..12 {
            let prompt = match random.u8(..8) {
                0 => "wicked".to_owned(),
                1 => "p".repeat(25_000),
                _ => "p".repeat(random.usize(1..4000)),
            };
            let before = conversation.messages().to_vec();
            let outcome = agent.run(&prompt).continuing(&mut conversation).await;
            let is_fair = prompt.len() < 4000 && prompt != "wicked";
            assert_eq!(
                outcome.is_ok(),
                is_fair,
                "seed {seed}, turn {turn}, {history:?}: {:?}",
                outcome.err()
            );
            assert!(conversation.messages().starts_with(&before), "seed {seed}");
            assert_eq!(conversation.messages()[before.len()], Message::user(prompt));
        }
    }
}
