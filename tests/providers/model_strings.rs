//! Model strings, and the environment that they read. Each case runs in a process of its own, since
//! the environment belongs to the whole process.

use agent_core::message::Message;
use agent_core::model::{Request, Settings};
use agent_core::provider::IntoModel;
use serde_json::json;

use crate::support::server::{Server, closed_port};
use crate::support::{Api, Say};

/// Not a test: the program that the tests below run.
#[tokio::test]
#[ignore = "run by the other tests of this module"]
async fn child() {
    let Ok(model) = std::env::var("MODEL_UNDER_TEST") else { return };
    let messages = [Message::user("Hello")];
    let settings = Settings::new();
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
        // Keeps the AWS chain away from the files of whoever runs the tests.
        .env("HOME", env!("CARGO_TARGET_TMPDIR"))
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
    let server = Server::start([crate::ollama::says("Hi")]).await;
    let host = server.url.strip_prefix("http://").unwrap();
    assert_eq!(
        outcome("ollama/org/granite:1b", &[("OLLAMA_HOST", host), ("OPENAI_API_KEY", "sk-1")]).await,
        "Hi"
    );
    let request = server.last();
    assert_eq!((request.target.as_str(), &request.body["model"]), ("/api/chat", &json!("org/granite:1b")));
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
async fn each_provider_reads_its_variables_and_names_the_one_at_fault() {
    for api in Api::all() {
        let (url, key) = match api {
            Api::Responses | Api::Chat => ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
            Api::Anthropic => ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
            Api::Gemini => ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
            Api::Bedrock => ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEARER_TOKEN_BEDROCK"),
        };
        let server = Server::start([api.says(&[Say::Text("Hi")])]).await;
        let model = api.model_string();
        let line = outcome(model, &[(url, &server.url), (key, " "), ("AWS_REGION", "eu-north-1")]).await;
        assert!(line.starts_with(&format!("Authentication: {model}")) && line.contains(key), "{line}");
        let line = outcome(model, &[(url, "localhost:8080"), (key, "k")]).await;
        assert!(line.starts_with(&format!("Configuration: {url} is not a valid URL")), "{line}");
        assert!(server.received().is_empty());

        assert_eq!(outcome(model, &[(url, &server.url), (key, "sk-1\r\n")]).await, "Hi");
        assert!(server.last().headers.values().any(|value| value.ends_with("sk-1")));
    }
}

#[tokio::test]
async fn the_other_variable_of_a_makers_sdk_is_read_when_ours_is_unset() {
    for (api, url, ours, theirs, header, value) in [
        (
            Api::Anthropic,
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "authorization",
            "Bearer other",
        ),
        (
            Api::Gemini,
            "GOOGLE_GEMINI_BASE_URL",
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "x-goog-api-key",
            "other",
        ),
    ] {
        let server = Server::start(vec![api.says(&[Say::Text("Hi")]); 2]).await;
        let variables = [(url, server.url.as_str()), (theirs, "other"), (ours, "own")];
        assert_eq!(outcome(api.model_string(), &variables[..2]).await, "Hi");
        assert_eq!(server.last().headers[header], value);
        assert_eq!(outcome(api.model_string(), &variables).await, "Hi");
        assert!(server.last().headers.values().all(|value| !value.contains("other")));
    }
}

/// A model that is retired is replaced in `provider/registry.rs`, and this finds it everywhere else.
#[test]
fn the_manual_names_the_models_that_the_errors_do() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut paths = ["README.md", "docs", "examples", "agent-core/src", "agent-tools/src"]
        .map(|it| root.join(it))
        .to_vec();
    let mut named = 0;
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        for start in [
            "openai/gpt-",
            "openai-chat/gpt-",
            "anthropic/claude-",
            "gemini/gemini-",
            "bedrock/us.",
            "ollama/g",
        ] {
            for (at, _) in text.match_indices(start) {
                let error =
                    start.split_inclusive('/').next().unwrap().into_model().err().unwrap().to_string();
                let current = error.rsplit('"').nth(1).unwrap();
                assert!(text[at..].starts_with(current), "{} should name {current}", path.display());
                named += 1;
            }
        }
    }
    assert!(named > 10, "only {named} names were found");
}

#[tokio::test]
async fn the_proxy_variables_are_honoured() {
    let (url, _held) = closed_port();
    let proxy = Server::start([crate::ollama::says("Hi")]).await;
    assert_eq!(outcome("ollama/m", &[("OLLAMA_HOST", &url), ("HTTP_PROXY", &proxy.url)]).await, "Hi");
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn bedrock_finds_its_credentials_and_region_through_the_aws_chain() {
    let server = Server::start(vec![Api::Bedrock.says(&[Say::Text("Hi")]); 2]).await;
    let mut variables = vec![("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url.as_str())];
    variables.extend([
        ("AWS_ACCESS_KEY_ID", "AKIDENV"),
        ("AWS_SECRET_ACCESS_KEY", "s"),
        ("AWS_SESSION_TOKEN", "t"),
    ]);
    assert!(outcome("bedrock/m", &variables).await.contains("set AWS_REGION"));
    variables.push(("AWS_REGION", "eu-north-1"));
    assert_eq!(outcome("bedrock/m", &variables).await, "Hi");
    let headers = server.last().headers;
    assert!(headers["authorization"].starts_with("AWS4-HMAC-SHA256 Credential=AKIDENV/"));
    assert_eq!(headers["x-amz-security-token"], "t");

    let config = tempfile::NamedTempFile::new().unwrap();
    let profile =
        "[profile desk]\nregion = us-west-2\naws_access_key_id = AKIDFILE\naws_secret_access_key = s\n";
    std::fs::write(&config, profile).unwrap();
    let file = config.path().to_str().unwrap();
    let variables = [variables[0], ("AWS_CONFIG_FILE", file), ("AWS_PROFILE", "desk")];
    assert_eq!(outcome("bedrock/m", &variables).await, "Hi");
    let authorization = &server.last().headers["authorization"];
    assert!(
        authorization.contains("=AKIDFILE/") && authorization.contains("/us-west-2/bedrock/aws4_request")
    );
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn bedrock_falls_back_on_the_endpoint_of_all_aws_services() {
    let server = Server::start([Api::Bedrock.says(&[Say::Text("Hi")])]).await;
    // Should the endpoint be ignored, this dead proxy keeps the request on this machine.
    let (proxy, _held) = closed_port();
    let mut variables = vec![("AWS_ENDPOINT_URL", server.url.as_str()), ("HTTPS_PROXY", &proxy)];
    variables.extend([("AWS_REGION", "eu-north-1"), ("AWS_BEARER_TOKEN_BEDROCK", "k")]);
    assert_eq!(outcome("bedrock/m:0", &variables).await, "Hi");
    assert_eq!(server.last().target, "/model/m%3A0/converse");
}
