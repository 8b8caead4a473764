//! What a model sends to `shell`.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Request {
    pub(super) command: String,
    /// Kill it after so many seconds, if that is sooner than the host's limit.
    #[schemars(range(min = 1))]
    pub(super) timeout_seconds: Option<u32>,
    /// Return at once with an id, and let it go on. For a server, or a command that takes minutes.
    #[serde(default)]
    pub(super) background: bool,
}
