use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::testing::call;
use agent_core::tool::ToolErrorKind;
use agent_core::{ToolContext, ToolError, tool, tools};
use anyhow::Context;
use tokio::time::Instant;

struct Sunk;

impl From<Sunk> for ToolError {
    fn from(_: Sunk) -> Self {
        Self::conflict("sunk")
    }
}

macro_rules! failing {
    ($($(#[$option:meta])? $name:ident: $error:ty = $made:expr,)*) => {$(
        /// Fail.
        #[tool($($option)?)]
        fn $name() -> Result<(), $error> { Err($made) }
    )*};
}

failing! {
    own: ToolError = ToolError::not_found("No such incident.").with_source("secret"),
    converted: Sunk = Sunk,
    string: String = "plain".to_owned(),
    slice: &'static str = "plain",
    chained: anyhow::Error = Err::<(), _>(ToolError::forbidden("no")).context("secret").unwrap_err(),
    boxed: Box<dyn std::error::Error + Send + Sync> = ToolError::forbidden("no").into(),
    any: anyhow::Error = anyhow::anyhow!("secret"),
    foreign: std::io::Error = std::io::Error::other("secret"),
    mapped: ToolError = ToolError::internal(std::io::Error::other("secret")),
    #[show_errors] shown: std::io::Error = std::io::Error::other("disk full"),
}

#[test]
fn each_kind_of_failure_shows_the_model_what_the_table_says() {
    let catalog = tools![own, converted, string, slice, chained, boxed, any, foreign, mapped, shown];
    let safe = [
        ("own", ToolErrorKind::NotFound, "No such incident."),
        ("converted", ToolErrorKind::Conflict, "sunk"),
        ("string", ToolErrorKind::Failed, "plain"),
        ("slice", ToolErrorKind::Failed, "plain"),
        ("chained", ToolErrorKind::Forbidden, "no"),
        ("boxed", ToolErrorKind::Forbidden, "no"),
        ("shown", ToolErrorKind::Failed, "disk full"),
    ];
    for (name, kind, message) in safe {
        let error = call(&catalog, name, "{}").unwrap_err();
        assert_eq!((error.kind(), error.message()), (kind, message), "{name}");
    }
    for name in ["own", "any", "foreign", "mapped"] {
        let error = call(&catalog, name, "{}").unwrap_err();
        assert_eq!(error.cause().as_deref(), Some("secret"), "{name}");
        let published =
            format!("{error} {error:?} {} {}", error.to_model_json(), serde_json::to_string(&error).unwrap());
        assert!(!published.contains("secret"), "{published}");
        assert!(
            name == "own"
                || (error.kind() == ToolErrorKind::Internal && error.message().contains(error.reference()))
        );
    }
}

#[derive(Default)]
struct Flaky {
    keys: Mutex<Vec<String>>,
    failures: AtomicU32,
}

#[tool]
impl Flaky {
    /// Read.
    #[tool(read_only)]
    async fn read(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        self.keys.lock().unwrap().push(ctx.idempotency_key());
        let left = self.failures.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1));
        if left.is_ok() { Err(ToolError::not_available("busy")) } else { Ok(()) }
    }

    /// Set.
    #[tool(idempotent, retries = 9)]
    async fn set(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        self.read(ctx).await
    }

    /// Pay.
    #[tool]
    async fn pay(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        self.read(ctx).await
    }

    /// Fail for good.
    #[tool(read_only)]
    async fn broken(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        self.read(ctx).await.map_err(|error| error.with_retryable(false))
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_retryable_failure_of_a_tool_that_is_safe_to_repeat_is_retried() {
    for (name, failures, attempts, succeeds) in [
        ("read", 2, 3, true),
        ("read", 9, 3, false),
        ("set", 99, 10, false),
        ("pay", 1, 1, false),
        ("broken", 1, 1, false),
    ] {
        let flaky = Arc::new(Flaky { failures: failures.into(), ..Flaky::default() });
        let began = Instant::now();
        assert_eq!(tools![Flaky = flaky.clone()].call(name, "{}").await.is_ok(), succeeds, "{name}");
        let keys = flaky.keys.lock().unwrap();
        assert_eq!(*keys, vec![keys[0].clone(); attempts], "{name}");
        let pauses = attempts as u32 - 1;
        assert!(
            (Duration::from_millis(50) * pauses..=Duration::from_secs(5) * pauses).contains(&began.elapsed())
        );
    }
}

struct Licence(u32);

/// Give the pilot's licence number.
#[tool]
fn pilot(#[context] licence: &Licence) -> u32 {
    licence.0
}

#[test]
fn a_missing_context_value_is_named_to_the_host_alone() {
    let error = call(&tools![pilot], "pilot", "{}").unwrap_err();
    assert!(format!("{error:?}").contains("supply one with `.with(value)`"), "{error:?}");
    assert!(!error.to_model_json().contains("#[context]"));
}

#[test]
fn an_error_that_main_returns_reads_as_a_sentence() {
    let error = tools![pilot].merge(tools![pilot]).unwrap_err();
    assert_eq!(format!("{error:?}"), "two tools are named `pilot`: rename one, or give one a prefix");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parcel {
    country: String,
}

/// Quote for parcels.
#[tool]
fn quote(parcel: Parcel, returned: Option<Parcel>, count: Option<u8>) -> (String, bool, Option<u8>) {
    (parcel.country, returned.is_some(), count)
}

#[test]
fn a_key_one_level_too_high_is_sent_down_rather_than_respelt() {
    let refusal = |arguments| call(&tools![quote], "quote", arguments).unwrap_err().to_string();
    assert!(
        refusal(r#"{"country": "NO"}"#).contains("country: unknown key. It goes inside parcel or returned")
    );
    assert!(refusal(r#"{"cuont": 1}"#).contains("Did you mean count?"));
}
