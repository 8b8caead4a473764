//! What a run cost.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use agent_text::terminal::one_line;
use serde::{Deserialize, Serialize};

use crate::model::Usage;

/// What a run cost. It displays as a table, and its times are serialised in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The replies that the model gave.
    pub total_cycles: usize,
    /// The tokens and their cost, with those of summaries and of agents used as tools.
    pub usage: Usage,
    /// Wall time, without the time spent suspended.
    #[serde(with = "seconds")]
    pub total_time: Duration,
    /// The time spent waiting for the model's replies.
    #[serde(with = "seconds")]
    pub model_time: Duration,
    /// The calls of each tool, by the name that the model used.
    pub tool_usage: BTreeMap<String, ToolUsage>,
}

/// The calls of one tool in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolUsage {
    /// All calls. Retries of one call count once.
    pub calls: usize,
    /// The calls that succeeded.
    pub successes: usize,
    /// The calls that failed or were refused.
    pub errors: usize,
    /// The time of all calls, added up.
    #[serde(with = "seconds")]
    pub time: Duration,
}

impl Metrics {
    pub(super) fn count_call(&mut self, name: &str, succeeded: bool, time: Duration) {
        let count = |usage: &mut ToolUsage| {
            usage.calls += 1;
            usage.successes += usize::from(succeeded);
            usage.errors += usize::from(!succeeded);
            usage.time = usage.time.saturating_add(time);
        };
        // `entry` would copy the name for every call.
        match self.tool_usage.get_mut(name) {
            Some(usage) => count(usage),
            None => count(self.tool_usage.entry(name.to_owned()).or_default()),
        }
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Usage { input_tokens, output_tokens, cached_tokens, reasoning_tokens, .. } = self.usage;
        writeln!(f, "cycles  {}", self.total_cycles)?;
        writeln!(f, "time    {:.2?} ({:.2?} in the model)", self.total_time, self.model_time)?;
        write!(f, "tokens  {input_tokens} in ({cached_tokens} cached), ")?;
        write!(f, "{output_tokens} out ({reasoning_tokens} reasoning)")?;
        match self.usage.cost {
            Some(cost) => write!(f, "\ncost    {cost}")?,
            None if cfg!(feature = "cost") => write!(f, "\ncost    unknown")?,
            None => {}
        }
        // A model can call a name with anything in it.
        let names = self.tool_usage.keys().map(|name| one_line(name, 64).to_string());
        let names: Vec<String> = names.collect();
        let Some(width) = names.iter().map(|name| name.chars().count().max(4)).max() else { return Ok(()) };
        write!(f, "\n\n{:width$}  calls  successes  errors       time", "tool")?;
        for (name, ToolUsage { calls, successes, errors, time }) in names.iter().zip(self.tool_usage.values())
        {
            write!(f, "\n{name:width$}  {calls:5}  {successes:9}  {errors:6}  {time:>9.2?}")?;
        }
        Ok(())
    }
}

pub(super) mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(time.as_secs_f64())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
