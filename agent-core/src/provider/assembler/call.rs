//! One call, while its arguments come in.

use std::mem::take;

use super::{Allowance, Place};
use crate::message::ToolCall;
use crate::provider::wire::{Failure, Nesting, odd_stream};

/// The event that a call began in.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) number: usize,
    pub(super) digest: u64,
}

pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(super) place: Place,
    pub(super) origin: Origin,
    pub(super) arguments: String,
    /// How many pieces the arguments came in.
    pub(super) pieces: usize,
    pub(super) is_stopped: bool,
    nesting: Nesting,
    /// Arguments that were whole when they began to come again.
    earlier: String,
    /// Where the last piece starts, if it said again all that came before it.
    restated_from: usize,
}

impl Call {
    pub(super) fn new(place: Place, id: &str, name: &str, origin: Origin) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            place,
            origin,
            arguments: String::new(),
            pieces: 0,
            is_stopped: false,
            nesting: Nesting::default(),
            earlier: String::new(),
            restated_from: 0,
        }
    }

    pub(crate) fn has_arguments(&self) -> bool {
        self.pieces > 0
    }

    pub(crate) fn has_whole_arguments(&self) -> bool {
        self.nesting.is_closed()
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.is_stopped && !self.has_whole_arguments()
    }

    pub(super) fn add(
        &mut self,
        piece: &str,
        names_call: bool,
        allowance: &Allowance,
    ) -> Result<(), Failure> {
        if piece.is_empty() {
            return Ok(());
        }
        if self.has_whole_arguments() && piece.trim_start().starts_with('{') {
            self.settle(allowance)?;
            let whole = take(&mut self.arguments);
            // Blanks are dropped once, or every later version would be compared past them.
            self.earlier = if whole.trim().len() == whole.len() { whole } else { whole.trim().into() };
            self.nesting = Nesting::default();
        }
        let is_restated = names_call && piece.starts_with(&self.arguments[self.restated_from..]);
        self.restated_from = if is_restated { self.arguments.len() } else { 0 };
        self.arguments.push_str(piece);
        self.pieces += 1;
        piece.bytes().for_each(|byte| _ = self.nesting.push(byte));
        Ok(())
    }

    /// Leaves one version of the arguments, unless they came in two that differ.
    pub(super) fn settle(&mut self, allowance: &Allowance) -> Result<(), Failure> {
        // Only now is it known that the last piece was no object inside the arguments.
        let restated_from = take(&mut self.restated_from);
        if !self.has_whole_arguments() {
            self.arguments.drain(..restated_from);
        }
        let earlier = take(&mut self.earlier);
        // Some servers announce a call with an empty object.
        if matches!(earlier.as_str(), "" | "{}") {
            return Ok(());
        }
        if self.arguments.trim() == "{}" || earlier.starts_with(&self.arguments) {
            self.arguments = earlier;
        } else if canonical(&earlier, allowance) != canonical(&self.arguments, allowance) {
            return Err(conflict());
        }
        Ok(())
    }

    pub(super) fn into_tool_call(self) -> ToolCall {
        let has_none = matches!(self.arguments.trim(), "" | "null");
        ToolCall::new(self.id, self.name, if has_none { "{}".into() } else { self.arguments })
    }
}

/// The same text for the same arguments, though a proxy has spaced them anew or sorted their keys.
pub(super) fn canonical(arguments: &str, allowance: &Allowance) -> String {
    let Ok(mut value) = allowance.glance(arguments) else { return arguments.into() };
    value.sort_all_objects();
    value.to_string()
}

pub(super) fn conflict() -> Failure {
    odd_stream("it has one call twice, with different arguments")
}
