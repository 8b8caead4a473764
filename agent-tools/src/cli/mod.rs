//! A command line for any catalog: list its tools, call one, or let a model use them.
//!
//! ```no_run
//! use agent_core::{tool, tools};
//!
//! /// Add two numbers.
//! #[tool(read_only)]
//! fn add(a: f64, b: f64) -> f64 { a + b }
//!
//! #[tokio::main]
//! async fn main() -> std::process::ExitCode {
//!     agent_tools::cli::run(tools![add]).await
//! }
//! ```

mod arguments;
mod call;
mod causes;
mod chat;
mod check;
mod describe;
mod eval;
#[cfg(any(feature = "mcp", feature = "serve"))]
mod listening;
#[cfg(feature = "mcp")]
mod mcp;
mod output;
mod process;
mod report;
mod run;
mod saved;
#[cfg(feature = "serve")]
mod serve;
mod store;
mod terminal;
mod work;

use std::fmt;
use std::process::ExitCode;

use agent_core::agent::AgentBuilder;
use agent_core::tool::Values;
use agent_core::{BoxFuture, Catalog};
use clap::Parser;

use self::arguments::{Arguments, Command};
use self::run::Task;

/// Runs the command that the program's arguments name. Await it for the exit code: 0 for success,
/// 1 for a call, run or case that failed, 2 for wrong usage, and 3 for a run that waits for a person.
pub fn run(catalog: Catalog) -> Cli {
    Cli { catalog, values: Values::new(), configure: Box::new(|agent| agent) }
}

/// The command line from [`run`](fn@run).
#[must_use = "the command line does nothing until it is awaited"]
pub struct Cli {
    catalog: Catalog,
    values: Values,
    configure: Box<dyn Fn(AgentBuilder) -> AgentBuilder + Send + Sync>,
}

impl Cli {
    /// Supplies the `#[context]` value of type `T` to every call.
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values = self.values.with(value);
        self
    }

    /// Sets up the agent of `run`, `chat`, `eval` and `serve`, which already has the model and the catalog.
    pub fn agent(self, configure: impl Fn(AgentBuilder) -> AgentBuilder + Send + Sync + 'static) -> Self {
        Self { configure: Box::new(configure), ..self }
    }

    async fn with_offered(&self, show: impl FnOnce(&Catalog) -> u8) -> u8 {
        match self.catalog.offered_to(&self.values).await {
            Ok(offered) => show(&offered),
            Err(error) => output::fail(error.cause().unwrap_or_else(|| error.to_string())),
        }
    }

    async fn dispatch(self, command: Command) -> u8 {
        match command {
            Command::List => self.with_offered(describe::list).await,
            Command::Schema { dialect } => {
                self.with_offered(|offered| describe::schema(offered, dialect)).await
            }
            Command::Check { file, update } => check::check(&self.catalog, &file, update),
            Command::Call(call) => self.call(call).await,
            Command::Run { prompt, options } => self.run_once(Task::Prompt(prompt), &options).await,
            Command::Eval(options) => self.eval(&options).await,
            Command::Runs(command) => self.runs(command).await,
            Command::Chat(options) => self.chat(&options).await,
            #[cfg(feature = "mcp")]
            Command::Mcp(options) => self.serve_mcp(options).await,
            #[cfg(feature = "serve")]
            Command::Serve(options) => self.serve_chat(options).await,
        }
    }
}

impl IntoFuture for Cli {
    type Output = ExitCode;
    type IntoFuture = BoxFuture<'static, ExitCode>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let command = match Arguments::try_parse() {
                Ok(arguments) => arguments.command,
                Err(usage) => {
                    let _ = usage.print();
                    return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
                }
            };
            process::log_to_stderr();
            // A server ends in its own way, once its calls have.
            if command.is_server() {
                return process::exit_code(self.dispatch(command).await);
            }
            process::exit_code(process::until_terminated(self.dispatch(command)).await)
        })
    }
}

impl fmt::Debug for Cli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cli").field("catalog", &self.catalog).finish_non_exhaustive()
    }
}
