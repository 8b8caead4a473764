//! Which operations the host has chosen.

use wildmatch::WildMatch;

use super::Error;
use super::operation::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum By {
    Tag,
    Path,
    Name,
}

impl By {
    fn texts<'a>(self, operation: &'a Operation<'_>) -> Vec<&'a str> {
        match self {
            Self::Tag => operation.tags().collect(),
            Self::Path => vec![operation.path],
            Self::Name => {
                [operation.name.as_str()].into_iter().chain(operation.node.text("operationId")).collect()
            }
        }
    }
}

/// An operation has to fit one pattern of each list.
#[derive(Clone, Debug, Default)]
pub(super) struct Selection(Vec<(By, Vec<WildMatch>)>);

impl Selection {
    pub(super) fn add(&mut self, by: By, patterns: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.push((by, patterns.into_iter().map(|pattern| WildMatch::new(pattern.as_ref())).collect()));
    }

    pub(super) fn takes(&self, operation: &Operation<'_>) -> bool {
        self.0.iter().all(|(by, patterns)| patterns.iter().any(|pattern| fits(pattern, *by, operation)))
    }

    /// Whether the host has asked for this very operation, and so counts on having it.
    pub(super) fn names(&self, operation: &Operation<'_>) -> bool {
        let mut names = self.0.iter().filter(|(by, _)| *by == By::Name).flat_map(|(_, patterns)| patterns);
        names.any(|name| By::Name.texts(operation).contains(&name.to_string().as_str()))
    }

    /// A pattern that fits nothing is most likely misspelt.
    pub(super) fn check(&self, operations: &[Operation<'_>]) -> Result<(), Error> {
        for (by, patterns) in &self.0 {
            let is_idle = |pattern: &&WildMatch| !operations.iter().any(|it| fits(pattern, *by, it));
            if let Some(pattern) = patterns.iter().find(is_idle) {
                let known = operations.iter().flat_map(|operation| by.texts(operation));
                return Err(unknown(&format!("{by:?}").to_lowercase(), &pattern.to_string(), known));
            }
        }
        Ok(())
    }
}

fn fits(pattern: &WildMatch, by: By, operation: &Operation<'_>) -> bool {
    by.texts(operation).iter().any(|text| pattern.matches(text))
}

pub(super) fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let advice = agent_text::nearest(typed, known).map(|meant| format!(": did you mean {meant:?}?"));
    Error::new(format!("no operation has the {what} {typed:?}{}", advice.unwrap_or_default()))
}
