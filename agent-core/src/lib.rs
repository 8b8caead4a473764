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

// The expansions name `::agent_core`, here as anywhere.
extern crate self as agent_core;

pub mod agent;
mod arguments;
pub mod catalog;
mod dialect;
mod glue;
mod id;
#[cfg(feature = "local")]
mod local;
mod macros;
pub mod message;
pub mod model;
pub mod provider;
pub mod run;
mod schema;
pub mod testing;
pub mod tool;
mod version;

#[doc(hidden)]
pub mod __private {
    pub use crate::glue::*;
}

pub use agent_macros::tool;

pub use self::agent::Agent;
pub use self::catalog::Catalog;
pub use self::tool::{Shared, ToolContext, ToolError};

/// The future that the object-safe traits return. Make one with `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
