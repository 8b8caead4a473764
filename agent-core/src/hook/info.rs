//! What a hook is told about its caller.

use std::fmt;

use crate::model::Usage;
use crate::tool::{Scope, ToolSpec};

/// Where in a run a step is taken. Outside a run it is the default.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub(crate) agent: Option<String>,
    pub(crate) cycle: usize,
    pub(crate) usage: Usage,
}

/// The run, or the direct call, that a [`Hook`](super::Hook) is called for.
#[derive(Clone, Copy)]
pub struct RunInfo<'a> {
    scope: &'a Scope,
    place: &'a Place,
    pub(super) tool: Option<&'a ToolSpec>,
    pub(super) is_recheck: bool,
}

impl<'a> RunInfo<'a> {
    pub(crate) fn new(scope: &'a Scope, place: &'a Place) -> Self {
        Self { scope, place, tool: None, is_recheck: false }
    }

    /// The id of the run. Empty for a direct call.
    pub fn run_id(&self) -> &'a str {
        self.scope.run_id.as_deref().unwrap_or_default()
    }

    /// Whose the run or the call is, if the host said so with `owned_by`.
    pub fn owner(&self) -> Option<&'a str> {
        self.scope.values.owner()
    }

    /// The name of the agent whose turn it is.
    pub fn agent(&self) -> Option<&'a str> {
        self.place.agent.as_deref()
    }

    /// The cycle, counted from 1. It is 0 for a direct call.
    pub fn cycle(&self) -> usize {
        self.place.cycle
    }

    /// The tokens that the run had used when this step began.
    pub fn usage(&self) -> Usage {
        self.place.usage
    }

    /// The value of type `T` that the host supplied with `.with(value)`.
    pub fn get<T: 'static>(&self) -> Option<&'a T> {
        self.scope.values.get()
    }

    /// What the tool in question declares. `None` in `before_model` and `after_model`.
    pub fn tool(&self) -> Option<&'a ToolSpec> {
        self.tool
    }

    /// Whether the hook has seen this call before, and its arguments have changed since or it has waited
    /// for a person. The hook can still refuse it, but an edit is ignored.
    pub fn is_recheck(&self) -> bool {
        self.is_recheck
    }
}

impl fmt::Debug for RunInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunInfo")
            .field("run_id", &self.run_id())
            .field("cycle", &self.cycle())
            .finish_non_exhaustive()
    }
}
