//! A small language model that runs inside the process. `agent-granite` does the work.

mod chat;
mod refusal;

use agent_granite::{Calls, ErrorKind, Event, Prompt, Source, Task};

use crate::BoxFuture;
use crate::message::{Part, ToolCall};
use crate::model::{Delta, Finish, Model, ModelError, ModelErrorKind, Reply, Request, ToolChoice, Usage};

/// The model that `local` and `local/..` name.
#[derive(Debug)]
pub(crate) struct Local {
    source: Source,
    name: String,
}

impl Local {
    /// Takes what follows `local/` in a model string. Nothing is loaded until the first request.
    pub(crate) fn from_model_string(rest: Option<&str>) -> Result<Self, ModelError> {
        let source = Source::parse(rest).map_err(model_error)?;
        Ok(Self { name: source.to_string(), source })
    }

    fn reply(&self, written: agent_granite::Reply) -> Reply {
        let parts = written.parts.into_iter().map(|part| match part {
            agent_granite::Part::Text(text) => Part::Text(text),
            agent_granite::Part::Call(call) => Part::ToolCall(ToolCall::new("", call.name, call.arguments)),
        });
        let usage = Usage::new(written.input_tokens, written.output_tokens);
        Reply {
            finish: if written.is_cut_off { Finish::Length } else { Finish::Complete },
            usage: Usage { cached_tokens: written.cached_tokens, ..usage },
            model: Some(self.name.clone()),
            ..Reply::new(parts.collect())
        }
    }
}

impl Model for Local {
    fn name(&self) -> &str {
        &self.name
    }

    fn provider(&self) -> &str {
        "local"
    }

    #[cfg(feature = "cost")]
    fn cost(&self, _: Usage, _: &crate::model::Settings) -> Option<crate::model::Cost> {
        Some(Default::default())
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let mut events = agent_granite::submit(&self.source, task(&request)?).map_err(model_error)?;
            while let Some(event) = events.recv().await {
                match (event, request.deltas) {
                    (Event::Text(text), Some(sink)) => sink.send(Delta::Text(text)).await,
                    (Event::Text(_), None) => {}
                    (Event::Done(written), _) => return Ok(self.reply(written.map_err(model_error)?)),
                }
            }
            Err(model_error(agent_granite::Error::failed("its thread panicked")))
        })
    }
}

fn task(request: &Request<'_>) -> Result<Task, ModelError> {
    let settings = request.settings;
    if !settings.hosted_tools.is_empty() {
        let message = "the local model has no hosted tools: remove them, or choose another model";
        return Err(ModelError::configuration(message));
    }
    Ok(Task {
        calls: calls(request)?,
        prompt: Prompt::new(&chat::variables(request)?).map_err(model_error)?,
        parallel_calls: settings.parallel_calls.unwrap_or(true),
        max_tokens: settings.max_tokens,
        stop: settings.stop.clone(),
        temperature: settings.temperature,
        top_p: settings.top_p,
        seed: settings.seed,
    })
}

fn calls(request: &Request<'_>) -> Result<Calls, ModelError> {
    let refuse = |what: &str| {
        Err(ModelError::configuration(format!("the tool choice requires {what}, and none is offered")))
    };
    match request.tool_choice {
        ToolChoice::Tool(name) if request.tools.iter().any(|tool| tool.name() == name) => {
            Ok(Calls::Tool(name.clone()))
        }
        ToolChoice::Tool(name) => refuse(&format!("a tool named {name:?}")),
        ToolChoice::Required if request.tools.is_empty() => refuse("a tool"),
        ToolChoice::Required => Ok(Calls::Required),
        ToolChoice::Auto if !request.tools.is_empty() => Ok(Calls::Auto),
        ToolChoice::Auto | ToolChoice::None => Ok(Calls::None),
    }
}

fn model_error(error: agent_granite::Error) -> ModelError {
    let kind = match error.kind {
        ErrorKind::Configuration => ModelErrorKind::Configuration,
        ErrorKind::Authentication => ModelErrorKind::Authentication,
        ErrorKind::ContextOverflow => ModelErrorKind::ContextOverflow,
        ErrorKind::Unavailable => ModelErrorKind::Unavailable,
    };
    ModelError::new(kind, error.to_string())
}
