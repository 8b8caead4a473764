//! Real traffic, replayed from loopback.

use agent_core::message::{Message, Part, ToolResult};
use agent_core::model::Model;
use agent_core::model::{Declaration, Finish, ModelError, ModelErrorKind, Reply, Request, Settings};
use agent_tests::shared;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::server::{Answer, Server};
use crate::support::{Api, Listener, ask, calls, items, walk};

/// Each file's API, name and exchanges.
fn recordings() -> Vec<(Api, String, Vec<Value>)> {
    let mut all = Vec::new();
    for (api, folder) in Api::all().zip(["openai-responses", "openai-chat", "anthropic", "gemini", "bedrock"])
    {
        for file in std::fs::read_dir(shared("recordings").join(folder)).unwrap().map(Result::unwrap) {
            let json: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
            all.push((
                api,
                format!("{folder}/{}", file.file_name().display()),
                items(&json["exchanges"]).to_vec(),
            ));
        }
    }
    assert!(all.len() >= 12 * Api::all().count() + 4, "only {} recordings were read", all.len());
    all
}

fn bytes_of(response: &Value) -> Vec<u8> {
    match (response["body_text"].as_str(), response["body_base64"].as_str()) {
        (Some(text), _) => text.into(),
        (_, Some(encoded)) => BASE64_STANDARD.decode(encoded).unwrap(),
        _ => response["body"].to_string().into_bytes(),
    }
}

/// Each stream of one API that has no error in it, with the name of its file.
pub fn streams(api: Api) -> Vec<(String, Vec<u8>)> {
    let mut all = Vec::new();
    for (_, name, exchanges) in
        recordings().into_iter().filter(|(own, name, _)| *own == api && !name.contains("error"))
    {
        let streamed =
            exchanges.iter().map(|exchange| &exchange["response"]).filter(|it| it.get("body").is_none());
        all.extend(streamed.map(|response| (name.clone(), bytes_of(response))));
    }
    all
}

/// The recorded response, in chunks of at most `longest` bytes.
fn answer(response: &Value, longest: usize, random: &mut fastrand::Rng) -> Answer {
    let bytes = bytes_of(response);
    let mut rest = bytes.as_slice();
    let chunks = std::iter::from_fn(|| {
        rest.split_off(..random.usize(1..=longest).min(rest.len())).filter(|c| !c.is_empty())
    });
    let answer = Answer { status: response["status"].as_u64().unwrap() as u16, ..Answer::chunks(chunks) };
    answer.header("content-type", response["content_type"].as_str().unwrap())
}

fn assert_expected(api: Api, name: &str, reply: &Reply, exchange: &Value) {
    let expect = &exchange["expect"];
    let response = String::from_utf8_lossy(&bytes_of(&exchange["response"])).into_owned();
    // The recordings take this for a failure. It is the faulty call, for the model to correct.
    if response.contains("tool_use_failed") {
        let [(tool, arguments)] = &calls(reply)[..] else { panic!("{name}: {reply:?}") };
        return assert!(
            tool == "get_something_by_name" && arguments.as_object().unwrap().len() == 1,
            "{name}"
        );
    }
    assert_eq!(reply.text(), expect["text"], "{name}");
    let expected = items(&expect["tool_calls"]);
    let named: Vec<_> = expected
        .iter()
        .map(|call| (call["name"].as_str().unwrap().into(), call["arguments"].clone()))
        .collect();
    assert_eq!(calls(reply), named, "{name}");
    assert!(
        reply.tool_calls().zip(expected).all(|(call, own)| call.id == own["id"].as_str().unwrap_or("")),
        "{name}"
    );

    let usage = reply.usage;
    let hosted = response.rsplit_once("\"toolUsePromptTokenCount\":").map_or("0", |(_, rest)| rest);
    let hosted: u64 = hosted.split(',').next().unwrap().trim().parse().unwrap();
    let own_counts = match api {
        Api::Anthropic | Api::Bedrock => {
            (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, usage.output_tokens)
        }
        Api::Gemini => (usage.input_tokens - hosted, usage.output_tokens - usage.reasoning_tokens),
        _ => (usage.input_tokens, usage.output_tokens),
    };
    let count = |key: &str| expect[key].as_u64().unwrap_or(0);
    assert_eq!(own_counts, (count("input_tokens"), count("output_tokens")), "{name}");
    assert_eq!(
        reply.finish == Finish::Length,
        name.contains("max_tokens") || name.contains("truncated"),
        "{name}"
    );
    assert!(
        !name.contains("cache")
            || usage.cached_tokens + usage.cache_write_tokens + usage.reasoning_tokens > 0,
        "{name}"
    );
    let has_citations = reply.parts.iter().any(|part| matches!(part, Part::Citation(_)));
    assert!(
        has_citations
            || !["gemini/hosted_google", "anthropic/hosted_web"].iter().any(|cited| name.starts_with(cited))
    );
}

