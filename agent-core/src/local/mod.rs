//! A small language model that runs inside the process.

mod cache;
mod call;
mod chat;
mod checkpoint;
mod engine;
mod hub;
mod output;
mod refusal;
mod source;
mod template;
mod vocabulary;
mod worker;

use std::fmt::Display;

use self::engine::Task;
use self::source::Source;
use self::worker::Event;
use crate::BoxFuture;
use crate::model::{Delta, Model, ModelError, ModelErrorKind, Reply, Request};

/// The model that `local` and `local/..` name.
#[derive(Debug)]
pub(crate) struct Local {
    source: Source,
    name: String,
}

impl Local {
    /// Takes what follows `local/` in a model string. Nothing is loaded until the first request.
    pub(crate) fn from_model_string(rest: Option<&str>) -> Result<Self, ModelError> {
        let source = Source::parse(rest)?;
        Ok(Self { name: source.to_string(), source })
    }
}

impl Model for Local {
    fn name(&self) -> &str {
        &self.name
    }

    fn provider(&self) -> &str {
        "local"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let mut events = worker::submit(&self.source, Task::new(&request)?)?;
            while let Some(event) = events.recv().await {
                match (event, request.deltas) {
                    (Event::Text(text), Some(sink)) => sink.send(Delta::Text(text)).await,
                    (Event::Text(_), None) => {}
                    (Event::Done(reply), _) => {
                        return reply.map(|reply| Reply { model: Some(self.name.clone()), ..reply });
                    }
                }
            }
            Err(failed("its thread panicked"))
        })
    }
}

/// A fault while the model was running.
fn failed(cause: impl Display) -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, format!("the local model failed: {}", first_line(cause)))
}

/// Libraries append backtraces and quote files, and an error has to stay one printable line.
fn first_line(cause: impl Display) -> String {
    cause.to_string().chars().take_while(|character| !character.is_control()).take(300).collect()
}
