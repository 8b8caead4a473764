//! Readings of the settings that several APIs share.

use crate::model::{HostedTool, ModelError, Reasoning, WebAccess};

/// Reasoning in each of the two measures that APIs use.
pub(crate) trait Effort {
    fn level(self) -> &'static str;
    fn budget(self) -> u32;
}

impl Effort for Reasoning {
    fn level(self) -> &'static str {
        match self.budget() {
            0 => "none",
            1..4096 => "low",
            4096..12_288 => "medium",
            _ => "high",
        }
    }

    fn budget(self) -> u32 {
        match self {
            Self::Off => 0,
            Self::Low => 1024,
            Self::Medium => 8192,
            Self::High => 16_384,
            Self::Budget(tokens) => tokens,
        }
    }
}

/// The error for a hosted tool that `api` lacks, or cannot limit as asked. `offer` says what it has.
pub(crate) fn cannot_host(api: &str, tool: &HostedTool, offer: &str) -> ModelError {
    let (name, access) = match tool {
        HostedTool::WebSearch(access) => ("web_search", Some(access)),
        HostedTool::WebFetch(access) => ("web_fetch", Some(access)),
        HostedTool::CodeInterpreter => ("code_interpreter", None),
        HostedTool::FileSearch(_) => ("file_search", None),
    };
    let limits =
        if access.is_some_and(|access| *access != WebAccess::new()) { " with these limits" } else { "" };
    ModelError::configuration(format!("{api} does not have the hosted tool {name}{limits}: {offer}"))
}
