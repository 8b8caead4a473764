//! Model strings, and the environment that they read. Each case runs in a process of its own, since
//! the environment belongs to the whole process.

use agent_core::message::Message;
use agent_core::model::{Request, Settings};
use agent_core::provider::IntoModel;
use serde_json::json;

use crate::support::server::{Answer, Server, closed_port};

/// Not a test: the program that the tests below run.
#[tokio::test]
#[ignore = "run by the other tests of this module"]
async fn child() {
    let Ok(model) = std::env::var("MODEL_UNDER_TEST") else { return };
    let (messages, settings) = ([Message::user("Hello")], Settings::new());
    let outcome = async { model.into_model()?.respond(Request::new(&messages, &settings)).await }.await;
    println!(
        "<<{}>>",
        outcome.map_or_else(|error| format!("{:?}: {error}", error.kind()), |reply| reply.text())
    );
}

/// The answer or the error of `model`, with only these variables set.
pub async fn outcome(model: &str, variables: &[(&str, &str)]) -> String {
    let output = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", "model_strings::child"])
        .env_clear()
        .envs([("MODEL_UNDER_TEST", model), ("AWS_EC2_METADATA_DISABLED", "true")])
        .envs(variables.iter().copied())
        .output()
        .await
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let line = printed.split_once("<<").and_then(|(_, rest)| rest.split_once(">>")).expect(&printed).0;
    assert!(!line.contains('\n'), "{line}");
    line.into()
}

#[test]
fn an_unknown_model_string_says_what_to_write() {
    let error = |model: &str| model.into_model().err().unwrap().to_string();
    assert_eq!(
        error("gpt-4o"),
        "unknown model \"gpt-4o\": write \"local\" or PROVIDER/MODEL, where PROVIDER is one of openai, \
         openai-chat, anthropic, gemini, bedrock, ollama, local"
    );
    assert!(error("antropic/claude").contains("did you mean \"anthropic/claude\"?"));
    assert!(error("ollama/").contains("as in \"ollama/granite4\""));
    assert!(error("a\nb").starts_with("unknown model \"a\\nb\""));
}

#[tokio::test]
async fn ollama_needs_only_its_host() {
    let hello = json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    let server = Server::start([Answer::json(200, &hello)]).await;
    let host = server.url.strip_prefix("http://").unwrap();
    assert_eq!(
        outcome("ollama/org/granite:1b", &[("OLLAMA_HOST", host), ("OPENAI_API_KEY", "sk-1")]).await,
        "Hi"
    );
    let request = server.last();
    assert_eq!(
        (request.target.as_str(), &request.body["model"]),
        ("/v1/chat/completions", &json!("org/granite:1b"))
    );
    assert!(!request.headers.contains_key("authorization"));
}

#[tokio::test]
async fn an_unreachable_server_is_named_with_the_fix() {
    let (url, _held) = closed_port();
    let line = outcome("ollama/granite", &[("OLLAMA_HOST", &url)]).await;
    assert!(line.starts_with(&format!("Unavailable: ollama/granite: cannot reach {url} (")), "{line}");
    assert!(line.ends_with("start it with `ollama serve`, or set OLLAMA_HOST to its address"), "{line}");
}

#[tokio::test]
async fn a_missing_key_or_a_bad_address_names_its_variable() {
    let server = Server::start([]).await;
    let line = outcome("openai-chat/m", &[("OPENAI_BASE_URL", &server.url), ("OPENAI_API_KEY", " ")]).await;
    assert!(line.starts_with("Authentication: openai-chat/m needs a key: set OPENAI_API_KEY"), "{line}");
    let line =
        outcome("openai-chat/m", &[("OPENAI_BASE_URL", "localhost:8080"), ("OPENAI_API_KEY", "k")]).await;
    assert!(line.starts_with("Configuration: OPENAI_BASE_URL is not a valid URL"), "{line}");
    assert!(server.received().is_empty());
}
