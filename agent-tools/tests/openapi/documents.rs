//! Files as people save them, and broken or hostile ones.

use std::fs;
use std::path::Path;

use agent_tools::openapi::{Error, OpenApi};
use serde_json::{Map, Value, json};

use crate::server::{NOWHERE, document, names, parse, with_body};

const YAML: &str = "\
swagger: 2.0
x-common: &common {in: query, type: string}
paths:
  /places:
    get:
      description: |
        Finds a café.
        Or two.
      parameters:
        - {<<: *common, name: code, enum: [NO, on, 0123, 1_0]}
      responses:
        200: {description: Found.}
";

fn tools(api: Result<OpenApi, Error>) -> Value {
    let catalog = api.unwrap().base_url(NOWHERE).catalog().unwrap();
    catalog
        .specs()
        .map(|spec| json!([spec.name(), spec.description(), spec.input_schema()["properties"]]))
        .collect()
}

fn saved(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> Result<OpenApi, Error> {
    fs::write(folder.join(name), bytes).unwrap();
    OpenApi::load(folder.join(name))
}

fn error(api: Result<OpenApi, Error>) -> String {
    api.and_then(|api| api.base_url(NOWHERE).catalog()).unwrap_err().to_string()
}

fn referring_to(reference: &str) -> String {
    document("post", "/", with_body("application/json", json!({"schema": {"$ref": reference}}))).to_string()
}

#[test]
fn a_file_loads_the_same_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let code = json!({"type": "string", "enum": ["NO", "on", "0123", "1_0"]});
    assert_eq!(
        tools(OpenApi::parse(YAML)),
        json!([["get_places", "Finds a café.\nOr two.", {"code": code}]])
    );
    let json = format!("{:#}", document("get", "/", json!({"summary": "Café"})));
    for (clean, name) in [(YAML, "API.YML"), (&json, "api.json")] {
        let windows = format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for api in
            [OpenApi::parse(&windows), saved(folder.path(), name, &windows), saved(folder.path(), name, wide)]
        {
            assert_eq!(tools(api), tools(OpenApi::parse(clean)));
        }
    }
    assert!(
        error(saved(folder.path(), "latin.yaml", b"a: b\nc: \xe9"))
            .ends_with("latin.yaml: line 2 is not UTF-8")
    );
}

