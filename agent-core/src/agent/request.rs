//! One model request: what is sent, and what is made of the reply.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::Instant;
use tracing::Instrument;

use super::definition::Agent;
use super::env::RunEnv;
use super::guarding;
use super::offer::Offer;
use super::pricing;
use super::telemetry;
use crate::hook::{Flow, Place, RequestDraft, RunInfo};
use crate::message::Message;
use crate::model::{DeltaSink, Finish, ModelError, Reply, Request};
use crate::run::{Fact, Halt, Replied, ReplyCheck, State};
use crate::tool::ToolError;

impl RunEnv {
    /// An error says that there was no reply.
    pub(super) async fn exchange(
        &self,
        agent: &Agent,
        state: &State,
        messages: &[Message],
    ) -> Result<Vec<Fact>, Halt> {
        let hooks = self.model_hooks(agent);
        let place = if hooks.is_empty() { Place::default() } else { place_of(agent, state) };
        let info = RunInfo::new(&self.scope, &place);
        let mut offer = Offer::new(self, agent, state);
        let mut draft = RequestDraft::new(self.system(agent), messages, &agent.0.options.settings);
        offer.declare(&mut draft);
        if offer.depends_on_caller() {
            Box::pin(offer.keep_offered(&mut draft)).await.map_err(unlisted)?;
        }
        offer.force_answer(&mut draft);
        if !hooks.is_empty() {
            Box::pin(hooks.before(&mut draft, &info)).await.map_err(Halt::by_hook)?;
            Box::pin(offer.withhold(&mut draft)).await.map_err(unlisted)?;
        }
        draft.check_choice()?;

        let deltas = self.events.deltas(hooks.may_hide_replies(), &self.partial);
        let mut request = draft.request();
        request.deltas = deltas.as_ref().map(|deltas| deltas as _);
        #[cfg(feature = "_http")]
        let request = Request {
            last_sent: Some(&self.last_sent),
            conversation: state.conversation.messages(),
            ..request
        };
        let (mut reply, time) = respond(agent, request).await?;
        if let Some(deltas) = &deltas {
            deltas.report_usage(reply.usage);
        }
        let flow =
            if hooks.is_empty() { Flow::Continue } else { Box::pin(hooks.after(&mut reply, &info)).await };
        if let Some(deltas) = deltas.filter(|deltas| flow == Flow::Continue || !deltas.is_held) {
            Box::pin(deltas.release(&reply)).await;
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
        let halt = halt.or_else(|| pricing::unpriced_reply(reply.usage, &state.limits));
        let contracts = offer.contracts(&reply);
        let read = guarding::after_reply(state, &draft.settings, &reply);
        let mut facts = vec![Fact::Replied(Replied { reply, admissions, check, time, contracts })];
        if let Some(read) = read {
            facts.insert(0, read);
        }
        if let Some(halt) = halt {
            facts.push(Fact::Halted(halt));
        }
        Ok(facts)
    }

    fn system<'a>(&'a self, agent: &'a Agent) -> Cow<'a, str> {
        match (agent.0.options.system.as_str(), self.options.system.as_str()) {
            (only, "") | ("", only) => Cow::Borrowed(only),
            (own, added) => Cow::Owned(format!("{own}\n\n{added}")),
        }
    }
}

/// For a request whose tools could not be worked out.
fn unlisted(error: ToolError) -> Halt {
    Halt::failure(error.cause().unwrap_or_else(|| error.to_string()))
}

pub(super) fn place_of(agent: &Agent, state: &State) -> Place {
    let cycle = state.metrics.total_cycles + 1;
    Place { agent: agent.name().map(str::to_owned), cycle, usage: state.metrics.usage }
}

pub(super) async fn respond(agent: &Agent, request: Request<'_>) -> Result<(Reply, Duration), ModelError> {
    let model = &*agent.0.model;
    let records_content = agent.0.options.records_content;
    let span = telemetry::request_span(model, &request, records_content);
    let began = Instant::now();
    let reply = model.respond(request).instrument(span.clone()).await;
    let time = began.elapsed();
    telemetry::request_ended(&span, model, &reply, time, records_content);
    let mut reply = reply?;
    reply.usage = reply.usage.priced(model, request.settings);
    Ok((reply, time))
}
