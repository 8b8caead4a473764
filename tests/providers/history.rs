//! The history that each provider is sent, through a whole agent.

use std::time::Duration;

use agent_core::agent::{Conversation, History, RunResult, Stop};
use agent_core::message::{Message, Part, ToolCall, ToolResult};
use agent_core::model::{Model, Request, Settings};
use agent_core::{Agent, ToolError, tool, tools};
use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::{Api, End, Say, Seen, rules, walk};

/// Wait.
#[tool]
async fn wait(ms: u64) -> u64 {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    ms
}

/// Give a value back.
#[tool]
fn give(value: Value) -> Value {
    value
}

/// Do nothing, or fail.
#[tool]
fn nothing(fails: bool) -> Result<(), ToolError> {
    if fails { Err(ToolError::conflict("berth is occupied")) } else { Ok(()) }
}

const DONE: &[Say<'_>] = &[Say::Text("Done")];
const BATCH: &[Say<'_>] = &[
    Say::Call("a", "wait", r#"{"ms":1}"#),
    Say::Call("b", "wait", r#"{"ms":2}"#),
    Say::Call("c", "wait", r#"{"ms":3}"#),
];

fn agent(api: Api, server: &Server) -> Agent {
    Agent::builder(api.model(server)).system("Be brief.").tools(tools![wait, give, nothing]).build().unwrap()
}

async fn run(agent: &Agent, conversation: &mut Conversation, streamed: bool) -> RunResult {
    let run = agent.run("Go").continuing(conversation);
    if streamed { run.stream().finish().await } else { run.await }.unwrap()
}

/// The results that follow one turn of `says`, as the provider is sent them.
async fn results_of(api: Api, says: &[Say<'_>]) -> (Value, Vec<String>) {
    let server = Server::start([api.says(says), api.says(DONE)]).await;
    assert_eq!(agent(api, &server).run("Go").await.unwrap().output, "Done");
    let body = server.last().body;
    rules::assert_history(api, &body);
    let content =
        |seen| if let Seen::Result { content, .. } = seen { Some(content.to_string()) } else { None };
    let results = api.history(&body).into_iter().filter_map(content).collect();
    (body, results)
}

#[tokio::test]
async fn results_go_in_call_order_and_in_one_turn() {
    for api in Api::all() {
        let says = [
            Say::Call("a", "wait", r#"{"ms":300}"#),
            Say::Call("b", "wait", r#"{"ms":10}"#),
            Say::Call("c", "wait", r#"{"ms":100}"#),
        ];
        let (body, results) = results_of(api, &says).await;
        assert_eq!(
            results.iter().map(|text| text.replace(|c: char| !c.is_ascii_digit(), "")).collect::<Vec<_>>(),
            ["300", "10", "100"]
        );
        assert!(matches!(api, Api::Responses | Api::Chat) || api.turns(&body).len() == 3, "{body}");
    }
}

#[tokio::test]
async fn the_model_is_told_of_a_third_same_call_with_the_same_result() {
    for (same, other) in
        [(r#"{"fails":false}"#, r#"{"fails":true}"#), (r#"{"fails":true}"#, r#"{"fails":false}"#)]
    {
        let cycles = [same, same, other, same, same, same, same];
        let calls = cycles.map(|arguments| Api::Chat.says(&[Say::Call("", "nothing", arguments)]));
        let server = Server::start(calls.into_iter().chain([Api::Chat.says(DONE)])).await;
        let mut conversation = Conversation::new();
        run(&agent(Api::Chat, &server), &mut conversation, false).await;
        let results: Vec<_> = conversation.messages().iter().flat_map(Message::results).collect();
        let told: Vec<_> =
            results.iter().map(|result| result.text.contains("three times in a row")).collect();
        assert_eq!(told, [false, false, false, false, false, true, true]);
        assert!(
            results
                .iter()
                .all(|result| !result.is_error || serde_json::from_str::<Value>(&result.text).is_ok())
        );
    }
}

#[tokio::test]
async fn a_call_cut_by_the_token_limit_leaves_a_valid_history() {
    for api in Api::all() {
        let cut = api.answer(
            &[Say::Thought("Hm", "c2ln"), Say::Call("a", "wait", r#"{"ms":1"#)],
            End::Length,
            true,
        );
        let server = Server::start([cut, api.says(DONE)]).await;
        let agent = agent(api, &server);
        let mut conversation = Conversation::new();
        let result = run(&agent, &mut conversation, true).await;
        assert!(
            result.stop == Stop::OutputLength && result.tool_calls.iter().all(|call| call.outcome.is_err())
        );
        run(&agent, &mut conversation, false).await;
        rules::assert_history(api, &server.last().body);
    }
}

#[tokio::test]
async fn every_window_is_a_valid_history() {
    for api in Api::all() {
        let server = Server::start([api.says(BATCH), api.says(DONE)]).await;
        let mut saved = Conversation::new();
        run(&agent(api, &server), &mut saved, false).await;
        for window in 1..=8 {
            let again = [Say::Call("d", "wait", r#"{"ms":1}"#), Say::Call("e", "wait", r#"{"ms":1}"#)];
            server.answer(api.says(&again));
            server.answer(api.says(DONE));
            let agent =
                Agent::builder(api.model(&server)).tools(tools![wait]).history(History::Window(window));
            run(&agent.build().unwrap(), &mut saved.clone(), false).await;
        }
        server.received().iter().for_each(|request| rules::assert_history(api, &request.body));
    }
}

#[tokio::test]
async fn reasoning_is_replayed_intact_streamed_or_not_and_after_a_restore() {
    let says = [
        Say::Thought("First.", "b25l"),
        Say::Thought("Second.", "dHdv"),
        Say::Redacted("c2VjcmV0"),
        BATCH[0],
    ];
    for api in Api::all() {
        let mut turns = Vec::new();
        for streamed in [false, true] {
            let server =
                Server::start([api.answer(&says, End::Stop, streamed), api.says(DONE), api.says(DONE)]).await;
            let mut conversation = Conversation::new();
            run(&agent(api, &server), &mut conversation, streamed).await;
            let before = api.turns(&server.last().body).to_vec();
            let mut restored = serde_json::from_str(&serde_json::to_string(&conversation).unwrap()).unwrap();
            run(&agent(api, &server), &mut restored, false).await;
            assert!(api.turns(&server.last().body).starts_with(&before), "{api:?}");
            turns.push(Value::from(before));
        }
        assert_eq!(turns[0], turns[1], "{api:?}");

        // Each block comes back exactly as the provider wrote it, and in its order.
        let reply = api.whole(&says, End::Stop);
        let sent = walk("", &turns[0]);
        let is_signed = |block: &&Value| {
            ["signature", "data", "encrypted_content", "thoughtSignature", "reasoningContent"]
                .iter()
                .any(|key| block.get(key).is_some())
                && block.get("text").is_none_or(|_| api != Api::Bedrock)
        };
        let signed = |all: Vec<(&str, &Value)>| {
            all.into_iter().map(|(_, block)| block).filter(is_signed).cloned().collect::<Vec<_>>()
        };
        let written = signed(walk("", &reply));
        assert_eq!(written.len(), if api == Api::Gemini { 4 } else { 3 });
        assert_eq!(signed(sent), written, "{api:?}");
    }
}

#[tokio::test]
async fn a_call_runs_despite_stop_and_any_value_is_a_result() {
    let says = [
        Say::Call("a", "give", r#"{"value":[1,2]}"#),
        Say::Call("b", "give", r#"{"value":7}"#),
        Say::Call("c", "give", r#"{"value":"ok"}"#),
        Say::Call("d", "nothing", r#"{"fails":false}"#),
        Say::Call("e", "give", r#"{"value":" "}"#),
        Say::Call("f", "nothing", r#"{"fails":true}"#),
    ];
    for api in Api::all() {
        let (body, results) = results_of(api, &says).await;
        assert_eq!(results.len(), 6);
        for (result, expected) in
            results.iter().zip(["[1,2]", "7", "ok", "", "no output", "berth is occupied"])
        {
            assert!(result.contains(expected) && !result.contains("\"json\""), "{api:?}: {result}");
        }
        let flags = [r#""is_error":true"#, r#""status":"error""#, r#""response":{"error""#];
        let flagged: usize = flags.iter().map(|flag| body.to_string().matches(flag).count()).sum();
        assert_eq!(flagged, usize::from(!matches!(api, Api::Responses | Api::Chat)), "{body}");
    }
}

#[tokio::test]
async fn a_conversation_moves_between_any_two_providers() {
    let long_id = "functions.wait:0/".repeat(5);
    let says = [
        Say::Thought("Private.", "c2lnbmVk"),
        Say::Text("Waiting."),
        Say::Call(&long_id, "wait", r#"{"ms":1}"#),
        Say::Call("", "wait", r#"{"ms":2}"#),
    ];
    for from in Api::all() {
        let server = Server::start([from.says(&says), from.says(DONE)]).await;
        let mut conversation = Conversation::new();
        run(&agent(from, &server), &mut conversation, false).await;
        for to in Api::all() {
            server.answer(to.says(DONE));
            run(&agent(to, &server), &mut conversation.clone(), false).await;
            let sent = server.last();
            rules::assert_history(to, &sent.body);
            assert_eq!(
                to.history(&sent.body).iter().filter(|seen| matches!(seen, Seen::Call { .. })).count(),
                2
            );
            assert_eq!(sent.text.contains("c2lnbmVk"), from == to, "{from:?} to {to:?}");
            let unsigned = sent.text.matches("skip_thought_signature_validator").count();
            assert_eq!(unsigned, usize::from(to == Api::Gemini && from != to));
        }
    }
}

#[tokio::test]
async fn blank_turns_broken_arguments_and_calls_without_tools_are_made_acceptable() {
    let call = ToolCall::new("a", "gone.tool", r#"{"zone": "no"#);
    let messages = [
        Message::user(" "),
        Message::Assistant(Vec::new()),
        Message::user("One"),
        Message::Assistant(vec![Part::Reasoning("Hm".into()), Part::Text("\n".into())]),
        Message::user("Two"),
        Message::Assistant(vec![Part::ToolCall(call.clone())]),
        Message::ToolResults(vec![ToolResult::new(&call, "Refused")]),
        Message::user("Three"),
    ];
    for api in Api::all() {
        let server = Server::start([api.says(DONE)]).await;
        api.model(&server).respond(Request::new(&messages, &Settings::new())).await.unwrap();
        let sent = server.last();
        rules::assert_history(api, &sent.body);
        assert!(
            ["One", "Two", "zone", "Refused", "Three"].iter().all(|word| sent.text.contains(word)),
            "{}",
            sent.text
        );
    }
}

#[tokio::test]
async fn a_typed_answer_comes_back_from_every_provider() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Tide {
        metres: f64,
        note: Option<String>,
    }
    for api in Api::all() {
        let answer = json!({"metres": 1.5, "note": null}).to_string();
        let server = Server::start([api.says(&[Say::Call("a", "final_answer", &answer)])]).await;
        let result =
            Agent::builder(api.model(&server)).build().unwrap().run("Go").output::<Tide>().await.unwrap();
        assert_eq!(result.output, Tide { metres: 1.5, note: None });
        rules::assert_declaration(api.dialect(), &api.declarations(&server.last().body)[0]);
    }
}

/// Saved conversations hold these forms, so they have to stay readable.
#[tokio::test]
async fn native_parts_saved_by_the_first_version_are_still_replayed() {
    let messages: Vec<Message> =
        serde_json::from_str(include_str!("../fixtures/stored/messages-v1.json")).unwrap();
    for api in Api::all() {
        let server = Server::start([api.says(DONE)]).await;
        api.model(&server).respond(Request::new(&messages, &Settings::new())).await.unwrap();
        let text = server.last().text;
        assert_eq!(
            (text.matches("saved for").count(), text.contains(&format!("saved for {api:?}"))),
            (1, true),
            "{text}"
        );
    }
}
