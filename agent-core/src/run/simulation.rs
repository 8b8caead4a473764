//! Random scenarios against the state machine, beside a twin that is saved and restored at every step.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::*;
use crate::id::Id;
use crate::message::{Content, Message, Part, ToolCall};
use crate::model::{Finish, ModelError, Reply, Usage};
use crate::tool::{Decided, Decision, PendingCall, ToolError, ToolOutput, ToolSpec};

const SCENARIOS: u64 = 10_000;
const TOOLS: [&str; 10] =
    ["read", "write", "other", "first", "second", "gated", "gated", "checked", "external", "unknown"];

fn policy(name: &str) -> Result<CallPolicy, ToolError> {
    let plain = CallPolicy::default();
    Ok(match name {
        "read" => CallPolicy { lane: Some(0), repeatable: true, ..plain },
        "write" => CallPolicy { lane: Some(0), writes: true, ..plain },
        "other" => CallPolicy { lane: Some(1), writes: true, ..plain },
        "first" => CallPolicy { unlocks: vec!["second".into()], repeatable: true, ..plain },
        "second" => CallPolicy { after: Some("first".into()), ..plain },
        "gated" => CallPolicy { always_asks: true, asks_early: true, lane: Some(0), writes: true, ..plain },
        // A hook could ask about it, and never does.
        "checked" => CallPolicy { asks_early: true, lane: Some(0), writes: true, ..plain },
        "external" => CallPolicy { lane: Some(0), writes: true, repeatable: true, ..plain },
        _ => return Err(ToolError::not_found("no such tool")),
    })
}

