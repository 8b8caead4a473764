//! The kind and the wording of each failure.

use agent_core::message::Message;
use agent_core::model::ModelErrorKind::*;
use agent_core::model::{Model, Request, Settings};
use agent_core::provider::HttpModel;
use serde_json::json;

use crate::support::server::{Answer, Server, closed_port};
use crate::support::{Api, End, KEY, Say, ask};

#[tokio::test]
async fn a_failure_has_a_kind_the_providers_message_and_the_request_id() {
    let cases = [
        (401, "Incorrect API key provided", Authentication),
        (400, "API key not valid. Please pass a valid API key.", Authentication),
        (429, "Too many tokens per minute for this context window", RateLimit),
        (400, "This model's maximum context length is 8192 tokens.", ContextOverflow),
        (400, "Your input exceeds the context window of this model.", ContextOverflow),
        (400, "prompt is too long: 200251 tokens > 200000 maximum", ContextOverflow),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", ContextOverflow),
        (400, "Input is too long for requested model.", ContextOverflow),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", ContextOverflow),
        (400, "tokens in request more than max tokens allowed", ContextOverflow),
        (400, "Input tokens exceeded the limit of the model.", ContextOverflow),
        (400, "Input length 9 exceeds the maximum allowed input length of 8 tokens.", ContextOverflow),
        (400, "Invalid request: Your request exceeded model token limit: 262144", ContextOverflow),
        (400, "Input tokens exceed the configured limit of 272000 tokens.", ContextOverflow),
        (400, "the input length exceeds the context length", ContextOverflow),
        (413, "Payload Too Large", ContextOverflow),
        (400, "Your credit balance is too low to access the Anthropic API.", RateLimit),
        (400, "You have reached your specified workspace API usage limits.", RateLimit),
        (400, "Unknown parameter: 'tide'.", BadRequest),
        (503, "Try later", Unavailable),
    ];
    for api in Api::all() {
        let server = Server::start([]).await;
        let model = api.model(&server);
        for (index, (status, message, kind)) in cases.into_iter().enumerate() {
            let shapes = [
                json!({"error": {"message": message}}),
                json!({"message": message}),
                json!({"error": message}),
                json!([{"error": {"message": message}}]),
            ];
            let header = ["x-request-id", "request-id", "x-amzn-requestid"][index % 3];
            server.answer(Answer::json(status, &shapes[index % 4]).header(header, "req_7"));
            let error = ask(&model, None).await.unwrap_err();
            assert_eq!(
                (error.kind(), error.status(), error.request_id()),
                (kind, Some(status), Some("req_7")),
                "{error}"
            );
            assert!(
                error.to_string().starts_with(&format!(
                    "{}: {message} (HTTP {status}, request req_7)",
                    api.model_string()
                ))
            );
        }
        for streamed in [false, true] {
            server.answer(api.answer(&[Say::Text("I")], End::Refusal, streamed));
            assert_eq!(ask(&model, None).await.unwrap_err().kind(), Refusal);
        }
        for body in ["<html>Sign in</html>", "{}", "[1]"] {
            server.answer(Answer::new(200, body));
            assert_eq!(ask(&model, None).await.unwrap_err().kind(), BadResponse, "{api:?}: {body}");
        }
    }
}

#[tokio::test]
async fn the_cause_that_a_gateway_passes_on_is_read_and_shown() {
    let error = json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    let server = Server::start([Answer::json(400, &json!({"error": error}))]).await;
    let error = ask(&Api::Chat.model(&server), None).await.unwrap_err();
    assert!(error.kind() == ContextOverflow && error.to_string().contains("prompt is too long"), "{error}");
}

#[tokio::test]
async fn an_account_without_credit_is_not_asked_again() {
    let server = Server::start([Answer::new(400, "Your credit balance is too low")]).await;
    let error = ask(&Api::Anthropic.hasty_model(&server), None).await.unwrap_err();
    assert_eq!((error.kind(), server.received().len()), (RateLimit, 1));
}

#[tokio::test]
async fn secrets_and_control_characters_never_reach_an_error() {
    for api in Api::all() {
        let echo = format!("Bad key {KEY} and header-marker\n\u{1b}[2J{}", "long ".repeat(100_000));
        let server = Server::start([Answer::new(401, echo)]).await;
        let builder = api.builder(&server);
        let settings = Settings::new().header("x-gateway", "Bearer header-marker");
        let model = builder.clone().build().unwrap();
        let error = model.respond(Request::new(&[Message::user("Hi")], &settings)).await.unwrap_err();
        let shown = format!("{error} {error:?} {model:?} {builder:?} {settings:?}");
        assert!(
            !shown.contains("marker") && !shown.contains(char::is_control) && shown.len() < 4000,
            "{shown}"
        );
    }
    let (url, _held) = closed_port();
    let model =
        HttpModel::builder("openai/m").base_url(url.replace("//", "//me:url-marker@") + "?key=url-marker");
    let error = ask(&model.max_retries(0).build().unwrap(), None).await.unwrap_err().to_string();
    assert!(error.contains(&format!("cannot reach {url} ")) && !error.contains("marker"), "{error}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([]).await;
    let server = Server::start([Answer::new(307, "").header("location", &elsewhere.url)]).await;
    assert!(ask(&Api::Anthropic.model(&server), None).await.unwrap_err().to_string().contains("redirect"));
    assert!(elsewhere.received().is_empty());
}
