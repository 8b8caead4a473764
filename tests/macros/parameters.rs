//! The types and patterns that a parameter can have.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use agent_core::{Catalog, ToolContext, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{refusal, schema, shown};

/// A catalog whose `echo` returns its `value`.
macro_rules! echo {
    ($ty:ty) => {{
        /// Repeat a value.
        #[tool]
        fn echo(value: $ty) -> [$ty; 1] {
            [value]
        }
        tools![echo]
    }};
}

async fn takes_only(catalog: Catalog, valid: &[Value], invalid: &[Value]) {
    for value in valid {
        assert_eq!(shown(&catalog, "echo", json!({"value": value})).await, json!([value]).to_string());
    }
    for value in invalid {
        let error = refusal(&catalog, "echo", json!({"value": value})).await;
        assert!(error.message().contains("value"), "{value}: {error}");
    }
}

#[tokio::test]
async fn enums_of_every_representation() {
    macro_rules! cargo {
        ($(#[$representation:meta])?) => {{
            #[derive(Serialize, Deserialize, JsonSchema)]
            $(#[$representation])?
            enum Cargo {
                /// Loose.
                Bulk { tonnes: u32 },
                Ballast,
            }
            echo!(Cargo)
        }};
    }
    let wrong = [json!("Liquid"), json!({"tonnes": -1})];
    takes_only(cargo!(), &[json!({"Bulk": {"tonnes": 1}}), json!("Ballast")], &wrong).await;
    let internal = [json!({"t": "Bulk", "tonnes": 1}), json!({"t": "Ballast"})];
    takes_only(cargo!(#[serde(tag = "t")]), &internal, &[json!({"t": "Ballast", "tonnes": 1})]).await;
    let adjacent = [json!({"t": "Bulk", "c": {"tonnes": 1}}), json!({"t": "Ballast"})];
    takes_only(cargo!(#[serde(tag = "t", content = "c")]), &adjacent, &wrong).await;
    takes_only(cargo!(#[serde(untagged)]), &[json!({"tonnes": 1}), json!(null)], &wrong).await;
}

#[tokio::test]
async fn maps_tuples_recursive_types_and_any_json() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Bin {
        inner: Vec<Bin>,
    }

    takes_only(echo!(BTreeMap<String, u8>), &[json!({"a": 1})], &[json!({"a": 300})]).await;
    takes_only(echo!(BTreeMap<u8, bool>), &[json!({"7": true})], &[json!({"a": true})]).await;
    takes_only(echo!(BTreeSet<u8>), &[json!([1, 2])], &[json!([1, 1])]).await;
    takes_only(echo!((u8, String)), &[json!([1, "a"])], &[json!([1]), json!([1, "a", 2])]).await;
    takes_only(echo!([char; 2]), &[json!(["é", "a"])], &[json!(["ab", "c"])]).await;
    takes_only(echo!(Bin), &[json!({"inner": [{"inner": [{"inner": []}]}]})], &[json!({"inner": [{}]})])
        .await;
    takes_only(echo!(Value), &[json!({"a": [1, null]}), json!("5")], &[]).await;
}

#[tokio::test]
async fn serde_attributes_mean_what_they_do_in_serde() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "read through `Debug`")]
    struct Place {
        port: String,
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Order {
        #[serde(rename = "ref", alias = "id")]
        reference: u8,
        #[serde(default)]
        is_urgent: bool,
        #[serde(flatten)]
        place: Place,
    }

    /// Place an order.
    #[tool]
    fn order(order: Order) -> String {
        format!("{} {} {:?}", order.reference, order.is_urgent, order.place)
    }

    let catalog = tools![order];
    let text = shown(&catalog, "order", json!({"order": {"ref": 1, "port": "Oslo"}})).await;
    assert_eq!(text, r#"1 false Place { port: "Oslo" }"#);
    let text = shown(&catalog, "order", json!({"order": {"ref": 1, "isUrgent": true, "port": ""}})).await;
    assert!(text.starts_with("1 true"));
    let alias = refusal(&catalog, "order", json!({"order": {"id": 1, "port": "Oslo"}})).await;
    assert!(alias.message().contains("order.id"), "{alias}");
}

#[tokio::test]
async fn borrowed_forms_take_text_with_escapes() {
    /// Borrow everything.
    #[tool]
    async fn all<'a>(
        text: &'a str,
        list: &'a [String],
        path: &Path,
        maybe: Option<&str>,
        some: Option<&[u8]>,
        whole: &BTreeSet<u8>,
        cow: Cow<'_, str>,
    ) -> (&'a str, &'a [String], String) {
        (text, list, format!("{} {maybe:?} {some:?} {whole:?} {cow}", path.display()))
    }

    let arguments =
        json!({"text": "a\n", "list": ["\""], "path": "b/c", "some": [1], "whole": [2], "cow": "d"});
    let expected = json!(["a\n", ["\""], "b/c None Some([1]) {2} d"]);
    assert_eq!(shown(&tools![all], "all", arguments).await, expected.to_string());
    assert_eq!(schema(&tools![all])["required"], json!(["text", "list", "path", "whole", "cow"]));
}

#[tokio::test]
async fn bindings_can_be_raw_mutable_or_patterns() {
    #[derive(Deserialize, JsonSchema)]
    struct Size {
        width: u8,
    }

    /// Add it all up.
    #[tool]
    fn r#match(
        r#type: u8,
        mut total: u8,
        #[arg(name = "point")] (x, y): (u8, u8),
        #[arg(name = "size")] Size { width }: Size,
        #[arg(name = "dry-run", default)] _: bool,
    ) -> u8 {
        total += r#type + x + y + width;
        total
    }

    let arguments = json!({"type": 1, "total": 2, "point": [4, 8], "size": {"width": 16}, "dry-run": true});
    assert_eq!(shown(&tools![r#match], "match", arguments).await, "31");
}

#[tokio::test]
async fn an_option_is_optional_under_any_name() {
    type Maybe = Option<u32>;

    /// Repeat three counts.
    #[tool]
    fn counts(plain: Option<u32>, long: std::option::Option<u32>, alias: Maybe) -> [Maybe; 3] {
        [plain, long, alias]
    }

    let catalog = tools![counts];
    let required = schema(&catalog).get("required");
    let properties = &schema(&catalog)["properties"];
    assert_eq!(
        (required, &properties["long"], &properties["alias"]),
        (None, &properties["plain"], &properties["plain"])
    );
    assert_eq!(shown(&catalog, "counts", json!({"long": null})).await, "[null,null,null]");
    assert_eq!(shown(&catalog, "counts", json!({"long": 1, "alias": 2})).await, "[null,1,2]");
}

#[tokio::test]
async fn defaults_are_published_and_applied() {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    enum Unit {
        #[default]
        Metres,
        Feet,
    }
    type Maybe = Option<u8>;
    const PORT: &str = "Riga";

    /// Repeat the defaults.
    #[tool]
    #[expect(clippy::too_many_arguments)]
    fn all(
        #[arg(default = -5)] a: i64,
        #[arg(default = 1)] b: f64,
        #[arg(default = "Oslo")] c: String,
        #[arg(default = PORT)] d: &str,
        #[arg(default = PORT)] e: String,
        #[arg(default = ".")] f: &Path,
        #[arg(default)] g: Unit,
        #[arg(default = Unit::Feet)] h: Unit,
        #[arg(default = 3)] i: Option<u8>,
        #[arg(default = "x")] j: Option<&str>,
        #[arg(default = &[1, 2])] k: &[u8],
        #[arg(default = vec!["a".into()])] l: Vec<String>,
        #[arg(default = Some(4))] m: Maybe,
        #[arg(default = None)] n: Option<&str>,
    ) -> Value {
        json!([a, b, c, d, e, f, g, h, i, j, k, l, m, n])
    }

    let catalog = tools![all];
    let expected =
        json!([-5, 1.0, "Oslo", "Riga", "Riga", ".", "Metres", "Feet", 3, "x", [1, 2], ["a"], 4, null]);
    assert_eq!(shown(&catalog, "all", json!({})).await, expected.to_string());
    let published = schema(&catalog)["properties"].as_object().unwrap().values();
    assert_eq!(published.map(|property| property["default"].clone()).collect::<Value>(), expected);
}

#[tokio::test]
async fn constraints_are_published_and_enforced() {
    const MOST: u64 = 5_000_000_000;

    /// Book cargo.
    #[tool]
    fn book(
        #[arg(range(exclusive_min = 0, exclusive_max = 1.5), example = 0.5, example = 1)] share: f64,
        #[arg(range(min = 1, max = MOST))] grams: Option<u64>,
        #[arg(length(min = 3, max = 3), pattern = "^[A-Z]+$")] code: &str,
        #[arg(length(max = 1), default)] ports: &[String],
    ) -> String {
        format!("{share} {grams:?} {code} {ports:?}")
    }

    let catalog = tools![book];
    let expected = json!({
        "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1.5, "examples": [0.5, 1.0]},
        "grams": {"type": ["integer", "null"], "minimum": 1, "maximum": MOST},
        "code": {"type": "string", "minLength": 3, "maxLength": 3, "pattern": "^[A-Z]+$"},
        "ports": {"type": "array", "items": {"type": "string"}, "maxItems": 1, "default": []},
    });
    assert_eq!(schema(&catalog)["properties"], expected);
    assert_eq!(shown(&catalog, "book", json!({"share": 1, "code": "OSL"})).await, "1 None OSL []");
    let error =
        refusal(&catalog, "book", json!({"share": 0, "grams": 0, "code": "osl", "ports": ["a", "b"]})).await;
    assert!(["share", "grams", "code", "ports"].iter().all(|name| error.message().contains(name)), "{error}");
}

#[tokio::test]
async fn the_model_can_neither_see_nor_set_what_the_host_supplies() {
    struct User(&'static str);

    /// Greet the caller.
    #[tool]
    fn greet(word: &str, ctx: &ToolContext, #[context] user: &User) -> String {
        format!("{word} {} {:?}", user.0, ctx.run_id())
    }

    let catalog = tools![greet];
    assert_eq!(schema(&catalog)["properties"], json!({"word": {"type": "string"}}));
    let call = |arguments| catalog.call("greet", arguments).with(User("Ada"));
    assert_eq!(call(r#"{"word": "Hi"}"#).await.unwrap().as_str(), "Hi Ada None");
    assert!(call(r#"{"word": "Hi", "user": "Eve"}"#).await.is_err());
}

#[test]
#[should_panic = "tool `find`: parameter `filter.code`: the pattern \"(\" is not a valid regular expression"]
fn a_bad_pattern_inside_a_type_fails_when_the_catalog_is_built() {
    #[derive(Deserialize, JsonSchema)]
    struct Filter {
        #[schemars(pattern("("))]
        code: String,
    }

    /// Find a port.
    #[tool]
    fn find(filter: Filter) -> String {
        filter.code
    }

    let _ = tools![find];
}

#[test]
#[should_panic = "tool `find`: parameter `code`: `range` needs a number"]
fn a_constraint_on_an_alias_is_checked_when_the_catalog_is_built() {
    type Code = String;

    /// Find a port.
    #[tool]
    fn find(#[arg(range(max = 5))] code: Code) -> Code {
        code
    }

    let _ = tools![find];
}
