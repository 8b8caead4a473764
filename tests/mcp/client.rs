//! A server's tools as a catalog.

use std::time::Duration;

use agent_core::Agent;
use agent_core::model::{Declaration, Dialect};
use agent_core::testing::ScriptedModel;
use agent_core::tool::ToolErrorKind;
use agent_tools::mcp::{Remote, matching};
use serde_json::{Value, json};

use crate::support::{FIXTURE, names, soon, stub};

async fn failure(remote: Remote) -> String {
    soon(remote.connect()).await.unwrap_err().to_string()
}

#[tokio::test]
async fn our_own_tools_come_back_as_they_were() {
    let client = Remote::command(FIXTURE).arg("mcp").connect().await.unwrap();
    assert_eq!(client.revision(), "2026-07-28");
    let tools = client.catalog().await.unwrap();
    let stack = tools.call("stack", "{}").await.unwrap();
    assert_eq!(stack.decode::<Value>().unwrap(), json!({ "On": { "On": "Empty" } }));
    assert_eq!(tools.get("all_names").unwrap().output_schema().unwrap()["type"], "array");

    let mixed = tools.call("test_multiple_content_types", "{}").await.unwrap();
    assert_eq!(mixed.as_str(), "Three kinds:\n[attachment:///port%20notes.txt]\nMoor at berth 4.");
    assert_eq!(
        (mixed.media()[0].media_type(), mixed.media()[0].bytes()),
        ("image/png", &b"\x89PNG\r\n\x1a\n"[..])
    );

    let error = tools.call("test_error_handling", "{}").await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ToolErrorKind::Conflict, "berth is occupied"));
}

