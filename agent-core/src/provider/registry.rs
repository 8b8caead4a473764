//! What a model string means.

use std::sync::Arc;

use crate::model::{Model, ModelError};

/// Each prefix, the cargo feature that brings it, and a current model. Messages show these, and a test
/// holds the manual to them.
const PREFIXES: [(&str, &str, &str); 7] = [
    ("openai", "openai", "gpt-6-luna"),
    ("openai-chat", "openai", "gpt-6-luna"),
    ("anthropic", "anthropic", "claude-haiku-5-5"),
    ("gemini", "gemini", "gemini-3.8-flash"),
    ("bedrock", "bedrock", "us.amazon.nova-2-lite-v1:0"),
    ("ollama", "openai", "granite4"),
    ("local", "local", "ibm-granite/granite-4.0-350m"),
];

/// A model string with a known prefix.
pub(super) struct ModelString<'a> {
    pub(super) prefix: &'static str,
    /// Empty only for `local`.
    pub(super) id: &'a str,
    feature: &'static str,
}

impl<'a> ModelString<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, ModelError> {
        let (typed, id) = text.trim().split_once('/').unwrap_or((text.trim(), ""));
        match PREFIXES.iter().find(|(prefix, ..)| prefix.eq_ignore_ascii_case(typed)) {
            Some(&(prefix, feature, _)) if !id.is_empty() || prefix == "local" => {
                Ok(Self { prefix, id, feature })
            }
            Some((prefix, _, example)) => Err(ModelError::configuration(format!(
                "the model string {text:?} names no model: write one after the provider, as in \"{prefix}/{example}\""
            ))),
            None => {
                let prefixes = PREFIXES.map(|(prefix, ..)| prefix);
                let guess = agent_text::nearest(typed, prefixes).filter(|_| !id.is_empty());
                let guess = guess.map(|prefix| format!(" (did you mean {:?}?)", format!("{prefix}/{id}")));
                let fault = match text.trim() {
                    "" => "the model string is empty".to_owned(),
                    _ => format!("unknown model {text:?}{}", guess.unwrap_or_default()),
                };
                Err(ModelError::configuration(format!(
                    "{fault}: write \"local\" or PROVIDER/MODEL, where PROVIDER is one of {}",
                    prefixes.join(", "),
                )))
            }
        }
    }

    pub(super) fn missing_feature(&self) -> ModelError {
        let Self { prefix, feature, .. } = self;
        ModelError::configuration(format!(
            "this program was built without {prefix} models: enable the `{feature}` feature of agent-core"
        ))
    }
}

pub(super) fn model(text: &str) -> Result<Arc<dyn Model>, ModelError> {
    let parsed = ModelString::parse(text)?;
    #[cfg(feature = "local")]
    if parsed.prefix == "local" {
        let rest = Some(parsed.id).filter(|id| !id.is_empty());
        return Ok(Arc::new(crate::local::Local::from_model_string(rest)?));
    }
    #[cfg(feature = "_http")]
    if parsed.prefix != "local" {
        return Ok(Arc::new(super::HttpModel::builder(text).build()?));
    }
    Err(parsed.missing_feature())
}
