//! No key reaches an error or a log.

use agent_tools::mcp::Remote;
use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use tokio::process::Command;

use crate::support::{FIXTURE, mount, soon};

#[cfg(unix)]
#[tokio::test]
async fn a_value_whose_name_says_that_it_is_a_secret_is_hidden_at_any_length() {
    let script = r#"echo "$DB_PASSWORD $apiKey $LEVEL $2 ${3#*=}" s3cr3t >&2; exit 1"#;
    let remote = Remote::command("sh").args(["-c", script, "sh", "--token", "t0k", "--password=pw9"]);
    let remote = remote.env("DB_PASSWORD", "hunter2").env("apiKey", "k3y").env("LEVEL", "debug");
    let error = soon(remote.env("DATABASE", "postgres://ada:s3cr3t@db/x").connect()).await.unwrap_err();
    assert!(error.to_string().ends_with("[hidden] [hidden] debug [hidden] [hidden] [hidden]"), "{error}");
}

#[tokio::test]
async fn a_key_in_a_url_reaches_no_log_at_any_level() {
    // The server refuses all but the handshake and the list, and quotes the URL as it does.
    let refuse = async |request: Request, next: Next| {
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let text = String::from_utf8_lossy(&body);
        if parts.method != Method::POST || text.contains("tools/call") || text.contains("discover") {
            return (StatusCode::BAD_REQUEST, format!("no route for {}", parts.uri)).into_response();
        }
        next.run(Request::from_parts(parts, body.into())).await
    };
    let server = agent_tools::mcp::Server::new(agent_tests::harbour::catalog());
    let url =
        mount(Router::new().route("/mcp/{key}", server.route()).layer(middleware::from_fn(refuse))).await;
    let mut client = Command::new(FIXTURE);
    let output =
        soon(client.args(["logged-client", &format!("{url}/path_marker?key=q_marker")]).output()).await;
    let output = output.unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && said.contains("TRACE") && said.contains("no route"), "{said}");
    assert_eq!(said.lines().find(|line| line.contains("_marker")), None);
}
