//! `run`, and the turn that `chat` repeats.

use std::error::Error;
use std::io::{IsTerminal, stdin};

use agent_core::Agent;
use agent_core::agent::{BuildError, Event, Run, RunError, RunResult, Stop};
use agent_core::tool::{Cancel, Decision, PendingCall};
use agent_text::terminal::one_line;

use super::Cli;
use super::arguments::{AgentOptions, RunOptions};
use super::output::{Diversion, fail, note, put, put_json};
use super::process::interruptible;
use super::report::Report;
use super::store::open_store;
use super::terminal::{self, Keyboard};

pub(super) enum Task {
    Prompt(String),
    Resume(String),
}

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
        (self.configure)(Agent::builder(&options.model).tools(&self.catalog)).build()
    }

    async fn set_up(
        &self,
        task: Task,
        options: &RunOptions,
    ) -> Result<Run<'static>, Box<dyn Error + Send + Sync>> {
        let agent = self.build_agent(&options.agent)?;
        let is_new = matches!(task, Task::Prompt(_));
        let runs = match &options.store {
            Some(place) => Some(open_store(place, options.owner.as_deref(), is_new).await?),
            None => None,
        };
        let run = match (task, runs) {
            (Task::Prompt(prompt), None) => agent.run(prompt),
            (Task::Prompt(prompt), Some(runs)) => agent.run(prompt).saved_in(&runs),
            (Task::Resume(run_id), runs) => agent.resume(&runs.ok_or("`resume` needs --store FILE")?, run_id),
        };
        Ok(run.with_values(&self.values))
    }

    pub(super) async fn run_once(&self, task: Task, options: &RunOptions) -> u8 {
        let run = match self.set_up(task, options).await {
            Ok(run) => run,
            Err(error) => {
                if options.json {
                    put_json(&Report::unstarted(&error));
                }
                return fail(error);
            }
        };
        let keyboard = stdin().is_terminal().then(Keyboard::new).and_then(Result::ok);
        let turn = Turn { options: &options.agent, keyboard, streams: options.stream, prints: !options.json };
        let outcome = turn.take(run).await;
        if options.json {
            put_json(&Report::of(&outcome));
        }
        conclude(&outcome)
    }
}

impl Turn<'_> {
    pub(super) async fn take(&self, run: Run<'_>) -> Result<RunResult, RunError> {
        let cancel = Cancel::new();
        let _diversion = (!self.prints).then(Diversion::begin);
        let run = match (self.options.yes, self.keyboard.clone(), cancel.clone()) {
            (true, ..) => run.approve(|_| async { Decision::approve().by(terminal::operator()) }),
            (_, Some(keyboard), cancel) => {
                run.approve(move |call| keyboard.clone().decide(call, cancel.clone()))
            }
            _ => run,
        };
        // On the run rather than the agent, so that it is saved for whoever resumes the run.
        let run = self.options.system.iter().fold(run, Run::system).cancel_on(&cancel);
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
        let mut stream = run.stream();
        let mut is_mid_line = false;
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
        Ok(RunResult { stop: Stop::Finished, output, .. }) => {
            if output.trim().is_empty() {
                note("The model's answer was empty.");
            }
            0
        }
        Ok(RunResult { stop: Stop::Suspended, run_id, pending, .. }) => {
            note(format_args!("Run {run_id} waits for a person:"));
            for call @ PendingCall { id, name, arguments, .. } in pending {
                note(format_args!(
                    "  {}  {name}({})",
                    one_line(id, usize::MAX),
                    one_line(arguments, usize::MAX)
                ));
                terminal::show_details(call);
            }
            if pending.iter().any(|call| !call.is_external) {
                note("Use `runs approve`, `runs deny` or `runs answer`, and then `runs resume`.");
            }
            if pending.iter().any(|call| call.is_external) {
                note("Give the result of an external call with `runs complete`, and then use `runs resume`.");
            }
            3
        }
        Ok(RunResult { stop, reason, .. }) => {
            let reason = reason.as_ref().map(|reason| format!(": {}", reason.trim_end_matches('.')));
            note(format_args!("The run stopped because {stop}{}.", reason.unwrap_or_default()));
            1
        }
        Err(error) => fail(error),
    }
}