struct World {
    random: Rng,
    state: State,
    /// The same run, kept only as text.
    saved: String,
    running: Vec<usize>,
    /// How often each body ran, by its idempotency key.
    bodies: HashMap<String, usize>,
    /// The arguments of every call that the model made, which are all different.
    asked: Vec<String>,
    started: HashSet<String>,
    first_succeeded_in: Option<usize>,
    is_cancelled: bool,
    has_said_always: bool,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let limits = Limits::new()
            .cycles(random.usize(1..5))
            .tool_calls(random.usize(0..10))
            .failures_in_a_row(random.usize(1..6))
            .tokens(random.u64(1..400))
            .concurrent_calls(random.usize(1..4));
        let state = State::new(Id::random(), limits, Conversation::new(), vec![Content::Text("go".into())]);
        let saved = serde_json::to_string(&state).unwrap();
        let (running, bodies, asked, started) = Default::default();
        Self {
            random,
            state,
            saved,
            running,
            bodies,
            asked,
            started,
            first_succeeded_in: None,
            is_cancelled: false,
            has_said_always: false,
        }
    }

    fn tell(&mut self, fact: Fact) {
        let mut twin: State = serde_json::from_str(&self.saved).unwrap();
        assert_eq!(twin.next(), self.state.next());
        twin.apply(serde_json::from_str(&serde_json::to_string(&fact).unwrap()).unwrap());
        self.state.apply(fact);
        self.saved = serde_json::to_string(&twin).unwrap();
    }

    fn run(&mut self) -> Stop {
        for _ in 0..500 {
            match (self.state.next(), self.random.u8(..60)) {
                (Step::Done(stop), _) => return stop,
                (_, 0) => {
                    self.is_cancelled = true;
                    self.tell(Fact::Halted(Stop::Cancelled.into()));
                }
                (_, 1 | 2) => {
                    self.running.clear();
                    self.tell(Fact::Resumed);
                }
                (Step::Ask, _) => self.ask(),
                (Step::Call(call), _) => self.start(call),
                (Step::Await, _) => self.finish(),
                (Step::Suspend, _) => self.decide(),
                (Step::EndCycle, _) => self.tell(Fact::CycleEnded),
            }
        }
        panic!("the run does not end");
    }

    fn ask(&mut self) {
        let State { limits, metrics, records, conversation, .. } = &self.state;
        assert!(!self.is_cancelled && self.running.is_empty());
        assert!(metrics.total_cycles < limits.cycles && metrics.usage.total_tokens() < limits.tokens);
        assert!(
            records.iter().rev().take_while(|call| call.outcome.is_err()).count() < limits.failures_in_a_row
        );
        let messages = conversation.messages();
        assert_valid(messages);
        assert_valid(conversation.window());
        let frame = conversation.frame();
        let window = match self.random.u8(..4) {
            0 => frame.latest(messages, self.random.usize(..8)).map(Window::without_earlier_words),
            1 => frame.after_refusal(messages, true),
            _ => frame.tighter(messages),
        };
        match (self.random.u8(..30), window) {
            (0, _) => return self.tell(Fact::Halted(ModelError::configuration("down").into())),
            (1..4, Some(window)) => return self.tell(Fact::Shortened(window)),
            _ => {}
        }
        let mut reply = Reply::new(Vec::from_iter(self.random.bool().then(|| Part::Text("hm".into()))));
        for _ in 0..self.random.usize(..5) {
            let id = self.random.choice(["", "a", "b", "c"]).unwrap();
            let name = self.random.choice(TOOLS).unwrap();
            self.asked.push(self.asked.len().to_string());
            reply.parts.push(Part::ToolCall(ToolCall::new(id, name, self.asked.last().unwrap())));
        }
        reply.usage = Usage::new(self.random.u64(..80), self.random.u64(..20));
        reply.finish =
            *[Finish::Length, Finish::Paused].get(self.random.usize(..16)).unwrap_or(&Finish::Complete);
        let admissions = reply.tool_calls().map(|call| policy(&call.name)).collect();
        let check =
            if self.random.u8(..4) == 0 { ReplyCheck::Refused("again".into()) } else { ReplyCheck::Accepted };
        self.tell(Fact::Replied(Replied {
            reply,
            admissions,
            check,
            time: Duration::from_micros(1501),
            contracts: Default::default(),
        }));
    }

    fn start(&mut self, call: usize) {
        assert!(!self.is_cancelled && self.running.len() < self.state.limits.concurrent_calls);
        self.tell(self.state.start(call));
        let request = self.state.request(call).unwrap();
        let slots = self.state.slots();
        let own = policy(&request.call.name).expect("a refused call never starts");
        if request.is_early {
            assert!(own.asks_early && slots[..call].iter().any(|earlier| earlier.open_request().is_some()));
            return self.running.push(call);
        }
        for (position, other) in slots.iter().enumerate() {
            let Ok(theirs) = policy(&other.call.name) else { continue };
            if position != call
                && own.lane.is_some()
                && theirs.lane == own.lane
                && (own.writes || theirs.writes)
            {
                assert!(position > call || other.is_done(), "a call passed an earlier one");
                assert!(!matches!(other.phase, Phase::Running), "a write overlaps another call");
            }
        }
        assert!(own.after.is_none() || self.first_succeeded_in.is_some_and(|cycle| cycle < request.cycle));
        self.started.insert(request.call.arguments.clone());
        assert!(self.started.len() <= self.state.limits.tool_calls);
        if runs_body(&request) {
            let times = self.bodies.entry(request.key.to_string()).or_default();
            *times += 1;
            assert!(*times == 1 || own.repeatable, "a call that is not safe to repeat ran twice");
        }
        self.running.push(call);
    }

    fn finish(&mut self) {
        let call = self.running.swap_remove(self.random.usize(..self.running.len()));
        let request = self.state.request(call).unwrap();
        let is_external = request.call.name == "external" && request.result.is_none();
        if request.decision.is_none() && (is_external || needs_person(&request)) {
            let spec = ToolSpec::new(&request.call.name, "", ().into());
            let shown = PendingCall {
                is_external,
                ..PendingCall::new(request.call.id, &spec, &request.call.arguments)
            };
            return self.tell(Fact::Asked { call, request: shown, askers: Vec::new() });
        }
        if request.is_early {
            return self.tell(Fact::Postponed { call, arguments: Some(request.call.arguments) });
        }
        if request.decision.as_ref().is_some_and(Decision::is_always) {
            self.tell(Fact::Granted([(request.call.name.clone(), String::new())].into()));
        }
        let succeeds = runs_body(&request) && self.random.u8(..4) > 0;
        if succeeds && request.call.name == "first" {
            self.first_succeeded_in.get_or_insert(request.cycle);
        }
        let own = if succeeds {
            Ok(ToolOutput::text(request.call.arguments))
        } else {
            Err(ToolError::failed("no"))
        };
        let outcome = request.result.unwrap_or(own);
        let finished = Finished { outcome, time: Duration::from_nanos(7), effect: None, hides_edit: false };
        self.tell(Fact::Finished { call, finished });
        // Drivers that retry can deliver a result twice.
        if self.random.u8(..10) == 0 {
            self.tell(Fact::Finished {
                call,
                finished: Finished { outcome: Ok("twice".into()), ..ToolError::lost().into() },
            });
        }
    }

    fn decide(&mut self) {
        let now = SystemTime::UNIX_EPOCH;
        let slots = self.state.slots();
        if let Some(due) = (0..slots.len()).find_map(|call| self.state.decision_due(call, now)) {
            assert!(self.has_said_always, "a call was approved that nobody had approved");
            return self.tell(due);
        }
        let first_waiting = slots.iter().position(|slot| slot.open_request().is_some()).unwrap();
        let is_left_out =
            |slot: &Slot| slot.call.name == "gated" && slot.is_to_be_screened() && !slot.is_done();
        assert!(!slots[first_waiting..].iter().any(is_left_out), "a question was not put with the others");

        let pending = self.state.pending();
        let PendingCall { id, arguments, is_external, .. } =
            &pending[self.random.usize(..pending.len())].call;
        let decision = match self.random.u8(..5) {
            0 | 1 => Decision::deny(""),
            2 => Decision::approve().always(),
            _ => Decision::approve(),
        };
        let answered = if *is_external && decision.is_approval() {
            self.state.completion(id, Ok(ToolOutput::text(arguments)), now)
        } else {
            self.has_said_always |= decision.is_always();
            self.state.decision(id, Decided { decision, at: now }, |_| Vec::new())
        };
        self.tell(answered.ok().expect("the answer fits").1);
    }
}

