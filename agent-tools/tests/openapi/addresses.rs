//! Which server a request goes to, and which it may not.

use agent_tools::openapi::Credential;
use serde_json::json;

use crate::server::{Server, answer, api, call, document, parse, swagger, with_body};

#[tokio::test]
async fn a_documents_own_server_has_to_be_public_and_the_hosts_need_not() {
    let server = Server::start().await;
    for url in [server.url.clone(), server.url.replace("127.0.0.1", "localhost")] {
        let api = api("get", "/", json!({"servers": [{"url": url}]}));
        let error = call(&api.catalog().unwrap(), json!({})).await.unwrap_err();
        assert_eq!((error.kind().as_str(), server.take().len()), ("forbidden", 0));
        server.sent(&api.clone().allow_network("127.0.0.0/8").catalog().unwrap(), json!({})).await;
        server.sent(&api.base_url(url).catalog().unwrap(), json!({})).await;
    }
}

#[tokio::test]
async fn a_server_may_be_a_template_or_only_a_path() {
    let server = Server::start().await;
    let address = server.url.strip_prefix("http://").unwrap();
    let mut templated = document("get", "/a", json!({}));
    templated["servers"] =
        json!([{"url": "http://{at}/v{n}/", "variables": {"at": {"default": address}, "n": {"default": 2}}}]);
    let mut old = swagger("get", "/a", json!({"schemes": ["http"]}));
    old["basePath"] = "/v2".into();
    let relative = parse(&old);
    old["host"] = address.into();
    for api in [parse(&templated), parse(&old), relative.clone().base_url(&server.url)] {
        let catalog = api.allow_network("127.0.0.1/32").catalog().unwrap();
        assert_eq!(server.sent(&catalog, json!({})).await.target, "/v2/a");
    }
    assert!(relative.catalog().unwrap_err().to_string().contains("give a `base_url`"));
    let catalog = relative.clone().base_url(format!("{}/proxy?v=1", server.url)).catalog().unwrap();
    assert_eq!(server.sent(&catalog, json!({})).await.target, "/proxy/a?v=1");
    let error = relative.base_url("http://ada:hunter2@127.0.0.1:9").catalog().unwrap_err().to_string();
    assert!(error.contains("`Credential`") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_redirect_to_another_origin_passes_the_policy_and_takes_no_credential() {
    let other = Server::start().await;
    let elsewhere = other.url.replace("127.0.0.1", "localhost");
    let server = Server::answering(move |seen| {
        answer(307, &[("location", &format!("{elsewhere}{}", seen.target))], "")
    })
    .await;
    let api = api("get", "/?a=1,2", json!({}))
        .base_url(server.url.replace("127.0.0.1", "localhost"))
        .credential(Credential::header("X-Key", "first-secret"))
        .credential(Credential::query("key", "second secret"));
    let error = call(&api.catalog().unwrap(), json!({})).await.unwrap_err();
    assert_eq!((error.kind().as_str(), other.take().len()), ("forbidden", 0));
    assert_eq!(server.take()[0].target, "/?a=1,2&key=second+secret");
    let seen = other.sent(&api.allow_network("127.0.0.0/8").catalog().unwrap(), json!({})).await;
    assert_eq!((seen.target.as_str(), seen.header("x-key")), ("/?a=1,2", None));
}

#[tokio::test]
async fn another_origin_cannot_send_a_request_back_with_the_hosts_rights() {
    let other = Server::answering(|seen| answer(307, &[("location", &seen.target[1..])], "")).await;
    let elsewhere = other.url.clone();
    let server = Server::answering(move |seen| match seen.target.as_str() {
        "/" => answer(
            307,
            &[("location", &format!("{elsewhere}/http://{}/admin", seen.header("host").unwrap()))],
            "",
        ),
        _ => answer(204, &[], ""),
    })
    .await;
    let api = api("delete", "/", json!({}))
        .credential(Credential::bearer("the-secret"))
        .allow_network("127.0.0.0/8");
    call(&server.catalog(api), json!({})).await.unwrap();
    let [first, second] = server.take().try_into().unwrap();
    assert_eq!(
        [first.header("authorization"), second.header("authorization")],
        [Some("Bearer the-secret"), None]
    );
}

#[tokio::test]
async fn an_operations_own_server_gets_no_credential_of_the_documents() {
    let main = Server::start().await;
    let other = Server::start().await;
    let mut document = document("get", "/", json!({"servers": [{"url": other.url}]}));
    document["servers"] = json!([{"url": main.url}]);
    let api = parse(&document).credential(Credential::bearer("the-secret")).allow_network("127.0.0.0/8");
    assert_eq!(other.sent(&api.catalog().unwrap(), json!({})).await.header("authorization"), None);
    assert_eq!(
        main.sent(&main.catalog(api), json!({})).await.header("authorization"),
        Some("Bearer the-secret")
    );
}

#[tokio::test]
async fn a_write_that_has_moved_is_still_a_write() {
    let server = Server::answering(|seen| match seen.target.as_str() {
        "/old" => answer(301, &[("location", "/new")], ""),
        _ => answer(204, &[], ""),
    })
    .await;
    let catalog = server.catalog(api("post", "/old", with_body("text/plain", json!({}))));
    call(&catalog, json!({"body": "x"})).await.unwrap();
    let moved = server.take().remove(1);
    assert_eq!((moved.method.as_str(), moved.text()), ("POST", "x"));
}
