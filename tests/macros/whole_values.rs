//! A flattened parameter, or one with another type's schema, gets every value that was sent.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use agent_core::{Catalog, tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{call, fault};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Orders {
    All { customer: u8 },
    One { customer: u8, order: u8 },
    Tagged { tag: u8 },
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Target {
    #[serde(flatten)]
    orders: Orders,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Refund {
    Card { last: u8 },
    Voucher { code: u8 },
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Payment {
    #[serde(flatten)]
    refund: Refund,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Serial {
    serial: u128,
    spare: Option<Orders>,
}

/// Cancel.
#[tool]
fn cancel(note: Value, #[arg(flatten)] target: Target, days: Option<u8>) -> String {
    format!("{note} {:?} {days:?}", target.orders)
}

/// Cancel and refund.
#[tool]
fn refund(#[arg(flatten)] target: Target, #[arg(flatten)] payment: Payment) -> String {
    format!("{:?} {:?}", target.orders, payment.refund)
}

/// Pay.
#[tool]
fn pay(euros: u8, #[arg(flatten)] payment: Payment) -> String {
    format!("{euros} {:?}", payment.refund)
}

/// Trace.
#[tool]
fn trace(#[arg(flatten)] serial: Serial, #[arg(flatten)] target: Target) -> String {
    format!("{} {:?}", serial.serial, target.orders)
}

/// Look up.
#[tool]
fn look_up(#[arg(flatten)] serial: Serial) -> String {
    serial.serial.to_string()
}

#[tokio::test]
async fn a_flattened_enum_beside_other_parameters_loses_no_key() {
    let catalog = tools![cancel, refund];
    assert_eq!(
        call(&catalog, "cancel", r#"{"note":1,"customer":"1","days":"2"}"#).await,
        "1 All { customer: 1 } Some(2)"
    );
    assert_eq!(
        call(&catalog, "refund", r#"{"code":3,"tag":1,"kind":"Voucher"}"#).await,
        "Tagged { tag: 1 } Voucher { code: 3 }"
    );
    for (name, others) in [("cancel", r#""note":1"#), ("refund", r#""kind":"Card","last":1"#)] {
        let shadowed = fault(&catalog, name, &format!(r#"{{{others},"customer":1,"order":2}}"#)).await;
        assert!(shadowed.starts_with("- order: the tool would take the object for"), "{shadowed}");
        fault(&catalog, name, &format!(r#"{{{others},"customer":1,"tag":2}}"#)).await;
        fault(&catalog, name, &format!(r#"{{{others},"customer":1,"other":2}}"#)).await;
    }
}

#[tokio::test]
async fn a_key_of_another_variant_gets_advice_about_the_chosen_one() {
    let advice = fault(&tools![pay], "pay", r#"{"euros":1,"kind":"Card","code":1}"#).await;
    assert!(advice.contains("- code: unknown key") && advice.contains("- last: missing"), "{advice}");
    assert!(!advice.contains("Voucher"), "{advice}");
}

#[tokio::test]
async fn a_wide_integer_in_a_flattened_struct_arrives_whole() {
    let catalog = tools![trace, look_up];
    let most = u128::MAX;
    let arguments = format!(r#"{{"serial":{most},"spare":{{"tag":1}}}}"#);
    assert_eq!(call(&catalog, "look_up", &arguments).await, most.to_string());
    let arguments = format!(r#"{{"serial":{most},"tag":1}}"#);
    assert_eq!(call(&catalog, "trace", &arguments).await, format!("{most} Tagged {{ tag: 1 }}"));
}

#[derive(Deserialize, JsonSchema)]
struct Parameters<T>(T);

#[tokio::test]
async fn a_newtype_around_a_struct_can_be_flattened() {
    /// Find.
    #[tool]
    fn find(#[arg(flatten)] Parameters(serial): Parameters<Serial>) -> String {
        serial.serial.to_string()
    }

    assert_eq!(call(&tools![find], "find", r#"{"serial":7}"#).await, "7");
}

/// No sample meets its rule.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Sku(String);

impl TryFrom<String> for Sku {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.starts_with("SKU-").then_some(Self(text)).ok_or("it is no SKU")
    }
}

#[derive(Debug, Deserialize)]
struct Line {
    sku: Sku,
    count: Option<u8>,
}

#[derive(Debug, Deserialize)]
struct Count {
    count: Option<u8>,
}

#[derive(Debug, Deserialize)]
struct Buffered<T, Rest> {
    sku: T,
    #[serde(flatten)]
    rest: Rest,
}

#[derive(Debug, Deserialize)]
enum Colour {
    Red,
}

#[derive(JsonSchema)]
struct Shape<T = u8> {
    sku: String,
    count: Option<T>,
}

#[derive(JsonSchema)]
struct Misspelt {
    sku: String,
    cuont: Option<u8>,
}

#[derive(JsonSchema)]
struct Short {
    count: Option<u8>,
}

macro_rules! taking {
    ($($parameter:tt)*) => {
        || {
            /// Take.
            #[tool]
            fn take($($parameter)*) {}

            tools![take]
        }
    };
}

fn unbuilt(build: fn() -> Catalog) -> String {
    *catch_unwind(build).expect_err("the catalog was built").downcast().unwrap()
}

#[test]
fn a_schema_with_a_key_that_its_type_drops_is_refused_when_the_catalog_is_built() {
    for build in [
        taking!(#[arg(schema = Misspelt)] _line: Line),
        taking!(#[arg(schema = Misspelt, flatten)] _line: Line),
        taking!(#[arg(schema = Vec<Misspelt>)] _lines: Option<Vec<Line>>),
        taking!(#[arg(schema = Misspelt)] _line: Buffered<String, Count>),
    ] {
        let refusal = unbuilt(build);
        assert!(refusal.contains("its `schema` has the key `cuont`"), "{refusal}");
    }
}

#[tokio::test]
async fn a_dropped_key_that_no_sample_reaches_is_refused_in_the_call() {
    let catalog = taking!(#[arg(schema = Misspelt, name = "line")] _line: Buffered<Sku, Count>)();
    call(&catalog, "take", r#"{"line":{"sku":"SKU-1"}}"#).await;
    let lost = fault(&catalog, "take", r#"{"line":{"sku":"SKU-1","cuont":2}}"#).await;
    assert!(lost.starts_with("- line.cuont: the tool would lose this key"), "{lost}");
}

#[test]
fn a_schema_that_its_type_never_decodes_is_refused_when_the_catalog_is_built() {
    for build in [
        taking!(#[arg(schema = String)] _skus: Vec<Sku>),
        taking!(#[arg(schema = u32)] _sku: Sku),
        taking!(#[arg(schema = Vec<f64>)] _skus: Vec<Sku>),
        taking!(#[arg(schema = Shape<String>)] _line: Line),
        taking!(#[arg(schema = Short)] _line: Line),
    ] {
        let refusal = unbuilt(build);
        assert!(refusal.contains("its `schema`"), "{refusal}");
    }
}

#[tokio::test]
async fn a_type_with_a_rule_of_its_own_or_room_for_any_key_keeps_its_schema() {
    let line = r#"{"sku":"SKU-1","count":2}"#;
    type Build = fn() -> Catalog;
    let cases: [(Build, &str); 9] = [
        (taking!(#[arg(schema = Shape)] _it: Line), line),
        (taking!(#[arg(schema = Shape)] _it: Value), line),
        (taking!(#[arg(schema = Shape)] _it: Buffered<Sku, Count>), line),
        (taking!(#[arg(schema = Shape)] _it: Buffered<Sku, BTreeMap<String, Value>>), line),
        (taking!(#[arg(schema = Value)] _it: Line), line),
        (taking!(#[arg(schema = BTreeMap<String, Value>)] _it: Line), line),
        (taking!(#[arg(schema = String)] _it: Colour), r#""Red""#),
        (taking!(#[arg(schema = f64)] _it: u8), "7"),
        (taking!(#[arg(schema = Vec<String>)] _it: (Sku, Colour)), r#"["SKU-1","Red"]"#),
    ];
    for (build, value) in cases {
        call(&build(), "take", &format!(r#"{{"_it":{value}}}"#)).await;
    }
}
