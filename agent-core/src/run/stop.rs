//! Why a run is over.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a run stopped. Only [`Finished`](Self::Finished) means that the model gave its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model answered.
    Finished,
    /// The run waits for a person, and can be resumed.
    Suspended,
    /// Only of a saved run: it is being driven, or its process died and it can be resumed.
    Unfinished,
    /// It used all its cycles.
    MaxCycles,
    /// The model asked for more calls than are allowed.
    MaxToolCalls,
    /// Too many calls failed in a row.
    MaxFailures,
    /// It used all its tokens.
    MaxTokens,
    /// It used all its money.
    MaxCost,
    /// It used all its time.
    MaxTime,
    /// A reply was cut off by the limit on output tokens.
    OutputLength,
    /// The host cancelled or dropped it.
    Cancelled,
    /// A hook stopped it.
    Hook,
    /// It could not begin, or a model request or the store failed.
    Failed,
}

/// Completes the sentence "The run stopped because ..".
impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "the model answered",
            Self::Suspended => "it waits for a person",
            Self::Unfinished => "its process has not finished it",
            Self::MaxCycles => "it reached its limit on cycles",
            Self::MaxToolCalls => "it reached its limit on tool calls",
            Self::MaxFailures => "too many calls failed in a row",
            Self::MaxTokens => "it reached its limit on tokens",
            Self::MaxCost => "it reached its limit on cost",
            Self::MaxTime => "it reached its limit on time",
            Self::OutputLength => "a reply reached the limit on output tokens",
            Self::Cancelled => "it was cancelled",
            Self::Hook => "a hook stopped it",
            Self::Failed => "it failed",
        })
    }
}
