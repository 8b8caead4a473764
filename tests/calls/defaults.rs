//! An approver sees the defaults of a struct's fields, and the body gets what it would have got unseen.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use agent_core::{Catalog, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

/// What the approver saw, and what the body gave.
async fn approved(catalog: &Catalog, arguments: &str) -> (String, String) {
    let catalog = catalog.clone().with_confirmation(|_| true).unwrap();
    let seen = Arc::new(Mutex::new(String::new()));
    let noted = seen.clone();
    let call = catalog.call("take", arguments).approve(move |call| {
        *noted.lock().unwrap() = call.arguments;
        async { true }
    });
    let output = call.await.unwrap().to_string();
    (seen.lock().unwrap().clone(), output)
}

async fn seen(catalog: &Catalog, arguments: &str) -> String {
    let (seen, output) = approved(catalog, arguments).await;
    assert_eq!(output, catalog.call("take", arguments).await.unwrap().to_string());
    seen
}

macro_rules! taking {
    ($(#[$option:meta])? $kind:ty) => {{
        /// Take.
        #[tool]
        fn take($(#[$option])? it: $kind) -> String {
            format!("{it:?}")
        }

        tools![take]
    }};
}

fn five() -> u32 {
    5
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Price {
    #[serde(default = "five")]
    euros: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Charge {
    Free,
    Parts { parts: Vec<Charge>, fee: Option<Price> },
    Fixed(Price),
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Bill {
    #[serde(flatten)]
    price: Price,
    #[serde(flatten)]
    window: Option<Window>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Window {
    from: u8,
    #[serde(default = "five")]
    step: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Order {
    Counted {
        item: u8,
        count: u32,
    },
    Usual {
        item: u8,
        #[serde(default = "five")]
        count: u32,
    },
    Gift {
        to: u8,
        #[serde(default = "five")]
        euros: u32,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Ordered {
    #[serde(flatten)]
    order: Order,
}

#[tokio::test]
async fn an_approver_sees_the_defaults_of_fields_at_any_depth() {
    let flat = taking!(
        #[arg(flatten)]
        Price
    );
    assert_eq!(seen(&flat, "{}").await, r#"{"euros":5}"#);
    assert_eq!(seen(&flat, r#"{"euros":null}"#).await, r#"{"euros":5}"#);
    assert_eq!(
        seen(&taking!(BTreeMap<String, Vec<Price>>), r#"{"it":{"a":[{},{"euros":1}]}}"#).await,
        r#"{"it":{"a":[{"euros":5},{"euros":1}]}}"#
    );
    assert_eq!(
        seen(
            &taking!(Charge),
            r#"{"it":{"kind":"Parts","fee":{},"parts":[{"kind":"Fixed"},{"kind":"Free"}]}}"#
        )
        .await,
        r#"{"it":{"kind":"Parts","fee":{"euros":5},"parts":[{"kind":"Fixed","euros":5},{"kind":"Free"}]}}"#
    );
    assert_eq!(
        seen(
            &taking!(
                #[arg(flatten)]
                Ordered
            ),
            r#"{"to":1}"#
        )
        .await,
        r#"{"to":1,"euros":5}"#
    );
}

fn in_cents<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    u32::deserialize(deserializer).map(|euros| 100 * euros)
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Unsayable {
    #[serde(default = "five", deserialize_with = "in_cents")]
    cents: u32,
    #[serde(default)]
    #[schemars(range(min = 1))]
    page: u8,
}

#[tokio::test]
async fn a_default_is_left_out_where_sending_it_would_mean_something_else() {
    let bill = taking!(
        #[arg(flatten)]
        Bill
    );
    assert_eq!(seen(&bill, "{}").await, r#"{"euros":5}"#);
    assert_eq!(seen(&bill, r#"{"from":1}"#).await, r#"{"from":1,"euros":5,"step":5}"#);
    assert_eq!(seen(&taking!(Order), r#"{"it":{"item":1}}"#).await, r#"{"it":{"item":1}}"#);
    assert_eq!(seen(&taking!(Unsayable), r#"{"it":{}}"#).await, r#"{"it":{}}"#);
}

static TODAY: AtomicU32 = AtomicU32::new(1);

fn today() -> u32 {
    TODAY.load(Ordering::Relaxed)
}

fn next_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Ticket {
    #[serde(default = "today")]
    day: u32,
    #[serde(default = "next_number")]
    number: u32,
}

#[tokio::test]
async fn a_default_that_changes_is_not_the_one_of_the_day_that_the_catalog_was_built() {
    let catalog = taking!(Ticket);
    TODAY.store(2, Ordering::Relaxed);
    assert_eq!(approved(&catalog, r#"{"it":{}}"#).await.0, r#"{"it":{"day":2}}"#);
}

#[tokio::test]
async fn a_parameters_default_is_evaluated_for_each_call_that_is_approved() {
    let catalog = taking!(
        #[arg(default = next_number())]
        u32
    );
    let (seen, first) = approved(&catalog, "{}").await;
    assert_eq!(seen, format!(r#"{{"it":{first}}}"#));
    assert_ne!(approved(&catalog, "{}").await.1, first);
}
