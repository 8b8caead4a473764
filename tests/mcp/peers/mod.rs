//! The official SDKs as clients and as servers. `.ci/checks/mcp` installs them and starts these, in a
//! network namespace that has loopback alone.

mod conformance;

use std::process::Stdio;
use std::time::Duration;

use agent_tools::mcp::{Client, Remote};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::support::{FIXTURE, listening, soon, with_progress};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/mcp/peers");

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/run mcp"))
}

async fn uses_our_server(interpreter: &str, script: &str) {
    let (_server, url) = listening(FIXTURE, None).await;
    let status = Command::new(interpreter).arg(format!("{HERE}/{script}")).args([FIXTURE, &url]).status();
    assert!(status.await.unwrap().success());
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_python_client() {
    uses_our_server(&variable("MCP_PYTHON"), "client.py").await;
}

#[tokio::test]
#[ignore = "needs the TypeScript SDK"]
async fn the_typescript_client() {
    uses_our_server("node", "client.cjs").await;
}

/// Starts a server that takes its port from `PORT`.
async fn on_http(program: &str, arguments: &[&str]) -> (Child, Remote) {
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let mut command = Command::new(program);
    command.args(arguments).env("PORT", address.port().to_string()).stdout(Stdio::null()).kill_on_drop(true);
    let child = command.spawn().unwrap();
    soon(async {
        while TcpStream::connect(address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
    (child, Remote::url(format!("http://{address}/mcp")))
}

async fn connect(remote: Remote, revision: &str) -> Client {
    let client = remote.connect().await.unwrap();
    assert_eq!((client.revision().as_str(), client.skipped()), (revision, Vec::new()));
    client
}

#[tokio::test]
#[ignore = "needs server-everything, which binds every interface"]
async fn server_everything() {
    let program = variable("MCP_EVERYTHING");
    let (_server, http) = on_http(&program, &["streamableHttp"]).await;
    for remote in [Remote::command(&program).arg("stdio"), http] {
        let client = connect(remote, "2025-11-25").await;
        let tools = client.catalog().await.unwrap();
        assert!(tools.call("get-sum", r#"{"a": "2", "b": 3}"#).await.unwrap().as_str().contains('5'));
        assert!(tools.call("get-tiny-image", "{}").await.unwrap().media()[0].bytes().starts_with(b"\x89PNG"));
        let weather = tools.call("get-structured-content", r#"{"location": "Chicago"}"#).await.unwrap();
        assert!(weather.decode::<Value>().unwrap()["temperature"].is_number());
        let links = tools.call("get-resource-links", r#"{"count": 2}"#).await.unwrap();
        let uri = links.as_str().split(", ").filter(|word| word.contains("://")).last().unwrap();
        let reader = tools.specs().last().unwrap().name();
        assert!(
            tools
                .call(reader, &json!({ "uri": uri }).to_string())
                .await
                .unwrap()
                .as_str()
                .contains("Resource")
        );
        let long = r#"{"duration": 0.2, "steps": 2}"#;
        assert_eq!(
            with_progress(&tools, "trigger-long-running-operation", long).await.1,
            [Some((1, 2)), Some((2, 2))]
        );
        client.close().await;
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn a_python_server() {
    let python = variable("MCP_PYTHON");
    let script = format!("{HERE}/server.py");
    let (_server, http) = on_http(&python, &[&script]).await;
    let stdio = Remote::command(&python).arg(&script);
    let ways =
        [stdio, http].into_iter().flat_map(|it| [(it.clone(), "2026-07-28"), (it.legacy(), "2025-11-25")]);
    for (round, (remote, revision)) in ways.enumerate() {
        let client = connect(remote, revision).await;
        let tools = client.catalog().await.unwrap();
        let (ports, steps) = with_progress(&tools, "ports", r#"{"count": "2"}"#).await;
        assert_eq!((ports.decode::<Value>().unwrap(), steps), (json!(["Oslo", "Riga"]), vec![Some((1, 2))]));
        assert!(tools.call("moor", "{}").await.unwrap_err().message().contains("berth is occupied"));
        let name = format!("added{round}");
        tools.call("grow", &json!({ "name": name }).to_string()).await.unwrap();
        assert!(soon(client.changed()).await.unwrap().get(&name).is_some());
        client.close().await;
    }
}
