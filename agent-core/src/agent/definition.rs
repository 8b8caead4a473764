//! What an agent is made of.

use std::fmt;
use std::sync::Arc;

use super::history::History;
use super::toolbox::Toolbox;
use crate::catalog::Catalog;
use crate::hook::Attached;
use crate::model::{Model, Settings};
use crate::run::Limits;
use crate::tool::ToolSpec;

/// A model with tools and instructions. It never changes, is cheap to clone, and serves any number
/// of runs at once: history belongs to a run or a [`Conversation`](crate::Conversation).
///
/// ```no_run
/// use agent_core::{Agent, tool, tools};
///
/// /// Multiply two numbers.
/// #[tool(read_only)]
/// fn multiply(a: f64, b: f64) -> f64 { a * b }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("openai/gpt-6-luna").system("Never calculate yourself.").tools(tools![multiply]).build()?;
/// let result = agent.run("What is 149.5 times 250?").await?;
/// println!("{} in {} cycles", result.output, result.metrics.total_cycles);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Agent(pub(super) Arc<Definition>);

pub(super) struct Definition {
    pub(super) model: Arc<dyn Model>,
    pub(super) toolbox: Toolbox,
    pub(super) options: Options,
    /// Its catalog is guarded, or that of an agent that it can hand off to.
    pub(super) is_guarded: bool,
}

/// What a builder is told and an agent keeps as it is.
#[derive(Clone, Default)]
pub(super) struct Options {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    pub(super) system: String,
    pub(super) settings: Settings,
    pub(super) limits: Limits,
    pub(super) history: History,
    pub(super) most_tokens: Option<u64>,
    pub(super) hooks: Vec<Attached>,
    pub(super) handoffs: Vec<Agent>,
    pub(super) records_content: bool,
}

impl Agent {
    /// The name that it was built with.
    pub fn name(&self) -> Option<&str> {
        self.0.options.name.as_deref()
    }

    /// The tools of this agent, and then those of each that it can hand off to.
    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.team().into_iter().flat_map(|agent| agent.0.toolbox.catalog.specs())
    }

    /// The name and description by which another agent knows this one.
    pub(super) fn introduction(&self) -> Result<(&str, &str), &'static str> {
        let description = self.0.options.description.as_deref().filter(|text| !text.trim().is_empty());
        self.name()
            .zip(description)
            .ok_or("an agent that others use needs both `.name(..)` and `.description(..)`")
    }

    /// This agent's catalog, and those of the agents that it can ask or hand off to, by their paths.
    pub(super) fn catalogs(&self) -> Vec<(String, Catalog)> {
        let mut all = Vec::new();
        for (position, agent) in self.team().into_iter().enumerate() {
            let path = agent.name().filter(|_| position > 0).unwrap_or_default();
            let catalog = &agent.0.toolbox.catalog;
            all.push((path.to_owned(), catalog.clone()));
            for entry in catalog.entries() {
                let inner = entry.within.iter().cloned();
                all.extend(
                    inner.map(|(inner, catalog)| (format!("{path}/{}/{inner}", entry.spec.name), catalog)),
                );
            }
        }
        all
    }

    /// This agent, and every one that a conversation can be handed on to from it.
    pub(super) fn team(&self) -> Vec<&Self> {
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

/// What an evaluation has to know.
#[cfg(feature = "eval")]
impl Agent {
    pub(crate) fn model_name(&self) -> &str {
        self.0.model.name()
    }

    pub(crate) fn system(&self) -> &str {
        &self.0.options.system
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<crate::catalog::Entry>> {
        self.team().into_iter().flat_map(|agent| agent.0.toolbox.catalog.entries())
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
