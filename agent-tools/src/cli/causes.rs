//! Tells the operator what the model was not told about a failed call.
//!
//! A command hears of some failures directly, and that works whichever subscriber the program has. Others, such as
//! those inside a script, reach it only through the log. So both ways lead here, and each cause is printed once.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use agent_core::ToolError;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::output::note;

/// Where agent-core logs the causes.
pub(super) const TARGET: &str = "agent_core::hidden";

/// A failure comes by both ways within moments, so only the latest are remembered.
const MOST_REMEMBERED: usize = 1024;

static PRINTED_REFERENCES: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

#[derive(Default)]
pub(super) struct Failure {
    tool: String,
    reference: String,
    cause: Option<String>,
    hides_own_error: bool,
}

impl Failure {
    pub(super) fn of(tool: &str, error: &ToolError) -> Self {
        Self {
            tool: tool.to_owned(),
            reference: error.reference().to_owned(),
            cause: error.cause(),
            hides_own_error: error.hides_own_error(),
        }
    }

    pub(super) fn print(self) {
        let Self { tool, reference, cause: Some(cause), hides_own_error } = self else { return };
        let mut printed = PRINTED_REFERENCES.lock().unwrap_or_else(PoisonError::into_inner);
        if printed.contains(&reference) {
            return;
        }
        note(format_args!("{tool} failed (reference {reference}): {cause}"));
        if hides_own_error {
            note("hint: the model sees only the reference. `#[tool(show_errors)]` shows it the error's text");
        }
        printed.truncate(MOST_REMEMBERED - 1);
        printed.push_front(reference);
    }
}

impl Visit for Failure {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "tool" => self.tool = value.to_owned(),
            "reference" => self.reference = value.to_owned(),
            "cause" => self.cause = Some(value.to_owned()),
            _ => {}
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.hides_own_error |= field.name() == "hides_own_error" && value;
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

/// Prints each event as a failure, so it needs a filter for [`TARGET`].
pub(super) struct Causes;

impl<S: Subscriber> Layer<S> for Causes {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut failure = Failure::default();
        event.record(&mut failure);
        failure.print();
    }
}
