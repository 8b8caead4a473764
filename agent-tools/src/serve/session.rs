//! What one caller can do to one conversation.

use std::sync::Arc;
use std::time::Duration;

use agent_core::Agent;
use agent_core::agent::Stop;
use agent_core::store::{Runs, StoreErrorKind};
use agent_core::tool::Values;
use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::Chat;
use super::answers::settlements;
use super::driving::{Plan, drive};
use super::feed::{Feed, Reader};
use super::input::{IfKnown, Input, Prompt, check_id, new_id};
use super::refusal::Refusal;
use super::transcript::{Exchange, Narrator, Transcript, answer_id};
use super::turns::{Claim, Key};

/// A body that cannot be cancelled may take longer, and the request does not wait for that.
const LONGEST_STOP: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Caller {
    pub(super) chat: Arc<Chat>,
    pub(super) values: Values,
    /// They have no conversation but this caller's.
    pub(super) runs: Runs,
}

#[derive(Clone)]
pub(super) struct Session {
    pub(super) caller: Caller,
    pub(super) key: Key,
}

impl Caller {
    pub(super) fn in_conversation(self, id: String) -> Result<Session, Refusal> {
        check_id(&id, "conversation")?;
        let key = Key { owner: self.values.owner().map(str::to_owned), conversation: id };
        Ok(Session { caller: self, key })
    }

    pub(super) fn agent(&self) -> Result<Agent, Refusal> {
        let Some(change) = &self.chat.for_caller else { return Ok(self.chat.agent.clone()) };
        change(self.chat.agent.to_builder(), &self.values).build().map_err(|error| {
            tracing::error!(%error, "the agent for a caller of the chat cannot be built");
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The server has no agent for you.")
        })
    }
}

impl Session {
    /// Reading an ended run costs as much as reading its whole conversation, so `wanted` says which to read.
    pub(super) async fn transcript(&self, wanted: fn(Stop) -> bool) -> Result<Transcript, Refusal> {
        let runs = &self.caller.runs;
        Ok(match runs.last_run(&self.key.conversation).await?.filter(|run| wanted(run.stop)) {
            Some(run) => Transcript::WithRun(Box::new(runs.get(&run.run_id).await?)),
            None => Transcript::Alone(Box::new(runs.conversation(&self.key.conversation).await?)),
        })
    }

    /// Begins a turn, or goes on with the one that `input` answers.
    pub(super) async fn take(&self, input: Input) -> Result<Reader, Refusal> {
        let chat = &self.caller.chat;
        let claim = chat.turns.claim_soon(&self.key, chat.max_turns).await?;
        self.carry_out(claim, Some(input)).await
    }

    /// The turn under way, from its start. One that nobody drives any more is taken over.
    pub(super) async fn pick_up(&self) -> Result<Option<Reader>, Refusal> {
        let chat = &self.caller.chat;
        loop {
            // A turn here may be refused before it begins, as when another replica drives the real one.
            if let Some(turn) = chat.turns.find(&self.key)
                && let Some(reader) = turn.feed.join().await?
            {
                return Ok(Some(reader));
            }
            if resumable(&self.transcript(is_open).await?).is_none() {
                return Ok(None);
            }
            if let Ok(claim) = chat.turns.claim(&self.key, chat.max_turns)? {
                return self.carry_out(claim, None).await.map(Some);
            }
        }
    }

    /// The last turn, as the store has it.
    pub(super) fn replay(&self, transcript: &Transcript) -> Result<Reader, Refusal> {
        let agent = self.caller.agent()?;
        let exchange = transcript.exchanges().next().ok_or_else(Refusal::no_such_conversation)?;
        let feed = Feed::default();
        let ending = transcript.ending(&exchange, &agent);
        let reader = feed.begin(answer_id(&exchange.id), Narrator::new(agent).read(transcript, &exchange));
        feed.end(ending);
        Ok(reader)
    }

    /// Says whether the turn has ended yet.
    pub(super) async fn stop(&self) -> Result<bool, Refusal> {
        let runs = &self.caller.runs;
        let turn = self.caller.chat.turns.find(&self.key);
        // Read first, since the client can begin the next turn as soon as this one has ended.
        let last = runs.last_run(&self.key.conversation).await;
        if let Some(turn) = &turn {
            turn.stop.cancel();
            if tokio::time::timeout(LONGEST_STOP, turn.ended.cancelled()).await.is_err() {
                return Ok(false);
            }
        }
        let last = last?;
        if last.is_none() && turn.is_none() && self.transcript(is_open).await?.is_empty() {
            return Err(Refusal::no_such_conversation());
        }
        let Some(run) = last.filter(|run| is_open(run.stop)) else { return Ok(true) };
        if turn.is_some() && !is_open(runs.get(&run.run_id).await?.stop) {
            return Ok(true);
        }
        // Another replica may have the run, or may have died with it. The cancellation outlasts this request.
        let runs = runs.clone();
        let cancelling = tokio::spawn(async move { runs.cancel(&run.run_id).await });
        match tokio::time::timeout(LONGEST_STOP, cancelling).await {
            Ok(Ok(Ok(()))) => Ok(true),
            Ok(Ok(Err(error))) if error.kind() != StoreErrorKind::Busy => Err(error.into()),
            _ => Ok(false),
        }
    }

