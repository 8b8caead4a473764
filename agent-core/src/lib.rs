//! Give Rust functions to language models as checked, schema-described tools.

pub mod message;
pub mod model;
pub mod provider;
mod schema;

/// The future that the object-safe traits return. Make one with `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
