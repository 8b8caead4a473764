use agent_tests::chat::{Client, Events, Served, of_type, text_of, user};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Office, refusal};

fn attaching(urls: Vec<String>) -> Value {
    let parts = urls.into_iter().map(|url| json!({ "type": "file", "mediaType": "image/png", "url": url }));
    json!({ "id": "u1", "role": "user", "parts": parts.collect::<Value>() })
}

#[tokio::test]
async fn a_bad_message_is_refused_with_its_cause_and_nothing_is_saved() {
    let client = Office::new().client().await;
    let png = |bytes: usize| format!("data:image/png;base64,{}", "AAAA".repeat(bytes / 3 + 1));
    for (message, status, cause) in [
        (user("u1", " \n"), 400, "empty"),
        (user("", "Hello"), 400, "id of a message"),
        (user("u1", &"a".repeat((1 << 20) + 1)), 413, "1048576 bytes"),
        (attaching(vec!["file:///notes.txt".into()]), 400, "fetches none"),
        (attaching(vec!["data:image/png;base64,*".into()]), 400, "base64"),
        (attaching(vec![png(10 << 20)]), 413, "10485760 bytes"),
        (attaching(vec![png(1); 21]), 413, "20 attachments"),
        (json!({ "role": "user", "parts": vec![json!({ "type": "x" }); 5000] }), 413, "4096"),
        (json!({ "role": "user", "parts": "p".repeat(10_000) }), 400, "cannot be read"),
    ] {
        let refused = refusal(client.submit("1", message).await).await;
        assert!(refused.0 == status && refused.1.contains(cause) && refused.1.len() < 500, "{refused:?}");
    }
    assert_eq!(client.submit(&"1".repeat(257), user("u1", "Hello")).await.status(), 400);
    assert_eq!(client.send(Method::GET, "api/chat").await.text().await.unwrap(), "[]");
}

#[tokio::test]
async fn a_body_and_an_owners_turns_have_their_limits() {
    let office = Office::new();
    let client = Client::mounting(&office.chat().max_body(1000).max_turns(2)).await;
    let refused = refusal(client.submit("1", user("u1", &"a".repeat(1000))).await).await;
    assert_eq!(refused, (413, "The body has more than the limit of 1000 bytes.".into()));
    let turns = [client.begin("1", "u1", "wait go").await, client.begin("2", "u1", "wait go").await];
    assert_eq!(client.submit("3", user("u1", "Hello")).await.status(), 429);
    client.signed_in_as("bo").say("3", "u1", "Hello").await;
    let readers = stream::iter(0..32).then(|_| client.pick_up("1")).collect::<Vec<_>>().await;
    assert_eq!([readers[30].status(), readers[31].status()], [200, 429]);
    office.ledger.note("go");
    join_all(turns.map(Events::all)).await;
    assert_eq!(text_of(&client.say("3", "u1", "say Hello").await), "Hello");
}

#[tokio::test]
async fn a_reader_that_stalls_holds_nobody_up_and_is_told_what_it_has_missed() {
    let office = Office::new();
    let client = office.client().await;
    let stalled = client.begin("1", "u1", "count 800 60000").await;
    office.ledger.note("count");
    office.ledger.until("counted").await;
    let events = stalled.all().await;
    assert!(events.last().unwrap()["errorText"].as_str().unwrap().contains("saved conversation"));
    let saved = office.runs.owned_by("ada").conversation("1").await.unwrap();
    assert_eq!(saved.messages().len(), 2);
}

/// Changes, drops or nests one value somewhere in `value`.
fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    let inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if !inner.is_empty() && random.u8(..8) > 0 {
        return mutate(random.choice(inner).unwrap(), random);
    }
    let deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let odd =
        [json!(null), json!(-1e300), json!(""), json!("\0\r\n"), json!([]), json!({}), json!(true), deep];
    *value = random.choice(odd).unwrap();
}

#[tokio::test]
async fn any_request_is_refused_or_answered_with_a_whole_stream() {
    let office = Office::new();
    let client = office.client().await;
    let mut random = fastrand::Rng::with_seed(23);
    for round in 0..300 {
        let id = round.to_string();
        let calls = ["pay {\"euros\": 1}", "locate {}", "ship {}", "ask_user {\"question\": \"Size?\"}"];
        let asked = client.say(&id, "u1", &format!("call {}", random.choice(calls).unwrap())).await;
        let request = &of_type(&asked, "finish")["messageMetadata"]["requests"][0];
        let state = random.choice(["approval-responded", "output-available", "output-error"]).unwrap();
        let approval = json!({ "id": request["id"], "approved": true, "reason": "{}" });
        let part = json!({ "toolCallId": "c", "state": state, "input": request["input"], "output": 1, "approval": approval });
        let resume =
            json!([{ "interruptId": request["id"], "status": "resolved", "payload": { "approved": true } }]);
        let image = json!({ "type": "image", "source": { "type": "data", "value": "AA==", "mimeType": "image/png" } });
        let (route, mut body) = random.choice([
            ("api/chat", json!({ "id": id, "messageId": "u1", "messages": [user("u1", "Hello")] })),
            ("api/chat", json!({ "id": id, "message": { "role": "assistant", "parts": [part] } })),
            ("ag-ui", json!({ "threadId": id, "runId": "r", "resume": resume })),
            ("ag-ui", json!({ "threadId": id, "runId": "r", "messages": [{ "role": "tool", "toolCallId": "c", "content": "1" }] })),
            ("ag-ui", json!({ "threadId": id, "runId": "r", "messages": [{ "id": "u2", "role": "user", "content": [image] }] })),
        ]).unwrap();
        mutate(&mut body, &mut random);
        let (status, said) = refusal(client.post(route, &body).await).await;
        let is_whole = ["\"finish\"", "RUN_FINISHED", "never had"].iter().any(|ending| said.contains(ending));
        assert!((400..500).contains(&status) || (status == 200 && is_whole), "{body}: {status} {said}");
        client.history(&id).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs 2,000 file descriptors"]
async fn a_thousand_streams_at_once_lose_nothing_within_200_mb() {
    let office = Office::new();
    let Served { process, client, .. } = &Served::start(&mut office.command()).await;
    let open = async |id: usize| {
        let mut events = client.begin(&id.to_string(), "u1", "count 500").await;
        events.until("text-delta").await;
        events
    };
    let streams: Vec<Events> = stream::iter(0..1000).map(open).buffered(50).collect().await;
    office.ledger.note("count");
    let expected: String = (0..500).map(|number| format!(" {number}")).collect();
    let check = async |events: Events| {
        let events = events.all().await;
        assert!(text_of(&events) == expected && of_type(&events, "finish")["finishReason"] == "stop");
    };
    join_all(streams.into_iter().map(check)).await;
    let peak = agent_tests::program::peak_megabytes(process);
    println!("1,000 streams: {peak} MB");
    assert!(peak < 200);
}
