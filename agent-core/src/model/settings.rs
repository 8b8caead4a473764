//! How a model is asked to generate.

use std::fmt;

use serde_json::{Map, Value};

use super::HostedTool;

/// Generation settings. One that is unset is left to the provider. The fields are for a
/// [`Model`](super::Model) to read, and each has a method to set it.
///
/// ```
/// use agent_core::Agent;
/// use agent_core::model::{Reasoning, Settings};
/// # let model = agent_core::testing::ScriptedModel::new();
///
/// let settings = Settings::new().max_tokens(2000).reasoning(Reasoning::Low);
/// assert_eq!(settings.temperature, None);
///
/// let agent = Agent::builder(model).settings(settings).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// How random the output is.
    pub temperature: Option<f64>,
    /// The most tokens of one reply.
    pub max_tokens: Option<u32>,
    /// The probability of the tokens that are sampled from.
    pub top_p: Option<f64>,
    /// The seed for sampling.
    pub seed: Option<u64>,
    /// The texts that end a reply.
    pub stop: Vec<String>,
    /// How much the model thinks.
    pub reasoning: Option<Reasoning>,
    /// How long a prompt's prefix is cached.
    pub caching: Option<Caching>,
    /// The name of the cache to use.
    pub cache_key: Option<String>,
    /// Whether one turn may hold several calls.
    pub parallel_calls: Option<bool>,
    /// Whether the provider holds the model to the schemas.
    pub strict_tools: Option<bool>,
    /// The tools that the provider runs itself.
    pub hosted_tools: Vec<HostedTool>,
    pub(crate) extras: Extras,
}

/// How much a model thinks before it answers. Where an API takes only levels or only budgets, the
/// nearest one is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reasoning {
    /// As little as the model allows.
    Off,
    /// A little: 1,024 tokens as a budget.
    Low,
    /// Some: 8,192 tokens as a budget.
    Medium,
    /// Much: 16,384 tokens as a budget.
    High,
    /// At most this many tokens.
    Budget(u32),
}

/// How long Anthropic and Bedrock keep a prompt's prefix. The other providers cache unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caching {
    /// Five minutes from the last use.
    Short,
    /// An hour, at a higher price for writing.
    Long,
}

/// What is passed to the provider unread.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Map<String, Value>,
}

// The values are often credentials.
impl fmt::Debug for Extras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.headers.iter().map(|(name, _)| name)).entries(self.body.keys()).finish()
    }
}

impl Settings {
    /// Settings that leave everything to the provider.
    pub fn new() -> Self {
        Self::default()
    }

    /// How random the output is. Zero always takes the likeliest token.
    #[must_use]
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// The most tokens that one reply may have.
    #[must_use]
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.max_tokens = Some(max_tokens);
        self
    }

    /// Samples only from the likeliest tokens, which together have this probability.
    #[must_use]
    pub fn top_p(mut self, top_p: f64) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Makes sampling repeatable, on the APIs that take a seed.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Ends a reply before any of these texts.
    #[must_use]
    pub fn stop(mut self, sequences: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.stop = sequences.into_iter().map(Into::into).collect();
        self
    }

    /// How much the model thinks before it answers.
    #[must_use]
    pub fn reasoning(mut self, reasoning: Reasoning) -> Self {
        self.reasoning = Some(reasoning);
        self
    }

    /// Asks for the tools, system prompt and history to be cached, where a provider has to be asked.
    #[must_use]
    pub fn caching(mut self, caching: Caching) -> Self {
        self.caching = Some(caching);
        self
    }

    /// Sends requests that share a prefix to the same one of OpenAI's caches.
    #[must_use]
    pub fn cache_key(mut self, key: impl Into<String>) -> Self {
        self.cache_key = Some(key.into());
        self
    }

    /// Whether one turn may hold several calls, on the APIs that can be told.
    #[must_use]
    pub fn parallel_calls(mut self, allowed: bool) -> Self {
        self.parallel_calls = Some(allowed);
        self
    }

    /// Whether the provider holds the model to each schema that its strict mode can express. Unset,
    /// it does wherever the mode is known to exist. Arguments are checked here either way.
    #[must_use]
    pub fn strict_tools(mut self, strict: bool) -> Self {
        self.strict_tools = Some(strict);
        self
    }

    /// Offers a tool that the provider runs itself.
    #[must_use]
    pub fn hosted_tool(mut self, tool: HostedTool) -> Self {
        self.hosted_tools.push(tool);
        self
    }

    /// Adds an HTTP header, in place of any other of that name. Its value is treated as a secret.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extras.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a field to the request body. An object is merged into the one already there, any other
    /// value replaces it, and `null` removes it.
    #[must_use]
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extras.body.insert(name.into(), value.into());
        self
    }
}
