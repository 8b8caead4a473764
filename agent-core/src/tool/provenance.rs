//! What a catalog knows of a tool beyond its spec. It comes from the tool itself, so a copy of the
//! spec carries none of it.

use std::sync::Arc;

use super::gate::Gate;
use super::{Opaque, Restriction};
use crate::arguments::defaults::FieldDefaults;
use crate::schema::flatten::Flattened;
use crate::schema::parameters::MakeDefault;

/// Only this crate can fill one in.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub(crate) role: Role,
    /// The counters that the tool has in every catalog. Without them, each catalog entry gets its own.
    pub(crate) gate: Option<Gate>,
    /// The `Shared` that a method works on.
    pub(crate) state: Option<Opaque>,
    /// The body borrows a `Shared` value mutably, as its receiver or as a `#[context]` value.
    pub(crate) writes_state: bool,
    pub(crate) flattened: Flattened,
    /// By the name of their parameters.
    pub(crate) defaults: Vec<(&'static str, MakeDefault)>,
    pub(crate) field_defaults: Option<Arc<FieldDefaults>>,
    pub(crate) has_unproven_keys: bool,
    pub(crate) has_preview: bool,
    pub(crate) restriction: Option<Restriction>,
    /// What `#[tool]` could only find wrong at run time. The catalog refuses the tool with it.
    pub(crate) fault: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// The catalog checks the arguments before the tool sees them.
    #[default]
    HandWritten,
    /// Written by `#[tool]`, which checks and decodes in one pass before it does anything else.
    Generated,
    /// One of the loop's own tools. It leads only to what is offered, so it is always offered itself.
    BuiltIn,
    /// It hands the conversation to another agent.
    Handoff,
    /// It runs another agent.
    SubAgent,
}
