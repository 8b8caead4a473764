//! What a driver tells the state machine. A run is its first state and these, in order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::metrics::seconds;
use super::{Compaction, FullResult, InnerDecision, Limits, Prompt, State, Stop, Window};
use crate::catalog::{Approvals, Effect, Reading};
use crate::message::Content;
use crate::model::{ModelError, Reply, Usage};
use crate::tool::{Decided, Outcome, PendingCall, ToolError};
use crate::version::is_default;

/// What each tool of a reply promised when it was called, as in a snapshot, by its name.
pub(crate) type Contracts = BTreeMap<String, Value>;

/// Something that happened. A `call` is a position among the calls of the open turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    Compacted(Compaction),
    /// Requests have this window from now on.
    Shortened(Window),
    /// The user has said more while the run works.
    Heard(Vec<Content>),
    /// A reply ended before it was whole, and a stream has had this much of it.
    BrokeOff {
        text: String,
        usage: Usage,
    },
    /// The run is guarded from now on.
    Guarded(Prompt),
    /// The model of a guarded run has read this, or is about to.
    Read(Reading),
    /// The whole of a result that is about to be cut.
    Kept(FullResult),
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
    /// The call's turn has not come, and it is being found out whether it needs a person.
    Screening {
        call: usize,
    },
    /// It needs nobody yet. Any arguments are those that the hooks have passed.
    Postponed {
        call: usize,
        arguments: Option<String>,
    },
    /// The call's arguments are valid, and it waits for a decision, or for its result if it is external.
    Asked {
        call: usize,
        request: PendingCall,
        /// The hooks whose `Ask` the decision will answer.
        #[serde(default, skip_serializing_if = "is_default")]
        askers: Vec<String>,
    },
    Decided {
        call: usize,
        decided: Decided,
    },
    /// A person has decided about a call that this one made.
    InnerDecided {
        call: usize,
        decision: InnerDecision,
    },
    /// A person has approved these tools for the rest of the conversation.
    Granted(Approvals),
    /// The result was given from outside. No model may read it until the hooks have.
    Completed {
        call: usize,
        outcome: Outcome,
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
    #[serde(rename = "rested")]
    Released {
        #[serde(with = "seconds")]
        time: Duration,
        stop: Stop,
    },
}

impl Fact {
    /// The one call that it is about, if it changes no other.
    pub(crate) fn call(&self) -> Option<usize> {
        match self {
            Self::Started { call } | Self::Finished { call, .. } => Some(*call),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replied {
    pub(crate) reply: Reply,
    /// For each call, how its tool is run, or why it is not.
    pub(crate) admissions: Vec<Result<CallPolicy, ToolError>>,
    #[serde(rename = "judgement")]
    pub(crate) check: ReplyCheck,
    #[serde(with = "seconds")]
    pub(crate) time: Duration,
    /// Only where the calls may outlive this build of the program.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) contracts: Contracts,
}

/// What becomes of a reply that has no calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReplyCheck {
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
pub(crate) struct CallPolicy {
    pub(crate) after: Option<String>,
    /// The tools that are `after` this one.
    pub(crate) unlocks: Vec<String>,
    /// Calls on one lane keep their order where one of them writes. A concurrent tool has none and every
    /// other has lane 0, but a stored reply can have one lane for each locked state.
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
    /// It may need a person, who can be asked before its turn comes.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) asks_early: bool,
    /// The tools that the hooks withheld from the request, if this one can lead to others.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) withheld: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub(crate) outcome: Outcome,
    #[serde(with = "seconds")]
    pub(crate) time: Duration,
    pub(crate) effect: Option<Effect>,
    /// A person edited the arguments, and a hook may be there to keep their values from the model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hides_edit: bool,
}

impl From<ToolError> for Finished {
    fn from(error: ToolError) -> Self {
        Self { outcome: Err(error), time: Duration::ZERO, effect: None, hides_edit: false }
    }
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

    /// For a fault in what the host has set up.
    pub(crate) fn failure(reason: String) -> Self {
        Self { reason: Some(reason), ..Stop::Failed.into() }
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
