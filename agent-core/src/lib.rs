//! Give Rust functions to language models as checked, schema-described tools.
//!
//! [`#[tool]`](macro@tool) makes a tool of a function or a method, [`tools!`] makes a [`Catalog`]
//! that the compiler has checked, and an [`Agent`] lets a model call it.
//!
//! ```
//! use agent_core::{tool, tools};
//!
//! /// Convert an amount at a known rate.
//! #[tool(read_only)]
//! fn convert(#[arg(range(min = 0.0))] amount: f64, rate: f64) -> f64 {
//!     amount * rate
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), agent_core::ToolError> {
//! let catalog = tools![convert];
//! assert_eq!(catalog.call("convert", r#"{"amount": 2, "rate": 1.5}"#).await?.to_string(), "3.0");
//! assert!(catalog.call("convert", r#"{"amount": -2, "rate": 1.5}"#).await.is_err());
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Limit, stream or hook into a run | [`agent`] |
//! | Make a tool at run time, or by hand | [`mod@tool`] |
//! | Save runs, and wait for approvals | [`store`], [`people`] |
//! | Set a model up, or bring your own | [`provider`], [`model`] |
//! | Test with no network | [`testing`], [`snapshot`] |
//! | Measure how well a model uses your tools | `eval`, with the feature of that name |
//!
//! The manual is in the repository's `docs` folder.

// The expansions name `::agent_core`, here as anywhere.
extern crate self as agent_core;

pub mod agent;
mod arguments;
mod blocking;
pub mod catalog;
#[cfg(feature = "eval")]
pub mod eval;
mod files;
#[cfg(all(test, feature = "sqlite", feature = "_remote"))]
mod formats;
mod glue;
mod hook;
mod id;
#[cfg(feature = "local")]
mod local;
mod macros;
pub mod message;
pub mod model;
pub mod people;
pub mod provider;
mod run;
mod schema;
pub mod snapshot;
pub mod store;
pub mod testing;
pub mod tool;
mod version;

#[cfg(feature = "_remote")]
#[doc(hidden)]
pub mod __remote {
    pub use crate::agent::remote::*;
}

#[doc(hidden)]
pub mod __private {
    pub use crate::glue::*;
}

/// Makes a tool of a function, or of the marked methods of an `impl` block or a trait.
///
/// The doc comment is the description, and the parameters are the schema. The function stays
/// callable as written, and [`tools!`] lists it by its name.
///
/// ```
/// use agent_core::{ToolError, tool};
///
/// /// Look up the exchange rate between two currencies.
/// #[tool(read_only, timeout = "5s")]
/// async fn get_exchange_rate(
///     /// ISO code of the currency held.
///     #[arg(pattern = "^[A-Z]{3}$")]
///     base: &str,
///     #[arg(default = "USD")] target: &str,
/// ) -> Result<f64, ToolError> {
///     if base == target { Ok(1.0) } else { Err(ToolError::not_found("No such rate.")) }
/// }
/// ```
///
/// | Where | Options |
/// |---|---|
/// | A function or method | `name`, `title`, `description`, `read_only`, `idempotent`, `destructive`, `open_world`, `concurrent`, `trusted_output`, `private_output`, `publishes`, `allow_if`, `confirmation`, `validate`, `preview`, `after`, `timeout`, `retries`, `max_input`, `max_result`, `max_concurrent`, `rate`, `inline`, `show_errors`, `map_err` |
/// | A free function | Also `register` and `crate` |
/// | An `impl` block | `group`, `allow_if`, `map_err`, `crate` |
/// | A trait | `map_err`, `crate` |
/// | `#[arg(..)]` on a parameter | `default`, `name`, `description`, `example`, `range`, `length`, `pattern`, `flatten`, `schema`, `from_str`, `one_of`, `target` |
///
/// A `&ToolContext` parameter and one marked `#[context]` come from the host, and are not in the
/// schema. The manual's `docs/options.md` explains each option.
pub use agent_macros::tool;

#[doc(inline)]
pub use self::{
    agent::{Agent, Conversation, RunResult},
    catalog::Catalog,
    tool::{Decision, Shared, ToolContext, ToolError, ToolOutput},
};

/// The future that the object-safe traits return. Make one with `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
