//! Runs a script in QuickJS, on a thread of its own. Its only way out is to ask for a call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError};
use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Runtime, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use super::allocator::UntilStopped;
use crate::support::allowance::{Allowance, Share};

const MAX_IN_FLIGHT: usize = 8;
const MAX_PRINTED: usize = 32 << 10;
const MAX_ERROR: usize = 4 << 10;
/// What QuickJS takes for one item of an array.
const ITEM_BYTES: usize = 16;
/// Well within the thread's own.
const STACK_BYTES: usize = 4 << 20;

pub(super) struct Request {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) arguments: String,
}

pub(super) type Answer = (u32, Result<ToolOutput, ToolError>);

pub(super) struct Script {
    pub(super) code: String,
    pub(super) names: Vec<String>,
    pub(super) time: Duration,
    pub(super) memory: usize,
    pub(super) ctx: ToolContext,
    pub(super) requests: UnboundedSender<Request>,
    pub(super) answers: Receiver<Answer>,
    pub(super) turns: Arc<Allowance>,
    /// Whether it waits for one of those.
    pub(super) is_queued: watch::Sender<bool>,
}

pub(super) struct Ending {
    pub(super) printed: String,
    /// The JSON that the script returned, if any, or why it failed.
    pub(super) outcome: Result<Option<String>, String>,
}

/// What the engine's callbacks share.
struct State {
    /// Moves on by the time spent waiting for tools.
    deadline: Cell<Instant>,
    in_flight: Cell<usize>,
    printed: RefCell<String>,
    outcome: RefCell<Option<Result<Option<String>, String>>>,
    /// How many rejections nothing has handled, and the latest.
    unhandled: RefCell<(usize, String)>,
}

impl Script {
    pub(super) fn run(self) -> Result<Ending, ToolError> {
        let turn = self.turn()?;
        let state = Rc::new(State {
            deadline: Cell::new(Instant::now() + self.time),
            in_flight: Cell::new(0),
            printed: RefCell::default(),
            outcome: RefCell::default(),
            unhandled: RefCell::default(),
        });
        let is_armed = Rc::new(Cell::new(false));
        let must_stop = self.must_stop(&state);
        let armed = is_armed.clone();
        let runtime = Runtime::new_with_alloc(UntilStopped(move || armed.get() && must_stop()));
        let runtime = runtime.map_err(ToolError::internal)?;
        let context = Context::full(&runtime).map_err(ToolError::internal)?;
        // The engine is not made to be refused memory while it is set up.
        is_armed.set(true);
        runtime.set_memory_limit(self.memory.max(1));
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_interrupt_handler(Some(Box::new(self.must_stop(&state))));
        let shared = state.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, _, reason, is_handled| {
            shared.rejected(&reason, is_handled);
        })));

        let driven = context.with(|js| {
            self.drive(&js, &state, turn).map_err(|error| match error {
                rquickjs::Error::Exception => describe(&js.catch()),
                other => other.to_string(),
            })
        });
        let outcome = match (driven, state.outcome.take(), state.unhandled.take()) {
            _ if state.is_late() => Err(out_of_time(self.time)),
            (Err(fault), ..) | (_, Some(Err(fault)), _) => Err(fault),
            (.., (1.., reason)) => Err(format!("A promise that nothing awaited was rejected. {reason}")),
            (_, Some(returned), _) => returned,
            (_, None, _) => Err("It waits for a promise that nothing will settle.".into()),
        };
        // With no memory left for an error, the engine throws `null`.
        let outcome = outcome.map_err(|fault| match fault.as_str() {
            "null" => format!("It threw null, or ran out of memory at {} bytes.", self.memory),
            _ => fault,
        });
        Ok(Ending { printed: state.printed.take(), outcome })
    }

    fn must_stop(&self, state: &Rc<State>) -> impl Fn() -> bool + use<> {
        let state = state.clone();
        let ctx = self.ctx.clone();
        move || state.is_late() || ctx.is_cancelled()
    }

    /// Blocks until it may compute.
    fn turn(&self) -> Result<Share<'_>, ToolError> {
        self.is_queued.send_replace(true);
        let turn = self.turns.take(1, &self.ctx);
        self.is_queued.send_replace(false);
        turn
    }

    fn drive<'a, 'js>(
        &'a self,
        js: &Ctx<'js>,
        state: &Rc<State>,
        mut turn: Share<'a>,
    ) -> rquickjs::Result<()> {
        let driver = self.set_up(js, state)?;
        let [start, settle, pump] = ["start", "settle", "pump"].map(|name| driver.get::<_, Function>(name));
        let settle = settle?;
        let pump = pump?;
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some("script".into());
        // On the script's first line, so that line numbers are its own.
        let script: Value = js.eval_with_options(format!("(async () => {{ {}\n}})", self.code), options)?;
        start?.call::<_, ()>((script,))?;
        loop {
            // A job fails only when it is interrupted or out of memory.
            if let Err(error) = js.drain_jobs() {
                return Err(js.throw(error.into_value(js)?));
            }
            pump.call::<_, ()>(())?;
            if state.in_flight.get() == 0 || state.is_late() {
                return Ok(());
            }
            let began = Instant::now();
            // A tool may wait for a person, or run another script.
            drop(turn);
            let Ok((id, answer)) = self.answers.recv() else { return Ok(()) };
            let Ok(next) = self.turn() else { return Ok(()) };
            turn = next;
            state.deadline.set(state.deadline.get() + began.elapsed());
            state.in_flight.update(|calls| calls - 1);
            let (form, text) = match &answer {
                Ok(output) => (
                    if output.is_json() { "json" } else { "text" },
                    output.whole().unwrap_or(output.as_str()),
                ),
                Err(error) => (error.kind().as_str(), error.message()),
            };
            settle.call::<_, ()>((id, form, text))?;
        }
    }

    fn set_up<'js>(&self, js: &Ctx<'js>, state: &Rc<State>) -> rquickjs::Result<Object<'js>> {
        let shared = state.clone();
        let requests = self.requests.clone();
        let send = Function::new(js.clone(), move |id: u32, name: String, arguments: String| {
            if requests.send(Request { id, name, arguments }).is_ok() {
                shared.in_flight.update(|calls| calls + 1);
            }
        })?;
        let shared = state.clone();
        let print = Function::new(js.clone(), move |line: String| shared.print(&line))?;
        let shared = state.clone();
        let finish = Function::new(js.clone(), move |succeeded: bool, value: Value<'js>| {
            let outcome = if succeeded { Ok(value.get().ok()) } else { Err(describe(&value)) };
            shared.outcome.replace(Some(outcome));
        })?;
        let prelude: Function = js.eval(include_str!("prelude.js"))?;
        let driver = prelude.call((self.names.clone(), MAX_IN_FLIGHT, send, print, finish))?;
        let bounds: Function = js.eval(include_str!("bounds.js"))?;
        bounds
            .call::<_, ()>((self.memory / ITEM_BYTES, Function::new(js.clone(), self.must_stop(state))?))?;
        Ok(driver)
    }
}

