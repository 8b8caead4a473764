//! The body of a call, as a hook that wraps it has it.

use std::fmt;

use crate::BoxFuture;
use crate::tool::{Outcome, PendingCall, ToolError, ToolOutput, Values};

type Rest<'a> = dyn FnOnce(Values) -> BoxFuture<'a, Outcome> + Send + Sync + 'a;

/// One attempt of a call, for [`Hook::around_tool`](super::Hook::around_tool) to await. A panic in it
/// comes back as an `internal` error.
///
/// # Errors
///
/// Awaiting it gives the error of the tool, or of a hook that wraps the tool further in.
#[must_use = "the tool does not run unless this is awaited"]
pub struct Body<'a> {
    call: &'a PendingCall,
    values: Values,
    rest: Box<Rest<'a>>,
}

impl<'a> Body<'a> {
    pub(super) fn new(call: &'a PendingCall, rest: Box<Rest<'a>>) -> Self {
        Self { call, values: Values::new(), rest }
    }

    /// The call, with the arguments that the tool will have.
    pub fn call(&self) -> &'a PendingCall {
        self.call
    }

    /// Supplies the `#[context]` value of type `T` to this attempt, and to the calls that it makes.
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values.insert(value);
        self
    }
}

impl<'a> IntoFuture for Body<'a> {
    type Output = Result<ToolOutput, ToolError>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        (self.rest)(self.values)
    }
}

impl fmt::Debug for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("tool", &self.call.name).finish_non_exhaustive()
    }
}
