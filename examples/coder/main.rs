//! A coding agent, on a small Python project in a temporary folder.
//!
//! Each edit is shown as a diff first. So is each command, since the shell is not a sandbox, and even the
//! tests run code that the model wrote. What you type at any other time reaches the model while it works.

use std::sync::Arc;

use agent_core::Agent;
use agent_examples::coder::{self, Console};
use agent_examples::{model, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = coder::create()?;
    let agent = Agent::builder(model()).system(coder::SYSTEM).tools(coder::tools(folder.path())?).build()?;
    let console = Arc::new(Console::new(|text| println!("{text}")));
    let keyboard = console.clone();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|line| keyboard.enter(line));
        keyboard.close();
    });
    println!("The project is in {}. Ctrl-D ends the chat.", folder.path().display());
    console.chat(&agent, &prompt(coder::TASK)).await;
    Ok(())
}
