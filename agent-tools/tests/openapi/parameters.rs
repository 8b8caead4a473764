//! Each style of parameter, and that no value leaves its place.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::server::{Server, api, arguments_of, call, document, parse, swagger};

fn values() -> [Value; 3] {
    [json!("red"), json!(["red", "tan"]), json!({"R": 1, "G": 2})]
}

fn styled(place: &str, style: &str, explode: bool) -> Value {
    json!({"parameters": [{"name": "c", "in": place, "style": style, "explode": explode, "schema": {}}]})
}

#[tokio::test]
async fn each_style_of_a_path_or_a_query_is_written_as_specified() {
    let server = Server::start().await;
    let cases = [
        ("path", "simple", false, ["/red", "/red,tan", "/R,1,G,2"]),
        ("path", "simple", true, ["/red", "/red,tan", "/R=1,G=2"]),
        ("path", "label", false, ["/.red", "/.red,tan", "/.R,1,G,2"]),
        ("path", "label", true, ["/.red", "/.red.tan", "/.R=1.G=2"]),
        ("path", "matrix", false, ["/;c=red", "/;c=red,tan", "/;c=R,1,G,2"]),
        ("path", "matrix", true, ["/;c=red", "/;c=red;c=tan", "/;R=1;G=2"]),
        ("query", "form", false, ["/?c=red", "/?c=red,tan", "/?c=R,1,G,2"]),
        ("query", "form", true, ["/?c=red", "/?c=red&c=tan", "/?R=1&G=2"]),
        ("query", "spaceDelimited", false, ["/?c=red", "/?c=red%20tan", "/?c=R%201%20G%202"]),
        ("query", "pipeDelimited", false, ["/?c=red", "/?c=red%7Ctan", "/?c=R%7C1%7CG%7C2"]),
        ("query", "deepObject", true, ["/?c=red", "/?c%5B%5D=red&c%5B%5D=tan", "/?c%5BR%5D=1&c%5BG%5D=2"]),
    ];
    for (place, style, explode, targets) in cases {
        let path = if place == "path" { "/{c}" } else { "/" };
        let catalog = server.catalog(api("get", path, styled(place, style, explode)));
        for (value, target) in values().into_iter().zip(targets) {
            assert_eq!(server.sent(&catalog, json!({"c": value})).await.target, target, "{style} {explode}");
        }
    }
}

#[tokio::test]
async fn headers_and_cookies_have_their_styles() {
    let server = Server::start().await;
    let cases = [
        ("header", "simple", false, "c", ["red", "red,tan", "R,1,G,2"]),
        ("header", "simple", true, "c", ["red", "red,tan", "R=1,G=2"]),
        ("cookie", "form", false, "cookie", ["c=red", "c=red,tan", "c=R,1,G,2"]),
        ("cookie", "form", true, "cookie", ["c=red", "c=red; c=tan", "R=1; G=2"]),
    ];
    for (place, style, explode, header, expected) in cases {
        let catalog = server.catalog(api("get", "/", styled(place, style, explode)));
        for (value, expected) in values().into_iter().zip(expected) {
            assert_eq!(server.sent(&catalog, json!({"c": value})).await.header(header), Some(expected));
        }
    }
}

#[tokio::test]
async fn version_2_joins_a_list_by_its_collection_format() {
    let server = Server::start().await;
    let formats = [
        (None, "1,2"),
        (Some("ssv"), "1%202"),
        (Some("tsv"), "1%092"),
        (Some("pipes"), "1%7C2"),
        (Some("multi"), "1&c=2"),
    ];
    for (format, expected) in formats {
        let list = json!({"name": "c", "in": "query", "type": "array", "items": {"type": "integer"}, "collectionFormat": format});
        let catalog = server.catalog(parse(&swagger("get", "/", json!({"parameters": [list]}))));
        assert_eq!(server.sent(&catalog, json!({"c": [1, 2]})).await.target, format!("/?c={expected}"));
        assert!(server.refusal(&catalog, json!({"c": ["x"]})).await.contains("c[0]"));
    }
}

