//! One model request: what is sent, and what is made of the reply.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::Instant;
use tracing::Instrument;

use super::builtin::{pager, search};
use super::host::Host;
use super::{Agent, Flow, RequestDraft, telemetry};
use crate::catalog::unknown_tool;
use crate::message::{Message, ToolCall};
use crate::model::{Finish, ModelError, ModelErrorKind, Reply, Request, ToolChoice};
use crate::run::{Compaction, Fact, Halt, Judgement, Replied, Rule, State};
use crate::tool::{ToolError, cut};

impl Host {
    pub(super) async fn ask(&self, state: &State) -> Vec<Fact> {
        let (speaker, history) = (self.speaker(state.speaker.as_deref()), state.conversation.messages());
        let mut facts = Vec::new();
        let asked = match speaker.0.options.history.due(history) {
            Some(compaction) => Box::pin(self.summarised(speaker, history, compaction, &mut facts))
                .await
                .map(|compaction| facts.push(Fact::Compacted(compaction))),
            None => match self.exchange(speaker, state, history).await {
                Ok(replied) => return replied,
                Err(error) => Box::pin(self.recover(speaker, state, error, &mut facts)).await,
            },
        };
        facts.extend(asked.err().map(|error| Fact::Halted(error.into())));
        facts
    }

    /// Tries ever shorter histories after an overflow. The run's own is only shortened once one has
    /// fitted, so that a prompt which can never fit does not cost the conversation.
    async fn recover(
        &self,
        speaker: &Agent,
        state: &State,
        mut error: ModelError,
        facts: &mut Vec<Fact>,
    ) -> Result<(), ModelError> {
        let history = state.conversation.messages();
        let mut compaction = Compaction::default();
        while error.kind() == ModelErrorKind::ContextOverflow && speaker.0.options.history.may_shorten() {
            let Some(tighter) = compaction.tighter(history) else { break };
            compaction = self.summarised(speaker, history, tighter, facts).await?;
            let mut shorter = history.to_vec();
            compaction.apply(&mut shorter);
            match self.exchange(speaker, state, &shorter).await {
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
        Err(error)
    }

    async fn exchange(
        &self,
        speaker: &Agent,
        state: &State,
        messages: &[Message],
    ) -> Result<Vec<Fact>, ModelError> {
        let hooks = self.hooks(speaker);
        let info = self.info(speaker, state.metrics.total_cycles + 1, state.metrics.usage);
        let mut draft = self.draft(speaker, state, messages);
        for hook in &hooks {
            if let Flow::Deny(reason) | Flow::Stop(reason) = hook.before_model(&mut draft, &info).await {
                return Ok(vec![Fact::Halted(Halt::by_hook(reason))]);
            }
        }
        draft.settle_choice()?;

        let deltas = self.events.deltas();
        let mut request = draft.request();
        request.deltas = deltas.as_ref().map(|deltas| deltas as _);
        let (mut reply, time) = self.respond(speaker, request).await?;
        if let Some(deltas) = &deltas {
            deltas.complete(&reply).await;
        }

        let mut flow = Flow::Continue;
        for hook in &hooks {
            if flow == Flow::Continue {
                flow = hook.after_model(&mut reply, &info).await;
            }
        }
        let admissions = reply.tool_calls().map(|call| match &flow {
            Flow::Deny(reason) => Err(ToolError::denied(reason)),
            _ => self.admit(speaker, state, &draft, call),
        });
        let admissions: Vec<_> = admissions.collect();
        let is_last_word = admissions.is_empty() && reply.finish == Finish::Complete;
        let (judgement, halt) = match (flow, &self.wishes.answer) {
            (Flow::Stop(reason), _) => (Judgement::Accepted, Some(Fact::Halted(Halt::by_hook(reason)))),
            (Flow::Deny(reason), _) => {
                (Judgement::Refused(format!("That answer was refused. {reason}")), None)
            }
            (_, Some(answer)) if is_last_word => (answer.judge(&reply.text()), None),
            _ => (Judgement::Accepted, None),
        };
        Ok(std::iter::once(Fact::Replied(Replied { reply, admissions, judgement, time }))
            .chain(halt)
            .collect())
    }

    pub(super) async fn respond(
        &self,
        speaker: &Agent,
        request: Request<'_>,
    ) -> Result<(Reply, Duration), ModelError> {
        let (span, began) = (telemetry::request_span(speaker, &request), Instant::now());
        let reply = speaker.0.model.respond(request).instrument(span.clone()).await;
        let time = began.elapsed();
        telemetry::request_ended(&span, speaker, &reply, time);
        Ok((reply?, time))
    }

    fn draft<'a>(&'a self, speaker: &'a Agent, state: &State, messages: &'a [Message]) -> RequestDraft<'a> {
        let (options, toolbox) = (&speaker.0.options, &speaker.0.toolbox);
        // A choice that forces a call would never let the model answer if it held after that call.
        let mut tool_choice = match &self.wishes.tool_choice {
            choice if state.records.is_empty() || *choice == ToolChoice::None => choice.clone(),
            _ => ToolChoice::Auto,
        };
        let answer = self.wishes.answer.as_ref().map(|answer| &answer.entry.declaration);
        let chosen = match &tool_choice {
            ToolChoice::Tool(name) => toolbox.catalog.entry(name).map(|entry| &entry.declaration),
            _ => None,
        };
        let pager = (!self.kept.is_empty()).then(|| &pager::entry().declaration);
        let extra: Vec<_> = [answer, pager, chosen].into_iter().flatten().collect();
        let tools = toolbox.offer(&state.conversation, &extra);
        let has_nothing_else = tools.len() == 1 && options.settings.hosted_tools.is_empty();
        if let Some(answer) = answer
            && (state.was_corrected || has_nothing_else || tool_choice == ToolChoice::None)
        {
            tool_choice = ToolChoice::Tool(answer.name().to_owned());
        }
        let system = match (options.system.as_str(), self.wishes.system.as_str()) {
            (only, "") | ("", only) => Cow::Borrowed(only),
            (own, added) => Cow::Owned(format!("{own}\n\n{added}")),
        };
        RequestDraft {
            system,
            messages: messages.into(),
            tools,
            tool_choice,
            settings: Cow::Borrowed(&options.settings),
        }
    }

