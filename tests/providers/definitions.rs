//! Our requests, checked by `validate.py` against the types in the makers' own Python packages.

use std::io::Write;

use agent_core::model::Dialect;
use serde_json::{Value, json};

use crate::support::{Api, items, rules};
use crate::{bfcl, hosted, recordings, requests};

#[tokio::test]
#[ignore = "needs ../shared, and a Python with the makers' packages in PROVIDERS_PYTHON"]
async fn requests_meet_the_makers_definitions() {
    let request = |(api, body): (Api, Value)| json!({"check": format!("{api:?}"), "body": body});
    let mut checks: Vec<_> =
        requests::samples().await.into_iter().chain(hosted::samples().await).map(request).collect();
    // The other servers' reasoning fields are extensions, which OpenAI's types do not have.
    let compatible = ["deepseek", "groq", "ollama", "openrouter", "gemini_compat"];
    let follow_ups = recordings::follow_ups()
        .await
        .into_iter()
        .filter(|(_, name, _)| !compatible.iter().any(|c| name.contains(c)));
    checks.extend(follow_ups.map(|(api, _, body)| request((api, body))));
    #[cfg(feature = "bedrock")]
    checks.extend(signatures().await);

    for (calls, tools) in bfcl::cases() {
        for &dialect in Dialect::ALL {
            for (tool, declaration) in tools.iter().zip(dialect.declare(&tools).unwrap()) {
                let own: Vec<_> = items(&calls)
                    .iter()
                    .filter(|call| call["name"] == tool.name())
                    .map(|call| &call["arguments"])
                    .collect();
                checks.push(json!({
                    "check": "declaration", "dialect": dialect.name(), "declaration": declaration,
                    "schema": rules::schema(&declaration), "original": tool.input_schema(), "calls": own,
                }));
            }
        }
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&serde_json::to_vec(&checks).unwrap()).unwrap();
    let python =
        std::env::var("PROVIDERS_PYTHON").expect("PROVIDERS_PYTHON is not set: run .ci/checks/providers");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/providers/validate.py");
    assert!(std::process::Command::new(python).arg(script).arg(file.path()).status().unwrap().success());
}

#[cfg(feature = "bedrock")]
async fn signatures() -> Vec<Value> {
    use crate::support::server::Server;

    let mut checks = Vec::new();
    let profile = "bedrock/arn:aws:bedrock:eu-north-1:1:application-inference-profile/abc";
    for (model, token) in [(Api::Bedrock.model_string(), None), (profile, Some("token"))] {
        let server = Server::start([Api::Bedrock.says(&[])]).await;
        let builder =
            agent_core::provider::HttpModel::builder(model).base_url(&server.url).aws_region("eu-north-1");
        crate::support::ask(&builder.aws_credentials("AKID", "secret", token).build().unwrap(), None)
            .await
            .unwrap();
        let sent = server.last();
        let url = format!("{}{}", server.url, sent.target);
        checks.push(json!({"check": "signature", "url": url, "headers": sent.headers, "text": sent.text}));
    }
    checks
}
