//! Streams with one event repeated, dropped, moved, split or short of a field. Whatever comes of
//! one has to keep the assembler's rules.

use std::collections::BTreeMap;

use agent_core::model::{Finish, ModelErrorKind, Reply};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::recordings;
use crate::support::server::{Answer, Server};
use crate::support::{Api, End, Say, ask_streamed, calls, frame, items};

#[derive(Clone, Debug)]
struct Event {
    name: String,
    /// `[DONE]` is a string.
    data: Value,
    /// Where it has something that the reply must keep, found before it was damaged.
    marks: Vec<(String, Mark)>,
}

/// A call is known by a number that is the same in all its events.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Text,
    Name(u64),
    Arguments(u64),
    Ending,
}

fn read(api: Api, mut bytes: &[u8]) -> Vec<Event> {
    let mut found = Vec::new();
    if api == Api::Bedrock {
        while !bytes.is_empty() {
            let length = |at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
            let (headers, payload) = bytes[12..length(0) - 4].split_at(length(4));
            let value = &headers[headers.windows(11).position(|name| name == b":event-type").unwrap() + 13..];
            let name = String::from_utf8(value[1..=usize::from(value[0])].into()).unwrap();
            found.push((name, serde_json::from_slice(payload).unwrap()));
            bytes = &bytes[length(0)..];
        }
    }
    for event in str::from_utf8(bytes).unwrap().replace('\r', "").split("\n\n") {
        let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let Some(data) = field("data:") else { continue };
        found.push((field("event:").unwrap_or("").into(), serde_json::from_str(data).unwrap_or(json!(data))));
    }
    let event = |((name, data), number)| Event { marks: marks(api, &data, number), name, data };
    found.into_iter().zip(0..).map(event).collect()
}

fn write(api: Api, events: &[Event]) -> Vec<u8> {
    let bytes = |Event { name, data, .. }: &Event| match data {
        _ if api == Api::Bedrock => frame("event", name, data),
        Value::String(done) => format!("data: {done}\n\n").into(),
        _ => format!("event: {name}\ndata: {data}\n\n").into(),
    };
    events.iter().flat_map(bytes).collect()
}

fn marks(api: Api, data: &Value, number: u64) -> Vec<(String, Mark)> {
    let index = data["index"].as_u64().or(data["contentBlockIndex"].as_u64()).unwrap_or(0);
    let mut marks: Vec<(String, Mark)> = Vec::new();
    let mut mark = |pointer: &str, mark| marks.push((pointer.into(), mark));
    match api {
        Api::Responses if data["type"] == "response.output_text.delta" => mark("/delta", Mark::Text),
        Api::Responses if data["type"] != "response.created" && data["type"] != "response.in_progress" => {
            mark("/response/status", Mark::Ending)
        }
        Api::Responses => {}
        Api::Chat => {
            mark("/choices/0/delta/content", Mark::Text);
            mark("/choices/0/finish_reason", Mark::Ending);
            for (at, call) in items(&data["choices"][0]["delta"]["tool_calls"]).iter().enumerate() {
                let index = call["index"].as_u64().unwrap();
                mark(&format!("/choices/0/delta/tool_calls/{at}/function/name"), Mark::Name(index));
                mark(&format!("/choices/0/delta/tool_calls/{at}/function/arguments"), Mark::Arguments(index));
            }
        }
        Api::Anthropic => {
            mark("/delta/text", Mark::Text);
            mark("/delta/stop_reason", Mark::Ending);
            mark("/delta/partial_json", Mark::Arguments(index));
            if data["content_block"]["type"] == "tool_use" {
                mark("/content_block/name", Mark::Name(index));
            }
        }
        Api::Gemini => {
            mark("/candidates/0/finishReason", Mark::Ending);
            for (part, at) in items(&data["candidates"][0]["content"]["parts"]).iter().zip(0..) {
                let path = format!("/candidates/0/content/parts/{at}");
                mark(&format!("{path}/functionCall/name"), Mark::Name(number * 100 + at));
                mark(&format!("{path}/functionCall/args"), Mark::Arguments(number * 100 + at));
                if part["thought"] != true {
                    mark(&format!("{path}/text"), Mark::Text);
                }
            }
        }
        Api::Bedrock => {
            mark("/delta/text", Mark::Text);
            mark("/stopReason", Mark::Ending);
            mark("/delta/toolUse/input", Mark::Arguments(index));
            if data["start"]["toolUse"]["type"] != "server_tool_use" {
                mark("/start/toolUse/name", Mark::Name(index));
            }
        }
    }
    marks.retain(|(pointer, _)| data.pointer(pointer).is_some_and(|value| !value.is_null() && value != ""));
    marks
}

