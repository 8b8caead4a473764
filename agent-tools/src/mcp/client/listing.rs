//! Turns a server's list of tools into a catalog.

use std::collections::HashSet;
use std::sync::Arc;

use agent_core::Catalog;
use agent_core::catalog::CatalogError;
use agent_core::tool::{DynamicTool, ToolSpec};
use agent_text::terminal::one_line;
use rmcp::ServiceError;
use rmcp::model::{ClientRequest, ErrorCode, ListToolsRequest, PaginatedRequestParams};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::call::RemoteTool;
use super::connection::Connection;
use super::error::chain;
use super::links;
use super::upstream::Upstream;
use crate::mcp_declaration::repoint;

const MOST_PAGES: usize = 1_000;
const MOST_TOOLS: usize = 10_000;

pub(super) struct Listing {
    pub(super) catalog: Catalog,
    pub(super) skipped: Vec<CatalogError>,
    /// What is wrong with the names that a configuration file gives.
    pub(super) mistake: Option<String>,
}

pub(super) async fn list(
    upstream: &Arc<Upstream>,
    connection: &Connection,
    deadline: Instant,
) -> Result<Listing, String> {
    let remote = &connection.remote;
    let late = |_| format!("it did not list its tools within {:?}", remote.start_timeout);
    let mut tools = Vec::new();
    let mut skipped = Vec::new();
    let mut names = HashSet::new();
    let all = timeout_at(deadline, pages(connection)).await.map_err(late)??;
    let reader = links::reader_name(connection).filter(|name| !all.iter().any(|it| it["name"] == **name));
    let listed: Vec<&str> =
        all.iter().filter_map(|declared| declared["name"].as_str()).chain(reader.as_deref()).collect();
    let mistake = remote.selection.mistake(&listed);
    for declared in all {
        let name = declared["name"].as_str().unwrap_or_default().to_owned();
        if !remote.selection.offers(&name) {
            continue;
        }
        let tool = Arc::new(tool(upstream, &name, declared));
        // One tool that cannot be used is no reason to go without the others.
        match Catalog::new().merge(tool.clone()) {
            Ok(_) if names.insert(name.clone()) => tools.push(tool),
            Ok(_) => skipped.push(CatalogError::Duplicate { tool: name }),
            Err(error) => skipped.push(error),
        }
    }
    let reader = reader.filter(|name| remote.selection.offers(name));
    tools.extend(reader.map(|name| Arc::new(links::reader(upstream, &name))));
    for error in &skipped {
        tracing::warn!(
            server = remote.name,
            "an MCP tool is left out: {}",
            one_line(&error.to_string(), 400)
        );
    }
    Ok(Listing { catalog: Catalog::new().merge(tools).map_err(|error| error.to_string())?, skipped, mistake })
}

/// As plain JSON, because the SDK's own types refuse a whole page for one odd tool.
async fn pages(connection: &Connection) -> Result<Vec<Value>, String> {
    let offers_tools = connection.peer.peer_info().is_some_and(|info| info.capabilities.tools.is_some());
    let mut tools = Vec::new();
    let mut cursor = None;
    let mut cursors = HashSet::new();
    while cursors.len() < MOST_PAGES && tools.len() <= MOST_TOOLS {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let mut page = match connection.peer.send_request(ClientRequest::ListToolsRequest(request)).await {
            Ok(page) => serde_json::to_value(page).unwrap_or_default(),
            Err(ServiceError::McpError(error))
                if error.code == ErrorCode::METHOD_NOT_FOUND && !offers_tools =>
            {
                return Ok(tools);
            }
            Err(error) => return Err(format!("it did not list its tools: {}", chain(&error))),
        };
        let Some(Value::Array(listed)) = page.get_mut("tools").map(Value::take) else {
            return Err("its answer to tools/list has no list of tools".into());
        };
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        match &cursor {
            Some(next) if cursors.insert(next.clone()) => tools.extend(listed),
            // An empty cursor is valid, but some servers write it for none, and have now begun again.
            Some(next) if next.is_empty() => return Ok(tools),
            Some(_) => return Err("its list of tools goes in a circle: a cursor came twice".into()),
            None if tools.len() + listed.len() > MOST_TOOLS => break,
            None => return Ok([tools, listed].into_iter().flatten().collect()),
        }
    }
    Err(format!("its list has more than {MOST_PAGES} pages or {MOST_TOOLS} tools"))
}

fn tool(upstream: &Arc<Upstream>, name: &str, declared: Value) -> DynamicTool {
    let remote = &upstream.remote;
    let description = ["description", "title"].iter().find_map(|key| declared[key].as_str());
    let input = declared.get("inputSchema").cloned().unwrap_or_else(|| json!({ "type": "object" }));
    let mut spec = remote.limited(ToolSpec::new(name, description.unwrap_or_default(), input));

    let says = |hint: &str| declared["annotations"][hint] == true;
    if remote.is_trusted && says("readOnlyHint") {
        spec = spec.read_only();
    } else if says("destructiveHint") {
        // A warning grants nothing, so it needs no trust.
        spec = spec.destructive();
    } else if !says("readOnlyHint") && declared["annotations"]["destructiveHint"] != false {
        // MCP takes a missing hint as true. It stays out of the spec, which snapshots and waiting runs hold.
        spec = spec.with_caution("This tool may be destructive: its server does not say otherwise.");
    }
    if remote.is_trusted && says("idempotentHint") {
        spec = spec.idempotent();
    }
    if says("openWorldHint") {
        spec = spec.open_world();
    }
    if let Some(title) = declared["title"].as_str().or(declared["annotations"]["title"].as_str()) {
        spec = spec.with_title(title);
    }
    let output = declared.get("outputSchema").filter(|schema| schema.is_object());
    let inner = output.and_then(unwrapped);
    let is_wrapped = inner.is_some();
    if let Some(schema) = inner.or_else(|| output.cloned()) {
        spec = spec.with_output_schema(schema);
    }
    let tool = Arc::new(RemoteTool { upstream: upstream.clone(), name: name.to_owned(), is_wrapped });
    DynamicTool::new(spec, move |arguments, ctx| tool.clone().call(arguments, ctx))
}

/// The schema inside `{"result": ..}`, in which this crate and the Python SDK put what is not an object.
fn unwrapped(schema: &Value) -> Option<Value> {
    let properties = schema["properties"].as_object().filter(|properties| properties.len() == 1)?;
    let mut inner =
        properties.get("result").filter(|it| it.is_object() && schema["required"][0] == "result")?.clone();
    if let Some(definitions) = schema.get("$defs") {
        inner["$defs"] = definitions.clone();
    }
    repoint(&mut inner, "#/properties/result", "#");
    Some(inner)
}
