//! Amazon Bedrock's Converse API.

mod decode;
mod encode;
mod frames;
mod layout;

use serde_json::{Value, json};

use super::api::{Api, Decoder};
use super::claude::Claude;
use super::cures::{Cure, Cures, MediaLimits};
use super::wire::{Framing, Json, cannot_host, path_segment};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

pub(super) struct Bedrock {
    model: String,
    claude: Claude,
}

impl Bedrock {
    pub(super) fn new(model: &str) -> Self {
        Self { model: model.into(), claude: Claude::of(model) }
    }

    fn hosted(&self, tool: &HostedTool) -> Result<Value, ModelError> {
        if *tool == HostedTool::CodeInterpreter && self.model.contains("amazon.nova") {
            return Ok(json!({"systemTool": {"name": "nova_code_interpreter"}}));
        }
        Err(cannot_host("Bedrock", tool, "it has only code_interpreter, on Amazon Nova models"))
    }
}

impl Api for Bedrock {
    fn dialect(&self) -> Dialect {
        Dialect::Bedrock
    }

    fn is_strict(&self) -> bool {
        self.claude.has_strict_mode()
    }

    /// Claude's signed reasoning is refused by the other models behind this API.
    fn native_api(&self) -> &str {
        if self.claude.is_known() { "bedrock@claude" } else { "bedrock" }
    }

    fn route(&self, streamed: bool) -> String {
        format!(
            "model/{}/{}",
            path_segment(&self.model),
            if streamed { "converse-stream" } else { "converse" }
        )
    }

    fn check(&self, _tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        settings.hosted_tools.iter().try_for_each(|tool| self.hosted(tool).map(drop))?;
        if self.claude.is_known() { self.claude.check(settings) } else { Ok(()) }
    }

    fn foresee(&self, settings: &Settings) -> Cures {
        let is_claude = self.claude.is_known();
        // The ARN of a profile of the user's own does not say which model it is for.
        let is_unnamed = self.model.contains(":application-inference-profile/");
        let caches = is_claude || is_unnamed || self.model.contains("amazon.nova");
        let cures = if is_claude { self.claude.foresee(settings) } else { Cures::default() };
        let caches_briefly = caches && !is_unnamed && !self.claude.since(4, 5);
        cures.with_if(Cure::NoCaching, !caches).with_if(Cure::ShortCaching, caches_briefly)
    }

    fn media_limits(&self) -> MediaLimits {
        MediaLimits::CONVERSE
    }

    fn encode(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        _: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        self.write_body(request, tools, body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ConverseDecoder>::default()
    }

    fn framing(&self) -> Box<dyn Framing> {
        Box::<frames::Frames>::default()
    }
}