/// What the events still have at their marks.
#[derive(Default)]
struct Sent {
    text: String,
    names: BTreeMap<u64, String>,
    arguments: BTreeMap<u64, String>,
    has_ending: bool,
}

fn sent(events: &[Event]) -> Sent {
    let mut sent = Sent::default();
    for Event { data, marks, .. } in events {
        for (value, mark) in marks.iter().filter_map(|(pointer, mark)| Some((data.pointer(pointer)?, mark))) {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            match *mark {
                Mark::Text => sent.text += &text,
                Mark::Name(call) => drop(sent.names.insert(call, text)),
                Mark::Arguments(call) => *sent.arguments.entry(call).or_default() += &text,
                Mark::Ending => sent.has_ending = true,
            }
        }
    }
    sent
}

/// The pointer to each object in `value`, with each of its keys.
fn fields(value: &Value, path: &str) -> Vec<(String, String)> {
    let own = value.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
    let listed = items(value).iter().enumerate().map(|(at, child)| (at.to_string(), child));
    let inner = own.clone().chain(listed).flat_map(|(key, child)| fields(child, &format!("{path}/{key}")));
    own.map(|(key, _)| (path.into(), key)).chain(inner).collect()
}

/// Most events of a long stream are alike, so each shape of event is as likely as any other.
fn pick(events: &[Event], random: &mut Rng) -> usize {
    let mut shapes: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, Event { name, data, marks }) in events.iter().enumerate() {
        let pointers: Vec<_> = marks.iter().map(|(pointer, _)| pointer).collect();
        shapes.entry((name, data["delta"]["type"].as_str(), pointers)).or_default().push(at);
    }
    *random.choice(shapes.values()).and_then(|alike| random.choice(alike)).unwrap()
}

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are for the message of a failure")]
enum Mutation {
    Repeat(usize, usize),
    Drop(usize),
    Move(usize, usize),
    Split(usize),
    Remove(usize, String),
    UnknownEnding,
}

fn mutate(events: &mut Vec<Event>, random: &mut Rng) -> Option<Mutation> {
    let at = pick(events, random);
    Some(match random.u8(..16) {
        0..3 => {
            let to = if random.bool() { at + 1 } else { random.usize(at + 1..=events.len()) };
            events.insert(to, events[at].clone());
            Mutation::Repeat(at, to)
        }
        3..5 => {
            events.remove(at);
            Mutation::Drop(at)
        }
        5..8 => {
            let to = pick(events, random);
            let event = events.remove(at);
            events.insert(to, event);
            Mutation::Move(at, to)
        }
        8..10 => {
            let [(pointer, Mark::Text | Mark::Arguments(_))] = &events[at].marks.clone()[..] else {
                return None;
            };
            let text = events[at].data.pointer(pointer)?.as_str()?.to_owned();
            let halves = text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
            events.insert(at, events[at].clone());
            *events[at].data.pointer_mut(pointer)? = halves.0.into();
            *events[at + 1].data.pointer_mut(pointer)? = halves.1.into();
            Mutation::Split(at)
        }
        10..15 => {
            let (path, key) = random.choice(fields(&events[at].data, ""))?;
            events[at].data.pointer_mut(&path)?.as_object_mut()?.remove(&key);
            Mutation::Remove(at, format!("{path}/{key}"))
        }
        _ => {
            let is_ending = |(_, mark): &&(String, Mark)| *mark == Mark::Ending;
            let (pointer, event) =
                events.iter_mut().find_map(|it| Some((it.marks.iter().find(is_ending)?.0.clone(), it)))?;
            *event.data.pointer_mut(&pointer)? = "novel".into();
            Mutation::UnknownEnding
        }
    })
}

