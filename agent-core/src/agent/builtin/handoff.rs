//! Passing the conversation to another agent: `transfer_to_<name>`.

use std::future::ready;

use serde::de::IgnoredAny;
use serde_json::json;

use super::{Link, introduction};
use crate::agent::{Agent, BuildError};
use crate::run::Effect;
use crate::tool::{DynamicTool, ToolOutput};

pub(in crate::agent) fn tool(agent: &Agent) -> Result<DynamicTool, BuildError> {
    let (name, purpose) = introduction(agent).map_err(|fault| BuildError::Options(fault.into()))?;
    let description =
        format!("Hand the conversation over to {name}, who answers the user from then on. {purpose}");
    let spec = super::spec(&format!("transfer_to_{name}"), &description, json!({ "properties": {} }));
    let name = name.to_owned();
    Ok(DynamicTool::new(spec, move |_: IgnoredAny, ctx| {
        ready(Link::of(&ctx).map(|link| {
            link.cause(Effect::Handoff(name.clone()));
            ToolOutput::text(format!("The conversation now belongs to {name}."))
        }))
    }))
}
