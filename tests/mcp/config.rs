//! The `mcpServers` file.

use agent_tools::mcp::{Config, Error, Server};
use axum::Router;
use serde_json::{Value, json};

use crate::support::{FIXTURE, mount, names};

fn load(text: &str) -> Result<Config, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Config::load(&file)
}

#[tokio::test]
async fn a_file_as_people_save_it() {
    let url = mount(
        Router::new().route("/mcp", Server::new(agent_tests::harbour::catalog()).bearer_token("t").route()),
    )
    .await;
    let folder = tempfile::tempdir().unwrap();
    let command = json!(FIXTURE);
    let cwd = json!(folder.path());
    let clean = format!(
        r#"{{
  // Other settings share the file.
  "theme": "dark",
  "mcpServers": {{
    "labs.tide server": {{
      "command": {command}, "args": ["stub", "plain",], "cwd": {cwd}, /* why not */
      "env": {{ "PORT": 8080, "WHO": "${{env:CARGO_PKG_NAME}}/${{NO_SUCH:-none}}" }},
      "includeTools": ["env", "exit"], "disabledTools": ["exit"], "autoApprove": [],
      "tools": ["*"], "headersHelper": "", "dev": {{}}, "timeout": 5, "description": "", "alwaysAllow": [],
    }},
    "off": {{ "command": "no-such-server", "disabled": true }},
    "1web": {{ "type": "streamable-http", "url": "{url}", "headers": {{ "Authorization": "Bearer t" }}, "includeTools": ["echo"] }},
  }},
}}"#
    );
    let variants = [
        format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n")),
        clean.replace("mcpServers", "servers").replace("\"command\"", "\"Command\""),
        format!(r#"{{"mcp": {}}}"#, clean.replace("mcpServers", "servers")),
        clean,
    ];
    for text in variants {
        let tools = load(&text).unwrap().catalog().await.unwrap();
        assert_eq!(names(&tools), ["labs_tide_server_env", "mcp_1web_echo"]);
        let seen: Value = tools.call("labs_tide_server_env", "{}").await.unwrap().decode().unwrap();
        assert_eq!((&seen["env"]["PORT"], &seen["env"]["WHO"]), (&json!("8080"), &json!("agent-tests/none")));
        assert_eq!(seen["cwd"], json!(folder.path().canonicalize().unwrap()));
    }
}

