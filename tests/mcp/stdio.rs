//! The `mcp` command, as a client sees it on the wire.

use serde_json::{Value, json};

use crate::support::{FIXTURE, HARBOUR, Wire, call_text, check_table, meta, text};

async fn fixture(capabilities: Value) -> Wire {
    Wire::start(FIXTURE, &[]).initialized(capabilities).await
}

#[tokio::test]
async fn the_table_of_calls_in_both_revisions() {
    let legacy = Wire::start(HARBOUR, &[]).initialized(json!({})).await;
    for (mut wire, meta) in [(legacy, json!({})), (Wire::start(HARBOUR, &[]), meta(json!({})))] {
        check_table(async |tool, arguments| {
            wire.write(&(call_text(tool, arguments, &meta) + "\r\n")).await;
            wire.read().await
        })
        .await;
        // The operator reads the hidden cause, and the hung body does not keep the program alive.
        assert!(wire.finish().await.contains("ledger-db refused login for svc_marker"));
    }
}

#[tokio::test]
async fn tools_are_listed_as_the_schema_command_prints_them() {
    for program in [HARBOUR, FIXTURE] {
        let printed =
            std::process::Command::new(program).args(["schema", "--dialect", "mcp"]).output().unwrap();
        let listed =
            Wire::start(program, &[]).initialized(json!({})).await.ask("tools/list", json!({})).await;
        let tools = &listed["result"]["tools"];
        assert_eq!(*tools, serde_json::from_slice::<Value>(&printed.stdout).unwrap());
        for banned in ["uint", r#""items":true"#, r#""extra":true"#, r#""result":true"#] {
            assert!(!tools.to_string().contains(banned), "{banned} in {tools}");
        }
        let plain = &tools[1]["inputSchema"];
        assert_eq!((&plain["type"], &plain["properties"]), (&json!("object"), &json!({})));
    }
}

#[tokio::test]
async fn structured_content_meets_the_schema_even_when_cut() {
    let mut wire = fixture(json!({})).await;
    let berth = wire.call("berth", json!({ "number": 4, "rows": [1] })).await;
    assert_eq!(berth["result"]["structuredContent"], json!({ "number": 4, "notes": [1] }));

    let names = wire.call("all_names", json!({})).await;
    assert!(text(&names).len() <= 500 && names["result"]["isError"] == false, "{names}");
    assert_eq!(names["result"]["structuredContent"]["result"].to_string(), text(&names));

    let berths = wire.call("all_berths", json!({})).await;
    let structured = &berths["result"]["structuredContent"];
    assert!(text(&berths).contains("[cut: ") && berths["result"]["isError"] == false, "{berths}");
    assert!(structured["result"].as_array().unwrap().iter().all(|berth| berth["number"].is_number()));
    assert!(structured["…"].as_str().unwrap().contains("more items"));

    let remote = agent_tools::mcp::Remote::command(FIXTURE).args(["mcp"]).catalog().await.unwrap();
    assert_eq!(remote.call("all_berths", "{}").await.unwrap().as_str(), text(&berths));
}

#[tokio::test]
async fn a_tool_can_neither_write_to_the_protocol_nor_read_it() {
    let mut wire = fixture(json!({})).await;
    assert_eq!(text(&wire.call("chatter", json!({})).await), "");
    assert_eq!(text(&wire.call("nap", json!({ "millis": 0 })).await), "awake");
    let stderr = wire.finish().await;
    assert!(stderr.contains("stray") && stderr.contains("half a line"), "{stderr}");
}

#[tokio::test]
async fn bad_lines_do_not_end_the_session() {
    let mut wire = fixture(json!({})).await;
    wire.write("\n{\"cut\": \"of\n").await;
    let huge = format!(r#"{{"text": "{}"}}"#, "a".repeat(17 << 20));
    wire.write(&(call_text("nap", &huge, &json!({})) + "\n")).await;
    let refusal = wire.read().await;
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!(1), &json!(-32600)));
    assert_eq!(text(&wire.call("nap", json!({ "millis": 0 })).await), "awake");
}

