//! Keeps a conversation answerable: shortens its window when that is due, and after a request was refused.

use super::definition::Agent;
use super::env::RunEnv;
use super::guarding;
use super::history::{History, SUMMARY_INSTRUCTIONS, summary_of};
use super::request::{place_of, respond};
use crate::hook::{RequestDraft, RunInfo};
use crate::message::Message;
use crate::model::ModelErrorKind::{BadRequest, Configuration, ContextOverflow, Refusal};
use crate::model::{Finish, ModelError, ModelErrorKind, Request};
use crate::run::{Fact, Halt, State, Stop, Window};

fn kind_of(halt: &Halt) -> Option<ModelErrorKind> {
    halt.model_error.as_ref().map(ModelError::kind)
}

impl RunEnv {
    pub(super) async fn ask(&self, state: &State) -> Vec<Fact> {
        let agent = self.active_agent(state.active_agent.as_deref());
        let options = &agent.0.options;
        if let Some(fault) = agent.missing_price(&state.limits) {
            return vec![Fact::Halted(Halt::failure(fault))];
        }
        if let Some(read) = guarding::before_request(state, &options.settings) {
            return vec![read];
        }
        let conversation = &state.conversation;
        let mut facts = Vec::new();
        let asked = match options.history.due(conversation, options.most_tokens) {
            Some(window) => Box::pin(self.summarised(agent, state, conversation.frame(), window, &mut facts))
                .await
                .map(|window| facts.push(Fact::Shortened(window))),
            None => {
                match self.exchange(agent, state, &conversation.frame().on(conversation.messages())).await {
                    Ok(replied) => return replied,
                    Err(halt) => Box::pin(self.recover(agent, state, halt, &mut facts)).await,
                }
            }
        };
        facts.extend(asked.err().map(Fact::Halted));
        facts
    }

    /// Tries smaller windows. The run's own changes only once one has been answered, so that a prompt
    /// which can never be does not cost the rest of the window. That prompt is marked instead.
    async fn recover(
        &self,
        agent: &Agent,
        state: &State,
        mut halt: Halt,
        facts: &mut Vec<Fact>,
    ) -> Result<(), Halt> {
        let messages = state.conversation.messages();
        let own = state.conversation.frame();
        let may_shorten = agent.0.options.history.may_shorten();
        let mut window = own.clone();
        // A reply that a stream has begun to show cannot be asked for again.
        while !self.partial.has_text() {
            let smaller = match kind_of(&halt) {
                Some(ContextOverflow) if may_shorten => window.tighter(messages),
                Some(BadRequest | Configuration) => window
                    .without_suspects(messages, false)
                    .or_else(|| window.without_suspects(messages, true)),
                Some(Refusal) => window.without_suspects(messages, false),
                None if halt.stop == Stop::Hook => window.without_suspects(messages, false),
                _ => None,
            };
            let Some(smaller) = smaller else { break };
            window = self.summarised(agent, state, &window, smaller, facts).await?;
            match self.exchange(agent, state, &window.on(messages)).await {
                Ok(replied) => {
                    tracing::warn!(
                        cause = halt.reason,
                        "the request was answered once its history had been shortened"
                    );
                    facts.extend(std::iter::once(Fact::Shortened(window)).chain(replied));
                    return Ok(());
                }
                Err(again) => halt = again,
            }
        }
        let marked = match kind_of(&halt) {
            Some(Refusal) => own.after_refusal(messages, true),
            Some(ContextOverflow) if may_shorten => own.after_refusal(messages, true),
            Some(BadRequest | Configuration) => own.after_refusal(messages, false),
            _ => None,
        };
        facts.extend(marked.map(Fact::Shortened));
        Err(halt)
    }

    /// `smaller`, with a summary of the turns that it drops if the agent wants one. Without a summary that
    /// can be used, the user's own words stay, and a later summary covers those turns too.
    async fn summarised(
        &self,
        agent: &Agent,
        state: &State,
        before: &Window,
        smaller: Window,
        facts: &mut Vec<Fact>,
    ) -> Result<Window, Halt> {
        let options = &agent.0.options;
        if !matches!(options.history, History::Summary(_)) || smaller.start == before.start {
            return Ok(smaller);
        }
        // The hooks get the messages and not their transcript, so that what they redact is where they expect it.
        let hooks = self.model_hooks(agent);
        let dropped = before.to_summarise(state.conversation.messages(), before.words_from..smaller.start);
        let mut draft = RequestDraft::new(SUMMARY_INSTRUCTIONS.into(), &dropped, &options.settings);
        let place = place_of(agent, state);
        hooks.before(&mut draft, &RunInfo::new(&self.scope, &place)).await.map_err(Halt::by_hook)?;

        let ask = |messages: [Message; 1]| async move {
            let mut request = Request::new(&messages, &options.settings);
            request.system = SUMMARY_INSTRUCTIONS;
            respond(agent, request).await.map(|(reply, _)| reply)
        };
        let summary = match summary_of(&draft.messages, ask).await {
            Ok(reply) => {
                facts.push(Fact::Spent(reply.usage));
                Some(reply.text()).filter(|text| reply.finish == Finish::Complete && !text.trim().is_empty())
            }
            Err(error) if matches!(error.kind(), ContextOverflow | Refusal) => None,
            Err(error) => return Err(error.into()),
        };
        if summary.is_none() {
            tracing::warn!("the history was shortened without a summary, since the model gave no whole one");
            return Ok(smaller);
        }
        let mut window = smaller.without_earlier_words();
        window.summary = summary;
        Ok(window)
    }
}
