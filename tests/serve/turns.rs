use std::time::Duration;

use agent_core::agent::Limits;
use agent_tests::chat::{Client, Events, of_type, text_of, user, verdict};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Office, refusal};

fn texts(history: &Value) -> Vec<&str> {
    let parts = history.as_array().unwrap().iter().flat_map(|message| message["parts"].as_array().unwrap());
    parts.filter_map(|part| part["text"].as_str()).collect()
}

#[tokio::test]
async fn a_turn_is_streamed_in_steps_and_ends_with_its_cost() {
    let client = Office::new().client().await;
    let events = client.say("1", "u1", r#"call add {"a": 1, "b": 2}"#).await;
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "start start-step tool-input-available tool-output-available finish-step \
        start-step text-start text-delta text-end finish-step finish";
    assert_eq!(kinds.join(" "), expected);
    let usage = json!({ "inputTokens": 200, "outputTokens": 20, "cost": 0.0022 });
    assert_eq!(of_type(&events, "finish")["messageMetadata"]["usage"], usage);
    assert_eq!(client.history("1").await[1]["metadata"]["usage"], usage);
}

#[tokio::test]
async fn a_turn_goes_on_without_its_reader_and_is_picked_up_from_its_start() {
    let office = Office::new();
    let chat = office.chat();
    let client = Client::mounting(&chat).await;
    assert_eq!(client.pick_up("1").await.status(), 204);
    client.begin("1", "u1", "wait go").await.until("text-delta").await;
    assert_eq!(refusal(client.submit("1", user("u2", "Hello?")).await).await.0, 409);
    let again = Events::of(client.pick_up("1").await);
    office.ledger.note("go");
    chat.finish().await;
    assert_eq!(client.pick_up("1").await.status(), 204);
    assert_eq!(text_of(&again.all().await), "One moment, done.");
    assert_eq!(texts(&client.history("1").await), ["wait go", "One moment, done."]);
}

#[tokio::test]
async fn stopping_keeps_the_text_so_far_and_deleting_stops_too() {
    let client = Office::new().client().await;
    let mut events = client.begin("1", "u1", "wait for-ever").await;
    events.until("text-delta").await;
    assert_eq!(client.send(Method::POST, "api/chat/1/stop").await.status(), 204);
    assert_eq!(events.all().await.last().unwrap()["type"], "abort");
    assert_eq!(texts(&client.history("1").await), ["wait for-ever", "One moment"]);

    let mut events = client.begin("1", "u2", "wait for-ever").await;
    events.until("text-delta").await;
    assert_eq!(client.send(Method::DELETE, "api/chat/1").await.status(), 204);
    events.until("abort").await;
    assert_eq!(client.send(Method::GET, "api/chat/1").await.status(), 404);
}

#[tokio::test]
async fn a_request_that_comes_twice_does_nothing_twice() {
    let office = Office::new();
    let client = office.client().await;
    let prompt = r#"call pay {"euros": 5}"#;
    let asked = client.say("1", "u1", prompt).await;
    let request = of_type(&asked, "tool-approval-request");
    assert_eq!(of_type(&client.say("1", "u1", prompt).await, "tool-approval-request"), request);
    Events::of(client.answer("1", verdict(request, true)).await).all().await;
    assert_eq!(client.answer("1", verdict(request, true)).await.status(), 409);
    assert_eq!(text_of(&client.say("1", "u1", prompt).await), "Paid 5.");
    client.say("1", "u2", "Thanks").await;
    assert_eq!(client.submit("1", user("u1", prompt)).await.status(), 409);
    assert_eq!(office.payments(), ["paid 5"]);
    assert_eq!(client.history("1").await.as_array().unwrap().len(), 4);
    assert_eq!(text_of(&client.say("1", "u2", "say Other words").await), "Other words");
    assert_eq!(client.history("1").await.as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn a_failure_is_an_event_without_the_providers_words_and_can_be_tried_again() {
    let office = Office::new();
    let client = office.client().await;
    let events = client.say("1", "u1", "fail").await;
    assert_eq!(events.last().unwrap()["errorText"], "The model's request failed: rate_limit.");
    office.ledger.note("recovered");
    assert_eq!(text_of(&client.say("1", "u1", "fail").await), "You said: fail");
    assert_eq!(texts(&client.history("1").await), ["fail", "You said: fail"]);
}

#[tokio::test]
async fn a_reply_that_a_hook_refused_is_in_no_history() {
    let office = Office::new();
    office.ledger.note("censor");
    let client = office.client().await;
    let streamed = text_of(&client.say("1", "u1", "think ").await);
    assert_eq!(streamed, "Thought.");
    let events = client.say("1", "u2", "say secret 42").await;
    let history = client.history("1").await;
    assert_eq!(texts(&history)[3..], ["say secret 42", &text_of(&events)]);
    let snapshot = client.post("ag-ui", &json!({ "threadId": "1", "runId": "r", "messages": [] })).await;
    assert_eq!(snapshot.text().await.unwrap().matches("secret 42").count(), 1);
}

#[tokio::test]
async fn an_approval_that_comes_too_late_is_a_denial() {
    let office = Office::new();
    let chat = office
        .chat()
        .for_caller(|agent, _| agent.limits(Limits::new().decision_time(Duration::from_secs(2))));
    let client = Client::mounting(&chat).await;
    let asked = client.say("1", "u1", r#"call pay {"euros": 5}"#).await;
    let request = &of_type(&asked, "finish")["messageMetadata"]["requests"][0];
    let deadline: jiff::Timestamp = request["expiresAt"].as_str().unwrap().parse().unwrap();
    while jiff::Timestamp::now() <= deadline {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let late = client.answer("1", verdict(of_type(&asked, "tool-approval-request"), true)).await;
    assert!(text_of(&Events::of(late).all().await).contains("expired"));
    assert!(office.payments().is_empty());
}

#[tokio::test]
async fn a_decision_of_the_hosts_own_is_taken_up_on_a_reload() {
    let office = Office::new();
    let client = office.client().await;
    client.say("1", "u1", r#"call pay {"euros": 5}"#).await;
    assert_eq!(client.pick_up("1").await.status(), 204);
    let runs = office.runs.owned_by("ada");
    runs.decide(&runs.last_run("1").await.unwrap().unwrap().run_id, "c", true).await.unwrap();
    assert_eq!(text_of(&Events::of(client.pick_up("1").await).all().await), "Paid 5.");
}

#[tokio::test]
async fn conversations_are_listed_by_page_whatever_their_ids() {
    let client = Office::new().client().await;
    let ids = ["a/b c?", "å\"\n%", "3"];
    for id in ids {
        client.say(id, "u1", "Hello").await;
    }
    assert_eq!(client.history("a%2Fb%20c%3F").await[0]["id"], "u1");
    let mut listed = Vec::new();
    let mut query = Some("?limit=2".to_owned());
    while let Some(next) = query {
        let page = client.send(Method::GET, &format!("api/chat{next}")).await;
        query = page
            .headers()
            .get("link")
            .map(|link| link.to_str().unwrap().split(['<', '>']).nth(1).unwrap().into());
        listed.extend(page.json::<Vec<Value>>().await.unwrap().into_iter().map(|it| it["id"].clone()));
    }
    assert!(listed.len() == 3 && ids.iter().all(|id| listed.contains(&json!(id))), "{listed:?}");
    assert_eq!(client.send(Method::GET, "api/chat?cursor=x").await.status(), 400);
}