#[tokio::test]
async fn zero_false_and_long_numbers_are_sent_and_defaults_are_not() {
    let server = Server::start().await;
    let query = |name, schema| json!({"name": name, "in": "query", "schema": schema});
    let parameters = [
        query("n", json!({"type": "number"})),
        query("on", json!({"type": "boolean"})),
        query("q", json!({"type": "string"})),
        query("page", json!({"type": "integer", "default": 1})),
        json!({"name": "f", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}}),
    ];
    let catalog = server.catalog(api("get", "/", json!({"parameters": parameters})));
    let seen =
        server.sent(&catalog, json!({"n": 0, "on": false, "q": "", "page": null, "f": {"a": 1}})).await;
    assert_eq!(seen.target, "/?n=0&on=false&q=&f=%7B%22a%22%3A1%7D");
    for whole in ["1000.0", "1e3", "\"1000\""] {
        catalog.call("op", &format!(r#"{{"page": {whole}}}"#)).await.unwrap();
        assert_eq!(server.take()[0].target, "/?page=1000");
    }
    catalog.call("op", r#"{"n": 123456789012345678901234567890}"#).await.unwrap();
    assert_eq!(server.take()[0].target, "/?n=123456789012345678901234567890");
}

#[tokio::test]
async fn a_name_in_several_places_gives_several_arguments() {
    let server = Server::start().await;
    let text = |name, place| json!({"name": name, "in": place, "schema": {"type": "string"}});
    let mut operation =
        crate::server::with_body("application/json", json!({"schema": {"properties": {"id": {}}}}));
    operation["parameters"] = json!([text("id", "query"), text("body", "query"), text("X-A", "header")]);
    let mut document = document("put", "/a/{id}", operation);
    document["paths"]["/a/{id}"]["parameters"] = json!([text("id", "path"), text("x-a", "header")]);
    let catalog = server.catalog(parse(&document));
    assert_eq!(arguments_of(&catalog), ["id", "id_query", "body_query", "X-A", "body"]);
    let seen = server
        .sent(&catalog, json!({"id": "1", "id_query": "2", "body_query": "3", "body": {"id": 4}}))
        .await;
    assert_eq!((seen.target.as_str(), seen.text()), ("/a/1?id=2&body=3", r#"{"id":4}"#));
}

#[tokio::test]
async fn a_path_may_have_a_fragment_a_query_or_an_undeclared_variable() {
    let server = Server::start().await;
    for (path, target) in [
        ("/a/{x}#Action=Go", "/v1/a/b%26c"),
        ("/a?go&x={x}", "/v1/a?go&x=b%26c"),
        ("/ä b/{x}.json/", "/v1/%C3%A4%20b/b%26c.json/"),
        ("@elsewhere/{x}", "/v1/@elsewhere/b%26c"),
    ] {
        let catalog = api("get", path, json!({})).base_url(format!("{}/v1/", server.url)).catalog().unwrap();
        assert_eq!(server.sent(&catalog, json!({"x": "b&c"})).await.target, target);
    }
}

#[tokio::test]
async fn a_path_value_cannot_name_another_path() {
    let server = Server::start().await;
    let catalog = server.catalog(api("delete", "/a/{x}/b", json!({})));
    for value in ["", ".", "..", "/", "../admin", "x/../../admin", "..\\admin", "..;", "%2e%2e"] {
        assert!(server.refusal(&catalog, json!({"x": value})).await.starts_with("x: "), "{value}");
    }
    for (value, segment) in [("%41", "%2541"), ("a/b?c#d", "a%2Fb%3Fc%23d"), ("a..b", "a..b")] {
        assert_eq!(server.sent(&catalog, json!({"x": value})).await.target, format!("/a/{segment}/b"));
    }
    let label = server.catalog(api("get", "/a/{c}", styled("path", "label", false)));
    server.refusal(&label, json!({"c": "."})).await;
    server.refusal(&server.catalog(api("get", "/a/{x}{y}", json!({}))), json!({"x": ".", "y": "."})).await;
}

#[tokio::test]
async fn a_spread_key_cannot_pass_for_another_parameter() {
    let server = Server::start().await;
    let parameters = json!([{"name": "f", "in": "query", "schema": {"type": "object"}}, {"name": "org_id", "in": "query"}]);
    let catalog =
        server.catalog(api("get", "/?mode=list", json!({"parameters": parameters})).fix("org_id", 7));
    for key in ["org_id", "ORG_ID", "org.id", "org_id[]", "mode", "_method"] {
        assert!(
            server.refusal(&catalog, json!({"f": {key: "x"}})).await.contains("another parameter"),
            "{key}"
        );
    }
    assert_eq!(
        server.sent(&catalog, json!({"f": {"a&org_id": 1}})).await.target,
        "/?mode=list&org_id=7&a%26org_id=1"
    );
}

#[tokio::test]
async fn an_item_cannot_become_two_and_a_header_cannot_be_split() {
    let server = Server::start().await;
    let pipes = server.catalog(api("get", "/", styled("query", "pipeDelimited", false)));
    server.refusal(&pipes, json!({"c": ["a|b"]})).await;
    let header = server.catalog(api("get", "/", styled("header", "simple", false)));
    server.refusal(&header, json!({"c": "a\r\nX-Admin: 1"})).await;
    server.refusal(&header, json!({"c": ["a,b"]})).await;
    let reserved = json!({"parameters": [{"name": "c", "in": "query", "allowReserved": true}]});
    let seen = server.sent(&server.catalog(api("get", "/", reserved)), json!({"c": "a/b:c&d=e#f+g"})).await;
    assert_eq!(seen.target, "/?c=a/b:c%26d%3De%23f%2Bg");
}

#[tokio::test]
async fn any_text_arrives_as_itself_or_is_refused() {
    let server = Server::start().await;
    let list = json!({"name": "l", "in": "query", "explode": false, "schema": {"type": "array"}});
    let parameters = json!([{"name": "q", "in": "query"}, list, {"name": "c", "in": "cookie"}]);
    let catalog = server.catalog(api("get", "/a/{p}/z", json!({"parameters": parameters})));
    let pieces: Vec<&str> =
        "a . .. / \\ ? # & = ; , + % %2F %2e \r\n \0 é 🚢 { } [ ' \" @ :".split(' ').chain([" "]).collect();
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    let mut random = fastrand::Rng::with_seed(25);
    let mut sent = 0;
    for _ in 0..300 {
        let text: String = (0..random.usize(1..6)).map(|_| *random.choice(&pieces).unwrap()).collect();
        if let Err(error) = call(&catalog, json!({"p": text, "q": text, "l": [text, text], "c": text})).await
        {
            assert!(
                error.message().starts_with("p: ") && text.contains(['.', '/', '\\', '%']),
                "{text:?}: {error}"
            );
            continue;
        }
        let seen = server.take().remove(0);
        let places: Vec<_> =
            seen.target.split(['/', '?', '&', '=', ',', ';', '+', '#']).map(decoded).collect();
        assert_eq!(places, ["", "a", &text, "z", "q", &text, "l", &text, &text]);
        let cookie: Vec<_> = seen.header("cookie").unwrap().split([';', '=', ' ']).map(decoded).collect();
        assert_eq!(cookie, ["c", &text]);
        sent += 1;
    }
    assert!(sent > 250, "{sent}");
}