#[test]
fn a_mistake_is_named_and_no_value_is_quoted() {
    let entry = |fields: &str| format!(r#"{{"mcpServers": {{"tide": {{{fields}}}}}}}"#);
    let cases = [
        (String::new(), "`mcpServers`"),
        ("[".repeat(100_000), "not JSON"),
        ("{\n\"mcpServers\": {\"a\" 1}}".into(), "line 2"),
        (r#"{"mcpServers": []}"#.into(), "not an object"),
        (r#"{"mcpServers": {"a": {}, "a": {}}}"#.into(), "twice"),
        (entry(""), r#""tide": it needs a `command`"#),
        (entry(r#""command": "C:\Users\x.exe""#), "escape"),
        (entry(r#""command": "x", "args": "--key key_marker""#), "`args` is not a list"),
        (entry(r#""command": "x", "env": {"KEY": ["key_marker"]}"#), "`KEY`"),
        (entry(r#""command": "x", "env": {"KEY": "${input:key}"}"#), "${input:key}"),
        (entry(r#""command": "x", "url": "http://localhost/key_marker""#), "both"),
        (entry(r#""type": "sse", "url": "http://localhost/key_marker""#), "`sse`"),
        (entry(r#""command": "x", "disabled": "maybe""#), "`disabled`"),
        (entry(r#""command": "x", "inculdeTools": ["a"]"#), "did you mean `includeTools`"),
        (entry(r#""command": "x", "exclude_tools": ["a"]"#), "did you mean `excludeTools`"),
        (entry(r#""command": "x", "disable": true"#), "did you mean `disabled`"),
        (entry(r#""command": "x""#) + ",\n", "trailing comma"),
        (entry(r#""command": "x",,"#), "trailing comma"),
        (entry(r#""command": "x", "args": ["a",,]"#), "trailing comma"),
    ];
    for (text, words) in cases {
        let error = load(&text).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("_marker"), "{words}: {error}");
    }
}

#[tokio::test]
async fn a_tool_to_include_has_to_exist() {
    let tide = json!({ "command": FIXTURE, "args": ["stub", "plain"], "includeTools": ["env", "eixt"] });
    let config = load(&json!({ "servers": { "tide": tide } }).to_string()).unwrap();
    let error = config.catalog().await.unwrap_err().to_string();
    assert!(error.contains(r#"does not have: "eixt" (did you mean "exit"?)"#), "{error}");
}

#[tokio::test]
async fn a_server_that_fails_is_named_as_in_the_file() {
    let config =
        load(r#"{"servers": {"tide": {"command": "no-such-server", "args": ["key_marker"]}}}"#).unwrap();
    assert_eq!(config.servers().map(|(name, _)| name).collect::<Vec<_>>(), ["tide"]);
    assert!(!format!("{config:?}").contains("_marker"));
    let error = tokio::spawn(config.catalog()).await.unwrap().unwrap_err().to_string();
    assert!(error.contains("`tide`") && error.contains("no-such-server"), "{error}");
}

/// The tools of the stub, under an entry that also has `keys`.
async fn restricted(mut keys: Value) -> Result<String, String> {
    keys["command"] = FIXTURE.into();
    keys["args"] = json!(["stub", "pages"]);
    let tools = async { load(&json!({ "servers": { "s": keys } }).to_string())?.catalog().await };
    tools.await.map(|tools| names(&tools).join(" ")).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_key_that_restricts_is_obeyed_or_refused() {
    let obeyed = [
        (json!({ "tools": ["b"] }), "s_b"),
        (json!({ "tools": [] }), ""),
        (json!({ "allowedTools": ["a", "c"] }), "s_a s_c"),
        (json!({ "tools": ["*"], "includeTools": ["a", "b"], "enabledTools": ["b", "c"] }), "s_b"),
        (json!({ "disabledTools": ["a"], "excludeTools": ["b"], "blockedTools": ["c"] }), "s_d s_e"),
        (json!({ "disabledTools": ["*"] }), ""),
        (json!({ "isActive": false }), ""),
        (json!({ "toolTimeout": 5, "autoApproveTools": ["a"], "readOnly": false, "tools": ["a"] }), "s_a"),
    ];
    for (keys, tools) in obeyed {
        assert_eq!(restricted(keys).await.as_deref(), Ok(tools));
    }
    for (key, value) in [
        ("tools", json!({ "a": false })),
        ("toolFilter", json!({ "allow": ["a"] })),
        ("denylist", json!(["a"])),
        ("readOnly", json!(true)),
    ] {
        let error = restricted(json!({ key: value })).await.unwrap_err();
        assert!(error.contains(key), "{error}");
    }
    let servers = json!({ "a": { "command": "x" }, "b": { "command": "x" }, "c": { "command": "x" } });
    let file = json!({ "mcpServers": servers, "mcp": { "allowed": ["a", "b"], "excluded": ["a"] } });
    assert_eq!(load(&file.to_string()).unwrap().servers().map(|(name, _)| name).collect::<Vec<_>>(), ["b"]);
}

#[tokio::test]
async fn a_misspelt_tool_to_leave_out_is_an_error_and_a_stale_one_is_not() {
    let leaving_out = async |tools: Value| {
        let tide = json!({ "command": FIXTURE, "args": ["stub", "plain"], "disabledTools": tools });
        load(&json!({ "servers": { "tide": tide } }).to_string()).unwrap().catalog().await
    };
    let error = leaving_out(json!(["eixt"])).await.unwrap_err().to_string();
    assert!(error.contains(r#""eixt" (did you mean "exit"?)"#), "{error}");
    let tools = leaving_out(json!(["launch_rocket", "exit", "exits"])).await.unwrap();
    assert!(tools.get("tide_exit").is_none() && tools.get("tide_env").is_some());
}
