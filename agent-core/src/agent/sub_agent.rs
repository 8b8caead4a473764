//! An agent as a tool: `ask_<name>`.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::definition::Agent;
use super::driver::drive;
use super::env::{RunEnv, RunOptions};
use super::event::Events;
use super::handle::CallHandle;
use crate::catalog::{CatalogError, Entries, Entry, IntoCatalog, Link};
use crate::message::Content;
use crate::run::{Conversation, Fact, Prompt, State, Stop};
use crate::tool::{DynamicTool, Outcome, Role, RunFolder, ToolContext, ToolError, ToolOutput, ToolSpec};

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
        let (_, description) = self.introduction().map_err(refuse)?;
        let about = "What to ask, with all that the agent needs to know: it cannot see this conversation.";
        let prompt = json!({ "type": "string", "minLength": 1, "description": about });
        let schema = json!({ "type": "object", "properties": { "prompt": prompt }, "required": ["prompt"] });
        let mut spec = ToolSpec::new(&tool, description, schema).with_retries(0);
        spec = spec.with_timeout(self.0.options.limits.time + GRACE);
        let team = self.team();
        if team.iter().flat_map(|agent| agent.0.toolbox.catalog.specs()).all(ToolSpec::is_read_only) {
            spec = spec.read_only();
        }
        let under_hooks = |agent: &&Agent| {
            agent.0.toolbox.catalog.under(&agent.0.options.hooks).under(&self.0.options.hooks)
        };
        let callees = team.iter().map(under_hooks).collect();
        let within = self.catalogs();
        let tool = DynamicTool::new(spec, move |Request { prompt }, ctx| ask(self.clone(), prompt, ctx));
        let mut entry = Entry::new(Arc::new(tool.with_role(Role::SubAgent)))?;
        entry.callees = callees;
        entry.within = within;
        Ok(Entries::unguarded(vec![Arc::new(entry)]))
    }
}

async fn ask(agent: Agent, prompt: String, ctx: ToolContext) -> Outcome {
    let link =
        ctx.link().ok_or_else(|| ToolError::hidden("an agent was asked outside the path of a call"))?;
    // There is none when the host, the command line or an MCP client calls the tool.
    let handle = link.run.as_deref().and_then(|run| (run as &dyn Any).downcast_ref::<CallHandle>());
    // Only for the model's own call can the outer run keep this one, and wait with it.
    let keeper = handle.filter(|_| !link.is_inner);
    let options = RunOptions {
        suspends: keeper.is_some_and(|keeper| keeper.env.options.suspends),
        travels: keeper.and_then(|keeper| keeper.env.options.travels),
        ..RunOptions::default()
    };
    if let Some(fault) = options.fault(&agent, &link.hooks, ctx.scope()) {
        return Err(ToolError::hidden(fault));
    }
    let mut limits = agent.0.options.limits;
    if let Some(handle) = handle {
        limits = limits.within(handle.progress().inner_calls.allowance_for_agent()?);
    }
    let journal = keeper.and_then(|keeper| keeper.env.journal.clone());
    let (state, mut first) = match keeper.and_then(|keeper| keeper.progress().delegated.take()) {
        Some(begun) => (*begun, vec![Fact::Resumed]),
        None => {
            let id = ctx.key.nested();
            let prompt = vec![Content::Text(prompt)];
            if let Some(journal) = &journal {
                journal.nest(id, limits, &prompt).await.map_err(ToolError::hidden)?;
            }
            (State::new(id, limits, Conversation::new(), prompt), Vec::new())
        }
    };
    if !state.is_guarded && (link.guard.is_some() || agent.0.is_guarded) {
        // First, since the calls of an open turn are judged by what has been read when the guard begins.
        first.extend(link.guard.as_ref().map(|guard| Fact::Read(guard.so_far().without_typed())));
        first.push(Fact::Guarded(if state.is_fresh() { Prompt::Delegated } else { Prompt::Absent }));
    }
    first.extend(Some(link.approvals().clone()).filter(|approvals| !approvals.is_empty()).map(Fact::Granted));

    let mut scope = ctx.scope().clone();
    scope.folder.get_or_insert_with(|| Arc::new(RunFolder::new(state.id, None)));
    scope.run_id.get_or_insert_with(|| state.id.to_string());
    let events = handle.map(|handle| events_of(&agent, handle, link, &ctx)).unwrap_or_default();
    let asked_by = Some(ctx.clone());
    let env = Arc::new(RunEnv { journal, asked_by, ..RunEnv::new(agent, scope, events, options) });

    let mut run = Delegated { state, link, handle };
    let stop = drive(&env, &mut run.state, first).await;
    env.events.finish(&run.state, stop, None).await;
    match (stop, keeper) {
        (Stop::Finished, _) => Ok(ToolOutput::text(&run.state.text)),
        (Stop::Suspended, Some(keeper)) => {
            keeper.progress().is_parked = true;
            Ok(ToolOutput::default())
        }
        _ => {
            let error = ToolError::failed(format!("The agent stopped without an answer, because {stop}."));
            Err(match run.state.halt.as_ref().and_then(|halt| halt.reason.as_deref()) {
                Some(reason) => error.with_source(reason),
                None => error,
            })
        }
    }
}

fn events_of(agent: &Agent, handle: &CallHandle, link: &Link, ctx: &ToolContext) -> Events {
    let mut events =
        handle.env.events.nested(ctx.call_id().unwrap_or_default(), agent.name().unwrap_or_default());
    // What the agent says becomes the call's result, which no stream may have before the hooks.
    events.is_muted |= link.hooks.any(|attached| attached.may_hide_results || attached.may_hide_replies);
    events
}

/// Leaves the run with its caller even when it is dropped, so that what it used is counted.
struct Delegated<'a> {
    state: State,
    link: &'a Link,
    handle: Option<&'a CallHandle>,
}

impl Drop for Delegated<'_> {
    fn drop(&mut self) {
        self.link.approvals().extend(self.state.conversation.approved().clone());
        self.link.guard.iter().for_each(|guard| guard.own().add(self.state.conversation.reading()));
        match self.handle {
            Some(handle) if self.link.is_inner => handle.progress().inner_calls.count_agent(&self.state),
            Some(handle) => handle.progress().delegated = Some(Box::new(self.state.take())),
            None => {}
        }
    }
}
