//! Tokens that expire, and Vertex AI.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agent_core::model::ModelErrorKind;
use agent_core::provider::HttpModel;

use crate::support::server::{Answer, Server};
use crate::support::{Api, KEY, ask, ask_streamed};

async fn token() -> Result<String, Infallible> {
    Ok("t".into())
}

#[tokio::test]
async fn each_attempt_has_a_fresh_token_which_no_error_shows() {
    for api in Api::all() {
        let server = Server::start([Answer::new(503, "Busy"), Answer::new(401, "Bad: marker-1")]).await;
        let count = AtomicUsize::new(0);
        let fetch = move || {
            let token = format!("marker-{}\n", count.fetch_add(1, Ordering::Relaxed));
            async { Ok::<_, Infallible>(token) }
        };
        let model = api.builder(&server).token(fetch).max_retry_wait(Duration::ZERO).build().unwrap();
        let error = ask(&model, None).await.unwrap_err().to_string();
        assert!(error.contains("check the token") && !error.contains("marker"), "{error}");
        for (request, bearer) in server.received().iter().zip(["Bearer marker-0", "Bearer marker-1"]) {
            assert_eq!(request.headers["authorization"], bearer);
            assert!(request.headers.values().all(|value| !value.contains(KEY)));
        }
    }
}

#[tokio::test]
async fn nothing_is_sent_without_a_usable_token() {
    let server = Server::start([]).await;
    let builder = Api::Chat.builder(&server).max_retries(0).response_timeout(Duration::from_millis(20));
    for (builder, kind, said) in [
        (
            builder.clone().token(|| async { Err("not signed in") }),
            ModelErrorKind::Authentication,
            "not signed in",
        ),
        (
            builder.clone().token(|| async { Ok::<_, String>("a\r\nx: b".into()) }),
            ModelErrorKind::Authentication,
            "control",
        ),
        (
            builder.token(std::future::pending::<Result<String, String>>),
            ModelErrorKind::Timeout,
            "no token came",
        ),
    ] {
        let error = ask(&builder.build().unwrap(), None).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(said), "{error}");
    }
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn vertex_has_its_own_paths() {
    let project = "projects/harbour-7/locations/europe-north1/publishers";
    for (api, model, path, methods) in [
        (
            Api::Gemini,
            "gemini/g",
            format!("/v1beta1/{project}/google/models/g"),
            ["generateContent", "streamGenerateContent?alt=sse"],
        ),
        (
            Api::Anthropic,
            "anthropic/c@2025",
            format!("/v1/{project}/anthropic/models/c@2025"),
            ["rawPredict", "streamRawPredict"],
        ),
    ] {
        let server = Server::start([api.says(&[]), api.says(&[])]).await;
        let model = server.model(model).vertex("harbour-7", "europe-north1").token(token).build().unwrap();
        ask(&model, None).await.unwrap();
        ask_streamed(&model).await.unwrap();
        for (request, method) in server.received().iter().zip(methods) {
            assert_eq!(request.target, format!("{path}:{method}"));
            assert!(request.body.get("model").is_none());
            assert_eq!(request.body["anthropic_version"] == "vertex-2023-10-16", api == Api::Anthropic);
        }
    }
}

#[test]
fn what_could_not_be_a_place_on_vertex_is_refused() {
    let error = |model, project, location| {
        HttpModel::builder(model).vertex(project, location).token(token).build().unwrap_err().to_string()
    };
    for (project, location) in [("..", "global"), ("a/b", "global"), ("p", "elsewhere.example#"), ("p", "")] {
        assert!(error("gemini/g", project, location).contains("not a project and a location"));
    }
    assert!(error("openai/m", "p", "global").contains("only gemini/ and anthropic/"));
    let error = HttpModel::builder("gemini/g").vertex("p", "global").build().unwrap_err();
    assert!(error.to_string().contains("needs a token"), "{error}");
}
