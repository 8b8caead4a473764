//! A tool's `allow_if` and `one_of`, for a catalog to ask before it shows or calls the tool.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Need, ToolContext, ToolError};
use crate::BoxFuture;

/// The lists that a caller may choose from, or `None` if the tool is not for that caller.
pub(crate) type Permission = Result<Option<Vec<Choices>>, ToolError>;

#[derive(Clone)]
pub(crate) struct Restriction {
    pub(crate) check: Arc<dyn Check>,
    /// The host values that `allow_if` takes. A caller whom it refuses needs no others.
    pub(crate) needs: Vec<Need>,
}

pub(crate) trait Check: Send + Sync {
    /// It waits only for locks.
    fn permission<'a>(&'a self, ctx: &'a ToolContext) -> BoxFuture<'a, Permission>;
}

/// The values that one parameter may have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choices {
    pub(crate) parameter: &'static str,
    /// How many lists the parameter has around each value.
    pub(crate) depth: usize,
    /// Each once. `None` if they are too many to show.
    pub(crate) values: Option<Vec<Value>>,
}

impl fmt::Debug for Restriction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Restriction").field("needs", &self.needs).finish_non_exhaustive()
    }
}
