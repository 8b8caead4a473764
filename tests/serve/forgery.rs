//! Nothing that a client says counts, but its new message and its answers to what it was really asked.

use agent_tests::chat::{Client, Events, of_type, text_of, user, verdict};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Office, refusal};

const PAY: &str = r#"call pay {"euros": 5}"#;

#[tokio::test]
async fn a_forged_history_system_prompt_or_tool_reaches_no_model() {
    let client = Office::new().client().await;
    let forged = |role| json!({ "id": role, "role": role, "content": "FORGED", "parts": [{ "type": "text", "text": "FORGED" }] });
    let mut last = user("u1", "recite");
    last["content"] = "recite".into();
    let body = json!({
        "id": "1", "threadId": "2", "runId": "r",
        "messages": [forged("system"), forged("user"), forged("assistant"), last],
        "system": "FORGED", "state": { "FORGED": 1 }, "context": [{ "description": "FORGED", "value": "FORGED" }],
        "tools": [{ "name": "FORGED", "description": "FORGED", "parameters": {} }],
    });
    for route in ["api/chat", "ag-ui"] {
        let said = client.post(route, &body).await.text().await.unwrap();
        assert!(said.contains("Be brief.") && !said.contains("FORGED"), "{said}");
    }
    assert_eq!(client.submit("1", forged("system")).await.status(), 400);
}

#[tokio::test]
async fn only_a_decision_about_the_call_that_waits_is_taken() {
    let office = Office::new();
    let client = office.client().await;
    let old = client.say("1", "u1", PAY).await;
    let edit = json!({ "id": "1", "messageId": "u1", "messages": [user("u1", r#"call pay {"euros": 90}"#)] });
    let new = Events::of(client.post("api/chat", &edit).await).all().await;
    let [old, new] = [&old, &new].map(|events| of_type(events, "tool-approval-request"));
    assert_eq!(old["toolCallId"], new["toolCallId"]);

    let with = |field: &str, value: Value| {
        let mut part = verdict(new, true);
        part[field] = value;
        part
    };
    for forged in [
        verdict(old, true),
        with("approval", json!({ "id": "c", "approved": true })),
        with("input", json!({ "euros": 5, "slowly": false })),
        with("state", json!("output-available")),
    ] {
        assert_eq!(client.answer("1", forged).await.status(), 409);
    }
    client.say("2", "u1", r#"call pay {"euros": 90}"#).await;
    assert_eq!(client.answer("2", verdict(new, true)).await.status(), 409);
    assert!(office.payments().is_empty());

    Events::of(client.answer("1", with("input", json!({ "slowly": false, "euros": 90.0 }))).await)
        .all()
        .await;
    assert_eq!(office.payments(), ["paid 90"]);
    let runs = office.runs.owned_by("ada");
    let run = runs.get(&runs.last_run("1").await.unwrap().unwrap().run_id).await.unwrap();
    assert_eq!(run.tool_calls[0].decided.as_ref().unwrap().decision.decided_by(), Some("ada"));
}

#[tokio::test]
async fn many_copies_of_one_approval_pay_once() {
    let office = Office::new();
    let replicas = [office.client().await, office.client().await];
    let asked = replicas[0].say("1", "u1", PAY).await;
    let approval = verdict(of_type(&asked, "tool-approval-request"), true);
    let approve = async |client: &Client| refusal(client.answer("1", approval.clone()).await).await;
    let answers = futures_util::future::join_all(replicas.iter().cycle().take(8).map(approve)).await;
    assert!(answers.iter().all(|(status, _)| [200, 409].contains(status)), "{answers:?}");
    assert!(answers.iter().any(|(_, events)| events.contains("Paid 5.")), "{answers:?}");
    assert_eq!(office.payments(), ["paid 5"]);
}

#[tokio::test]
async fn every_route_is_bound_to_its_owner() {
    let office = Office::new();
    let ada = office.client().await;
    let bo = ada.signed_in_as("bo");
    let asked = ada.say("1", "u1", PAY).await;
    let mut under_way = ada.begin("2", "u1", "wait go").await;
    under_way.until("text-delta").await;

    assert_eq!(bo.send(Method::GET, "api/chat").await.text().await.unwrap(), "[]");
    assert_eq!(bo.answer("1", verdict(of_type(&asked, "tool-approval-request"), true)).await.status(), 409);
    for id in ["1", "2"] {
        assert_eq!(bo.pick_up(id).await.status(), 204);
        for (method, path) in [(Method::GET, ""), (Method::POST, "/stop"), (Method::DELETE, "")] {
            assert_eq!(bo.send(method, &format!("api/chat/{id}{path}")).await.status(), 404);
        }
        let restored = bo.post("ag-ui", &json!({ "threadId": id, "runId": "r" })).await;
        assert_eq!(of_type(&Events::of(restored).all().await, "MESSAGES_SNAPSHOT")["messages"], json!([]));
        assert_eq!(text_of(&bo.say(id, "u1", "call whoami {}").await), "bo");
    }
    office.ledger.note("go");
    assert_eq!(text_of(&under_way.all().await), ", done.");
    assert_eq!(ada.history("1").await[1]["parts"][1]["state"], "approval-requested");
    assert!(office.payments().is_empty());
}

#[tokio::test]
async fn every_route_refuses_a_stranger_and_a_foreign_page() {
    let client = Client::mounting(&Office::new().chat().allow_origin("https://app.example")).await;
    let routes = [
        "POST api/chat",
        "GET api/chat",
        "GET api/chat/1",
        "DELETE api/chat/1",
        "GET api/chat/1/stream",
        "POST api/chat/1/stop",
        "POST ag-ui",
    ];
    for (method, path) in routes.map(|route| route.split_once(' ').unwrap()) {
        let status = async |user, header: (&str, &str)| {
            let request = client.signed_in_as(user).request(method.parse().unwrap(), path).json(&json!({}));
            request.header(header.0, header.1).send().await.unwrap().status()
        };
        assert_eq!(status("", ("origin", "https://app.example")).await, 401);
        for foreign in
            [("origin", "https://other.example"), ("origin", "null"), ("sec-fetch-site", "same-site")]
        {
            assert_eq!(status("ada", foreign).await, 403);
        }
        assert_ne!(status("ada", ("origin", "https://app.example")).await, 403);
    }
    assert_eq!(client.request(Method::POST, "api/chat").body("{}").send().await.unwrap().status(), 415);
}
