//! The commands and their flags.

use std::path::PathBuf;

use agent_core::model::Dialect;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use super::eval::EvalOptions;
use super::saved::RunsCommand;

/// Lists and calls this program's tools, or lets a model use them.
#[derive(Parser)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the tools.
    List,
    /// Print what each tool declares, as JSON.
    Schema {
        /// Print each declaration as it goes on this wire.
        #[arg(long, value_parser = wire())]
        dialect: Option<Wire>,
    },
    /// Compare the tools with a saved snapshot, and fail if a change would break a caller.
    Check {
        /// The snapshot.
        file: PathBuf,
        /// Save the tools as they are now, and so accept the changes.
        #[arg(long)]
        update: bool,
    },
    /// Call one tool, and print its result as JSON.
    Call(CallOptions),
    /// Let a model answer a prompt with the tools.
    Run {
        /// What to ask.
        prompt: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// List, decide about, resume and delete the runs that `run --store` saved.
    #[command(subcommand)]
    Runs(RunsCommand),
    /// Talk with a model that has the tools. Ctrl-C cancels a turn, and Ctrl-D ends the chat.
    Chat(AgentOptions),
    /// Measure how well a model uses the tools, on a file of cases.
    Eval(EvalOptions),
    /// Serve the tools over MCP, on stdio unless `--http` is given.
    #[cfg(feature = "mcp")]
    Mcp(super::mcp::McpOptions),
    /// Serve a chat backend, and a page that chats and calls the tools.
    #[cfg(feature = "serve")]
    Serve(super::serve::ServeOptions),
}

impl Command {
    pub(super) fn is_server(&self) -> bool {
        match self {
            #[cfg(feature = "mcp")]
            Self::Mcp(_) => true,
            #[cfg(feature = "serve")]
            Self::Serve(_) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Wire {
    Mcp,
    Provider(Dialect),
}

fn wire() -> impl TypedValueParser<Value = Wire> {
    let names = std::iter::once("mcp").chain(Dialect::ALL.iter().map(|dialect| dialect.name()));
    PossibleValuesParser::new(names).map(|name| name.parse().map_or(Wire::Mcp, Wire::Provider))
}

#[derive(Args)]
pub(super) struct CallOptions {
    /// The tool.
    pub(super) name: String,
    /// Its arguments as a JSON object, or `-` to read them from stdin.
    #[arg(default_value = "{}")]
    pub(super) json: String,
    /// Approve the call, if it needs approval.
    #[arg(long)]
    pub(super) yes: bool,
    /// Whose the call is.
    #[arg(long, value_name = "NAME")]
    pub(super) owner: Option<String>,
}

#[derive(Args)]
pub(super) struct AgentOptions {
    /// A model string, such as `openai/gpt-6-luna`, `ollama/granite4` or `local`.
    #[arg(long, env = "AGENT_MODEL")]
    pub(super) model: String,
    /// A paragraph to add to the agent's system prompt.
    #[arg(long)]
    pub(super) system: Option<String>,
    /// Approve every call that needs approval.
    #[arg(long)]
    pub(super) yes: bool,
}

#[derive(Args)]
pub(super) struct RunOptions {
    #[command(flatten)]
    pub(super) agent: AgentOptions,
    /// Print the answer as it is generated.
    #[arg(long)]
    pub(super) stream: bool,
    /// Print the answer, the calls and the metrics as JSON, also when the run fails.
    #[arg(long)]
    pub(super) json: bool,
    /// Record the run in this SQLite file or at this `postgres://` URL, so that it can wait for a person and survive a crash.
    #[arg(long, value_name = "FILE|URL")]
    pub(super) store: Option<PathBuf>,
    /// Whose run it is.
    #[arg(long, requires = "store")]
    pub(super) owner: Option<String>,
}
