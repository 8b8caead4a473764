//! Results, errors and retries.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::server::{Server, answer, api, call};

const JSON: (&str, &str) = ("content-type", "application/json");

#[tokio::test]
async fn a_reply_arrives_whole_though_it_breaks_its_schema() {
    let headers = [JSON, ("link", "<b>"), ("x-next", "2"), ("server", "x"), ("set-cookie", "s=1")];
    let server =
        Server::answering(move |_| answer(201, &headers, "{\n \"n\": 1e400, \"s\": \"a \\u00e9\\\" \" }"))
            .await;
    let reply = json!({"headers": {"X-Next": {}, "Set-Cookie": {}}, "content": {"application/hal+json": {"schema": {"type": "array"}}}});
    let catalog = server.catalog(api("get", "/", json!({"responses": {"201": reply}})));
    assert_eq!(
        catalog.call("op", "{}").await.unwrap().as_str(),
        r#"{"status":201,"headers":{"link":"<b>","x-next":"2"},"body":{"n":1e400,"s":"a é\" "}}"#
    );
    assert_eq!(server.take()[0].header("accept"), Some("application/hal+json, */*;q=0.1"));
}

#[tokio::test]
async fn text_bytes_and_broken_json_arrive_too() {
    let server = Server::answering(|seen| match seen.target.as_str() {
        "/latin" => answer(200, &[("content-type", "text/plain; charset=latin1")], &b"\xe9"[..]),
        "/broken" => answer(200, &[JSON], "{\"a\":"),
        "/deep" => answer(200, &[JSON], "[".repeat(200_000) + &"]".repeat(200_000)),
        "/png" => answer(200, &[("content-type", "image/png")], &b"\x89PNG"[..]),
        _ => answer(204, &[], ""),
    })
    .await;
    let api = api("get", "/{x}", json!({}));
    let catalog = server.catalog(api.clone());
    assert_eq!(call(&catalog, json!({"x": "latin"})).await.unwrap()["body"], "é");
    assert_eq!(call(&catalog, json!({"x": "broken"})).await.unwrap()["body"], "{\"a\":");
    assert_eq!(call(&catalog, json!({"x": "none"})).await.unwrap(), json!({"status": 204}));
    assert_eq!(catalog.call("op", r#"{"x": "png"}"#).await.unwrap().media()[0].bytes(), b"\x89PNG");
    assert!(catalog.call("op", r#"{"x": "deep"}"#).await.unwrap().is_cut());
    let cut = call(&server.catalog(api.max_body(3)), json!({"x": "deep"})).await.unwrap();
    assert_eq!(
        cut,
        json!({"status": 200, "note": "The body was cut, because it is over the limit of 3 bytes.", "body": "[[["})
    );
}

#[tokio::test]
async fn a_status_gives_the_kind_of_error_and_a_post_is_never_repeated() {
    let server = Server::answering(|seen| answer(seen.target[1..].parse().unwrap(), &[], "Because.")).await;
    let catalog = server.catalog(api("post", "/{status}", json!({})));
    let kinds = "400 invalid_input,422 invalid_input,401 forbidden,403 forbidden,404 not_found,409 conflict,412 conflict,\
        408 timeout,429 not_available,503 not_available,500 failed,502 interrupted,504 interrupted,300 failed";
    for (status, kind) in kinds.split(',').filter_map(|pair| pair.split_once(' ')) {
        let error = call(&catalog, json!({"status": status})).await.unwrap_err();
        assert_eq!((error.kind().as_str(), server.take().len()), (kind, 1), "{status}");
        assert!(error.message().starts_with(&format!("The server answered {status}: Because.")));
    }
}

#[tokio::test]
async fn retry_after_is_honoured_where_a_retry_is_safe() {
    let past = "Sun, 06 Nov 1994 08:49:37 GMT";
    let cases = [
        ("get", "0", 2),
        ("put", past, 2),
        ("get", "soon", 2),
        ("get", "3600", 1),
        ("post", "0", 1),
        ("delete", "0", 1),
    ];
    for (method, wait, requests) in cases {
        let count = AtomicUsize::new(0);
        let server = Server::answering(move |_| match count.fetch_add(1, Ordering::Relaxed) {
            0 => answer(429, &[("retry-after", wait)], ""),
            _ => answer(204, &[], ""),
        })
        .await;
        let outcome = call(&server.catalog(api(method, "/", json!({}))), json!({})).await;
        assert_eq!((server.take().len(), outcome.is_ok()), (requests, requests == 2), "{method} {wait}");
        assert!(outcome.err().is_none_or(|error| error.message().contains(&format!("a wait of {wait} s"))));
    }
}

#[tokio::test]
async fn the_wait_is_as_long_as_was_asked_and_the_tries_are_few() {
    let server = Server::answering(|seen| answer(502, &[("retry-after", &seen.target[1..])], "")).await;
    let catalog = server.catalog(api("get", "/{wait}", json!({})));
    let began = std::time::Instant::now();
    call(&catalog, json!({"wait": "0.3"})).await.unwrap_err();
    assert!(began.elapsed().as_millis() >= 600);
    assert_eq!(server.take().len(), 3);
}
