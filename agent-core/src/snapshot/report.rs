//! The changes between two snapshots.

use std::fmt;

use agent_text::terminal::one_line;

/// What a change means for a caller, from the most serious to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Impact {
    /// A call that worked may now be refused, or a promise was withdrawn.
    Breaking,
    /// Every call still works, as when a tool or an optional parameter is added.
    Compatible,
    /// Only the text that a model reads has changed.
    Prompt,
}

/// One difference between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What it means for a caller.
    pub impact: Impact,
    /// The name of the tool, or `*` for the whole catalog.
    pub tool: String,
    /// What changed, and where in the tool.
    pub what: String,
}

/// Every difference between two snapshots. It displays as a line for each, and a total.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Report(Vec<Change>);

impl Report {
    pub(super) fn new(mut changes: Vec<Change>) -> Self {
        changes.sort_by_key(|change| change.impact);
        Self(changes)
    }

    /// The changes, with the breaking ones first.
    pub fn changes(&self) -> &[Change] {
        &self.0
    }

    /// Whether any change would break a caller.
    pub fn is_breaking(&self) -> bool {
        self.count(Impact::Breaking) > 0
    }

    fn count(&self, impact: Impact) -> usize {
        self.0.iter().filter(|change| change.impact == impact).count()
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Breaking => "breaking",
            Self::Compatible => "compatible",
            Self::Prompt => "prompt",
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<10}  {}: {}", self.impact, one_line(&self.tool, 200), one_line(&self.what, 2000))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("No changes.");
        }
        self.0.iter().try_for_each(|change| writeln!(f, "{change}"))?;
        let [breaking, compatible, prompt] =
            [Impact::Breaking, Impact::Compatible, Impact::Prompt].map(|impact| self.count(impact));
        write!(f, "{breaking} breaking, {compatible} compatible, {prompt} in the prompt only.")
    }
}
