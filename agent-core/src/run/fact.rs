//! What a driver tells the state machine. A run is its first state and these, in order.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::metrics::seconds;
use super::{Compaction, Decided, Limits, State, Stop};
use crate::model::{ModelError, Reply, Usage};
use crate::tool::{PendingCall, ToolError, ToolOutput};

/// Something that happened. A `call` is a position among the calls of the open turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    Compacted(Compaction),
    /// Tokens went on something other than a reply, such as a summary.
    Spent(Usage),
    /// A tool has called others.
    Relayed {
        calls: usize,
        usage: Usage,
        succeeded: BTreeSet<String>,
    },
    Replied(Replied),
    Started {
        call: usize,
    },
    /// The call's arguments are valid, and a person has to decide about them.
    Asked {
        call: usize,
        request: PendingCall,
    },
    Decided {
        call: usize,
        decided: Decided,
    },
    /// The agent that the call asked has come this far.
    Delegated {
        call: usize,
        run: Box<State>,
    },
    /// The agent that the call asked waits for a person.
    Parked {
        call: usize,
    },
    Finished {
        call: usize,
        finished: Finished,
    },
    CycleEnded,
    /// Nothing more may start.
    Halted(Halt),
    /// A driver takes the run over. Whatever was running is gone.
    Resumed,
    /// The host gave the run other limits.
    Limited(Limits),
    /// A driver lets the run go, having driven it for this long.
    Rested {
        #[serde(with = "seconds")]
        time: Duration,
        stop: Stop,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replied {
    pub(crate) reply: Reply,
    /// For each call, how its tool is run, or why it is not.
    pub(crate) admissions: Vec<Result<Rule, ToolError>>,
    pub(crate) judgement: Judgement,
    #[serde(with = "seconds")]
    pub(crate) time: Duration,
}

/// What becomes of a reply that has no calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Judgement {
    #[default]
    Accepted,
    /// The model is told this, and tries again.
    Refused(String),
    /// Its text is the typed answer, as this JSON.
    Answer(String),
}

/// What the machine has to know about a tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rule {
    pub(crate) after: Option<String>,
    /// The tools that are `after` this one.
    pub(crate) unlocks: Vec<String>,
    /// Tools on one locked state share a lane.
    pub(crate) lane: Option<usize>,
    pub(crate) writes: bool,
    pub(crate) repeatable: bool,
    pub(crate) retries: u32,
    /// The most time that a call can take.
    #[serde(with = "seconds")]
    pub(crate) longest: Duration,
    /// Its body never begins without a decision.
    pub(crate) always_asks: bool,
    /// It runs another agent, or calls other tools.
    pub(crate) delegates: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub(crate) outcome: Result<ToolOutput, ToolError>,
    #[serde(with = "seconds")]
    pub(crate) time: Duration,
    pub(crate) effect: Option<Effect>,
}

impl From<ToolError> for Finished {
    fn from(error: ToolError) -> Self {
        Self { outcome: Err(error), time: Duration::ZERO, effect: None }
    }
}

/// What one of the loop's own tools does to the run when it succeeds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    /// The typed answer, as JSON.
    Answer(String),
    /// The agent of this name takes over.
    Handoff(String),
    /// These tools are offered from now on.
    Load(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Halt {
    pub(crate) stop: Stop,
    pub(crate) reason: Option<String>,
    pub(crate) model_error: Option<ModelError>,
}

impl Halt {
    pub(crate) fn by_hook(reason: String) -> Self {
        Self { reason: Some(reason), ..Stop::Hook.into() }
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self { stop, reason: None, model_error: None }
    }
}

impl From<ModelError> for Halt {
    fn from(error: ModelError) -> Self {
        Self { stop: Stop::Failed, reason: Some(error.to_string()), model_error: Some(error) }
    }
}
