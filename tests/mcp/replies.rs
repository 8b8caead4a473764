//! What the client makes of a server's bad replies, and of a server that floods it.

use agent_core::Catalog;
use agent_core::tool::{PendingCall, ToolErrorKind};
use agent_tools::mcp::Remote;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::{mount, soon, stub};

/// A server over HTTP whose tool `raw` answers with the line that it is given.
async fn raw_over_http(is_stream: bool) -> Catalog {
    let answer = async move |Json(message): Json<Value>| -> Response {
        let id = &message["id"];
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} },
                "serverInfo": { "name": "raw", "version": "1" } }),
            "tools/list" => json!({ "tools": [{ "name": "raw", "inputSchema": { "type": "object" } }] }),
            "tools/call" => {
                let line =
                    message["params"]["arguments"]["line"].as_str().unwrap().replace("ID", &id.to_string());
                return match is_stream {
                    true => {
                        ([("content-type", "text/event-stream")], format!("data: {line}\n\n")).into_response()
                    }
                    false => ([("content-type", "application/json")], line).into_response(),
                };
            }
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        Json(json!({ "jsonrpc": "2.0", "id": id, "result": result })).into_response()
    };
    Remote::url(mount(Router::new().route("/mcp", post(answer))).await).legacy().catalog().await.unwrap()
}

#[tokio::test]
async fn half_an_emoji_is_replaced_and_no_bad_reply_is_waited_out() {
    let saying = |text: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{{"content":[{{"type":"text","text":"{text}"}}]}}}}"#)
    };
    let mended = [
        (r"Deep water \ud83c", "Deep water \u{fffd}"),
        (r"\udf0a\ud83c\ud83c\udf0a \\ud83c", "\u{fffd}\u{fffd}🌊 \\ud83c"),
    ];
    let bad = [
        r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[],"structuredContent":{"depth":NaN}}}"#.to_owned(),
        r#"{"result":{"content":[]},"id":ID}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":ID}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":ID,"error":"no"}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"te"#.to_owned(),
        format!(r#"{{"jsonrpc":"2.0","result":{{"_meta":{}{}}},"id":ID}}"#, "[".repeat(200), "]".repeat(200)),
    ];
    for tools in
        [stub("rough").catalog().await.unwrap(), raw_over_http(false).await, raw_over_http(true).await]
    {
        let reply = async |line: &str| soon(tools.call("raw", &json!({ "line": line }).to_string())).await;
        for line in &bad {
            assert!(reply(line).await.is_err(), "{line}");
        }
        for (sent, read) in mended {
            assert_eq!(reply(&saying(sent)).await.unwrap().as_str(), read);
        }
    }
}

#[tokio::test]
async fn a_result_of_very_many_values_is_cut_as_text_and_any_other_such_message_is_refused() {
    let tools = stub("rough").catalog().await.unwrap();
    let zeros = async |key, count| {
        soon(tools.call("zeros", &json!({ "key": key, "count": count }).to_string())).await
    };
    let output = zeros("structuredContent", 600_000).await.unwrap();
    assert!(output.is_json() && output.is_cut() && output.as_str().starts_with(r#"{"n":[0,0,"#));
    assert!(zeros("_meta", 600_000).await.unwrap_err().message().contains("values"));
    assert!(zeros("_meta", 9_000_000).await.unwrap_err().message().contains("bytes"));
}

#[tokio::test]
async fn a_server_that_asks_and_never_reads_is_given_up() {
    let tools = stub("rough").catalog().await.unwrap();
    let error = soon(tools.call("pings", "{}")).await.unwrap_err();
    assert!(
        error.kind() == ToolErrorKind::Interrupted && error.message().contains("connection"),
        "{error:?}"
    );
}

#[tokio::test]
async fn an_approver_is_told_that_a_tool_may_be_destructive_unless_its_server_denies_that() {
    let tools = stub("rough").catalog().await.unwrap().with_confirmation(|_| true).unwrap();
    let unless_warned = async |call: PendingCall| !call.reason.unwrap_or_default().contains("destructive");
    assert!(tools.call("append", "{}").approve(unless_warned).await.is_ok());
    assert!(tools.call("env", "{}").approve(unless_warned).await.is_err());
    assert!(!tools.get("env").unwrap().is_destructive());
}
