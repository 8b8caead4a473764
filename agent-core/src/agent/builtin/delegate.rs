//! An agent as a tool: `ask_<name>`.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::{Link, introduction};
use crate::agent::driver::drive;
use crate::agent::host::{Host, Wishes};
use crate::agent::{Agent, Event};
use crate::catalog::{CatalogError, Entries, Entry, IntoCatalog};
use crate::message::Content;
use crate::run::{Conversation, Fact, State, Stop};
use crate::tool::{DynamicTool, Role, RunFolder, ToolContext, ToolError, ToolOutput, ToolSpec};

/// Lets the agent's own limit on time come first, since that says more than a timeout does.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Request {
    prompt: String,
}

impl IntoCatalog for &Agent {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        self.clone().into_catalog()
    }
}

impl IntoCatalog for Agent {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        let tool = format!("ask_{}", self.name().unwrap_or("<name>"));
        let refuse = |reason: &str| CatalogError::Spec { tool: tool.clone(), reason: reason.to_owned() };
        let (_, description) = introduction(&self).map_err(refuse)?;
        let about = "What to ask, with all that the agent needs to know: it cannot see this conversation.";
        let prompt = json!({ "type": "string", "minLength": 1, "description": about });
        let schema = json!({ "type": "object", "properties": { "prompt": prompt }, "required": ["prompt"] });
        let mut spec = ToolSpec::new(&tool, description, schema).with_retries(0);
        spec = spec.with_timeout(self.0.options.limits.time + GRACE);
        spec.role = Role::Delegate;
        let team = self.team();
        spec.needs = team.iter().flat_map(|agent| &agent.0.toolbox.needs).map(|(need, _)| *need).collect();
        if team.iter().flat_map(|agent| agent.0.toolbox.catalog.specs()).all(ToolSpec::is_read_only) {
            spec = spec.read_only();
        }
        let within = self.catalogs();
        let tool = DynamicTool::new(spec, move |Request { prompt }, ctx| ask(self.clone(), prompt, ctx));
        Ok(Entries(vec![Arc::new(Entry::new(Arc::new(tool))?.around(within))]))
    }
}

async fn ask(agent: Agent, prompt: String, ctx: ToolContext) -> Result<ToolOutput, ToolError> {
    // There is none when the host, the command line or an MCP client calls the tool.
    let link = Link::of(&ctx).ok().cloned();
    let (mut scope, mut limits) = (ctx.scope().clone(), agent.0.options.limits);
    let wishes = Wishes { suspends: link.as_ref().is_some_and(|link| link.suspends), ..Wishes::default() };
    if let Some(fault) = wishes.fault(&agent, &scope) {
        return Err(ToolError::hidden(fault));
    }
    if let Some(link) = &link {
        let too_deep =
            || ToolError::forbidden("Agents are nested too deeply to ask another. Answer without it.");
        limits = limits.within(link.allowance.ok_or_else(too_deep)?);
    }
    let journal = link.as_ref().and_then(|link| link.journal.clone());
    let (state, first) = match link.as_ref().and_then(|link| link.left().1.take()) {
        Some(begun) => (*begun, vec![Fact::Resumed]),
        None => {
            let (id, prompt) = (ctx.key.nested(), vec![Content::Text(prompt)]);
            if let Some(journal) = &journal {
                journal.nest(id, limits, &prompt).await.map_err(ToolError::hidden)?;
            }
            (State::new(id, limits, Conversation::new(), prompt), Vec::new())
        }
    };
    scope.folder.get_or_insert_with(|| Arc::new(RunFolder::new(state.id, None)));
    scope.run_id.get_or_insert_with(|| state.id.to_string());
    let (call_id, name) = (ctx.call_id().unwrap_or_default(), agent.name().unwrap_or_default());
    let events = link.as_ref().map(|link| link.events.nested(call_id, name)).unwrap_or_default();
    let host = Host::new(agent, scope, events, state.conversation.kept.clone(), wishes, journal);

    let mut run = Delegated { state, link };
    let stop = drive(&host, &mut run.state, first).await;
    host.events.send(|| Event::finished(&run.state, stop)).await;
    if let (Stop::Suspended, Some(link)) = (stop, &run.link) {
        link.is_parked.store(true, Ordering::Relaxed);
    }
    if stop == Stop::Finished {
        return Ok(ToolOutput::text(&run.state.text));
    }
    let error = ToolError::failed(format!("The agent stopped without an answer, because {stop}."));
    Err(match run.state.halt.as_ref().and_then(|halt| halt.reason.as_deref()) {
        Some(reason) => error.with_source(reason),
        None => error,
    })
}

/// Leaves the run with its caller even when it is dropped, so that what it used is counted.
struct Delegated {
    state: State,
    link: Option<Arc<Link>>,
}

impl Drop for Delegated {
    fn drop(&mut self) {
        if let Some(link) = &self.link {
            link.left().1 = Some(Box::new(self.state.take()));
        }
    }
}
