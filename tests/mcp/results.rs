//! A result that is too large, as a client gets it.

use agent_core::{tool, tools};
use agent_tools::mcp::Server;
use serde_json::{Value, json};

use crate::support::{app, mount, text};
use crate::visitor::Visitor;

/// Give a page in one of several shapes.
#[tool(read_only, max_result = "500B")]
fn rows(shape: &str, count: u32) -> Value {
    let rows: Vec<String> = (0..count).map(|n| format!("row {n}")).collect();
    match shape {
        "plain" => json!({ "rows": rows, "next_cursor": "c_marker" }),
        "nested" => json!({ "data": { "rows": rows }, "pageInfo": { "endCursor": "c_marker" } }),
        "unnamed" => json!({ "rows": rows, "weiter": "c_marker" }),
        "pair" => json!([rows, "c_marker"]),
        _ => json!({ "text": rows.join("\n"), "next": "c_marker" }),
    }
}

#[tokio::test]
async fn a_page_is_never_sent_cut_with_its_cursor() {
    let visitor = Visitor::new(&mount(app(Server::new(tools![rows]))).await);
    for shape in ["plain", "nested", "unnamed", "pair", "text"] {
        let large = visitor.call("rows", json!({ "shape": shape, "count": 200 })).await;
        assert!(large["result"]["isError"] == true && text(&large).contains("smaller page"), "{large}");
        assert!(!large.to_string().contains("c_marker"), "{large}");
        let small = visitor.call("rows", json!({ "shape": shape, "count": 5 })).await;
        assert!(small["result"]["isError"] == false && text(&small).contains("c_marker"), "{small}");
    }
}
