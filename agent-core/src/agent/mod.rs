//! A model, its tools and its instructions, and the runs that put them to work.

mod ask;
mod builder;
mod builtin;
mod call;
mod driver;
mod error;
mod event;
mod history;
mod hook;
mod host;
mod plan;
mod relay;
#[cfg(feature = "_remote")]
pub(crate) mod remote;
mod run;
mod saving;
mod stream;
mod telemetry;
mod toolbox;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use self::builder::{AgentBuilder, BuildError};
pub use self::error::{RunError, RunErrorKind};
pub use self::event::Event;
pub use self::history::History;
use self::hook::AnyHook;
pub use self::hook::{Flow, Hook, RequestDraft, RunInfo};
use self::plan::{Plan, Saving};
pub use self::run::Run;
pub use self::stream::RunStream;
use self::toolbox::Toolbox;
use crate::model::{Model, Settings};
use crate::provider::IntoModel;
pub use crate::run::{
    CallRecord, CallStatus, Conversation, ConversationError, Decided, Limits, Metrics, RunResult, Stop,
    ToolUsage,
};
use crate::store::Runs;

/// A model with tools and instructions. It never changes, is cheap to clone, and serves any number
/// of runs at once: history belongs to a run or a [`Conversation`].
///
/// ```no_run
/// use agent_core::{Agent, tool, tools};
///
/// /// Multiply two numbers.
/// #[tool(read_only)]
/// fn multiply(a: f64, b: f64) -> f64 { a * b }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("openai/gpt-4o-mini").system("Never calculate yourself.").tools(tools![multiply]).build()?;
/// let result = agent.run("What is 149.5 times 250?").await?;
/// println!("{} in {} cycles", result.output, result.metrics.total_cycles);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Agent(Arc<Inner>);

struct Inner {
    model: Arc<dyn Model>,
    toolbox: Toolbox,
    options: Options,
    /// Of every catalog that a run can reach. Made when the first run is saved.
    snapshots: OnceLock<Arc<BTreeMap<String, serde_json::Value>>>,
}

/// What a builder is told and an agent keeps as it is.
#[derive(Default)]
struct Options {
    name: Option<String>,
    description: Option<String>,
    system: String,
    settings: Settings,
    limits: Limits,
    history: History,
    hooks: Vec<Box<dyn AnyHook>>,
    handoffs: Vec<Agent>,
    records_content: bool,
}

impl Agent {
    /// Begins an agent on a model string such as `openai/gpt-4o-mini`, or on any [`Model`].
    pub fn builder(model: impl IntoModel) -> AgentBuilder {
        AgentBuilder::new(model.into_model())
    }

    /// Begins a run that answers `prompt`. Add what it needs, then await it.
    pub fn run<'c>(&self, prompt: impl Into<String>) -> Run<'c> {
        Run::new(Plan::new(self.clone(), prompt.into()))
    }

    /// Goes on with a saved run that was suspended, failed or lost its process. Supply its trusted
    /// values again. A run that has ended only gives its result.
    pub fn resume<'c>(&self, runs: &Runs, run_id: impl Into<String>) -> Run<'c> {
        let saving = Saving { runs: Some(runs.clone()), conversation: None, resumed: Some(run_id.into()) };
        Run::new(Plan { saving, ..Plan::new(self.clone(), String::new()) })
    }

    /// The name that it was built with.
    pub fn name(&self) -> Option<&str> {
        self.0.options.name.as_deref()
    }

    /// This agent, and every one that a conversation can be handed on to from it.
    fn team(&self) -> Vec<&Self> {
        let mut team = vec![self];
        let mut next = 0;
        while let Some(&agent) = team.get(next) {
            for other in &agent.0.options.handoffs {
                if !team.iter().any(|known| Arc::ptr_eq(&known.0, &other.0)) {
                    team.push(other);
                }
            }
            next += 1;
        }
        team
    }
}

// Settings can hold headers with credentials, so they are left out.
impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("name", &self.name())
            .field("model", &self.0.model.name())
            .field("tools", &self.0.toolbox.catalog)
            .finish_non_exhaustive()
    }
}
