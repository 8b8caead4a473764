//! Streamable HTTP, with our server, our client, or both.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use agent_core::tool::{Cancel, ToolErrorKind, Values};
use agent_tools::mcp::oauth::OAuthState;
use agent_tools::mcp::{Remote, Server};
use axum::extract::Request;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc};

use crate::support::{
    FIXTURE, HARBOUR, app, call_text, check_table, listening, meta, mount, soon, with_progress,
};
use agent_tests::harbour::{Pilot, catalog};

fn request(url: &str, tool: &str, arguments: &str) -> RequestBuilder {
    let headers = [
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", tool),
    ];
    let request = reqwest::Client::new().post(url).body(call_text(tool, arguments, &meta(json!({}))));
    headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
}

#[tokio::test]
async fn the_table_of_calls() {
    let (_server, url) = listening(HARBOUR, None).await;
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    check_table(async |tool, arguments| {
        let body = request(&url, tool, arguments).send().await.unwrap().text().await.unwrap();
        serde_json::from_str(body.lines().find_map(|line| line.strip_prefix("data: ")).unwrap_or(&body))
            .unwrap()
    })
    .await;
}

#[tokio::test]
async fn host_origin_and_size_are_checked() {
    let server = Server::new(catalog()).allow_host("tools.example").allow_origin("https://app.example/");
    let url = mount(app(server.max_body(2000))).await;
    let cases = [
        ("host", "localhost:1", 200),
        ("host", "tools.example", 200),
        ("host", "other.example", 403),
        ("origin", "http://localhost:3000", 200),
        ("origin", "https://app.example", 200),
        ("origin", "https://app.example:8443", 403),
        ("origin", "http://localhost.other.example", 403),
        ("origin", "null", 403),
    ];
    for (name, value, status) in cases {
        let response = request(&url, "tide_now", "{}").header(name, value).send().await.unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
    }
    let large = json!({ "text": "a".repeat(2000) }).to_string();
    assert_eq!(request(&url, "echo", &large).send().await.unwrap().status(), StatusCode::PAYLOAD_TOO_LARGE);
}

#[tokio::test]
async fn a_bearer_token_is_required_and_never_shown() {
    let (_server, url) = listening(FIXTURE, Some("right_marker")).await;
    assert_eq!(request(&url, "stack", "{}").send().await.unwrap().status(), StatusCode::UNAUTHORIZED);
    let wrong = Remote::url(&url).bearer_token("right_marker2");
    let shown = format!("{wrong:?} {}", wrong.clone().connect().await.unwrap_err());
    assert!(shown.contains("401") && !shown.contains("_marker"), "{shown}");

    let remote = Remote::url(&url).bearer_token("right_marker");
    for (remote, revision) in [(remote.clone(), "2026-07-28"), (remote.legacy(), "2025-11-25")] {
        let client = remote.connect().await.unwrap();
        assert_eq!(client.revision(), revision);
        let (_, steps) =
            with_progress(&client.catalog().await.unwrap(), "test_tool_with_progress", "{}").await;
        assert_eq!(steps, [0, 50, 100].map(|done| Some((done, 100))));
    }
}

#[tokio::test]
async fn a_key_in_the_url_is_not_shown() {
    let url =
        mount(Router::new().route(
            "/mcp",
            post(async |request: Request| (StatusCode::BAD_GATEWAY, request.uri().to_string())),
        ))
        .await;
    let error = Remote::url(format!("{url}?key=url_marker")).connect().await.unwrap_err().to_string();
    assert!(error.contains("502") && !error.contains("_marker"), "{error}");
    assert!(Remote::url("localhost:80").connect().await.unwrap_err().to_string().contains("http://"));
}

