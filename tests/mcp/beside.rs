//! A catalog inside an rmcp server, a catalog that is replaced, and links to resources.

use agent_core::tool::ToolErrorKind;
use agent_core::{Catalog, tool, tools};
use agent_tools::mcp::{Remote, Server};
use axum::Router;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListPromptsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::watch;

use crate::support::{app, call_text, meta, mount, names, soon, text};
use crate::visitor::{Events, Visitor};

type Context = RequestContext<RoleServer>;

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

struct Library;

impl ServerHandler for Library {
    fn get_info(&self) -> ServerConfig {
        typed(json!({ "protocolVersion": "2025-11-25", "capabilities": { "resources": {}, "prompts": {} },
            "serverInfo": { "name": "Library", "version": "1" } }))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ["find", "tide"].map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
        Ok(typed(json!({ "tools": tools })))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let link = json!({ "type": "resource_link", "name": "book", "uri": call.arguments.unwrap()["uri"] });
        Ok(typed::<CallToolResult>(json!({ "content": [link] })).into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(typed(json!({ "prompts": [{ "name": "review" }] })))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(typed::<ReadResourceResult>(
            json!({ "contents": [{ "uri": read.uri, "text": "Call me Ishmael." }] }),
        )
        .into())
    }
}

/// Read the tide.
#[tool(read_only)]
fn tide() -> &'static str {
    "high"
}

async fn library() -> String {
    mount(Router::new().route("/mcp", Server::new(tools![tide]).beside(Library).route())).await
}

#[tokio::test]
async fn an_rmcp_server_keeps_its_tools_prompts_and_resources_and_a_model_reads_only_what_it_was_linked_to() {
    let url = library().await;
    let prompts =
        Visitor::new(&url).in_session().await.post(json!({ "id": 1, "method": "prompts/list" })).await;
    assert_eq!(Events::of(prompts).next().await["result"]["prompts"][0]["name"], "review");
    for remote in [Remote::url(&url), Remote::url(&url).legacy()] {
        let tools = remote.catalog().await.unwrap();
        assert_eq!(names(&tools), ["tide", "find", "read_library_resource"]);
        assert_eq!(tools.call("tide", "{}").await.unwrap().as_str(), "high");
        let book = r#"{"uri": "book://1"}"#;
        let read = |owner| tools.call("read_library_resource", book).owned_by(owner);
        assert_eq!(read("ada").await.unwrap_err().kind(), ToolErrorKind::NotFound);
        assert_eq!(
            tools.call("find", book).owned_by("ada").await.unwrap().as_str(),
            "[link: book, book://1]"
        );
        assert_eq!(read("ada").await.unwrap().as_str(), "[book://1]\nCall me Ishmael.");
        assert_eq!(read("bo").await.unwrap_err().kind(), ToolErrorKind::NotFound);
    }
}

#[tokio::test]
async fn clients_are_told_when_the_catalog_is_replaced() {
    for is_legacy in [false, true] {
        let (replace, catalog) = watch::channel(Catalog::new());
        let remote = Remote::url(mount(app(Server::following(catalog))).await);
        let client = if is_legacy { remote.legacy() } else { remote }.connect().await.unwrap();
        assert!(client.catalog().await.unwrap().is_empty());
        replace.send_replace(tools![tide]);
        let tools = soon(client.changed()).await.unwrap();
        assert_eq!(tools.call("tide", "{}").await.unwrap().as_str(), "high");
        replace.send_replace(Catalog::new());
        assert!(soon(client.changed()).await.unwrap().is_empty());
        assert!(tools.call("tide", "{}").await.is_err());
    }
}

#[tokio::test]
async fn it_is_a_handler_for_a_transport_of_rmcps_own() {
    let (client, server) = tokio::io::duplex(4096);
    let handler = Server::new(tools![tide]).beside(Library);
    tokio::spawn(async { handler.serve(server).await.unwrap().waiting().await });
    let mut client = BufReader::new(client);
    let mut call = async |tool: &str, arguments: &str| {
        client.write_all((call_text(tool, arguments, &meta(json!({}))) + "\n").as_bytes()).await.unwrap();
        let mut line = String::new();
        soon(client.read_line(&mut line)).await.unwrap();
        line.parse::<Value>().unwrap()
    };
    assert_eq!(text(&call("tide", "{}").await), "high");
    assert!(text(&call("tide", r#"{"port": 1}"#).await).contains("invalid_input"));
    assert_eq!(call("find", r#"{"uri": "book://2"}"#).await["result"]["content"][0]["uri"], "book://2");
}
