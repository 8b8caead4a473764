//! State with one method that models may call, and others that they cannot reach.

use std::collections::BTreeMap;
use std::path::Path;

use agent_core::{ToolError, tool};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    name: String,
    date: String,
    venue: String,
}

pub struct EventLookup {
    by_city: BTreeMap<String, Vec<Event>>,
}

#[tool]
impl EventLookup {
    pub fn load(file: impl AsRef<Path>) -> std::io::Result<Self> {
        let text = std::fs::read_to_string(file)?;
        Ok(Self { by_city: serde_json::from_str(text.trim_start_matches('\u{feff}'))? })
    }

    /// Find the coming events in a city.
    #[tool(read_only)]
    fn find_events(
        &self,
        /// The name of the city.
        city: &str,
    ) -> Result<Vec<Event>, ToolError> {
        let events = self.by_city.get(&city.trim().to_lowercase().replace(' ', "_"));
        events
            .cloned()
            .ok_or_else(|| ToolError::not_found(format!("Events are known for {} only.", self.cities())))
    }

    pub fn cities(&self) -> String {
        self.by_city.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
    }
}
