//! Passing the conversation to another agent: `transfer_to_<name>`.

use std::future::ready;

use serde::de::IgnoredAny;
use serde_json::json;

use crate::catalog::Effect;
use crate::tool::{DynamicTool, Role, ToolOutput, ToolSpec};

pub(in crate::agent) fn tool((name, purpose): (&str, &str)) -> DynamicTool {
    let description =
        format!("Hand the conversation over to {name}, who answers the user from then on. {purpose}");
    let spec =
        ToolSpec::new(format!("transfer_to_{name}"), description, json!({ "properties": {} })).read_only();
    let name = name.to_owned();
    let tool = DynamicTool::new(spec, move |_: IgnoredAny, ctx| {
        ready(ctx.run().map(|run| {
            run.effect(Effect::Handoff(name.clone()));
            ToolOutput::text(format!("The conversation now belongs to {name}."))
        }))
    });
    tool.with_role(Role::Handoff)
}
