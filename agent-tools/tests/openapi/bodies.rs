//! JSON, forms, multipart, text and bytes.

use serde_json::{Value, json};

use crate::server::{Seen, Server, api, arguments_of, document, parse, swagger, with_body};

/// Each part, with its headers.
fn parts(seen: &Seen) -> Vec<String> {
    let boundary =
        seen.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let text = String::from_utf8_lossy(&seen.body).replace("Content-Disposition: form-data; ", "");
    let separator = format!("--{boundary}");
    let parts = text.split(&separator).map(|part| part.trim().replace("\r\n", "|"));
    parts.filter(|part| part.len() > 2).collect()
}

#[tokio::test]
async fn json_is_preferred_and_sent_as_it_was_written() {
    let server = Server::start().await;
    let content =
        json!({"application/xml": {}, "application/json-patch+json": {}, "application/merge-patch+json": {}});
    let catalog = server.catalog(api("patch", "/", json!({"requestBody": {"content": content}})));
    catalog.call("op", r#"{"body": {"n":0.10000000000000000001}}"#).await.unwrap();
    let seen = server.take().remove(0);
    assert_eq!(seen.header("content-type"), Some("application/merge-patch+json"));
    assert_eq!(seen.text(), r#"{"n":0.10000000000000000001}"#);
    let empty = server.sent(&catalog, json!({"body": null})).await;
    assert_eq!((empty.header("content-type"), empty.header("content-length")), (None, Some("0")));
}

#[tokio::test]
async fn a_form_follows_its_encoding() {
    let server = Server::start().await;
    let content = json!({"schema": {"type": "object"}, "encoding": {"a": {"style": "deepObject"}, "c": {"explode": false}}});
    let catalog = server.catalog(api("post", "/", with_body("application/x-www-form-urlencoded", content)));
    let body = json!({"a": [{"b": [1, 2]}], "c": [1, 2], "d": [1, 2], "e": {"f": 1}, "g": "x&y=z +"});
    let seen = server.sent(&catalog, json!({"body": body})).await;
    assert_eq!(
        seen.text().replace("%5B", "[").replace("%5D", "]"),
        "a[0][b][]=1&a[0][b][]=2&c=1,2&d=1&d=2&e=%7B%22f%22%3A1%7D&g=x%26y%3Dz%20%2B"
    );
    server.refusal(&catalog, json!({"body": {"a": {"b][c": 1}}})).await;
}

#[tokio::test]
async fn a_multipart_body_has_files_fields_and_json() {
    let server = Server::start().await;
    let schema = json!({"allOf": [{"$ref": "#/Upload"}, {"properties": {"tags": {"type": "array"}, "meta": {"type": "object"}}}]});
    let content = json!({"schema": schema, "encoding": {"scans": {"contentType": "image/png, image/gif"}}});
    let mut document = document("post", "/", with_body("multipart/form-data", content));
    let file = json!({"type": "string", "format": "binary"});
    document["Upload"] = json!({"properties": {"note": file, "scans": {"type": "array", "items": file}}});
    let catalog = server.catalog(parse(&document));
    let note = json!({"text": "hi", "filename": "a\".txt", "media_type": "text/plain"});
    let body = json!({"note": note, "scans": [{"base64": "UE5H"}], "tags": [1, 2], "meta": {"a": 1}});
    assert_eq!(
        parts(&server.sent(&catalog, json!({"body": body})).await),
        [
            r#"name="note"; filename="a\".txt"|Content-Type: text/plain||hi"#,
            r#"name="scans"; filename="scans"|Content-Type: image/png||PNG"#,
            r#"name="tags"||1"#,
            r#"name="tags"||2"#,
            r#"name="meta"|Content-Type: application/json||{"a":1}"#,
        ]
    );
    for note in [
        json!({}),
        json!({"base64": "!"}),
        json!({"text": "", "filename": "a\r\nX: y"}),
        json!({"text": "", "media_type": "a"}),
    ] {
        assert!(server.refusal(&catalog, json!({"body": {"note": note}})).await.starts_with("body: note: "));
    }
    let open = server.catalog(api("post", "/", with_body("multipart/form-data", json!({}))));
    server.refusal(&open, json!({"body": {"a\"; filename=\"b": "x"}})).await;
}

#[tokio::test]
async fn text_and_bytes_are_sent_under_their_type() {
    let server = Server::start().await;
    let cases: [(&str, Value, &str, &[u8]); 6] = [
        ("text/x-markdown", json!("# Hi"), "text/x-markdown", b"# Hi"),
        ("text/csv; charset=latin1", json!("é"), "text/csv; charset=utf-8", "é".as_bytes()),
        ("application/xml", json!("<a/>"), "application/xml", b"<a/>"),
        ("application/octet-stream", json!({"base64": "AP8="}), "application/octet-stream", &[0, 255]),
        ("application/zip", json!({"text": "x", "media_type": "text/html"}), "application/zip", b"x"),
        ("image/*", json!({"base64": "AP8=", "media_type": "image/png"}), "image/png", &[0, 255]),
    ];
    for (declared, body, media_type, bytes) in cases {
        let catalog = server.catalog(api("put", "/", with_body(declared, json!({}))));
        let seen = server.sent(&catalog, json!({"body": body})).await;
        assert_eq!((seen.header("content-type"), &*seen.body), (Some(media_type), bytes));
    }
}

#[tokio::test]
async fn version_2_has_its_body_among_the_parameters() {
    let server = Server::start().await;
    let catalog_of = |parameters| parse(&swagger("post", "/", json!({"parameters": parameters})));
    let whole = server.catalog(catalog_of(
        json!([{"name": "pet", "in": "body", "required": true, "schema": {"type": "array"}}]),
    ));
    assert_eq!(server.sent(&whole, json!({"body": [1]})).await.text(), "[1]");
    server.refusal(&whole, json!({})).await;

    let field = |name, kind| json!({"name": name, "in": "formData", "type": kind});
    let form = server
        .catalog(catalog_of(json!([field("ids", "array"), field("team", "string")])).fix("team", "a b"));
    assert_eq!(server.sent(&form, json!({"body": {"ids": [1, 2]}})).await.text(), "ids=1,2&team=a%20b");
    assert_eq!(server.sent(&form, json!({})).await.text(), "team=a%20b");
    server.refusal(&form, json!({"body": {"team": "c"}})).await;

    let upload = server.catalog(catalog_of(json!([field("f", "file"), field("n", "integer")])));
    assert_eq!(
        parts(&server.sent(&upload, json!({"body": {"f": {"text": "x"}, "n": 1}})).await),
        [r#"name="f"; filename="f"|Content-Type: application/octet-stream||x"#, r#"name="n"||1"#]
    );
}

#[tokio::test]
async fn a_get_has_a_body_only_if_it_can_hold_something() {
    let server = Server::start().await;
    let of =
        |schema| server.catalog(api("get", "/", with_body("application/json", json!({"schema": schema}))));
    assert!(arguments_of(&of(json!({"properties": {}, "additionalProperties": false}))).is_empty());
    assert_eq!(
        server.sent(&of(json!({"type": "object"})), json!({"body": {"q": 1}})).await.text(),
        r#"{"q":1}"#
    );
}
