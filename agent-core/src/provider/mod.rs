//! The models that a model string can name.

use std::sync::Arc;

use crate::model::{Model, ModelError, ModelErrorKind};

/// A model string such as `openai-chat/gpt-4o-mini`, or any [`Model`].
pub trait IntoModel {
    /// Makes the model, reading its key and address from the environment. Nothing is contacted.
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError>;
}

impl<M: Model> IntoModel for M {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        Ok(Arc::new(self))
    }
}

impl IntoModel for &str {
    fn into_model(self) -> Result<Arc<dyn Model>, ModelError> {
        Err(ModelError::new(ModelErrorKind::Configuration, format!("unknown model {self:?}")))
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