#[tokio::test]
async fn a_layer_supplies_context_values_per_request() {
    let identify = async |mut request: Request| {
        if request.headers().get("x-pilot").is_some_and(|pilot| pilot == "ada") {
            request.extensions_mut().insert(Values::new().with(Pilot("ada")));
        }
        request
    };
    let server = Server::new(catalog()).with(Pilot("guest")).approve_all();
    let url = mount(app(server).layer(middleware::map_request(identify))).await;
    for remote in [Remote::url(&url), Remote::url(&url).legacy()] {
        for pilot in ["ada", "guest"] {
            let tools = remote.clone().header("x-pilot", pilot).catalog().await.unwrap();
            let released = tools.call("release", r#"{"lot": 4}"#).await.unwrap();
            assert_eq!(released.as_str(), format!("lot 4 released by {pilot}"));
        }
    }
}

#[tokio::test]
async fn cancelling_reaches_the_tool_on_the_server() {
    let (failed, mut failures) = mpsc::unbounded_channel();
    let server = Server::new(catalog())
        .on_error(move |tool, error| failed.send((tool.to_owned(), error.kind())).unwrap());
    let url = mount(app(server)).await;
    for remote in [Remote::url(&url), Remote::url(&url).legacy()] {
        let tools = remote.catalog().await.unwrap();
        let cancel = Cancel::new();
        let switch = cancel.clone();
        let call = tools.call("wait", "{}").cancel_on(&cancel).on_progress(move |_| switch.cancel());
        assert_eq!(soon(call).await.unwrap_err().kind(), ToolErrorKind::Interrupted);
        assert_eq!(soon(failures.recv()).await.unwrap(), ("wait".into(), ToolErrorKind::Cancelled));
    }
}

#[tokio::test]
async fn a_stopped_server_ends_though_a_session_is_open() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stop = Cancel::new();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let server = tokio::spawn(Server::new(catalog()).stop_on(&stop).http(listener));
    let tools = Remote::url(url).legacy().catalog().await.unwrap();
    assert_eq!(tools.call("tide_now", "{}").await.unwrap().as_str(), "high");
    stop.cancel();
    soon(server).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_call_fails_when_its_http_server_dies() {
    for is_legacy in [false, true] {
        let (mut server, url) = listening(HARBOUR, None).await;
        let remote = if is_legacy { Remote::url(url).legacy() } else { Remote::url(url) };
        let tools = remote.catalog().await.unwrap();
        let begun = Arc::new(Notify::new());
        let signal = begun.clone();
        let call = tools.call("wait", "{}").on_progress(move |_| signal.notify_one());
        let kill = async {
            begun.notified().await;
            server.kill().await.unwrap();
        };
        let (outcome, ()) = tokio::join!(soon(call), kill);
        assert!(outcome.unwrap_err().message().contains("connection"));
    }
}

#[tokio::test]
async fn an_expired_oauth_token_is_refreshed() {
    let refreshes = Arc::new(AtomicUsize::new(0));
    let count = refreshes.clone();
    let token = async move |form: String| {
        assert!(form.contains("refresh_token=renew"), "{form}");
        count.fetch_add(1, Ordering::SeqCst);
        Json(json!({ "access_token": "fresh", "token_type": "Bearer", "expires_in": 3600 }))
    };
    let metadata = async |request: Request| -> Json<Value> {
        let base = format!("http://{}", request.headers()["host"].to_str().unwrap());
        Json(
            json!({ "issuer": base, "authorization_endpoint": format!("{base}/authorize"), "token_endpoint": format!("{base}/token"),
            "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"] }),
        )
    };
    let app = app(Server::new(catalog()).bearer_token("fresh"));
    let url = mount(
        app.route("/token", post(token)).route("/.well-known/oauth-authorization-server", get(metadata)),
    )
    .await;

    let mut state = OAuthState::new(&url, None).await.unwrap();
    let saved =
        json!({ "access_token": "stale", "token_type": "Bearer", "expires_in": 0, "refresh_token": "renew" });
    state.set_credentials("client", serde_json::from_value(saved).unwrap()).await.unwrap();
    let tools = Remote::url(url).oauth(state.into_authorization_manager().unwrap()).catalog().await.unwrap();
    assert_eq!(tools.call("tide_now", "{}").await.unwrap().as_str(), "high");
    assert_eq!(refreshes.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_missing_capability_is_a_bad_request() {
    let url = mount(app(Server::new(catalog()).with(Pilot("ada")))).await;
    let response = request(&url, "release", r#"{"lot": 4}"#).send().await.unwrap();
    assert_eq!(response.status(), StatusCode::BAD_REQUEST);
    assert_eq!(response.json::<Value>().await.unwrap()["error"]["code"], -32021);
}

#[tokio::test]
async fn an_open_address_with_no_token_is_not_served() {
    let mut command = tokio::process::Command::new(FIXTURE);
    command.args(["mcp", "--http", "0.0.0.0:0"]).env_clear().kill_on_drop(true);
    let output = soon(command.output()).await.unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && !said.contains("serving"), "{said}");
    assert!(said.contains("MCP_BEARER_TOKEN") && said.contains("--external-auth"), "{said}");

    let open = async || TcpListener::bind("0.0.0.0:0").await.unwrap();
    let stop = Cancel::new();
    stop.cancel();
    let server = Server::new(catalog()).stop_on(&stop);
    assert!(server.clone().http(open().await).await.unwrap_err().to_string().contains("bearer_token"));
    server.clone().bearer_token("t").http(open().await).await.unwrap();
    server.external_auth().http(open().await).await.unwrap();
}
