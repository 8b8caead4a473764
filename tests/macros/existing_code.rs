//! The options that fit a tool to types and errors which know nothing of models.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use agent_core::agent::{Body, Hook, RunInfo};
use agent_core::{Catalog, Shared, ToolError, ToolOutput, tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{call, fault};

fn schema<'a>(catalog: &'a Catalog, name: &str) -> &'a Value {
    catalog.get(name).unwrap().input_schema()
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sum {
    /// The first term.
    a: i64,
    b: i64,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Page {
    #[serde(default)]
    #[schemars(range(min = 1))]
    page: u128,
}

/// Add two numbers.
///
/// # Arguments
///
/// * `b` - The second term.
#[tool(title = "Sum", open_world)]
fn sum(#[arg(flatten)] Sum { a, b }: Sum) -> i64 {
    a + b
}

/// Show a sum.
#[tool(confirmation = |terms| terms.a > 100)]
fn show(#[arg(flatten)] terms: &Sum, unit: &str, #[arg(flatten)] page: Page) -> String {
    format!("{} {unit} {}", terms.a + terms.b, page.page)
}

#[tokio::test]
async fn a_flattened_structs_fields_are_the_tools_own_parameters() {
    let catalog = tools![sum, show];
    let properties = &schema(&catalog, "sum")["properties"];
    assert_eq!(
        [&properties["a"]["description"], &properties["b"]["description"]],
        ["The first term.", "The second term."]
    );
    assert_eq!(schema(&catalog, "show")["required"], json!(["a", "b", "unit"]));
    assert_eq!(call(&catalog, "sum", r#"{"b":"2","a":1}"#).await, "3");
    assert_eq!(call(&catalog, "show", r#"{"page":2,"a":1,"unit":"t","b":2}"#).await, "3 t 2");
    assert_eq!(call(&catalog, "show", r#"{"a":1,"unit":"t","b":2}"#).await, "3 t 0");
    assert!(
        fault(&catalog, "show", r#"{"a":1,"unit":"t","b":2,"page":0}"#).await.starts_with("- page: expected")
    );
    assert!(fault(&catalog, "sum", r#"{"a":1,"b":2,"c":3}"#).await.starts_with("- c: unknown key"));
    assert_eq!(
        catalog.call("show", r#"{"a":101,"unit":"t","b":2}"#).await.unwrap_err().kind().as_str(),
        "forbidden"
    );
    let spec = catalog.get("sum").unwrap();
    assert_eq!((spec.title(), spec.is_open_world()), (Some("Sum"), true));
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case")]
enum Filter {
    Ship { ship: String },
    Berth { berth: u8 },
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Query {
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    terms: Option<Window>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Window {
    from: u8,
    to: u8,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Labels {
    owner: String,
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

/// Search.
#[tool]
fn search(limit: u8, #[arg(flatten)] query: Query) -> String {
    let found = match query.filter {
        Filter::Ship { ship } => ship,
        Filter::Berth { berth } => berth.to_string(),
    };
    format!("{limit} {found} {:?}", query.terms.map(|window| window.to - window.from))
}

/// Label.
#[tool]
fn label(id: u8, #[arg(flatten)] labels: Labels) -> String {
    format!("{id} {} {:?}", labels.owner, labels.rest)
}

#[tokio::test]
async fn a_flattened_struct_may_flatten_an_enum_an_option_or_a_map_and_loses_nothing() {
    let catalog = tools![search, label];
    assert_eq!(call(&catalog, "search", r#"{"ship":"Fram","limit":1,"by":"ship"}"#).await, "1 Fram None");
    assert_eq!(
        call(&catalog, "search", r#"{"by":"berth","berth":4,"limit":1,"from":1,"to":3}"#).await,
        "1 4 Some(2)"
    );
    assert!(
        fault(&catalog, "search", r#"{"by":"berth","berth":4,"limit":1,"from":1}"#).await.contains("from")
    );
    assert!(
        fault(&catalog, "search", r#"{"by":"berth","berth":4,"limit":1,"ship":"Fram"}"#)
            .await
            .contains("ship")
    );
    assert_eq!(call(&catalog, "label", r#"{"id":1,"owner":"ada","x":2}"#).await, r#"1 ada {"x": 2}"#);
}

#[test]
#[should_panic = "tool `clash`: `a` is both a parameter and a field of `Sum`: rename one"]
fn a_flattened_field_that_collides_fails_when_the_catalog_is_built() {
    /// Clash.
    #[tool]
    fn clash(a: u8, #[arg(flatten)] terms: Sum) -> i64 {
        terms.a + i64::from(a)
    }

    let _ = tools![clash];
}

#[derive(Debug, Deserialize)]
struct Sku(String);

#[derive(Debug)]
enum Level {
    Low,
}

impl FromStr for Level {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        (text == "low").then_some(Self::Low).ok_or(())
    }
}

/// Order.
#[tool]
fn order(
    #[arg(schema = String, pattern = "^[A-Z]+$", example = "AB")] sku: &Sku,
    #[arg(schema = String)] spare: Option<Sku>,
    #[arg(schema = Vec<String>, default)] more: Vec<Sku>,
    #[arg(schema = String, default = "BOX")] packing: Sku,
) -> String {
    format!("{} {spare:?} {more:?} {}", sku.0, packing.0)
}

/// Ping.
#[tool]
fn ping(
    #[arg(from_str, length(max = 15))] host: IpAddr,
    #[arg(from_str)] via: Option<Vec<IpAddr>>,
    #[arg(from_str, default = "low")] level: Level,
    #[arg(from_str, default = IpAddr::from([192, 0, 2, 9]))] source: IpAddr,
) -> String {
    format!("{host} {via:?} {level:?} {source}")
}

#[tokio::test]
async fn a_type_without_a_schema_is_described_and_checked_as_another() {
    let catalog = tools![order];
    assert_eq!(schema(&catalog, "order")["required"], json!(["sku"]));
    assert_eq!(
        schema(&catalog, "order")["properties"]["packing"],
        json!({"type": "string", "default": "BOX"})
    );
    assert_eq!(call(&catalog, "order", r#"{"sku":"AB"}"#).await, "AB None [] BOX");
    assert_eq!(
        call(&catalog, "order", r#"{"sku":"A","spare":"B","more":["C"]}"#).await,
        r#"A Some(Sku("B")) [Sku("C")] BOX"#
    );
    assert!(
        fault(&catalog, "order", r#"{"sku":"ab"}"#).await.starts_with("- sku: expected a string matching")
    );
}

#[tokio::test]
async fn a_type_that_only_parses_is_a_string_whose_error_has_its_path() {
    let catalog = tools![ping];
    assert_eq!(
        schema(&catalog, "ping")["properties"]["source"],
        json!({"type": "string", "default": "192.0.2.9"})
    );
    assert_eq!(
        call(&catalog, "ping", r#"{"host":"::1","via":["::2"]}"#).await,
        "::1 Some([::2]) Low 192.0.2.9"
    );
    assert_eq!(
        fault(&catalog, "ping", r#"{"host":"::1","via":["x"]}"#).await,
        "- via[0]: invalid IP address syntax"
    );
    assert_eq!(
        fault(&catalog, "ping", r#"{"host":"::1","level":"x"}"#).await,
        "- level: this text is not valid"
    );
}

#[test]
#[should_panic = "parameter `level`: its type does not take \"high\""]
fn a_default_that_does_not_parse_fails_when_the_catalog_is_built() {
    /// Warn.
    #[tool]
    fn warn(#[arg(from_str, default = "high")] level: Level) -> String {
        format!("{level:?}")
    }

    let _ = tools![warn];
}

fn no_number(error: std::num::ParseIntError) -> ToolError {
    ToolError::invalid_input(error.to_string())
}

fn shown(error: impl std::fmt::Display) -> ToolError {
    ToolError::failed(error.to_string())
}

struct Parser;

#[tool(map_err = no_number)]
impl Parser {
    /// Parse an integer.
    #[tool]
    fn integer(text: &str) -> Result<u8, std::num::ParseIntError> {
        text.parse()
    }

    /// Parse a boolean.
    #[tool(map_err = shown)]
    async fn boolean(&self, text: &str) -> Result<bool, std::str::ParseBoolError> {
        text.parse()
    }

    /// Parse a float.
    #[tool(map_err = |error| ToolError::failed(error.to_string()))]
    fn float(text: &str) -> Result<f32, std::num::ParseFloatError> {
        text.parse()
    }

    /// Refuse.
    #[tool]
    fn refuse(&self, text: String) -> Result<(), ToolError> {
        Err(ToolError::forbidden(text))
    }

    /// Measure.
    #[tool]
    fn measure(&self, text: &str) -> usize {
        text.len()
    }
}

#[tokio::test]
async fn a_blocks_map_err_serves_the_methods_that_need_it() {
    let catalog = tools![Parser = Parser];
    for (name, kind) in
        [("integer", "invalid_input"), ("boolean", "failed"), ("float", "failed"), ("refuse", "forbidden")]
    {
        assert_eq!(catalog.call(name, r#"{"text":"x"}"#).await.unwrap_err().kind().as_str(), kind);
    }
    assert_eq!(call(&catalog, "measure", r#"{"text":"x"}"#).await, "1");
}

struct Archive;

#[tool(map_err = shown)]
impl Archive {
    /// Find nothing.
    #[tool]
    fn find() -> Result<(), ToolError> {
        Err(ToolError::not_found("No such file."))
    }

    /// Count the digits.
    #[tool]
    fn digits() -> Result<u8, std::num::ParseIntError> {
        "x".parse()
    }
}

#[tokio::test]
async fn a_blocks_generic_map_err_leaves_a_tool_error_alone() {
    let catalog = tools![Archive];
    for (name, kind) in [("find", "not_found"), ("digits", "failed")] {
        assert_eq!(catalog.call(name, "{}").await.unwrap_err().kind().as_str(), kind);
    }
}

struct User(&'static str);
#[derive(Default)]
struct Ledger(Vec<u32>);

trait Clock: Send + Sync {
    fn hour(&self) -> u8;
    fn wind(&mut self);
}

impl Clock for u8 {
    fn hour(&self) -> u8 {
        *self
    }

    fn wind(&mut self) {
        *self += 1;
    }
}

/// Greet.
#[tool(confirmation = |user| user.is_some_and(|user| user.0 == "root"))]
async fn greet(
    #[context] user: Option<&User>,
    #[context] clock: &dyn Clock,
    #[context] again: Option<&dyn Clock>,
) -> String {
    format!("{} at {}", user.map_or("guest", |user| user.0), again.unwrap_or(clock).hour())
}

/// Book an amount.
#[tool(validate = has_room)]
fn book(#[context] ledger: &mut Ledger, #[context] clock: Option<&mut dyn Clock>, amount: u32) -> usize {
    clock.into_iter().for_each(Clock::wind);
    ledger.0.push(100 / amount);
    ledger.0.len()
}

fn has_room(ledger: &Ledger, _: Option<&mut dyn Clock>, _: &u32) -> Result<(), ToolError> {
    if ledger.0.len() < 2 { Ok(()) } else { Err(ToolError::conflict("The ledger is full.")) }
}

#[tokio::test]
async fn a_value_may_be_absent_or_a_trait_object() {
    let catalog = tools![greet];
    let greet = || catalog.call("greet", "{}").with(Arc::new(9_u8) as Arc<dyn Clock>);
    assert_eq!(greet().await.unwrap().as_str(), "guest at 9");
    assert_eq!(greet().with(User("ada")).await.unwrap().as_str(), "ada at 9");
    assert_eq!(greet().with(User("root")).await.unwrap_err().kind().as_str(), "forbidden");
    assert!(catalog.call("greet", "{}").await.unwrap_err().cause().unwrap().contains("Arc<dyn"));
}

#[tokio::test]
async fn an_optional_value_in_the_wrong_holder_is_an_error_and_not_none() {
    let catalog = tools![greet, book];
    let clock = || Arc::new(9_u8) as Arc<dyn Clock>;
    let greet = || catalog.call("greet", "{}").with(clock());
    let book = catalog.call("book", r#"{"amount":5}"#).with(Shared::new(Ledger::default()));
    for (call, supplied) in [
        (greet().with(Shared::new(User("ada"))), "Shared<"),
        (greet().with(Arc::new(User("ada"))), "Arc<"),
        (book.with(clock()), "Arc<dyn"),
    ] {
        let cause = call.await.unwrap_err().cause().unwrap();
        assert!(cause.contains("the host supplied") && cause.contains(supplied), "{cause}");
    }
}

#[tokio::test]
async fn a_mutable_value_is_locked_for_the_body_and_is_unsound_after_a_panic() {
    let catalog = tools![book];
    let ledger = Shared::new(Ledger::default());
    let clock = Shared::new(Box::new(9_u8) as Box<dyn Clock>);
    let book = |arguments| catalog.call("book", arguments).with(ledger.clone());
    let kind = async |arguments| book(arguments).await.unwrap_err().kind().as_str();
    assert_eq!(book(r#"{"amount":5}"#).with(clock.clone()).await.unwrap().as_str(), "1");
    assert_eq!([kind(r#"{"amount":0}"#).await, kind(r#"{"amount":5}"#).await], ["internal", "not_available"]);
    ledger.mark_sound().await;
    assert_eq!(book(r#"{"amount":5}"#).await.unwrap().as_str(), "2");
    assert_eq!((kind(r#"{"amount":5}"#).await, clock.read().await.hour()), ("conflict", 10));
    assert!(catalog.call("book", r#"{"amount":5}"#).await.unwrap_err().cause().unwrap().contains("Shared<"));
}

/// Gives each call a ledger, and takes it back.
struct Transaction;

impl Hook for Transaction {
    async fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> Result<ToolOutput, ToolError> {
        let ledger = Shared::new(Ledger::default());
        body.with(ledger.clone()).await?;
        ToolOutput::json(&ledger.into_inner().unwrap().0)
    }
}

#[tokio::test]
async fn a_hook_gets_back_the_value_that_it_lent_also_after_an_approval() {
    let catalog = tools![book].hook(Transaction).with_confirmation(|_| true).unwrap();
    let booked = catalog.call("book", r#"{"amount":5}"#).approve(|_| async { true }).await;
    assert_eq!(booked.unwrap().as_str(), "[20]");
}