#[test]
fn a_broken_document_is_refused_with_the_place() {
    let cases = [
        ("{\n\"openapi\": \"3.0.0\",\n}", "line 3 column 1"),
        ("openapi: 3.0.0\npaths:\n  a: [\n", "line 3"),
        ("", "not an OpenAPI document"),
        ("openapi: 4.0.0", "#/openapi: the version is 4.0.0"),
        ("openapi: 3.0.0\npaths: []", "#/paths: expected an object"),
        (
            "openapi: 3.0.0\npaths: {/a: {get: {parameters: [{in: query}]}}}",
            "#/paths/~1a/get/parameters/0: a parameter needs",
        ),
        ("openapi: 3.0.0\npaths: {/a: {$ref: '#/paths/~1a'}}", "#/paths/~1a: its references go in a circle"),
        ("openapi: 3.0.0\npaths: {/a/%2e./b: {get: {}}}", "a segment of dots"),
        (
            &referring_to("#/nothing"),
            "#/paths/~1/post/requestBody/content/application~1json/schema: the reference",
        ),
    ];
    for (text, expected) in cases {
        let error = error(OpenApi::parse(text));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_operation_that_cannot_be_served_is_reported_and_the_rest_load() {
    let odd = json!({"parameters": [{"name": "n", "in": "query", "schema": {"type": "whole"}}]});
    let api = parse(&json!({"openapi": "3.0.0", "paths": {"/a": {"get": odd, "put": {}}}})).base_url(NOWHERE);
    let (catalog, skipped) = api.catalog_and_skipped().unwrap();
    assert_eq!(names(&catalog), ["put_a"]);
    let reason =
        r#"`get_a` cannot be a tool: #/paths/~1a/get: parameter `n`: "whole" is not a JSON Schema type"#;
    assert_eq!(skipped.iter().map(ToString::to_string).collect::<Vec<_>>(), [reason]);
    assert_eq!(api.names(["get_a", "put_a"]).catalog().unwrap_err().to_string(), reason);
}

#[test]
fn references_stay_inside_the_documents_folder() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("api");
    fs::create_dir_all(folder.join("my parts")).unwrap();
    fs::write(outer.path().join("secret.json"), "{}").unwrap();
    fs::write(
        folder.join("my parts/pet.yaml"),
        "Pet: {properties: {kin: {$ref: '#/Pet'}, age: {$ref: ../age.json}}}",
    )
    .unwrap();
    fs::write(folder.join("age.json"), r#"{"maximum": 30}"#).unwrap();
    let catalog = saved(&folder, "api.json", referring_to("./my%20parts/pet.yaml#/Pet"))
        .unwrap()
        .base_url(NOWHERE)
        .catalog()
        .unwrap();
    assert!(catalog.get("op").unwrap().input_schema().to_string().contains(r#""maximum":30"#));

    let absolute = outer.path().join("secret.json").display().to_string();
    let mut outside =
        vec!["../secret.json", "%2e%2e/secret.json", "../none.json", &absolute, "http://127.0.0.1:9/a.json"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&absolute, folder.join("link.json")).unwrap();
        outside.push("link.json");
    }
    for reference in outside {
        let error = error(saved(&folder, "api.json", referring_to(reference)));
        assert!(error.ends_with("it is on another host, or outside the document's folder"), "{error}");
    }
    assert!(error(OpenApi::parse(&referring_to("age.json"))).ends_with("has no folder"));
}

#[test]
fn a_reference_may_lead_into_any_part_of_a_document() {
    let folder = tempfile::tempdir().unwrap();
    let small = json!({"maximum": 30});
    fs::write(folder.path().join("small.json"), small.to_string()).unwrap();
    for place in
        ["/components/schemas/a~1b/items", "/components/schemas/Linked", "/x-webhooks/0", "/definitions/A"]
    {
        let mut document: Value = referring_to(&format!("#{place}")).parse().unwrap();
        let schemas = json!({"a/b": {"items": small}, "Linked": {"$ref": "small.json"}});
        document["components"] = json!({"schemas": schemas, "examples": []});
        document["x-webhooks"] = json!([small]);
        document["definitions"] = json!({"A": small});
        let catalog = saved(folder.path(), "api.json", document.to_string())
            .unwrap()
            .base_url(NOWHERE)
            .catalog()
            .unwrap();
        assert!(catalog.get("op").unwrap().input_schema().to_string().contains(r#""maximum":30"#), "{place}");
    }
}

#[test]
fn what_is_too_large_or_too_deep_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    assert!(error(OpenApi::load(file.path())).ends_with("over the limit of 128 MiB"));
    let doubling: String =
        (0..40).map(|at| format!("a{}: &a{} [*a{at}, *a{at}]\n", at + 1, at + 1)).collect();
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    let stacked: String = (0..300).map(|at| format!("a{}: &a{} [*a{at}]\n", at + 1, at + 1)).collect();
    for text in [
        format!("a0: &a0 x\n{doubling}"),
        long,
        format!("a0: &a0 x\n{stacked}"),
        "- ".repeat(50_000),
        "[".repeat(50_000),
    ] {
        let error = error(OpenApi::parse(&text));
        assert!(error.starts_with("its YAML is refused") && error.len() < 500, "{error:.500}");
    }
    assert!(error(OpenApi::parse(&r#"{"a":"#.repeat(50_000))).contains("recursion limit"));

    let mut paths: Map<String, Value> =
        (0..400).map(|at| (format!("/{at}"), json!({"$ref": "#/item"}))).collect();
    paths.insert("x-note".into(), "It is no path.".into());
    let repeating =
        json!({"openapi": "3.1.0", "paths": paths, "item": {"get": {"description": "x".repeat(1 << 20)}}});
    assert!(error(OpenApi::parse(&repeating.to_string())).ends_with("choose fewer operations"));
}

#[test]
fn the_deepest_schema_that_can_be_read_loads() {
    let schema = (0..118).fold(json!({}), |inner, _| json!({"items": inner}));
    let api = parse(&document("post", "/", with_body("application/json", json!({"schema": schema}))));
    assert_eq!(api.base_url(NOWHERE).catalog().unwrap().len(), 1);
}

#[test]
fn names_are_legal_distinct_and_the_same_under_any_choice() {
    let long = "a".repeat(70);
    let ids = [Some("a.b"), Some("a_b"), Some("a_b"), Some("2fa"), Some("港"), None, Some(&long)];
    let paths: Map<String, Value> = ids
        .iter()
        .enumerate()
        .map(|(at, id)| (format!("/p{at}/{{x}}"), json!({"get": {"operationId": id}})))
        .collect();
    let api = parse(&json!({"openapi": "3.0.0", "paths": paths})).base_url(NOWHERE);
    let catalog = api.catalog().unwrap();
    let all = names(&catalog);
    assert_eq!([all[1], all[3], all[4], all[5]], ["a_b", "_2fa", "get_p4_x", "get_p5_x"]);
    assert!(all[0].starts_with("a_b_") && all[2].starts_with("a_b_") && all[6].len() == 64);
    assert_eq!(names(&api.paths(["/p0/*"]).catalog().unwrap()), [all[0]]);
}

#[test]
fn a_misspelt_method_and_a_repeated_key_are_named() {
    let document =
        "openapi: 3.1.0\npaths:\n  /ships:\n    get: {summary: List.}\n    delte: {summary: Sink.}\n";
    let api = OpenApi::parse(document).unwrap().base_url("http://127.0.0.1:9");
    let (_, skipped) = api.catalog_and_skipped().unwrap();
    assert!(skipped[0].to_string().contains("/paths/~1ships/delte"), "{skipped:?}");

    let error = OpenApi::parse(&document.replace("delte", "get")).unwrap_err().to_string();
    assert!(error.contains("get") && error.contains("line 5") && !error.contains("Options"), "{error}");
}
