//! The records of a saved run and of a saved conversation. Every later release has to read these.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Log, StoreError, StoreErrorKind};
use crate::catalog::Approvals;
use crate::id::Id;
use crate::message::{Content, Message};
use crate::model::ToolChoice;
use crate::run::{Conversation, Fact, Limits};
use crate::version::{Grown, Version, is_default};

const NEWEST: u64 = 2;

/// Each record has the version, because a newer release may add to a log that an older one began.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record<E> {
    version: Version<NEWEST>,
    /// The run that it is about, which in a run's log may be that of an agent used as a tool.
    pub(super) run: Id,
    pub(super) entry: E,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunEntry<'a> {
    /// The first record.
    Began {
        limits: Limits,
        prompt: Cow<'a, [Content]>,
        history: Source,
        setup: Cow<'a, Setup>,
    },
    /// An agent used as a tool began its own run.
    Nested {
        limits: Limits,
        prompt: Cow<'a, [Content]>,
    },
    Fact(Cow<'a, Fact>),
}

/// The history that a run began with.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Given(Conversation),
    /// The first `records` of a saved conversation, so that its runs do not each hold a copy.
    Saved {
        conversation: String,
        records: usize,
    },
}

/// What a run was asked for that is data. Trusted values are not, and are supplied again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) system: String,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) is_typed: bool,
    /// The snapshot of each catalog that the run can reach, by the path of its agent.
    pub(crate) catalogs: Arc<BTreeMap<String, serde_json::Value>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ConversationEntry<'a> {
    /// The run has the conversation.
    Taken,
    /// The run gave it back: the first `kept` messages as they were, and then these.
    Returned {
        kept: usize,
        messages: Cow<'a, [Message]>,
        succeeded: Cow<'a, BTreeSet<String>>,
        loaded: Cow<'a, [String]>,
        #[serde(default, skip_serializing_if = "is_default")]
        approved: Approvals,
    },
}

impl Grown for RunEntry<'_> {
    fn needs_second(&self) -> bool {
        match self {
            Self::Began { history: Source::Given(history), .. } => history.needs_second(),
            Self::Began { .. } | Self::Nested { .. } => false,
            Self::Fact(fact) => fact.needs_second(),
        }
    }
}

impl Grown for ConversationEntry<'_> {
    fn needs_second(&self) -> bool {
        matches!(self, Self::Returned { approved, .. } if !approved.is_empty())
    }
}

pub(super) async fn append(log: &dyn Log, run: Id, entry: impl Serialize + Grown) -> Result<(), StoreError> {
    let record =
        serde_json::to_string(&Record { version: Version::second_if(entry.needs_second()), run, entry });
    log.append(record.map_err(|error| StoreError::new(StoreErrorKind::Io, error.to_string()))?).await
}

pub(super) fn parse<E: DeserializeOwned>(record: &str) -> Result<Record<E>, StoreError> {
    serde_json::from_str(record).map_err(StoreError::unreadable)
}

/// Whether a later release wrote `record`, so that this one cannot tell what it says.
pub(super) fn is_newer(record: &str) -> bool {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    serde_json::from_str(record).is_ok_and(|Header { version }| version > NEWEST)
}
