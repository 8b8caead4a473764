//! A real Gitea, through the document that it serves.

use std::env::var;

use agent_tools::openapi::{Credential, OpenApi};
use serde_json::{Value, json};

#[tokio::test]
#[ignore = "needs Gitea"]
async fn one_field_of_an_issue_is_changed_and_no_other() {
    let url = var("GITEA_URL").unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let document = client.get(format!("{url}/swagger.v1.json")).send().await.unwrap().text().await.unwrap();
    let api = OpenApi::parse(&document)
        .unwrap()
        .base_url(url)
        .credential(Credential::bearer(var("GITEA_TOKEN").unwrap()));
    let (catalog, skipped) = api.fix("owner", "ada").fix("repo", "harbour").catalog_and_skipped().unwrap();
    assert_eq!((catalog.len(), skipped), (467, Vec::new()));
    let call = async |name: &str, arguments: Value| {
        catalog
            .call(name, &arguments.to_string())
            .await
            .map(|reply| reply.decode::<Value>().unwrap()["body"].take())
    };

    let repository =
        call("createCurrentUserRepo", json!({"body": {"name": "harbour", "private": true}})).await.unwrap();
    assert_eq!(repository["full_name"], "ada/harbour");
    let new = json!({"title": "Leak", "body": "In the hull.", "assignees": ["ada"], "due_date": "2031-05-01T00:00:00Z"});
    let index = call("issueCreateIssue", json!({"body": new})).await.unwrap()["number"].take();
    let upload = json!({"index": index, "body": {"attachment": {"text": "Wet.", "filename": "log.txt"}}});
    assert_eq!(call("issueCreateIssueAttachment", upload).await.unwrap()["size"], 4);
    let mut expected = call("issueGetIssue", json!({"index": index})).await.unwrap();
    assert!(expected["due_date"].is_string() && expected["assignees"][0]["login"] == "ada");

    // As a model in strict mode writes it, with `null` for every other field.
    let schema = catalog.get("issueEditIssue").unwrap().input_schema();
    let fields = schema["$defs"]["EditIssueOption"]["properties"].as_object().unwrap();
    let mut change: Value = fields.keys().map(|field| (field.clone(), Value::Null)).collect();
    change["title"] = "Small leak".into();
    call("issueEditIssue", json!({"index": index, "body": change})).await.unwrap();
    let changed = call("issueGetIssue", json!({"index": index})).await.unwrap();
    expected["title"] = "Small leak".into();
    expected["updated_at"] = changed["updated_at"].clone();
    assert_eq!(changed, expected);

    assert_eq!(call("issueGetIssue", json!({"index": 99})).await.unwrap_err().kind().as_str(), "not_found");
    let again = call("createCurrentUserRepo", json!({"body": {"name": "harbour"}})).await;
    assert_eq!(again.unwrap_err().kind().as_str(), "conflict");
}
