//! The ways to reach the desk's tools.

pub mod agent;
pub mod chat;
pub mod cli;
pub mod direct;
pub mod mcp;
pub mod sdk;
#[cfg(feature = "temporal")]
pub mod temporal;

use agent_core::tool::Cancel;
use serde_json::Value;

pub trait Path {
    /// All that a caller is told about the tools.
    async fn listing(&self) -> String;

    async fn call(&self, call: Call) -> Seen;
}

pub struct Call {
    pub tool: &'static str,
    pub arguments: &'static str,
    /// What a person says, if one is asked.
    pub approves: bool,
    pub cancel: Cancel,
}

#[derive(Default)]
pub struct Seen {
    /// The call's output, or its error as a model reads it.
    pub text: String,
    /// Every request, event and reply that left the process.
    pub all: String,
}

impl Seen {
    pub fn outcome(&self) -> Result<String, String> {
        match self.text.parse::<Value>().unwrap_or_default()["kind"].as_str() {
            Some(kind) => Err(kind.to_owned()),
            None => Ok(self.text.clone()),
        }
    }
}

/// The arguments of `run_code` for a script that makes one call, and returns its output or its error's kind.
pub fn script(tool: &str, arguments: &str) -> String {
    let code = format!(
        "if (!Object.keys(tools).includes('{tool}')) return {{ kind: 'not_found' }};
         try {{ return await tools.{tool}({arguments}) }} catch (error) {{ return {{ kind: error.kind, error: error.message }} }}"
    );
    serde_json::json!({ "code": code }).to_string()
}
