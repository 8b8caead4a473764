use agent_core::agent::{Conversation, History};
use agent_core::message::{Content, Media, Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, ModelErrorKind, Reply, Request};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, BoxFuture, tool, tools};

use crate::support::*;

#[tokio::test]
async fn a_conversation_carries_turns_and_attachments_and_a_run_adds_to_the_system_prompt() {
    let model = ScriptedModel::new().calls([work(1)]).text("a chart").text("yes");
    let agent = bench(&model).0.system("Be brief.").build().unwrap();
    let mut conversation = Conversation::new();
    let image = Media::new("image/png", [1, 2, 3]).with_name("chart.png");
    agent
        .run("What is it?")
        .attach(image.clone())
        .system("Today is Friday.")
        .continuing(&mut conversation)
        .await
        .unwrap();
    let saved = serde_json::to_string_pretty(&conversation).unwrap();
    let mut restored: Conversation =
        serde_json::from_str(include_str!("../fixtures/stored/conversation-v1.json")).unwrap();
    assert!(restored == conversation && restored == serde_json::from_str(&saved).unwrap());
    agent.run("Sure?").continuing(&mut restored).await.unwrap();

    let requests = model.requests();
    assert_eq!(
        (requests[1].system.as_str(), requests[2].system.as_str()),
        ("Be brief.\n\nToday is Friday.", "Be brief.")
    );
    assert_eq!(
        requests[2].messages[0],
        Message::User(vec![Content::Text("What is it?".into()), Content::Media(image)])
    );
    assert_eq!(restored.messages().len(), 6);
}

#[tokio::test]
async fn a_saved_call_without_a_result_is_interrupted_and_not_run_again() {
    let dangling = Message::Assistant(vec![Part::ToolCall(ToolCall::new("c1", "work", r#"{"ms":1}"#))]);
    let saved = serde_json::json!({ "version": 1, "messages": [Message::user("pay"), dangling] });
    let mut conversation = serde_json::from_value::<Conversation>(saved).unwrap();
    let model = ScriptedModel::new().text("unsure");
    let (builder, bench) = bench(&model);
    builder.build().unwrap().run("Did it work?").continuing(&mut conversation).await.unwrap();
    let Message::ToolResults(results) = &model.requests()[0].messages[2] else { panic!("no result") };
    assert!(results[0].call_id == "c1" && results[0].is_error && results[0].text.contains("interrupted"));
    assert!(bench.log().is_empty());
}

#[test]
fn a_newer_or_broken_conversation_is_refused_with_the_cause() {
    let result = r#"{"tool_results": [{"call_id": "c9", "name": "a", "text": "", "is_json": false, "is_error": false}]}"#;
    let refused = [
        (r#"{"version": 999, "messages": "changed"}"#.to_owned(), "version 999"),
        (r#"{"version": 1, "messages": [{"assistant": []}]}"#.to_owned(), "message 1"),
        (format!(r#"{{"version": 1, "messages": [{{"user": []}}, {{"assistant": []}}, {result}]}}"#), "c9"),
    ];
    for (saved, cause) in refused {
        let error = serde_json::from_str::<Conversation>(&saved).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_window_parts_a_call_from_its_result() {
    for most in 0..12 {
        let batch = |model: ScriptedModel, _| model.calls([work(1), work(2), work(3)]);
        let model = (0..3).fold(batch(ScriptedModel::new(), 0).text("one"), batch).text("two");
        let agent = bench(&model).0.history(History::Window(most)).build().unwrap();
        let mut conversation = Conversation::new();
        for prompt in ["first", "second"] {
            agent.run(prompt).continuing(&mut conversation).await.unwrap();
        }
        for request in model.requests() {
            assert!(request.messages.len() <= most.max(3));
            assert_valid(&request.messages);
        }
        assert!(model.requests()[5].messages.contains(&Message::user("second")));
    }
}

#[tokio::test]
async fn old_turns_are_replaced_by_one_summary() {
    let summary = |text: &str| costing(5, Part::Text(text.into()));
    let model = ScriptedModel::new()
        .text("a")
        .text("b")
        .reply(summary("S1"))
        .text("c")
        .text("d")
        .reply(summary("S2"))
        .text("e");
    let agent = bench(&model).0.history(History::Summary(4)).build().unwrap();
    let mut conversation = Conversation::new();
    for (prompt, tokens) in [("p1", 0), ("p2", 0), ("p3", 5), ("p4", 0), ("p5", 5)] {
        let metrics = agent.run(prompt).continuing(&mut conversation).await.unwrap().metrics;
        assert_eq!((metrics.total_cycles, metrics.usage.input_tokens), (1, tokens));
    }
    let sent = |at: usize| format!("{:?}", model.requests()[at].messages);
    assert!(sent(2).contains("p1") && model.requests()[2].tools.is_empty());
    assert!(sent(3).contains("S1") && sent(3).contains("p3") && !sent(3).contains("p1"));
    assert!(sent(5).contains("S1") && sent(6).contains("S2") && !sent(6).contains("S1"));
}

/// Overflows above 4,000 bytes of history.
struct Small(ScriptedModel);

impl Model for Small {
    fn name(&self) -> &str {
        "small"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        assert_valid(request.messages);
        if serde_json::to_string(request.messages).unwrap().len() > 4000 {
            return Box::pin(async { Err(ModelError::new(ModelErrorKind::ContextOverflow, "too long")) });
        }
        self.0.respond(request)
    }
}

/// Give some bytes.
#[tool]
async fn bytes(count: usize) -> String {
    "b".repeat(count)
}

#[tokio::test]
async fn an_overflow_is_recovered_from_and_a_hopeless_one_loses_nothing() {
    let script = || {
        let model = (0..5).fold(ScriptedModel::new(), |model, _| model.call("bytes", r#"{"count":1000}"#));
        model.call("bytes", r#"{"count":60000}"#).text("done").text("again")
    };
    let agent = Agent::builder(Small(script())).tools(tools![bytes]).build().unwrap();
    let mut conversation = Conversation::new();
    assert_eq!(agent.run("the task").continuing(&mut conversation).await.unwrap().output, "done");
    assert_eq!(conversation.messages()[0], Message::user("the task"));

    let before = conversation.messages().to_vec();
    assert_eq!(
        agent.run("x".repeat(9000)).continuing(&mut conversation).await.unwrap_err().to_string(),
        "too long"
    );
    assert!(conversation.messages().starts_with(&before));
    assert_eq!(agent.run("shorter").continuing(&mut conversation).await.unwrap().output, "again");

    let keeper =
        Agent::builder(Small(script())).tools(tools![bytes]).history(History::Whole).build().unwrap();
    assert_eq!(keeper.run("the task").await.unwrap_err().partial().tool_calls.len(), 4);
}
