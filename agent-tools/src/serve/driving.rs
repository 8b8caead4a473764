//! Drives a turn into its feed, or follows one that another process drives.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use agent_core::agent::{Event, Run, RunError, RunErrorKind, Stop};
use agent_core::store::StoreErrorKind;
use agent_core::tool::Progress;
use agent_core::{Agent, RunResult};
use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::feed::Reader;
use super::input::Prompt;
use super::item::{Ending, Item, Outcome};
use super::refusal::Refusal;
use super::session::Session;
use super::transcript::{Narrator, Transcript, answer_id, is_clients};
use super::turns::{Claim, Turn};

const POLL: Duration = Duration::from_millis(250);
/// After so many reports of progress, one a second is passed on.
const UNTHINNED_REPORTS: usize = 1000;
const LONGEST_REPORT: usize = 1000;

pub(super) enum Plan {
    Begin(Prompt),
    /// The conversation ends with the prompt that has this id.
    Regenerate(String),
    Resume(String, Transcript),
    Replay(Transcript),
}

type Respond = oneshot::Sender<Result<Reader, Refusal>>;

struct Driver {
    session: Session,
    turn: Turn,
    narrator: Narrator,
    /// The response, and what its reader begins with. It waits until the turn has begun or has been refused.
    response: Option<(Respond, String, Vec<Item>)>,
    /// The calls that the client has been asked about, which may be inside others.
    asked: HashSet<String>,
    reports: usize,
    last_report: Instant,
}

pub(super) async fn drive(session: Session, agent: Agent, plan: Plan, claim: Claim, respond: Respond) {
    let mut narrator = Narrator::new(agent.clone());
    let mut asked = HashSet::new();
    let (prompt_id, earlier) = match &plan {
        Plan::Begin(Prompt { id, .. }) | Plan::Regenerate(id) => (id.clone(), Vec::new()),
        Plan::Resume(_, transcript) => {
            asked.extend(transcript.run().iter().flat_map(|run| &run.pending).map(|call| call.id.clone()));
            let last = transcript.exchanges().next();
            last.map(|last| (last.id.clone(), narrator.read(transcript, &last))).unwrap_or_default()
        }
        Plan::Replay(transcript) => {
            drop(claim);
            return drop(respond.send(session.replay(transcript)));
        }
    };
    let runs = session.caller.runs.clone();
    let conversation = session.key.conversation.clone();
    let saved = |run: Run<'static>| run.saved_in(&runs).in_conversation(conversation);
    let response = Some((respond, answer_id(&prompt_id), earlier));
    let turn = claim.turn.clone();
    let mut driver =
        Driver { session, turn, narrator, response, asked, reports: 0, last_report: Instant::now() };
    let outcome = match plan {
        Plan::Begin(Prompt { id, text, attachments, .. }) => {
            driver.run(saved(attachments.into_iter().fold(agent.run(text), Run::attach)).prompt_id(id)).await
        }
        Plan::Resume(run_id, transcript) => {
            drop(transcript);
            driver.resume(&run_id).await
        }
        Plan::Regenerate(_) | Plan::Replay(_) => driver.run(saved(agent.run(""))).await,
    };
    let ending = driver.ending(&outcome);
    let refusal = driver.response.take().map(|(respond, ..)| (respond, refusal(&outcome, &ending)));
    claim.end(ending);
    if let Some((respond, refusal)) = refusal {
        let _ = respond.send(Err(refusal));
    }
}

fn is_busy(error: &RunError) -> bool {
    *error.kind() == RunErrorKind::Store(StoreErrorKind::Busy)
}

