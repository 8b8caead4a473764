//! What the check of a call makes of a document's schemas.

use agent_core::Catalog;
use agent_core::model::{Declaration, Dialect};
use serde_json::{Map, Value, json};

use crate::server::{Server, document, parse, with_body};

/// `op` takes the schema `A` of `schemas` as its body.
fn taking(server: &Server, version: &str, schemas: Value) -> Catalog {
    let mut document = document("patch", "/", with_body("application/json", json!({"schema": to("A")})));
    document["openapi"] = version.into();
    document["components"] = json!({"schemas": schemas});
    server.catalog(parse(&document))
}

fn to(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn declared(catalog: &Catalog, dialect: Dialect) -> Value {
    let spec = catalog.get("op").unwrap();
    dialect.declare(&[Declaration::new("op", "", spec.input_schema().clone())]).unwrap().remove(0)
}

/// In strict mode a model writes `null` for each field that it leaves out.
#[tokio::test]
async fn no_dialect_makes_a_model_erase_a_nullable_field() {
    let server = Server::start().await;
    let nullable = [
        json!({"type": "string", "nullable": true}),
        json!({"type": "string", "nullable": true, "default": null}),
        json!({"type": "string", "enum": ["a"], "x-nullable": true}),
        json!({"allOf": [to("Text")], "nullable": true}),
        to("Far"),
    ];
    for due in nullable {
        let schemas = json!({
            "A": {"type": "object", "properties": {"due": due, "title": to("Text")}},
            "Text": {"type": "string"},
            "Far": {"allOf": [to("Farther")]},
            "Farther": to("Farthest"),
            "Farthest": {"type": "string", "nullable": true},
        });
        let catalog = taking(&server, "3.0.3", schemas);
        assert_eq!(declared(&catalog, Dialect::OpenAiStrict)["strict"], false, "{due}");
        let seen = server.sent(&catalog, json!({"body": {"due": null, "title": null}})).await;
        assert_eq!(seen.text().replace(' ', ""), r#"{"due":null}"#, "{due}");
    }
}

#[tokio::test]
async fn read_only_properties_are_neither_asked_for_nor_taken() {
    let server = Server::start().await;
    let schemas = json!({
        "A": {"allOf": [to("Base"), {"required": ["id", "at", "name"]}]},
        "Base": {"required": ["id"], "properties": {"id": {"readOnly": true}, "at": to("Stamp"), "name": {}}},
        "Stamp": {"type": "string", "readOnly": true},
    });
    let catalog = taking(&server, "3.0.3", schemas);
    server.sent(&catalog, json!({"body": {"name": "a"}})).await;
    assert!(server.refusal(&catalog, json!({"body": {"name": "a", "id": 1}})).await.contains("body.id"));
    assert!(server.refusal(&catalog, json!({"body": {}})).await.contains("body.name"));
}

#[tokio::test]
async fn only_version_3_1_reads_the_keywords_beside_a_reference() {
    let server = Server::start().await;
    let schemas = json!({"A": {"$ref": "#/components/schemas/N", "maximum": 5}, "N": {"type": "integer"}});
    server.sent(&taking(&server, "3.0.3", schemas.clone()), json!({"body": 9})).await;
    server.refusal(&taking(&server, "3.1.0", schemas), json!({"body": 9})).await;
    let named = json!({"A": {"prefixItems": [{"$ref": "#n"}, {"$ref": "urn:m"}]}, "N": {"$anchor": "n", "const": 1}, "M": {"$id": "urn:m", "const": 2}});
    let catalog = taking(&server, "3.1.0", named);
    server.sent(&catalog, json!({"body": [1, 2]})).await;
    server.refusal(&catalog, json!({"body": [1, 1]})).await;
}

#[tokio::test]
async fn what_documents_commonly_mean_is_accepted() {
    let server = Server::start().await;
    let cases = [
        (json!({"oneOf": [{"type": "number"}, {"type": "integer"}]}), json!(1), json!("x")),
        (json!({"type": "string", "enum": [1.5, true]}), json!("1.5"), json!("2")),
        (json!({"type": "integer", "enum": ["1"]}), json!(1), json!(2)),
        (json!({"type": "array", "enum": ["a"], "items": {"type": "string"}}), json!(["a"]), json!(["b"])),
        (json!({"pattern": "/^a+$/i"}), json!("aA"), json!("b")),
        (json!({"pattern": "/a/i"}), json!("/a/i"), json!("a")),
        (json!({"minimum": 1, "exclusiveMinimum": true}), json!(2), json!(1)),
        (
            json!({"discriminator": {}, "properties": {"kind": {"enum": ["cat"]}}}),
            json!({"lives": 9}),
            json!({"kind": "x"}),
        ),
        (
            json!({"properties": {"$ref": {"type": "integer"}, "default": {}}}),
            json!({"$ref": 1}),
            json!({"$ref": "x"}),
        ),
    ];
    for (schema, right, wrong) in cases {
        let catalog = taking(&server, "3.0.3", json!({"A": schema}));
        server.sent(&catalog, json!({"body": right})).await;
        server.refusal(&catalog, json!({"body": wrong})).await;
    }
}

#[tokio::test]
async fn a_cycle_loads_and_is_checked_at_any_depth() {
    let server = Server::start().await;
    let schemas = json!({"A": {"properties": {"b": to("B"), "n": {"type": "integer"}}}, "B": {"items": to("A")}, "Unused": {}});
    let catalog = taking(&server, "3.0.3", schemas);
    assert_eq!(catalog.get("op").unwrap().input_schema()["$defs"].as_object().unwrap().len(), 2);
    assert!(
        server
            .refusal(&catalog, json!({"body": {"b": [{"b": [{"n": "x"}]}]}}))
            .await
            .contains("body.b[0].b[0].n")
    );
    Dialect::ALL.iter().for_each(|dialect| assert!(declared(&catalog, *dialect).is_object()));
}

#[tokio::test]
async fn a_base_type_may_list_the_subtypes_that_include_it() {
    let server = Server::start().await;
    let subtype = |base, key: &str| json!({"allOf": [to(base), {"properties": {key: {"type": "integer"}}, "required": [key]}]});
    let pet = json!({"properties": {"name": {"type": "string"}}, "oneOf": [to("Cat"), to("Kitten")], "discriminator": {}});
    for taken in ["Pet", "Kitten"] {
        let schemas = json!({"A": to(taken), "Pet": pet, "Cat": subtype("Pet", "lives"), "Kitten": subtype("Cat", "weeks")});
        let catalog = taking(&server, "3.0.3", schemas);
        server.sent(&catalog, json!({"body": {"name": "a", "lives": 9, "weeks": 1}})).await;
        for wrong in [
            json!({"name": [], "lives": 9, "weeks": 1}),
            json!({"weeks": 1}),
            json!({"lives": 9, "weeks": 1, "x": 1}),
        ] {
            server.refusal(&catalog, json!({"body": wrong})).await;
        }
    }
    for keyword in ["allOf", "oneOf"] {
        let catalog = taking(&server, "3.0.3", json!({"A": {"type": "integer", keyword: [to("A")]}}));
        server.sent(&catalog, json!({"body": 1})).await;
        server.refusal(&catalog, json!({"body": []})).await;
    }
}

#[tokio::test]
async fn a_tool_that_reaches_too_much_checks_what_is_nearest() {
    let server = Server::start().await;
    let link = |next: usize| json!({"type": "object", "description": "x".repeat(1000), "properties": {"next": to(&next.to_string())}});
    let mut schemas: Map<String, Value> =
        (0..2000).map(|at| (at.to_string(), link((at + 1) % 2000))).collect();
    schemas.insert("A".into(), link(0));
    let catalog = taking(&server, "3.0.3", schemas.into());
    assert!(catalog.get("op").unwrap().input_schema().to_string().len() < 64 << 10);
    let nested = |levels| (0..levels).fold(json!({"other": 1}), |inner, _| json!({"next": inner}));
    server.refusal(&catalog, json!({"body": nested(5)})).await;
    server.sent(&catalog, json!({"body": nested(40)})).await;
}
