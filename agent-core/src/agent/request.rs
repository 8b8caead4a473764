//! One model request: what is sent, and what is made of the reply.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::Instant;
use tracing::Instrument;

use super::definition::Agent;
use super::env::RunEnv;
use super::history::{SUMMARY_INSTRUCTIONS, summary_of};
use super::offer::Offer;
use super::telemetry;
use crate::hook::{Flow, Place, RequestDraft, RunInfo};
use crate::message::Message;
use crate::model::{Finish, ModelError, ModelErrorKind, Reply, Request};
use crate::run::{Compaction, Fact, Halt, Replied, ReplyCheck, State};
use crate::tool::ToolError;

impl RunEnv {
    pub(super) async fn ask(&self, state: &State) -> Vec<Fact> {
        let agent = self.active_agent(state.active_agent.as_deref());
        let history = state.conversation.messages();
        let mut facts = Vec::new();
        let asked = match agent.0.options.history.due(history) {
            Some(compaction) => Box::pin(self.summarised(agent, state, compaction, &mut facts))
                .await
                .map(|compaction| facts.push(Fact::Compacted(compaction))),
            None => match self.exchange(agent, state, history).await {
                Ok(replied) => return replied,
                Err(error) => Box::pin(self.recover(agent, state, error, &mut facts)).await,
            },
        };
        facts.extend(asked.err().map(Fact::Halted));
        facts
    }

    /// Tries ever shorter histories after an overflow. The run's own is only shortened once one has
    /// fitted, so that a prompt which can never fit does not cost the conversation.
    async fn recover(
        &self,
        agent: &Agent,
        state: &State,
        mut error: ModelError,
        facts: &mut Vec<Fact>,
    ) -> Result<(), Halt> {
        let history = state.conversation.messages();
        let mut compaction = Compaction::default();
        while error.kind() == ModelErrorKind::ContextOverflow && agent.0.options.history.may_shorten() {
            let Some(tighter) = compaction.tighter(history) else { break };
            compaction = self.summarised(agent, state, tighter, facts).await?;
            let mut shorter = history.to_vec();
            compaction.apply(&mut shorter);
            match self.exchange(agent, state, &shorter).await {
                Ok(replied) => {
                    tracing::warn!(
                        dropped = compaction.dropped,
                        "the history was shortened to fit the model's context"
                    );
                    facts.extend(std::iter::once(Fact::Compacted(compaction)).chain(replied));
                    return Ok(());
                }
                Err(again) => error = again,
            }
        }
        Err(error.into())
    }

    /// `compaction`, with a summary of what it drops if the agent wants one.
    async fn summarised(
        &self,
        agent: &Agent,
        state: &State,
        mut compaction: Compaction,
        facts: &mut Vec<Fact>,
    ) -> Result<Compaction, Halt> {
        let options = &agent.0.options;
        if !options.history.wants_summary(&compaction) {
            return Ok(compaction);
        }
        // The hooks get the messages and not their transcript, so that what they redact is where they expect it.
        let hooks = self.model_hooks(agent);
        let dropped = &state.conversation.messages()[..compaction.dropped];
        let mut draft = RequestDraft::new(SUMMARY_INSTRUCTIONS.into(), dropped, &options.settings);
        let place = place_of(agent, state);
        hooks.before(&mut draft, &RunInfo::new(&self.scope, &place)).await.map_err(Halt::by_hook)?;

        let ask = |messages: [Message; 1]| async move {
            let mut request = Request::new(&messages, &options.settings);
            request.system = SUMMARY_INSTRUCTIONS;
            respond(agent, request).await.map(|(reply, _)| reply)
        };
        let reply = summary_of(&draft.messages, ask).await?;
        facts.push(Fact::Spent(reply.usage));
        let summary = reply.text();
        if summary.trim().is_empty() {
            let blank = "the model gave a blank summary of the history";
            return Err(ModelError::new(ModelErrorKind::BadResponse, blank).into());
        }
        compaction.summary = Some(summary);
        Ok(compaction)
    }

    async fn exchange(
        &self,
        agent: &Agent,
        state: &State,
        messages: &[Message],
    ) -> Result<Vec<Fact>, ModelError> {
        let hooks = self.model_hooks(agent);
        let place = if hooks.is_empty() { Place::default() } else { place_of(agent, state) };
        let info = RunInfo::new(&self.scope, &place);
        let mut offer = Offer::new(self, agent, state);
        let mut draft = RequestDraft::new(self.system(agent), messages, &agent.0.options.settings);
        offer.declare(&mut draft);
        if !hooks.is_empty() {
            if let Err(reason) = Box::pin(hooks.before(&mut draft, &info)).await {
                return Ok(vec![Fact::Halted(Halt::by_hook(reason))]);
            }
            offer.withhold(&mut draft);
        }
        draft.check_choice()?;

        let deltas = self.events.deltas(hooks.may_hide_replies());
        let mut request = draft.request();
        request.deltas = deltas.as_ref().map(|deltas| deltas as _);
        let (mut reply, time) = respond(agent, request).await?;
        let flow =
            if hooks.is_empty() { Flow::Continue } else { Box::pin(hooks.after(&mut reply, &info)).await };
        if let Some(deltas) = deltas.filter(|deltas| flow == Flow::Continue || !deltas.is_held) {
            deltas.release(&reply).await;
        }

        let admissions = reply.tool_calls().enumerate().map(|(position, call)| match &flow {
            Flow::Deny(reason) => Err(ToolError::denied(reason)),
            _ => offer.admit(&draft, call, position),
        });
        let admissions: Vec<_> = admissions.collect();
        let is_last_word = admissions.is_empty() && reply.finish == Finish::Complete;
        let (check, halt) = match (flow, &self.options.answer) {
            (Flow::Stop(reason) | Flow::Ask(reason), _) => {
                let withheld = ReplyCheck::Refused(String::new());
                let check = if hooks.may_hide_replies() { withheld } else { ReplyCheck::Accepted };
                (check, Some(Halt::by_hook(reason)))
            }
            (Flow::Deny(reason), _) => {
                (ReplyCheck::Refused(format!("That answer was refused. {reason}")), None)
            }
            (_, Some(answer)) if is_last_word => (answer.judge(&reply.text()), None),
            _ => (ReplyCheck::Accepted, None),
        };
        let replied = Fact::Replied(Replied { reply, admissions, check, time });
        Ok(std::iter::once(replied).chain(halt.map(Fact::Halted)).collect())
    }

    fn system<'a>(&'a self, agent: &'a Agent) -> Cow<'a, str> {
        match (agent.0.options.system.as_str(), self.options.system.as_str()) {
            (only, "") | ("", only) => Cow::Borrowed(only),
            (own, added) => Cow::Owned(format!("{own}\n\n{added}")),
        }
    }
}

fn place_of(agent: &Agent, state: &State) -> Place {
    let cycle = state.metrics.total_cycles + 1;
    Place { agent: agent.name().map(str::to_owned), cycle, usage: state.metrics.usage }
}

async fn respond(agent: &Agent, request: Request<'_>) -> Result<(Reply, Duration), ModelError> {
    let model = &*agent.0.model;
    let records_content = agent.0.options.records_content;
    let span = telemetry::request_span(model, &request, records_content);
    let began = Instant::now();
    let reply = model.respond(request).instrument(span.clone()).await;
    let time = began.elapsed();
    telemetry::request_ended(&span, model, &reply, time, records_content);
    Ok((reply?, time))
}