/// For a turn that could not begin.
fn refusal(outcome: &Result<RunResult, RunError>, ending: &Ending) -> Refusal {
    let status = match outcome.as_ref().map_err(RunError::kind) {
        // Another replica has begun a turn meanwhile, which may have been suspended since.
        Err(RunErrorKind::Store(StoreErrorKind::Busy | StoreErrorKind::Refused)) => return Refusal::busy(),
        Err(RunErrorKind::Store(_)) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    Refusal::new(status, ending.error.clone().unwrap_or_default())
}

impl Driver {
    fn begin(&mut self) {
        if let Some((respond, message_id, earlier)) = self.response.take() {
            let _ = respond.send(Ok(self.turn.feed.begin(message_id, earlier)));
        }
    }

    async fn run(&mut self, run: Run<'static>) -> Result<RunResult, RunError> {
        let (tell_start, mut start) = oneshot::channel();
        let run = run.with_values(&self.session.caller.values).cancel_on(&self.turn.stop);
        let mut stream = run.on_start(|_| tell_start.send(()).unwrap_or_default()).stream();
        let mut has_worked = false;
        loop {
            let event = tokio::select! {
                event = stream.next() => event,
                Ok(()) = &mut start, if !start.is_terminated() => {
                    self.begin();
                    continue;
                }
            };
            // The run can get from its start to an event without a pause.
            if !start.is_terminated() && start.try_recv().is_ok() {
                self.begin();
            }
            match event {
                None | Some(Event::Finished { .. }) => break,
                Some(event) => self.hear(event),
            }
            has_worked = true;
        }
        let result = stream.finish().await?;
        if !has_worked {
            // Another process may have done the work, just before this one took the run over.
            self.catch_up(&result);
        }
        Ok(result)
    }

    /// Resumes the run. While another process has it, passes on the steps that that one saves.
    async fn resume(&mut self, run_id: &str) -> Result<RunResult, RunError> {
        let runs = self.session.caller.runs.clone();
        loop {
            let busy = match self.run(self.narrator.agent.resume(&runs, run_id)).await {
                Err(error) if is_busy(&error) => error,
                outcome => return outcome,
            };
            self.begin();
            tokio::time::sleep(POLL).await;
            if self.turn.stop.is_cancelled() {
                // If this fails, the next round tries again.
                let _ = runs.cancel(run_id).await;
            }
            let Ok(run) = runs.get(run_id).await else { return Err(busy) };
            self.catch_up(&run);
            if run.stop != Stop::Unfinished || !self.turn.feed.is_read() {
                return Ok(run);
            }
        }
    }

    fn catch_up(&mut self, run: &RunResult) {
        let transcript = Transcript::WithRun(Box::new(run.clone()));
        let items = transcript.exchanges().next().map(|last| self.narrator.read(&transcript, &last));
        items.into_iter().flatten().for_each(|item| self.turn.feed.push(item));
    }

    fn hear(&mut self, event: Event) {
        let item = match event {
            Event::Text(text) if !text.is_empty() => Some(Item::Text(text)),
            Event::Reasoning(text) if !text.is_empty() => Some(Item::Reasoning(text)),
            Event::CallStarted(call) => self.narrator.call(&call),
            Event::CallFinished(record) => {
                self.narrator.result(Outcome::of_record(record.id.clone(), &record))
            }
            Event::Progress { call_id, progress, .. } => self.report(call_id, progress),
            Event::Nested { call_id, agent, event, .. } => {
                self.hear_within(&call_id, call_id.clone(), &agent, *event)
            }
            Event::CycleFinished { .. } => return self.narrator.is_step_open = false,
            _ => None,
        };
        let begins_reply = matches!(item, Some(Item::Text(_) | Item::Reasoning(_) | Item::Call(_)));
        if begins_reply && !std::mem::replace(&mut self.narrator.is_step_open, true) {
            self.turn.feed.push(Item::Step);
        }
        item.into_iter().for_each(|item| self.turn.feed.push(item));
    }

    /// What happens inside the call `outermost` is shown as its progress.
    fn hear_within(&mut self, outermost: &str, path: String, agent: &str, event: Event) -> Option<Item> {
        match event {
            Event::Nested { call_id, agent, event, .. } => {
                self.hear_within(outermost, format!("{path}/{call_id}"), &agent, *event)
            }
            Event::CallStarted(call) => {
                self.report(outermost.into(), format!("{agent}: {}", call.name).into())
            }
            Event::Progress { progress, .. } => self.report(outermost.into(), progress),
            Event::CallFinished(record) => {
                let id = self.asked.take(&format!("{path}/{}", record.id))?;
                Some(Item::Result(Outcome::of_record(id, &record)))
            }
            _ => None,
        }
    }

    fn report(&mut self, call_id: String, mut progress: Progress) -> Option<Item> {
        if self.reports >= UNTHINNED_REPORTS && self.last_report.elapsed() < Duration::from_secs(1) {
            return None;
        }
        self.reports += 1;
        self.last_report = Instant::now();
        progress.message = progress.message.chars().take(LONGEST_REPORT).collect();
        Some(Item::Progress { call_id, progress })
    }

    fn ending(&self, outcome: &Result<RunResult, RunError>) -> Ending {
        let of = |run| Ending::of(run, |name| is_clients(&self.narrator.agent, name));
        match outcome {
            Ok(run) => of(run),
            Err(error) => Ending { error: Some(self.explain(error)), ..of(error.partial()) },
        }
    }

    /// A provider's own words can name the host's account, so users get only their kind.
    fn explain(&self, error: &RunError) -> String {
        if !is_busy(error) {
            tracing::error!(%error, "a turn of the chat failed");
        }
        match error.kind() {
            _ if self.session.caller.chat.is_for_operator => error.to_string(),
            RunErrorKind::Model(error) => {
                let kind = serde_json::json!(error.kind());
                format!("The model's request failed: {}.", kind.as_str().unwrap_or_default())
            }
            RunErrorKind::Store(_) => "The server's store cannot be used just now.".into(),
            _ => "The server cannot carry out this turn. Its log says why.".into(),
        }
    }
}