fn assert_failure(name: &str, error: &ModelError, exchange: &Value) {
    assert!(!name.contains("groq"), "{name}: {error}");
    assert!(name.contains("error") && exchange["expect"]["output_tokens"].is_null(), "{name}: {error}");
    assert_eq!(error.kind(), ModelErrorKind::BadRequest, "{name}: {error}");
    let message: String = error.to_string().split_once(": ").unwrap().1.chars().take(25).collect();
    assert!(exchange["response"].to_string().contains(&message), "{name}: {error}");
}

#[tokio::test]
#[ignore = "needs ../shared/recordings"]
async fn every_exchange_decodes_however_its_bytes_are_split() {
    let server = Server::start([]).await;
    let mut random = fastrand::Rng::with_seed(6);
    let mut exchanges_seen = 0;
    for (api, name, exchanges) in recordings() {
        let model = api.model(&server);
        for exchange in exchanges {
            server.answer(answer(&exchange["response"], usize::MAX, &mut random));
            let first = ask(&model, None).await;
            match &first {
                Ok(reply) => assert_expected(api, &name, reply, &exchange),
                Err(error) => assert_failure(&name, error, &exchange),
            }
            for longest in [8, 64, 64, 512, 512, 4096] {
                server.answer(answer(&exchange["response"], longest, &mut random));
                let listener = Listener::default();
                assert_eq!(ask(&model, Some(&listener)).await, first, "{name}");
                assert!(first.iter().all(|reply| reply.text() == listener.text()), "{name}");
            }
            exchanges_seen += 1;
        }
    }
    println!("{exchanges_seen} exchanges");
}

/// The ids, signatures, names and reasoning of a request's history, in order.
fn carried(api: Api, body: &Value) -> Vec<String> {
    const KEYS: &str = "id call_id tool_call_id tool_use_id toolUseId name phase signature thoughtSignature \
        encrypted_content redactedContent reasoning reasoning_content";
    let values = api.turns(body).iter().flat_map(|turn| walk("", turn));
    let marked = values
        .filter(|(key, _)| KEYS.split(' ').any(|known| known == *key))
        .filter_map(|(_, value)| value.as_str());
    // One recorder made up ids of its own, and sent signatures in base64's other alphabet.
    marked
        .filter(|text| !text.starts_with("pyd_ai_"))
        .map(|text| text.replace('+', "-").replace('/', "_"))
        .collect()
}

/// Replays a recording as one conversation, and gives the body of each request that we made.
async fn converse(api: Api, exchanges: &[Value]) -> Vec<Value> {
    let server = Server::start([]).await;
    let model = api.model(&server);
    let settings = Settings::new();
    let tools = [Declaration::new("any", "Any tool.", json!({"type": "object"}))];
    let mut messages = vec![Message::user("Go")];
    for exchange in exchanges {
        server.answer(answer(&exchange["response"], usize::MAX, &mut fastrand::Rng::with_seed(0)));
        let mut request = Request::new(&messages, &settings);
        request.tools = &tools;
        let Ok(reply) = model.respond(request).await else { continue };
        let results: Vec<_> = reply.tool_calls().map(|call| ToolResult::new(call, "done")).collect();
        messages.push(Message::Assistant(reply.parts));
        messages.push(if results.is_empty() {
            Message::user("Go on")
        } else {
            Message::ToolResults(results)
        });
    }
    server.received().into_iter().map(|request| request.body).collect()
}

/// Every request that we make while replaying the recordings, with the name of its file.
pub async fn follow_ups() -> Vec<(Api, String, Value)> {
    let mut all = Vec::new();
    for (api, name, exchanges) in recordings() {
        all.extend(converse(api, &exchanges).await.into_iter().map(|body| (api, name.clone(), body)));
    }
    all
}

#[tokio::test]
#[ignore = "needs ../shared/recordings"]
async fn each_follow_up_carries_what_the_recorded_one_did() {
    let mut compared = 0;
    for (api, name, exchanges) in recordings() {
        for (ours, exchange) in converse(api, &exchanges).await.iter().zip(&exchanges).skip(1) {
            let mut recorded = carried(api, &exchange["request"]["body"]);
            match name.as_str() {
                // The recorder made up an id for the call in the error.
                _ if name.contains("groq_error") => drop(recorded.remove(0)),
                // The recorder sent the item's id as the call's, which the API no longer takes.
                "openai-responses/tool_roundtrip_stream.json" => recorded.truncate(2),
                "bedrock/cache_write_read.json" => recorded.retain(|text| text != "Document 1"),
                _ => {}
            }
            let sent = carried(api, ours);
            let mut rest = sent.iter();
            for text in &recorded {
                assert!(rest.any(|own| own == text), "{name}: {text} is missing or out of order in {sent:?}");
                compared += 1;
            }
        }
    }
    assert!(compared > 30 * Api::all().count(), "only {compared} values were compared");
}