#[tokio::test]
async fn a_call_in_flight_is_answered_after_the_input_ends() {
    let mut wire = fixture(json!({})).await;
    // Longer than the SDK would wait, and with no end of line.
    wire.write(&call_text("nap", r#"{"millis": 5500}"#, &json!({}))).await;
    wire.child.stdin.take();
    assert_eq!(text(&wire.read().await), "awake");
    wire.finish().await;
    assert_eq!(Wire::start(FIXTURE, &[]).finish().await, "");
}

fn nap(millis: u64) -> Value {
    json!({ "name": "nap", "arguments": { "millis": millis }, "_meta": { "progressToken": "p" } })
}

#[cfg(unix)]
#[tokio::test]
async fn a_call_in_flight_is_answered_after_sigterm() {
    let mut wire = fixture(json!({})).await;
    wire.ask("tools/call", nap(500)).await;
    crate::support::terminate(&wire.child);
    assert_eq!(text(&wire.read().await), "awake");
    // `wait` would close stdin.
    let _stdin = wire.child.stdin.take();
    wire.finish().await;
}

#[tokio::test]
async fn a_cancelled_call_stops_and_gets_no_answer() {
    let mut wire = fixture(json!({})).await;
    let progress = wire.ask("tools/call", nap(3_600_000)).await;
    assert_eq!(progress["params"], json!({ "progressToken": "p", "progress": 1.0, "message": "napping" }));
    wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
    wire.finish().await;
}

#[tokio::test]
async fn a_session_is_asked_by_a_request() {
    let mut wire = fixture(json!({ "elicitation": {} })).await;
    let answer = json!({ "action": "accept", "content": { "answer": "Oslo" } });
    let cases = [
        (
            "release",
            json!({ "lot": "4" }),
            r#"{"lot":4}"#,
            json!({ "action": "accept", "content": {} }),
            "released 4",
        ),
        ("release", json!({ "lot": 5 }), "release", json!({ "action": "decline" }), "declined"),
        ("release", json!({ "lot": 5 }), "release", json!({ "action": "cancel" }), "did not run"),
        ("ask_user", json!({ "question": "Which port?" }), "Which port?", answer, "Oslo"),
    ];
    for (tool, arguments, shown, reply, outcome) in cases {
        let asked = wire.call(tool, arguments).await;
        assert!(asked["params"]["message"].as_str().unwrap().contains(shown), "{asked}");
        wire.send(json!({ "id": asked["id"], "result": reply })).await;
        assert!(text(&wire.read().await).contains(outcome));
    }
}

/// Leaves a server that has asked about a call, and gives the id of its question.
async fn asking() -> (Wire, Value) {
    let mut wire = fixture(json!({ "elicitation": {} })).await;
    let question = wire.call("release", json!({ "lot": 6 })).await["id"].take();
    (wire, question)
}

async fn assert_withdrawn(wire: &mut Wire, question: &Value) {
    let message = wire.read().await;
    assert_eq!(message["method"], "notifications/cancelled", "{message}");
    assert_eq!(message["params"]["requestId"], *question);
}

#[tokio::test]
async fn once_the_input_ends_a_question_is_withdrawn_before_its_call_is_answered() {
    let (mut wire, question) = asking().await;
    wire.child.stdin.take();
    assert_withdrawn(&mut wire, &question).await;
    assert!(text(&wire.read().await).contains("did not run"));
    wire.finish().await;
}

#[tokio::test]
async fn the_question_of_a_cancelled_call_is_withdrawn_before_the_server_ends() {
    let (mut wire, question) = asking().await;
    wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
    wire.child.stdin.take();
    assert_withdrawn(&mut wire, &question).await;
    wire.finish().await;
}

#[tokio::test]
async fn without_a_session_an_approval_covers_one_call_once() {
    let mut wire = Wire::start(FIXTURE, &[]);
    let mut release = async |lot: u32, state: Option<&Value>| {
        let mut params = json!({ "name": "release", "arguments": { "lot": lot }, "_meta": meta(json!({ "elicitation": {} })),
            "inputResponses": { "decision": { "action": "accept" } } });
        if let Some(state) = state {
            params["requestState"] = state["result"]["requestState"].clone();
        }
        wire.ask("tools/call", params).await
    };
    let unasked = release(4, None).await;
    assert_eq!(unasked["result"]["inputRequests"]["decision"]["method"], "elicitation/create");
    let other_lot = release(9, Some(&unasked)).await;
    assert_eq!(other_lot["result"]["resultType"], "input_required");
    assert_eq!(text(&release(9, Some(&other_lot)).await), "released 9");
    assert_eq!(release(9, Some(&other_lot)).await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_client_that_cannot_ask_is_refused_unless_the_operator_opts_out() {
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        let refused = fixture(capabilities).await.call("release", json!({ "lot": 4 })).await;
        assert!(refused["result"]["isError"] == true && text(&refused).contains("elicitation"), "{refused}");
    }
    let mut wire = Wire::start(HARBOUR, &["--yes"]).initialized(json!({})).await;
    assert_eq!(text(&wire.call("release", json!({ "lot": 4 })).await), "lot 4 released by pilot-7");
}

#[tokio::test]
async fn without_a_session_a_client_that_cannot_ask_is_told_which_capability_it_lacks() {
    let params = json!({ "name": "release", "arguments": { "lot": 4 }, "_meta": meta(json!({})) });
    let error = Wire::start(FIXTURE, &[]).ask("tools/call", params).await["error"].take();
    assert_eq!(error["code"], -32021);
    assert!(error["data"]["requiredCapabilities"]["elicitation"].is_object(), "{error}");
}
