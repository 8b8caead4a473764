//! A catalog's contract as a file, and what has changed since it was saved.
//!
//! ```no_run
//! # let catalog = agent_core::Catalog::new();
//! agent_core::snapshot::assert_compatible(&catalog, "tests/tools.json");
//! ```

mod compare;
mod cover;
mod file;
mod report;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::file::{SnapshotError, assert_compatible, check, update};
pub use self::report::{Change, Impact, Report};
use crate::Catalog;
use crate::tool::{Confirmation, Safeguards, ToolSpec};
use crate::version::{Version, is_default};

/// What a catalog promises its callers. It displays as the text of its file, and parses from it.
///
/// ```
/// use agent_core::snapshot::Snapshot;
/// use agent_core::{tool, tools};
///
/// /// Read the height of the tide.
/// #[tool(read_only)]
/// fn tide() -> f64 { 1.5 }
///
/// /// Book a berth.
/// #[tool]
/// fn book(ship: &str) -> String { format!("Booked {ship}") }
///
/// let text = tools![tide, book].snapshot().to_string();
/// let released: Snapshot = text.parse()?;
///
/// // A caller that was written against the release may need `book`.
/// assert!(tools![tide].snapshot().changes_since(&released).is_breaking());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// By name, so that reordering a catalog leaves its file alone.
    tools: BTreeMap<String, Contract>,
    is_guarded: bool,
}

/// An older release refuses a field that it does not know, so a new one is left out while it is unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contract {
    name: String,
    description: String,
    read_only: bool,
    idempotent: bool,
    destructive: bool,
    confirmation: Confirmation,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    safeguards: Safeguards,
    max_input: usize,
    input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stored<T> {
    version: Version<2>,
    #[serde(default, skip_serializing_if = "is_default")]
    guarded: bool,
    tools: Vec<T>,
}

impl Catalog {
    /// The names, descriptions, schemas and effects of these tools, to save or to compare.
    pub fn snapshot(&self) -> Snapshot {
        let tools = self.specs().map(|spec| (spec.name().to_owned(), Contract::of(spec)));
        Snapshot { tools: tools.collect(), is_guarded: self.is_guarded() }
    }
}

impl Contract {
    fn of(spec: &ToolSpec) -> Self {
        Self {
            name: spec.name().to_owned(),
            description: spec.description().to_owned(),
            read_only: spec.is_read_only(),
            idempotent: spec.is_idempotent(),
            destructive: spec.is_destructive(),
            confirmation: spec.confirmation(),
            after: spec.after().map(str::to_owned),
            safeguards: spec.safeguards.clone(),
            max_input: spec.max_input(),
            input_schema: spec.input_schema().clone(),
            output_schema: spec.output_schema().cloned(),
        }
    }
}

/// What one tool promises, for a run to keep beside an open call.
pub(crate) fn contract_of(spec: &ToolSpec) -> Value {
    serde_json::json!(Contract::of(spec))
}

/// How a tool, or its absence, breaks a `contract` that was kept.
pub(crate) fn breaches(contract: &Value, now: Option<&ToolSpec>) -> Vec<String> {
    let old = match Contract::deserialize(contract) {
        Ok(old) => old,
        Err(error) => return vec![format!("its contract cannot be read: {error}")],
    };
    let alone = |contract: Option<Contract>| Snapshot {
        tools: contract.map(|it| (it.name.clone(), it)).into_iter().collect(),
        is_guarded: false,
    };
    let report = alone(now.map(Contract::of)).changes_since(&alone(Some(old)));
    let breaking = report.changes().iter().filter(|change| change.impact == Impact::Breaking);
    breaking.map(|change| format!("`{}`: {}", change.tool, change.what)).collect()
}

impl Snapshot {
    /// How this differs from `older`, for a caller that was written against that.
    pub fn changes_since(&self, older: &Self) -> Report {
        compare::snapshots(older, self)
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_second = self.is_guarded || self.tools.values().any(|tool| !is_default(&tool.safeguards));
        let version = Version::second_if(needs_second);
        let stored = Stored { version, guarded: self.is_guarded, tools: self.tools.values().collect() };
        writeln!(f, "{}", serde_json::to_string_pretty(&stored).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Snapshot {
    type Err = SnapshotError;

    fn from_str(text: &str) -> Result<Self, SnapshotError> {
        let stored: Stored<Contract> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| SnapshotError::new(format!("not a snapshot that can be read: {error}")))?;
        let mut tools = BTreeMap::new();
        for tool in stored.tools {
            if let Some(twin) = tools.insert(tool.name.clone(), tool) {
                return Err(SnapshotError::new(format!(
                    "the snapshot lists `{}` twice: remove one",
                    twin.name
                )));
            }
        }
        Ok(Self { tools, is_guarded: stored.guarded })
    }
}