    /// In a task of its own, so that a client which hangs up leaves nothing half done.
    async fn carry_out(&self, claim: Claim, input: Option<Input>) -> Result<Reader, Refusal> {
        let agent = self.caller.agent()?;
        let session = self.clone();
        let (respond, response) = oneshot::channel();
        tokio::spawn(async move {
            match session.plan(input).await {
                Ok(plan) => drive(session, agent, plan, claim, respond).await,
                Err(refusal) => {
                    drop(claim);
                    let _ = respond.send(Err(refusal));
                }
            }
        });
        let broken = || Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The turn broke off on the server.");
        response.await.unwrap_or_else(|_| Err(broken()))
    }

    async fn plan(&self, input: Option<Input>) -> Result<Plan, Refusal> {
        let Some(Input { prompt, answers }) = input else { return self.plan_again().await };
        let transcript = self.transcript(is_open).await?;
        let settlements =
            transcript.run().map(|run| settlements(run, &answers)).transpose()?.unwrap_or_default();
        // A client that was shown nothing of the answer sends its decisions after the prompt that it sent before.
        let is_repeated = |prompt: &Prompt| {
            prompt.if_known == IfKnown::Repeat
                && transcript.exchanges().next().is_some_and(|last| last.id == prompt.id)
        };
        if let Some(prompt) = prompt.filter(|prompt| settlements.is_empty() || !is_repeated(prompt)) {
            if !settlements.iter().all(|settlement| settlement.is_refusal()) {
                return Err(Refusal::bad("Send the decision or result first, and then the new message."));
            }
            return self.plan_prompt(prompt, transcript).await;
        }
        let Some(run) = transcript.run() else { return Err(stale()) };
        // With nothing to record, the server may have died after it had recorded these answers.
        if settlements.is_empty() && resumable(&transcript).is_none() {
            return Err(stale());
        }
        for settlement in settlements {
            settlement.record(&self.caller.runs, &run.run_id, self.key.owner.as_deref()).await?;
        }
        Ok(Plan::Resume(run.run_id.clone(), transcript))
    }

    async fn plan_prompt(&self, mut prompt: Prompt, transcript: Transcript) -> Result<Plan, Refusal> {
        let says_otherwise = |earlier: Exchange<'_>| earlier.id == prompt.id && !prompt.says(earlier.prompt);
        if prompt.if_known == IfKnown::Repeat && transcript.exchanges().any(says_otherwise) {
            // It is no repeat, but a new message from a client that has used an id twice.
            prompt.id = new_id();
        }
        let known = transcript.exchanges().enumerate().find(|(_, exchange)| exchange.id == prompt.id);
        let known = known.map(|(age, exchange)| (age == 0, exchange.answer.start));
        let kept = match (known, prompt.if_known) {
            (None, _) => None,
            (Some((true, _)), IfKnown::Repeat) => return self.plan_again().await,
            (Some(_), IfKnown::Repeat) => {
                return Err(Refusal::conflict("That message has been answered already."));
            }
            (Some((_, answer)), IfKnown::Edit) => Some(answer - 1),
            (Some((_, answer)), IfKnown::Regenerate) => Some(answer),
        };
        let runs = &self.caller.runs;
        // The user has moved on without deciding.
        if let Some(run) = transcript.run().filter(|run| run.stop == Stop::Suspended) {
            runs.cancel(&run.run_id).await?;
        }
        if let Some(kept) = kept {
            runs.rewind(&self.key.conversation, kept).await?;
        }
        Ok(match prompt.if_known {
            IfKnown::Regenerate if kept.is_some() => Plan::Regenerate(prompt.id),
            _ => Plan::Begin(prompt),
        })
    }

    /// For a last turn that is asked for a second time.
    async fn plan_again(&self) -> Result<Plan, Refusal> {
        let transcript = self.transcript(|_| true).await?;
        let failed = transcript.run().filter(|run| run.stop == Stop::Failed).map(|run| run.run_id.clone());
        let is_unbegun = |answer: &std::ops::Range<usize>| answer.is_empty() && transcript.run().is_none();
        let unbegun =
            transcript.exchanges().next().filter(|last| is_unbegun(&last.answer)).map(|last| last.id);
        Ok(match (resumable(&transcript).or(failed), unbegun) {
            (Some(run_id), _) => Plan::Resume(run_id, transcript),
            (None, Some(prompt_id)) => Plan::Regenerate(prompt_id),
            (None, None) => Plan::Replay(transcript),
        })
    }
}

fn is_open(stop: Stop) -> bool {
    matches!(stop, Stop::Suspended | Stop::Unfinished)
}

/// The id of the last run, if that can go on without the client.
fn resumable(transcript: &Transcript) -> Option<String> {
    let run = transcript.run()?;
    let now = std::time::SystemTime::now();
    let has_expired = run.pending.iter().any(|call| call.expires_at.is_some_and(|deadline| deadline <= now));
    let is_decided = run.stop == Stop::Suspended && (run.pending.is_empty() || has_expired);
    (run.stop == Stop::Unfinished || is_decided).then(|| run.run_id.clone())
}

fn stale() -> Refusal {
    Refusal::conflict(
        "The request has no new message, and answers no call that waits. Reload the conversation.",
    )
}