fn needs_person(request: &CallRequest) -> bool {
    request.call.name == "gated" && !request.approved.contains_key("gated")
}

fn runs_body(request: &CallRequest) -> bool {
    request.call.name != "external"
        && request.decision.as_ref().map_or(!needs_person(request), Decision::is_approval)
}

fn assert_valid(messages: &[Message]) {
    assert!(matches!(messages[0], Message::User(_)));
    let mut open: Vec<&ToolCall> = Vec::new();
    let mut ids = HashSet::new();
    for message in messages {
        let results = if let Message::ToolResults(results) = message { results.as_slice() } else { &[] };
        assert!(results.iter().map(|result| &result.call_id).eq(open.iter().map(|call| &call.id)));
        for (call, result) in open.iter().zip(results) {
            assert!(
                result.is_error
                    || result.text.starts_with("[The tool ran")
                    || result.text.lines().next() == Some(&call.arguments),
                "a result went astray"
            );
        }
        open = message.tool_calls().collect();
        assert!(open.iter().all(|call| !call.id.is_empty() && ids.insert(&call.id)));
    }
    assert!(open.is_empty());
}

/// An error that the machine makes gets a random reference, in the twin too.
fn without_references(json: &str) -> Vec<&str> {
    json.split(r#""reference":""#).map(|piece| &piece[12..]).collect()
}

#[test]
fn every_scenario_keeps_the_rules_and_survives_a_restore_at_every_step() {
    let mut stops = HashSet::new();
    for seed in 0..SCENARIOS {
        let scenario = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            let stop = world.run();
            let state = &world.state;
            assert_valid(state.conversation.messages());
            assert!(state.records.iter().map(|call| &call.arguments).eq(&world.asked));
            assert_eq!(
                state.metrics.tool_usage.values().map(|usage| usage.calls).sum::<usize>(),
                world.asked.len()
            );
            assert_eq!(
                without_references(&serde_json::to_string(state).unwrap()),
                without_references(&world.saved)
            );
            stop
        });
        stops.insert(scenario.unwrap_or_else(|_| panic!("seed {seed} broke a rule")));
    }
    use Stop::*;
    assert_eq!(
        stops,
        [Finished, MaxCycles, MaxToolCalls, MaxFailures, MaxTokens, OutputLength, Cancelled, Failed].into()
    );
}

#[test]
fn every_window_keeps_calls_with_their_results() {
    let batch = |first: usize| {
        let calls: Vec<_> =
            (first..first + 3).map(|n| ToolCall::new(format!("c{n}"), "read", n.to_string())).collect();
        let results =
            calls.iter().map(|call| crate::message::ToolResult::new(call, &call.arguments)).collect();
        [Message::Assistant(calls.into_iter().map(Part::ToolCall).collect()), Message::ToolResults(results)]
    };
    let answer = Message::Assistant(vec![Part::Text("done".into())]);
    let history =
        [&[Message::user("one")][..], &batch(0), &[answer, Message::user("two")], &batch(3), &batch(6)]
            .concat();
    for length in [1, 3, 5, 7, 9] {
        for most in 0..=length {
            let messages = &history[..length];
            let frame = Window::default().latest(messages, most).unwrap_or_default().without_earlier_words();
            let window = frame.on(messages);
            assert_valid(&window);
            assert!(window.len() <= most.max(3));
            assert_eq!(window.last(), history.get(length - 1));
            assert!(window.contains(&Message::user(if length < 5 { "one" } else { "two" })));
            assert_eq!(frame.latest(messages, most), None);
        }
    }
}
