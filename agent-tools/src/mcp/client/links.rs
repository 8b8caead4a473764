//! The resources that results have linked to, and the tool that reads them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{ToolContext, ToolError};
use rmcp::model::{ClientRequest, ReadResourceRequest, ReadResourceRequestParams};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::exchange;
use super::connection::Connection;
use super::secrets::Secrets;
use super::upstream::Upstream;
use super::{lock, output};

const MOST_LINKS: usize = 10_000;
const LONGEST_SERVER_NAME: usize = 24;

/// A model may read only these, so that a filter on a server's tools cannot be got round through its resources.
#[derive(Default)]
pub(super) struct Links {
    /// Hashes of an owner and a URI.
    known: Mutex<VecDeque<u64>>,
    hasher: RandomState,
}

impl Links {
    pub(super) fn note(&self, result: &Value, ctx: &ToolContext) {
        let blocks = result["content"].as_array().into_iter().flatten();
        let uris =
            blocks.filter(|block| block["type"] == "resource_link").filter_map(|block| block["uri"].as_str());
        let mut known = lock(&self.known);
        uris.for_each(|uri| known.push_front(self.hasher.hash_one((ctx.owner(), uri))));
        known.truncate(MOST_LINKS);
    }

    fn has(&self, uri: &str, ctx: &ToolContext) -> bool {
        lock(&self.known).contains(&self.hasher.hash_one((ctx.owner(), uri)))
    }
}

/// `None` for a server that has no resources. It has the server's name, so that catalogs can still be merged.
pub(super) fn reader_name(connection: &Connection) -> Option<String> {
    let info = connection.peer.peer_info().filter(|info| info.capabilities.resources.is_some())?;
    let server = info.server_info.as_ref().map_or("linked", |it| it.name.as_str());
    let server = server.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    Some(format!("read_{}_resource", server.take(LONGEST_SERVER_NAME).collect::<String>()))
}

#[derive(Deserialize)]
struct Link {
    uri: String,
}

pub(super) fn reader(upstream: &Arc<Upstream>, name: &str) -> DynamicTool {
    let uri = json!({ "type": "string", "description": "The URI, exactly as the link has it." });
    let description = "Read a resource that a result of this server's tools has linked to, as [link: ..].";
    let spec = ToolSpec::new(name, description, json!({ "properties": { "uri": uri }, "required": ["uri"] }));
    let spec = upstream.remote.limited(spec.read_only());
    let upstream = upstream.clone();
    DynamicTool::new(spec, move |Link { uri }, ctx| read(upstream.clone(), uri, ctx))
}

async fn read(upstream: Arc<Upstream>, uri: String, ctx: ToolContext) -> Result<ToolOutput, ToolError> {
    if !upstream.links.has(&uri, &ctx) {
        return Err(ToolError::not_found(
            "No recent result has linked to that URI. Get the link from a tool first.",
        ));
    }
    let mut result = exchange(&upstream, &Arc::new(ctx), |state, answers| {
        let mut params = ReadResourceRequestParams::new(uri.clone());
        params.request_state = state;
        params.input_responses = answers;
        ClientRequest::ReadResourceRequest(ReadResourceRequest::new(params))
    })
    .await?;
    let Some(Value::Array(contents)) = result.get_mut("contents").map(Value::take) else {
        return Err(ToolError::failed("The MCP server's answer has no contents."));
    };
    let blocks: Vec<_> =
        contents.into_iter().map(|it| json!({ "type": "resource", "resource": it })).collect();
    output::read(json!({ "content": blocks }), false, &Secrets::of(&upstream.remote))
}
