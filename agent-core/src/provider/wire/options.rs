//! The parts of a request that several APIs share.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Json;
use crate::model::dialect::Wire;
use crate::model::{HostedTool, ModelError, Reasoning, Request, Settings, WebAccess};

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

/// Writes `tools`, ours and then the hosted ones, and says whether there were any.
pub(crate) fn write_tools(
    body: &mut Json,
    own: &[&Wire],
    settings: &Settings,
    declare: impl Fn(&HostedTool) -> Result<Value, ModelError>,
) -> Result<bool, ModelError> {
    if own.is_empty() && settings.hosted_tools.is_empty() {
        return Ok(false);
    }
    body.key("tools").array(|list| {
        own.iter().for_each(|tool| _ = list.raw(&tool.json));
        settings.hosted_tools.iter().try_for_each(|tool| declare(tool).map(|tool| _ = list.value(tool)))
    })?;
    Ok(true)
}

pub(crate) fn is_azure(host: &str) -> bool {
    [".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"]
        .iter()
        .any(|end| host.ends_with(end))
}

/// A model's id as one segment of a URL's path.
pub(crate) fn path_segment(id: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(id, RESERVED).to_string()
}

impl Request<'_> {
    pub(crate) fn system_prompt(&self) -> Option<&str> {
        Some(self.system).filter(|system| !system.trim().is_empty())
    }
}

impl Settings {
    pub(crate) fn stop_sequences(&self) -> Option<&[String]> {
        Some(self.stop.as_slice()).filter(|stop| !stop.is_empty())
    }
}