    /// A model can call only what it was offered.
    fn admit(
        &self,
        speaker: &Agent,
        state: &State,
        draft: &RequestDraft<'_>,
        call: &ToolCall,
    ) -> Result<Rule, ToolError> {
        let toolbox = &speaker.0.toolbox;
        match &draft.tool_choice {
            ToolChoice::None => {
                return Err(ToolError::forbidden("No tool may be called now. Answer in words."));
            }
            ToolChoice::Tool(chosen) if *chosen != call.name => {
                return Err(ToolError::forbidden(format!("Only {chosen} may be called now.")));
            }
            _ => {}
        }
        let is_offered = match &draft.tools {
            Cow::Borrowed(_) => toolbox.catalog.get(&call.name).is_some(),
            Cow::Owned(_) => draft.tools().any(|name| name == call.name),
        };
        // The machine refuses a locked tool, and says what unlocks it.
        let is_known = is_offered || toolbox.hides(&call.name, &state.conversation);
        if let Some(entry) = self.entry(speaker, &call.name).filter(|_| is_known) {
            return Ok(toolbox.rule(&entry.spec));
        }
        // The marker of a cut result outlives the rest of that result, which is never saved.
        if call.name == cut::PAGER && toolbox.catalog.get(cut::PAGER).is_none() {
            return Err(pager::gone());
        }
        let error = unknown_tool(&call.name, draft.tools());
        if draft.tools().any(|name| name == search::NAME) && toolbox.is_searched() {
            return Err(ToolError::not_found(format!(
                "{error} Other tools are found with {}.",
                search::NAME
            )));
        }
        Err(error)
    }
}
