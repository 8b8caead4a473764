//! What the model is asked.

use serde_json::Value;

use crate::Error;
use crate::vocabulary::guard;

/// Several times what a prompt of the most tokens takes. It saves tokenising a huge one to refuse it.
const MAX_PROMPT_BYTES: usize = 256 * 1024;

/// A request for one reply.
#[derive(Debug)]
pub struct Task {
    /// The conversation and the tools.
    pub prompt: Prompt,
    /// Which calls the reply may make.
    pub calls: Calls,
    /// Whether one reply may make several calls.
    pub parallel_calls: bool,
    /// The most tokens of the reply, if not the default.
    pub max_tokens: Option<u32>,
    /// Texts at which the reply ends.
    pub stop: Vec<String>,
    /// Without one the output is greedy.
    pub temperature: Option<f64>,
    /// The share of the probability that sampling draws from.
    pub top_p: Option<f64>,
    /// Makes sampling repeatable.
    pub seed: Option<u64>,
}

/// The variables of the chat template, with every control marker in them disarmed.
#[derive(Debug)]
pub struct Prompt(pub(crate) String);

/// Which calls a reply may make.
#[derive(Debug, PartialEq, Eq)]
pub enum Calls {
    /// The model decides.
    Auto,
    /// It makes none.
    None,
    /// It calls some tool.
    Required,
    /// It calls this tool, once.
    Tool(String),
}

impl Prompt {
    /// Takes an object with `messages` and `tools`, as the `transformers` library gives it to a template.
    pub fn new(variables: &Value) -> Result<Self, Error> {
        let text = variables.to_string();
        if text.len() > MAX_PROMPT_BYTES {
            return Err(Error::overflow(text.len(), MAX_PROMPT_BYTES, "bytes"));
        }
        // Guarding the JSON as a whole reaches every key and string at any depth, so none can be forgotten.
        Ok(Self(guard(&text)))
    }
}

impl Task {
    /// The start of the reply, where the model has no say in it. Each ends at a boundary between tokens.
    pub(crate) fn opening(&self) -> String {
        match &self.calls {
            Calls::Required => "<tool_call>\n{\"name\": \"".into(),
            Calls::Tool(name) => {
                let name = guard(&Value::from(name.as_str()).to_string());
                format!("<tool_call>\n{{\"name\": {name}, \"arguments\":")
            }
            Calls::Auto | Calls::None => String::new(),
        }
    }

    /// After a call that was asked for by name, the model could go on to call another tool.
    pub(crate) fn ends_after_one_call(&self) -> bool {
        matches!(self.calls, Calls::Tool(_)) || !self.parallel_calls
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_marker_survives_in_any_key_or_string() {
        let marker = "<|end_of_text|>";
        let variables = json!({"messages": [{"content": marker}], "tools": [{marker: {"enum": [marker]}}]});
        let Prompt(text) = Prompt::new(&variables).unwrap();
        assert!(!text.contains(marker));
        assert_eq!(text.matches(&guard(marker)).count(), 3);
    }
}
