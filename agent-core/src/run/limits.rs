//! How much one run may do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Cost;
use crate::tool::LONGEST_TIME;

/// How much one run may do. Every limit on its own work has a finite default, but for the one on cost.
///
/// ```
/// use std::time::Duration;
/// use agent_core::agent::Limits;
///
/// let limits = Limits::new().cycles(8).time(Duration::from_secs(90));
/// assert_eq!(limits.max_cycles(), 8);
/// assert_eq!(limits.max_tool_calls(), 500);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub(crate) cycles: usize,
    pub(crate) tool_calls: usize,
    pub(crate) failures_in_a_row: usize,
    pub(crate) tokens: u64,
    pub(crate) time: Duration,
    pub(crate) concurrent_calls: usize,
    pub(crate) depth: usize,
    pub(crate) decision_time: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cost: Option<Cost>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cycles: 50,
            tool_calls: 500,
            failures_in_a_row: 20,
            tokens: 5_000_000,
            time: Duration::from_secs(3600),
            concurrent_calls: 16,
            depth: 4,
            decision_time: None,
            cost: None,
        }
    }
}

impl Limits {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Model requests, each with the calls that its reply makes. The default is 50.
    #[must_use]
    pub fn cycles(self, cycles: usize) -> Self {
        Self { cycles, ..self }
    }

    /// Calls in all, refused ones and those of agents used as tools included. The default is 500.
    #[must_use]
    pub fn tool_calls(self, tool_calls: usize) -> Self {
        Self { tool_calls, ..self }
    }

    /// The number of failed calls or refused answers in a row that ends the run. The default is 20.
    #[must_use]
    pub fn failures_in_a_row(self, failures: usize) -> Self {
        Self { failures_in_a_row: failures.max(1), ..self }
    }

    /// Input and output tokens, after which no further request is made. The default is 5,000,000.
    #[must_use]
    pub fn tokens(self, tokens: u64) -> Self {
        Self { tokens, ..self }
    }

    /// US dollars, after which no further request is made. By default there is no such limit. With one, a
    /// model whose [price](crate::model::Model::cost) is unknown is an error. A limit that is not above zero
    /// allows no request.
    #[must_use]
    pub fn cost(self, dollars: f64) -> Self {
        Self { cost: Some(Cost::from_dollars(dollars)), ..self }
    }

    /// Wall time, without the time spent suspended. The default is one hour.
    #[must_use]
    pub fn time(self, time: Duration) -> Self {
        Self { time: time.min(LONGEST_TIME), ..self }
    }

    /// Calls running at once. The default is 16, and 1 runs them one after another.
    #[must_use]
    pub fn concurrent_calls(self, calls: usize) -> Self {
        Self { concurrent_calls: calls.max(1), ..self }
    }

    /// Levels of agents used as tools below this run. The default is 4.
    #[must_use]
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// How long a request waits for a person before it is denied. By default a suspended run waits
    /// for good, since that costs nothing.
    #[must_use]
    pub fn decision_time(self, time: Duration) -> Self {
        Self { decision_time: Some(time.min(LONGEST_TIME)), ..self }
    }

    /// The most model requests.
    pub fn max_cycles(&self) -> usize {
        self.cycles
    }

    /// The most calls in all.
    pub fn max_tool_calls(&self) -> usize {
        self.tool_calls
    }

    /// The number of failures in a row that ends the run.
    pub fn max_failures_in_a_row(&self) -> usize {
        self.failures_in_a_row
    }

    /// The tokens after which no further request is made.
    pub fn max_tokens(&self) -> u64 {
        self.tokens
    }

    /// The cost after which no further request is made, if there is one.
    pub fn max_cost(&self) -> Option<Cost> {
        self.cost
    }

    /// The most wall time.
    pub fn max_time(&self) -> Duration {
        self.time
    }

    /// The most calls that run at once.
    pub fn max_concurrent_calls(&self) -> usize {
        self.concurrent_calls
    }

    /// The most levels of agents used as tools.
    pub fn max_depth(&self) -> usize {
        self.depth
    }

    /// How long a request waits for a person, if not for good.
    pub fn max_decision_time(&self) -> Option<Duration> {
        self.decision_time
    }

    /// The stricter of each pair.
    pub(crate) fn within(self, outer: Self) -> Self {
        Self {
            cycles: self.cycles.min(outer.cycles),
            tool_calls: self.tool_calls.min(outer.tool_calls),
            failures_in_a_row: self.failures_in_a_row.min(outer.failures_in_a_row),
            tokens: self.tokens.min(outer.tokens),
            time: self.time.min(outer.time),
            concurrent_calls: self.concurrent_calls.min(outer.concurrent_calls),
            depth: self.depth.min(outer.depth),
            decision_time: self.decision_time.into_iter().chain(outer.decision_time).min(),
            cost: self.cost.into_iter().chain(outer.cost).min(),
        }
    }
}