impl State {
    fn is_late(&self) -> bool {
        Instant::now() >= self.deadline.get()
    }

    fn print(&self, line: &str) {
        let mut printed = self.printed.borrow_mut();
        if let Some(room) = MAX_PRINTED.checked_sub(printed.len()) {
            printed.push_str(&line[..line.floor_char_boundary(room)]);
            printed.push_str(if line.len() >= room { "\n[cut: the rest of the log]\n" } else { "\n" });
        }
    }

    fn rejected(&self, reason: &Value<'_>, is_handled: bool) {
        // Describing runs the script's code, so nothing may be borrowed meanwhile.
        let reason = (!is_handled).then(|| describe(reason));
        let mut unhandled = self.unhandled.borrow_mut();
        match reason {
            Some(reason) => *unhandled = (unhandled.0 + 1, reason),
            None => unhandled.0 = unhandled.0.saturating_sub(1),
        }
    }
}

pub(super) fn out_of_time(limit: Duration) -> String {
    format!("It was stopped after computing for {limit:?}.")
}

/// What was thrown, and where in the script.
fn describe(thrown: &Value<'_>) -> String {
    let js = thrown.ctx();
    let as_json = || js.json_stringify(thrown).ok()??.to_string().ok();
    let text = (thrown.is_object() && !thrown.is_error()).then(as_json).flatten();
    let text = text.or_else(|| thrown.get::<Coerced<String>>().ok().map(|text| text.0));
    let mut text = text.unwrap_or_else(|| "an error that cannot be shown".into());
    text.truncate(text.floor_char_boundary(MAX_ERROR));
    let stack = thrown.as_object().and_then(|error| error.get::<_, String>("stack").ok()).unwrap_or_default();
    // Any of that may have thrown in its turn.
    js.catch();
    let mut places = stack.split(['(', ' ']).filter_map(|word| word.strip_prefix("script:"));
    match places.next().and_then(|place| place.split(':').next()?.trim().parse::<u32>().ok()) {
        Some(line) => format!("{text} (line {line})"),
        None => text,
    }
}
