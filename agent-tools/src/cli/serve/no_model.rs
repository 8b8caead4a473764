//! Stands in for a model that was not named, so that the page can still call the tools.

use agent_core::BoxFuture;
use agent_core::model::{Model, ModelError, ModelErrorKind, Reply, Request};

pub(super) struct NoModel;

impl Model for NoModel {
    fn name(&self) -> &str {
        "none"
    }

    fn respond<'a>(&'a self, _: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let message = "There is no model to chat with. Start the server with --model, or set AGENT_MODEL.";
        Box::pin(std::future::ready(Err(ModelError::new(ModelErrorKind::Configuration, message))))
    }
}
