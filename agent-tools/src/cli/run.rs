//! `run`, and the turn that `chat` repeats.

use std::io::{IsTerminal, stdin};

use agent_core::Agent;
use agent_core::agent::{BuildError, Event, Run, RunError, RunResult};
use agent_core::message::Citation;
use agent_core::run::{CallRecord, CallStatus, Metrics, Stop};
use agent_core::tool::{Cancel, Decision};
use serde::Serialize;

use super::Cli;
use super::arguments::{AgentOptions, RunOptions};
use super::output::{Embedded, fail, note, put, put_json};
use super::process::interruptible;
use super::terminal::{self, Keyboard};

/// How one turn meets the person who started it.
pub(super) struct Turn<'a> {
    pub(super) options: &'a AgentOptions,
    pub(super) keyboard: Option<Keyboard>,
    pub(super) streams: bool,
    /// Whether the answer goes to stdout as text.
    pub(super) prints: bool,
}

impl Cli {
    pub(super) fn build_agent(&self, options: &AgentOptions) -> Result<Agent, BuildError> {
        let agent = (self.configure)(Agent::builder(&options.model).tools(&self.catalog));
        options.system.iter().fold(agent, |agent, system| agent.system(system)).build()
    }

    pub(super) async fn run_once(&self, prompt: String, options: &RunOptions) -> u8 {
        let agent = match self.build_agent(&options.agent) {
            Ok(agent) => agent,
            Err(error) => {
                if options.json {
                    put_json(&Report::unstarted(&error));
                }
                return fail(error);
            }
        };
        let keyboard = stdin().is_terminal().then(Keyboard::new).and_then(Result::ok);
        let turn = Turn { options: &options.agent, keyboard, streams: options.stream, prints: !options.json };
        let outcome = turn.take(agent.run(prompt).with_values(&self.values)).await;
        if options.json {
            put_json(&Report::of(&outcome));
        }
        conclude(&outcome)
    }
}

impl Turn<'_> {
    pub(super) async fn take(&self, run: Run<'_>) -> Result<RunResult, RunError> {
        let cancel = Cancel::new();
        let run = match (self.options.yes, self.keyboard.clone(), cancel.clone()) {
            (true, ..) => run.approve(|_| async { Decision::approve().by(terminal::operator()) }),
            (_, Some(keyboard), cancel) => {
                run.approve(move |call| keyboard.clone().decide(call, cancel.clone()))
            }
            _ => run,
        };
        let run = run.cancel_on(&cancel);
        if self.streams {
            return interruptible(&cancel, self.stream(run)).await;
        }
        let outcome = interruptible(&cancel, run.on_event(terminal::show)).await;
        if let Some(result) = outcome.as_ref().ok().filter(|result| self.prints && !result.output.is_empty())
        {
            put(&format!("{}\n", result.output));
        }
        outcome
    }

    async fn stream(&self, run: Run<'_>) -> Result<RunResult, RunError> {
        let (mut stream, mut is_mid_line) = (run.stream(), false);
        while let Some(event) = stream.next().await {
            match &event {
                Event::Text(text) if self.prints && !text.is_empty() => {
                    put(text);
                    is_mid_line = !text.ends_with('\n');
                }
                Event::Text(_) | Event::Reasoning(_) => {}
                _ => {
                    put(if std::mem::take(&mut is_mid_line) { "\n" } else { "" });
                    terminal::show(&event);
                }
            }
        }
        stream.finish().await
    }
}

/// Says why a run did not finish, and gives its exit code.
pub(super) fn conclude(outcome: &Result<RunResult, RunError>) -> u8 {
    match outcome {
        Ok(result) if result.stop == Stop::Finished => 0,
        Ok(RunResult { stop, reason, .. }) => {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            note(format_args!("The run stopped because {stop}{reason}."));
            1
        }
        Err(error) => fail(error),
    }
}

#[derive(Serialize)]
struct Report<'a> {
    output: &'a str,
    stop: Stop,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<&'a str>,
    tool_calls: Vec<Call<'a>>,
    metrics: Metrics,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    citations: &'a [Citation],
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    name: &'a str,
    arguments: Embedded<'a>,
    iteration: usize,
    status: CallStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a agent_core::ToolError>,
}

impl<'a> Report<'a> {
    fn of(outcome: &'a Result<RunResult, RunError>) -> Self {
        let result = outcome.as_ref().unwrap_or_else(RunError::partial);
        let call = |call: &'a CallRecord| Call {
            id: &call.id,
            name: &call.name,
            arguments: Embedded::parse(&call.arguments),
            iteration: call.iteration,
            status: call.status,
            error: call.outcome.as_ref().err(),
        };
        Self {
            output: &result.output,
            stop: result.stop,
            error: outcome.as_ref().err().map(ToString::to_string),
            run_id: Some(&result.run_id),
            tool_calls: result.tool_calls.iter().map(call).collect(),
            metrics: result.metrics.clone(),
            citations: &result.citations,
        }
    }

    fn unstarted(error: &impl ToString) -> Self {
        let (error, metrics) = (Some(error.to_string()), Metrics::default());
        Self {
            output: "",
            stop: Stop::Failed,
            error,
            run_id: None,
            tool_calls: Vec::new(),
            metrics,
            citations: &[],
        }
    }
}
