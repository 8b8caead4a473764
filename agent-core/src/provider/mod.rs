//! The models that a model string can name.

// Each API uses its own share of the common code.
#![cfg_attr(
    not(all(feature = "openai", feature = "anthropic", feature = "gemini", feature = "bedrock")),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "anthropic")]
mod anthropic;
#[cfg(feature = "_http")]
mod api;
#[cfg(feature = "_http")]
mod assembler;
#[cfg(feature = "bedrock")]
mod bedrock;
#[cfg(feature = "openai")]
mod chat;
#[cfg(any(feature = "anthropic", feature = "bedrock"))]
mod claude;
#[cfg(feature = "_http")]
mod cures;
mod fallback;
#[cfg(feature = "gemini")]
mod gemini;
#[cfg(feature = "_http")]
mod http;
#[cfg(feature = "openai")]
mod ollama;
#[cfg(feature = "openai")]
mod openai;
mod priced;
mod registry;
#[cfg(feature = "openai")]
mod responses;
#[cfg(feature = "_http")]
mod vertex;
#[cfg(feature = "_http")]
mod wire;

use std::sync::Arc;

#[cfg(feature = "_http")]
pub use self::http::{HttpModel, HttpModelBuilder};
pub use self::priced::Priced;
use crate::model::{Model, ModelError};

/// A model string such as `openai-chat/gpt-6-luna`, any [`Model`], or an array or `Vec` of either.
///
/// In a list, each model is a fallback for those before it: it is asked when they are unreachable,
/// overloaded, rate-limited, retired or refuse their key, and none of their reply has been streamed.
pub trait IntoModel {
    /// Makes the model, reading its key and address from the environment. Nothing is contacted.
    ///
    /// # Errors
    ///
    /// `Configuration` for a model string that is unknown or needs a cargo feature that is off, for an
    /// address that is not valid, and for an empty list. `Authentication` if the key is missing or malformed.
    /// A value that is already a [`Model`] never fails.
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError>;
}

impl<M: Model> IntoModel for M {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        Ok(Arc::new(self))
    }
}

impl IntoModel for &str {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        registry::model(self)
    }
}

impl IntoModel for &String {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        self.as_str().into_model()
    }
}

impl IntoModel for String {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        self.as_str().into_model()
    }
}

impl<M: IntoModel> IntoModel for Vec<M> {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        let models = self.into_iter().map(IntoModel::into_model).collect::<Result<_, _>>()?;
        fallback::Fallbacks::new(models)?.into_model()
    }
}

impl<M: IntoModel, const N: usize> IntoModel for [M; N] {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        Vec::from(self).into_model()
    }
}
