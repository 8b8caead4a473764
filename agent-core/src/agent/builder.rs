//! Puts an agent together, and refuses one that could not work.

use std::fmt;
use std::sync::Arc;

use super::builtin::handoff;
use super::definition::{Agent, Definition, Options};
use super::error::BuildError;
use super::history::History;
use super::toolbox::{Offering, Toolbox};
use crate::catalog::{Catalog, CatalogError, IntoCatalog};
use crate::hook::{Attached, Hook};
use crate::model::{Model, ModelError, Settings};
use crate::provider::IntoModel;
use crate::run::Limits;

/// Made by [`Agent::builder`]. Mistakes are reported by [`build`](Self::build).
///
/// ```
/// use agent_core::Agent;
/// use agent_core::agent::Limits;
/// use agent_core::testing::ScriptedModel;
///
/// let agent = Agent::builder(ScriptedModel::new().text("Ahoy."))
///     .name("pilot")
///     .system("Answer in one word.")
///     .limits(Limits::new().cycles(10))
///     .build()?;
/// assert_eq!(agent.run("Greet me").wait()?.output, "Ahoy.");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "call `build` to get the agent"]
pub struct AgentBuilder {
    model: Result<Arc<dyn Model>, ModelError>,
    catalog: Result<Catalog, CatalogError>,
    offering: Offering,
    options: Options,
}

impl Agent {
    /// Begins an agent on a model string such as `openai/gpt-6-luna`, or on any [`Model`].
    pub fn builder(model: impl IntoModel) -> AgentBuilder {
        AgentBuilder::new(model.into_model())
    }

    /// A builder that has all that this agent was built with, to make one that differs.
    pub fn to_builder(&self) -> AgentBuilder {
        let Definition { model, toolbox, options, .. } = &*self.0;
        AgentBuilder {
            model: Ok(model.clone()),
            catalog: Ok(toolbox.own.clone()),
            offering: toolbox.offering.clone(),
            options: options.clone(),
        }
    }
}

impl AgentBuilder {
    fn new(model: Result<Arc<dyn Model>, ModelError>) -> Self {
        Self {
            model,
            catalog: Ok(Catalog::new()),
            offering: Offering::default(),
            options: Options::default(),
        }
    }

    /// Replaces the model.
    pub fn model(mut self, model: impl IntoModel) -> Self {
        self.model = model.into_model();
        self
    }

    /// Sets the system prompt.
    pub fn system(mut self, system: impl Into<String>) -> Self {
        self.options.system = system.into();
        self
    }

    /// Adds a catalog, a tool, a list of tools or a named agent.
    pub fn tools(mut self, tools: impl IntoCatalog) -> Self {
        self.catalog = self.catalog.and_then(|catalog| catalog.merge(tools));
        self
    }

    /// Names the agent, for traces and for other agents: it joins a catalog as `ask_<name>`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Tells other agents what this one is for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.options.description = Some(description.into());
        self
    }

    /// Sets how the model generates.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.options.settings = settings;
        self
    }

    /// Sets how much each run may do.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Sets how a long history is shortened.
    pub fn history(mut self, history: History) -> Self {
        self.options.history = history;
        self
    }

    /// Shortens the history to about half, by its [`History`], before a request that would have more than this
    /// many tokens. The count is the provider's last one, and an estimate for what has been added since.
    pub fn shorten_above(mut self, tokens: u64) -> Self {
        self.options.most_tokens = Some(tokens);
        self
    }

    /// Adds a hook, which covers all that the agent can reach. Hooks run in the order they were added.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.options.hooks.push(Attached::new(hook));
        self
    }

    /// Lets the model pass the conversation to a named agent, by calling `transfer_to_<name>`.
    pub fn handoff(mut self, agent: Agent) -> Self {
        self.options.handoffs.push(agent);
        self
    }

    /// Leaves a tool out of the list until the one that it is `after` has succeeded. Small models
    /// need this. It costs a miss of the prompt cache each time the list changes.
    pub fn hide_locked_tools(mut self) -> Self {
        self.offering.hides_locked = true;
        self
    }

    /// With more than `tools` tools, the model is given `search_tools` and loads only what it finds.
    /// The default is 120.
    pub fn search_above(mut self, tools: usize) -> Self {
        self.offering.search_above = tools;
        self
    }

    /// Offers this tool from the start, even when the others have to be searched for.
    pub fn always_offer(mut self, tool: impl Into<String>) -> Self {
        self.offering.pinned.push(tool.into());
        self
    }

    /// Puts prompts, replies, arguments and results into the spans. They are left out by default.
    pub fn trace_content(mut self) -> Self {
        self.options.records_content = true;
        self
    }

    /// Checks the model, the tools and the options together. Nothing is contacted.
    ///
    /// # Errors
    ///
    /// - [`BuildError::Model`] if the model string is unknown, its key is missing, or the model cannot be
    ///   sent one of the tools or settings.
    /// - [`BuildError::Catalog`] if the tools break a rule of catalogs, as two tools with one name do.
    /// - [`BuildError::Options`] if the agent's name is not valid, `always_offer` names no tool, or a limit
    ///   on cost is set for a model whose price is unknown. Also if an agent to hand off to lacks a name or a
    ///   description, or two agents that hand off to one another have one name.
    pub fn build(self) -> Result<Agent, BuildError> {
        let Self { model, catalog, offering, options } = self;
        let model = model?;
        let catalog = catalog?;
        if let Some((name, fault)) =
            options.name.as_ref().and_then(|name| Some((name, agent_text::name_fault(name)?)))
        {
            return Err(BuildError::Options(format!("{name:?} cannot be an agent's name: {fault}")));
        }
        let transfers: Result<Vec<_>, _> =
            options.handoffs.iter().map(|agent| agent.introduction().map(handoff::tool)).collect();
        let transfers = transfers.map_err(|fault| BuildError::Options(fault.into()))?;
        let toolbox = Toolbox::new(&catalog, transfers, offering)?;
        for declarations in toolbox.largest_requests() {
            model.check(declarations, &options.settings)?;
        }
        let is_guarded = catalog.is_guarded() || options.handoffs.iter().any(|agent| agent.0.is_guarded);
        let agent = Agent(Arc::new(Definition { model, toolbox, options, is_guarded }));
        let limits = &agent.0.options.limits;
        if let Some(fault) = agent.team().iter().find_map(|member| member.missing_price(limits)) {
            return Err(BuildError::Options(fault));
        }
        let mut names: Vec<&str> = agent.team().into_iter().filter_map(Agent::name).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(BuildError::Options(format!(
                "two agents that hand off to one another are named `{}`: rename one",
                pair[0]
            ))),
            None => Ok(agent),
        }
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder").field("name", &self.options.name).finish_non_exhaustive()
    }
}
