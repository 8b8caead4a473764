//! One case through the real loop: a reply, and one retry if the call path refused any of it.

use std::sync::Arc;

use agent_core::Agent;
use agent_core::agent::{Conversation, Limits, Stop};
use agent_core::eval::Call;
use agent_core::message::Message;
use agent_core::model::{Finish, Model, Reply, Settings};
use agent_core::testing::ScriptedModel;
use serde::{Deserialize, Serialize};

use crate::cases::Case;
use crate::score::is_right;

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub right_as_sent: bool,
    pub right_after_coercion: bool,
    pub right_after_retry: bool,
    pub first: Turn,
    pub retry: Option<Turn>,
}

/// A reply, and what the call path made of it.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub reply: Reply,
    /// The calls that reached a body, as it got them.
    pub ran: Vec<Call>,
    /// What the model was told about the others.
    pub refusals: Vec<String>,
}

/// With a `saved` reply, the model is asked for the retry alone.
pub async fn run(
    case: &Case,
    model: &Arc<dyn Model>,
    max_tokens: u32,
    saved: Option<&Reply>,
) -> anyhow::Result<Outcome> {
    let (system, prompt) = case.system_and_prompt()?;
    let (catalog, received) = case.catalog()?;
    let mut conversation = Conversation::new();
    let mut ask = async |model: Arc<dyn Model>, prompt: &str| -> anyhow::Result<Turn> {
        let agent = Agent::builder(model).system(system).tools(catalog.clone());
        let agent = agent.settings(Settings::new().max_tokens(max_tokens)).limits(Limits::new().cycles(1));
        let before = conversation.messages().len();
        let result = agent.build()?.run(prompt).continuing(&mut conversation).await?;

        let mut turn =
            Turn { reply: Reply::default(), ran: received.try_iter().collect(), refusals: Vec::new() };
        turn.reply.usage = result.metrics.usage;
        if let Some(Message::Assistant(parts)) =
            conversation.messages()[before..].iter().find(|message| matches!(message, Message::Assistant(_)))
        {
            turn.reply.parts.clone_from(parts);
        }
        if result.stop == Stop::OutputLength {
            turn.reply.finish = Finish::Length;
        } else {
            // The bodies cannot fail, so every error is a refusal.
            let errors = result.tool_calls.iter().filter_map(|call| call.outcome.as_ref().err());
            turn.refusals.extend(errors.map(|error| error.message().to_owned()));
        }
        Ok(turn)
    };

    let replay = saved.map(|reply| Arc::new(ScriptedModel::new().reply(reply.clone())) as Arc<dyn Model>);
    let first = ask(replay.unwrap_or_else(|| model.clone()), prompt).await?;
    let retry = if first.refusals.is_empty() { None } else { Some(ask(model.clone(), "").await?) };

    let right_after_coercion = first.is_accepted() && is_right(case, &first.ran);
    Ok(Outcome {
        right_as_sent: first.sent().is_some_and(|calls| is_right(case, &calls)),
        right_after_coercion,
        // What ran in the first turn cannot be taken back, so to repeat it is wrong.
        right_after_retry: retry.as_ref().map_or(right_after_coercion, |retry| {
            retry.is_accepted() && is_right(case, &[&first.ran[..], &retry.ran].concat())
        }),
        first,
        retry,
    })
}

impl Turn {
    pub fn is_cut_off(&self) -> bool {
        self.reply.finish == Finish::Length
    }

    /// Whether every call that it made ran, which holds too if it made none.
    pub fn is_accepted(&self) -> bool {
        self.refusals.is_empty() && !self.is_cut_off()
    }

    /// The calls as the model wrote them, if they are all there and all JSON.
    fn sent(&self) -> Option<Vec<Call>> {
        let calls = self
            .reply
            .tool_calls()
            .map(|call| Some(Call::new(&call.name, serde_json::from_str(&call.arguments).ok()?)));
        calls.collect::<Option<_>>().filter(|_| !self.is_cut_off())
    }
}

impl Outcome {
    pub fn summary(&self) -> &'static str {
        match (self.retry.is_some(), self.right_after_retry) {
            (false, true) if self.right_as_sent => "right",
            (false, true) => "right after coercion",
            (false, false) => "wrong",
            (true, true) => "refused, then right",
            (true, false) => "refused, then wrong",
        }
    }
}