/// Says which rule `reply` breaks, if it does. `whole` is the reply to the stream as it was.
fn broken_rule(api: Api, reply: &Reply, whole: &Reply, sent: &Sent) -> Option<&'static str> {
    let own = calls(whole);
    let mut made = calls(reply);
    // A hosted call that lost its mark is an unknown tool here.
    made.retain(|(name, _)| name != "nova_code_interpreter");
    let count = |all: &[(String, Value)], name: &str| all.iter().filter(|call| call.0 == name).count();
    if made.iter().any(|(name, _)| count(&made, name) > count(&own, name)) {
        return Some("a call is made once");
    }
    // Responses says everything more than once, so one damaged event loses nothing.
    if made.len() < if api == Api::Responses { own.len() } else { sent.names.len() } {
        return Some("no call is dropped");
    }
    // No client can know of a piece that never came. What is not JSON is refused before it runs.
    let as_sent = |(call, name): (&u64, &String)| {
        let arguments = sent.arguments.get(call).map_or("{}", String::as_str);
        Some((name.clone(), serde_json::from_str(arguments).ok()?))
    };
    let allowed: Vec<_> = sent.names.iter().filter_map(as_sent).chain(own).collect();
    if made.iter().any(|call| call.1.is_object() && !allowed.contains(call)) {
        return Some("a call has all the arguments that were sent for it");
    }
    let mut letters = BTreeMap::new();
    let said = if api == Api::Responses { whole.text() } else { sent.text.clone() };
    said.chars().for_each(|letter| *letters.entry(letter).or_insert(0) += 1);
    reply.text().chars().for_each(|letter| *letters.entry(letter).or_insert(0) -= 1);
    if letters.values().any(|missing| *missing > 0) || api == Api::Responses && reply.text() != said {
        return Some("no text is dropped");
    }
    // Chat Completions also ends with `[DONE]`, and Responses with the type of its last event.
    let has_ended = sent.has_ending || matches!(api, Api::Chat | Api::Responses);
    let is_right = reply.finish == whole.finish || !sent.has_ending && reply.finish == Finish::Complete;
    (!has_ended || !is_right).then_some("a reply ends as the server said")
}

/// Returns how many of the mutated streams gave a reply, and how many were refused.
async fn try_mutations(api: Api, name: &str, stream: &[u8], rounds: u64) -> [usize; 2] {
    let server = Server::start([]).await;
    let model = api.model(&server);
    let decode = async |events: &[Event]| {
        server.answer(Answer::chunks([write(api, events)]));
        ask_streamed(&model).await
    };
    let original = read(api, stream);
    let whole = decode(&original).await.unwrap();
    let mut outcomes = [0, 0];
    for seed in 0..rounds {
        let mut events = original.clone();
        let Some(mutation) = mutate(&mut events, &mut Rng::with_seed(seed)) else { continue };
        let outcome = decode(&events).await;
        let case = format!("{name}, seed {seed}, {mutation:?}");
        match (&outcome, mutation) {
            (_, Mutation::Split(_)) => {
                let reply = outcome.as_ref().expect(&case);
                assert_eq!((reply.text(), calls(reply)), (whole.text(), calls(&whole)), "{case}");
            }
            (Ok(_), Mutation::UnknownEnding) => panic!("{case}: an unknown ending was a success"),
            (Ok(reply), _) => {
                assert_eq!(
                    broken_rule(api, reply, &whole, &sent(&events)),
                    None,
                    "{case}: {:?}",
                    calls(reply)
                );
            }
            (Err(error), _) => assert_eq!(error.kind(), ModelErrorKind::BadResponse, "{case}: {error}"),
        }
        outcomes[usize::from(outcome.is_err())] += 1;
    }
    outcomes
}

#[tokio::test]
async fn a_mutated_script_keeps_the_rules() {
    let says = [
        Say::Thought("Hm", "c2ln"),
        Say::Text("Tromsø ⚓"),
        Say::Call("a", "purge", r#"{"filter":{"port":"Tromsø"}}"#),
        Say::Call("b", "pay", r#"{"crowns":1250}"#),
    ];
    for api in Api::all() {
        let [kept, refused] =
            try_mutations(api, &format!("{api:?}"), &api.events(&says, End::Stop).concat(), 600).await;
        assert!(kept > 150 && refused > 30, "{api:?}: {kept} kept, {refused} refused");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/recordings"]
async fn a_mutated_recording_keeps_the_rules() {
    for api in Api::all() {
        let mut outcomes = [0, 0];
        for (name, stream) in recordings::streams(api) {
            let [kept, refused] = try_mutations(api, &name, &stream, 200).await;
            outcomes = [outcomes[0] + kept, outcomes[1] + refused];
        }
        let [kept, refused] = outcomes;
        println!("{api:?}: {kept} mutated streams gave a reply, and {refused} were refused");
        assert!(kept > refused && refused > 30, "{api:?}");
    }
}
