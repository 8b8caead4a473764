//! `chat`.

use std::io::ErrorKind;

use agent_core::agent::Conversation;
use rustyline::error::ReadlineError;

use super::Cli;
use super::arguments::AgentOptions;
use super::output::fail;
use super::run::{Turn, conclude};
use super::terminal::Keyboard;

impl Cli {
    pub(super) async fn chat(&self, options: &AgentOptions) -> u8 {
        let (agent, keyboard) = match (self.build_agent(options), Keyboard::new()) {
            (Ok(agent), Ok(keyboard)) => (agent, keyboard),
            (Err(error), _) => return fail(error),
            (_, Err(error)) => return fail(error),
        };
        let turn = Turn { options, keyboard: Some(keyboard.clone()), streams: true, prints: true };
        let mut conversation = Conversation::new();
        let mut last_code = 0;
        loop {
            match keyboard.prompt().await {
                Ok(line) if !line.trim().is_empty() => {
                    let before = conversation.clone();
                    let run = agent.run(line.trim_start_matches('\u{feff}')).with_values(&self.values);
                    let outcome = turn.take(run.continuing(&mut conversation)).await;
                    // A prompt that was refused would be refused again with every later one.
                    if outcome.as_ref().is_err_and(|error| error.partial().metrics.total_cycles == 0) {
                        conversation = before;
                    }
                    last_code = conclude(&outcome);
                }
                Ok(_) | Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == ErrorKind::InvalidData => {
                    last_code = fail(error)
                }
                Err(ReadlineError::Eof) => return last_code,
                Err(error) => return fail(error),
            }
        }
    }
}
