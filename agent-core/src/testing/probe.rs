//! Feeds a tool arguments made from its own schema.

use super::{Sample, Samples};
use crate::Catalog;
use crate::arguments::shortened;
use crate::tool::{ToolErrorKind, Values};

/// Calls the tool `name` with seeded valid and invalid arguments, such as empty strings and the ends
/// of each range. The body really runs, with every approval given, so give it state of its own.
///
/// ```
/// use agent_core::{testing::probe, tool, tools};
///
/// /// The first letter of a word.
/// #[tool]
/// fn initial(word: &str) -> String { word[..1].to_owned() }
///
/// let error = probe(&tools![initial], "initial").run().unwrap_err();
/// assert!(error.to_string().contains("panicked"));
/// ```
pub fn probe(catalog: &Catalog, name: &str) -> Probe {
    Probe { catalog: catalog.clone(), name: name.to_owned(), seed: 0, cases: 200, values: Values::new() }
}

/// A check from [`probe`].
#[derive(Clone, Debug)]
#[must_use = "call `run` to make the calls"]
pub struct Probe {
    catalog: Catalog,
    name: String,
    seed: u64,
    cases: usize,
    values: Values,
}

/// The calls that a [`Probe`] made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProbeReport {
    /// Those with arguments that meet the schema.
    pub valid: usize,
    /// The valid ones that succeeded. The others failed with an error meant for the model.
    pub succeeded: usize,
    /// Those with arguments that do not. All were refused.
    pub invalid: usize,
}

/// What a [`Probe`] found wrong, with the arguments that show it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProbeError(String);

impl Probe {
    /// Another seed gives other arguments. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of calls. The default is 200.
    pub fn cases(self, cases: usize) -> Self {
        Self { cases, ..self }
    }

    /// Supplies the `#[context]` value of type `T`.
    pub fn with<T: Send + Sync + 'static>(self, value: T) -> Self {
        Self { values: self.values.with(value), ..self }
    }

    /// Makes the calls, and counts how they went.
    ///
    /// # Errors
    ///
    /// A [`ProbeError`] that says which of these happened:
    ///
    /// - The catalog has no such tool, or no valid arguments could be made for it.
    /// - Valid arguments made the tool panic, hang or give an internal error.
    /// - Invalid arguments were not refused.
    /// - No call succeeded.
    pub fn run(self) -> Result<ProbeReport, ProbeError> {
        let name = &self.name;
        let samples = Samples::new(&self.catalog, name, self.seed);
        let samples = samples.ok_or_else(|| ProbeError(format!("the catalog has no tool `{name}`")))?;
        let mut report = ProbeReport::default();
        let mut last_error = None;
        for Sample { arguments, is_valid } in samples.take(self.cases) {
            let call =
                self.catalog.call(name, &arguments).with_values(&self.values).approve(|_| async { true });
            let outcome = call.wait();
            let fault = match (&outcome, outcome.as_ref().map_err(|error| error.kind()), is_valid) {
                (_, Err(ToolErrorKind::InvalidInput), false) => None,
                (_, _, false) => Some("did not refuse them".to_owned()),
                (
                    Err(error),
                    Err(ToolErrorKind::Internal | ToolErrorKind::Timeout | ToolErrorKind::Interrupted),
                    _,
                ) => Some(format!("failed: {}", error.cause().unwrap_or_else(|| error.to_string()))),
                _ => None,
            };
            if let Some(fault) = fault {
                let arguments = shortened(&arguments, 2000);
                return Err(ProbeError(format!(
                    "`{name}` was given {arguments} (seed {}), and {fault}",
                    self.seed
                )));
            }
            report.valid += usize::from(is_valid);
            report.invalid += usize::from(!is_valid);
            report.succeeded += usize::from(outcome.is_ok());
            if is_valid && let Err(error) = outcome {
                last_error = Some(error);
            }
        }
        if report.valid == 0 {
            return Err(ProbeError(format!(
                "no valid arguments could be made for `{name}`: give its parameters an `example`"
            )));
        }
        if let (0, Some(error)) = (report.succeeded, last_error) {
            return Err(ProbeError(format!(
                "no call of `{name}` succeeded, of {} with valid arguments: give its parameters an \
                 `example` that works. The last error was: {error}",
                report.valid
            )));
        }
        Ok(report)
    }
}

agent_text::debug_as_display!(ProbeError);