#[tokio::test]
async fn remote_tools_are_validated_limited_and_gated_here() {
    let client = stub("plain").max_result(1000).connect().await.unwrap();
    assert_eq!(client.instructions().unwrap(), "Mind the tide.");
    let tools = client.catalog().await.unwrap().filter(matching(["c?unt", "re*", "seen"])).unwrap();
    assert_eq!(names(&tools), ["reply", "seen", "count"]);
    assert_eq!(tools.call("count", r#"{"n": "5"}"#).await.unwrap().as_str(), r#"count {"n":5}"#);
    for refused in [r#"{"n": 10}"#, r#"{"m": 1}"#, r#"{"n": "#] {
        assert_eq!(tools.call("count", refused).await.unwrap_err().kind(), ToolErrorKind::InvalidInput);
    }
    let gated = tools.with_confirmation(matching(["count"])).unwrap();
    assert_eq!(gated.call("count", "{}").await.unwrap_err().kind(), ToolErrorKind::Forbidden);
    assert_eq!(tools.call("seen", "{}").await.unwrap().as_str().matches("count").count(), 1);

    let long = json!({ "content": [{ "type": "text", "text": "港湾\n".repeat(5000) }] }).to_string();
    agent_tests::cases::check_cut(&Ok(tools.call("reply", &long).await.unwrap().as_str().into()));
}

#[tokio::test]
async fn annotations_count_only_when_trusted() {
    let wary = stub("plain").catalog().await.unwrap();
    let trusting = stub("plain").trust_annotations().catalog().await.unwrap();
    assert!(wary.read_only().unwrap().is_empty() && wary.get("count").unwrap().retries() == 0);
    assert_eq!(names(&trusting.read_only().unwrap()), ["count"]);
}

#[tokio::test]
async fn no_part_of_a_result_is_lost() {
    let tools = stub("plain").catalog().await.unwrap();
    let text = |text: &str| json!({ "type": "text", "text": text });
    let cases = [
        (json!({ "content": [text("{ \"a\": 1 }")], "structuredContent": { "a": 1 } }), r#"{"a":1}"#),
        (
            json!({ "content": [text("Stale data.")], "structuredContent": { "a": 1 } }),
            "Stale data.\n{\"a\":1}",
        ),
        (json!({ "content": [text("a"), text("b")] }), "a\nb"),
        (json!({ "content": [] }), ""),
        (
            json!({ "content": [{ "type": "resource_link", "name": "log", "uri": "x://1" }] }),
            "[link: log, x://1]",
        ),
        (
            json!({ "content": [text("a"), { "type": "film" }] }),
            "a\n[content of type \"film\" that could not be read]",
        ),
    ];
    for (result, shown) in cases {
        assert_eq!(tools.call("reply", &result.to_string()).await.unwrap().as_str(), shown);
    }
    let odd = tools.call("reply", r#"{"content": 7}"#).await.unwrap_err();
    assert!(odd.message().contains("not the result"), "{odd}");
}

#[tokio::test]
async fn the_model_reads_a_remote_error_and_goes_on() {
    let result = json!({ "isError": true, "content": [{ "type": "text", "text": "berth is occupied" }] });
    let model = ScriptedModel::new().call("reply", result.to_string()).text("done");
    let agent = Agent::builder(model.clone()).tools(stub("plain").catalog().await.unwrap()).build().unwrap();
    assert_eq!(agent.run("moor").await.unwrap().output, "done");
    let requests = model.requests();
    assert!(requests[1].results()[0].is_error && requests[1].results()[0].text.contains("berth is occupied"));
}

#[tokio::test]
async fn a_long_name_fits_the_wire_and_reaches_the_server_unchanged() {
    let prefix = "p".repeat(40);
    let own = "look_up_the_tide_table_for_a_port.by_its_name";
    let tools = stub("plain")
        .catalog()
        .await
        .unwrap()
        .filter(matching(["look*", "seen"]))
        .unwrap()
        .prefixed(&prefix)
        .unwrap();
    let declarations: Vec<_> = tools
        .specs()
        .map(|it| Declaration::new(it.name(), it.description(), it.input_schema().clone()))
        .collect();
    let declare = || "openai".parse::<Dialect>().unwrap().declare(&declarations).unwrap();
    let wire = declare();
    assert_eq!(wire[0]["name"], format!("{prefix}_seen"));
    assert!(wire[1]["name"].as_str().unwrap().len() <= 64 && wire == declare());
    assert_eq!(tools.call(&format!("{prefix}_{own}"), "{}").await.unwrap().as_str(), format!("{own} {{}}"));
}

#[tokio::test]
async fn pages_are_followed_but_not_for_ever() {
    assert_eq!(names(&stub("pages").catalog().await.unwrap()), ["a", "b", "c", "d", "e"]);
    assert!(failure(stub("circle")).await.contains("circle"));
    assert!(failure(stub("endless")).await.contains("1000 pages"));
}

#[tokio::test]
async fn an_unusable_tool_is_left_out_with_a_reason() {
    let client = stub("odd").connect().await.unwrap();
    assert_eq!(names(&client.catalog().await.unwrap()), ["a", "bare"]);
    let [twice, nameless, far] = &client.skipped()[..] else { panic!("{:?}", client.skipped()) };
    assert!(
        twice.to_string().contains("`a`")
            && nameless.to_string().contains("no name")
            && far.to_string().contains("`far`")
    );
}

#[tokio::test]
async fn a_changed_list_is_announced_and_fetched_once() {
    let client = stub("plain").connect().await.unwrap();
    let before = client.catalog().await.unwrap();
    let (after, _) = tokio::join!(soon(client.changed()), before.call("grow", "{}").into_future());
    assert!(before.get("grown").is_none() && after.unwrap().call("grown", "{}").await.is_ok());
    let seen = client.catalog().await.unwrap().call("seen", "{}").await.unwrap();
    assert_eq!(seen.as_str().matches("tools/list").count(), 2);
    let (ended, _) = tokio::join!(soon(client.changed()), before.call("exit", "{}").into_future());
    assert!(ended.unwrap_err().to_string().contains("closed"));
}

#[tokio::test]
async fn a_slow_or_flooding_call_times_out_and_is_cancelled() {
    let tools = stub("plain").timeout(Duration::from_secs(1)).catalog().await.unwrap();
    assert_eq!(soon(tools.call("hold", "{}")).await.unwrap_err().kind(), ToolErrorKind::Interrupted);
    // This call has the same short timeout, which a busy machine can use up.
    let seen = async || tools.call("seen", "{}").await.unwrap_or_default();
    soon(async { while !seen().await.as_str().contains("notifications/cancelled") {} }).await;
    assert_eq!(soon(tools.call("flood", "{}")).await.unwrap_err().kind(), ToolErrorKind::Interrupted);
}

#[tokio::test]
async fn a_call_that_was_dropped_is_cancelled_before_the_client_closes() {
    let received = tempfile::NamedTempFile::new().unwrap();
    let script = format!(r#"tee {} | "$0" stub plain"#, received.path().display());
    let client = Remote::command("sh").args(["-c", &script, FIXTURE]).connect().await.unwrap();
    let tools = client.catalog().await.unwrap();
    let has_arrived = async { while !tools.call("seen", "{}").await.unwrap().as_str().contains("hold") {} };
    tokio::select! {
        outcome = tools.call("hold", "{}").into_future() => panic!("{outcome:?}"),
        () = soon(has_arrived) => {}
    }
    client.close().await;
    assert!(std::fs::read_to_string(received).unwrap().contains("notifications/cancelled"));
}

#[tokio::test]
async fn noisy_and_brittle_servers_work_and_a_mute_one_is_given_up() {
    for manner in ["noisy", "brittle"] {
        let tools = soon(stub(manner).catalog()).await.unwrap();
        assert_eq!(soon(tools.call("count", "{}")).await.unwrap().as_str(), "count {}");
    }
    assert!(failure(stub("mute").start_timeout(Duration::from_millis(300))).await.contains("within 300ms"));
}

#[tokio::test]
async fn waiting_calls_fail_when_the_server_exits_and_the_next_starts_it_again() {
    let tools = stub("plain").trust_annotations().catalog().await.unwrap();
    let call = |tool| soon(tools.call(tool, "{}"));
    let (first, second, _) = tokio::join!(call("hold"), call("hold"), call("exit"));
    for error in [first.unwrap_err(), second.unwrap_err()] {
        assert!(
            error.kind() == ToolErrorKind::Interrupted && error.message().contains("connection"),
            "{error:?}"
        );
    }
    let (first, second) = tokio::join!(call("count"), call("count"));
    assert!(first.is_ok() && second.is_ok());
    assert_eq!(
        call("seen").await.unwrap().as_str(),
        "server/discover initialize notifications/initialized count count seen"
    );
}

#[tokio::test]
async fn the_child_has_a_minimal_environment_and_what_is_named() {
    let tools = stub("plain").env("PORT", "Oslo").pass_env("CARGO_PKG_NAME").catalog().await.unwrap();
    let seen: Value = tools.call("env", "{}").await.unwrap().decode().unwrap();
    assert!(seen["env"]["PATH"].is_string() && seen["env"]["PORT"] == "Oslo");
    assert!(seen["env"]["CARGO_PKG_NAME"].is_string() && seen["env"]["CARGO_MANIFEST_DIR"].is_null());
}

#[tokio::test]
async fn a_missing_program_or_folder_is_named() {
    assert!(failure(Remote::command("no-such-server --flag")).await.contains("arguments separately"));
    assert!(failure(stub("plain").cwd("no-such-folder")).await.contains("no-such-folder"));
}
