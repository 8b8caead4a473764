//! `chat`.

use agent_core::run::Conversation;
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
        let (mut conversation, mut last_code) = (Conversation::new(), 0);
        loop {
            match keyboard.prompt().await {
                Ok(line) if !line.trim().is_empty() => {
                    let run = agent.run(line).with_values(&self.values).continuing(&mut conversation);
                    last_code = conclude(&turn.take(run).await);
                }
                Ok(_) | Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => return last_code,
                Err(error) => return fail(error),
            }
        }
    }
}
