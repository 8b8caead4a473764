//! What a tool declares about who may call it, and what a guarded catalog has to know of it.

use serde::{Deserialize, Serialize};

use super::ToolSpec;
use crate::version::is_default;

/// A snapshot holds these, so they are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Safeguards {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) allow_if: bool,
    /// The parameters that have a list of choices.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) one_of: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) targets: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) trusted_output: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) private_output: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) publishes: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) only_calls_others: bool,
}

impl Safeguards {
    pub(crate) fn add_target(&mut self, parameter: String) {
        if !self.targets.contains(&parameter) {
            self.targets.push(parameter);
        }
    }
}

impl ToolSpec {
    /// Promises that no stranger can write any text of a result or an error, so that a
    /// [guarded](crate::Catalog::guarded) run which reads one is no less trusted for it.
    #[must_use]
    pub fn trusted_output(mut self) -> Self {
        self.safeguards.trusted_output = true;
        self
    }

    /// Says that results are not for everyone. A guarded run that has read one needs a person to publish.
    #[must_use]
    pub fn private_output(mut self) -> Self {
        self.safeguards.private_output = true;
        self
    }

    /// Says that a call writes where people other than its target can read.
    #[must_use]
    pub fn publishes(mut self) -> Self {
        self.safeguards.publishes = true;
        self
    }

    /// Says that this parameter names whom or what a call goes to. A guarded run that has read untrusted
    /// text needs a person unless the user typed its value.
    #[must_use]
    pub fn with_target(mut self, parameter: impl Into<String>) -> Self {
        self.safeguards.add_target(parameter.into());
        self
    }

    /// Promises that the tool reads and changes nothing but through the tools that it is
    /// [`calling`](Self::calling), as a script does. A guarded run then judges those calls in place of this one.
    #[must_use]
    pub fn only_calls_others(mut self) -> Self {
        self.safeguards.only_calls_others = true;
        self
    }

    /// Whether it says that no stranger can write its results.
    pub fn has_trusted_output(&self) -> bool {
        self.safeguards.trusted_output
    }

    /// Whether it says that its results are not for everyone.
    pub fn has_private_output(&self) -> bool {
        self.safeguards.private_output
    }

    /// Whether it says that it writes where others can read.
    pub fn is_publishing(&self) -> bool {
        self.safeguards.publishes
    }

    /// The parameters that name whom or what a call goes to.
    pub fn targets(&self) -> &[String] {
        &self.safeguards.targets
    }
}
