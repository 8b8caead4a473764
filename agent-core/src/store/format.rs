//! The records of a saved run and of a saved conversation. Every later release has to read these.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::changes::Changes;
use super::{Log, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::message::{Content, Message};
use crate::model::ToolChoice;
use crate::run::{Conversation, Fact, Limits};
use crate::version::{Grown, Version};

const NEWEST: u64 = 3;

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
#[expect(clippy::large_enum_variant, reason = "one lives at a time, while it is written or read")]
pub(crate) enum RunEntry<'a> {
    /// The first record.
    Began {
        limits: Limits,
        prompt: Cow<'a, [Content]>,
        history: Source<'a>,
        setup: Cow<'a, Setup>,
    },
    /// An agent used as a tool began its own run.
    Nested {
        limits: Limits,
        prompt: Cow<'a, [Content]>,
    },
    Fact(Cow<'a, Fact>),
    /// A tool has made the run's folder. Only the folder with this mark has the run's files.
    Folder {
        mark: Id,
    },
}

/// The history that a run began with.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source<'a> {
    Given(Conversation),
    /// The first `records` of a saved conversation, so that its runs do not each hold a copy.
    Saved {
        conversation: String,
        records: usize,
    },
    /// The messages are in the run's [segment](super::shared_history) and those before it, and this is the rest.
    Shared(Changes<'a>),
}

/// What a run was asked for that is data. Trusted values are not, and are supplied again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) system: String,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) is_typed: bool,
    /// In a run of version 1, the snapshot of each catalog that it can reach, by the path of its agent. Later
    /// runs keep only the contracts of the tools that they call, with each reply.
    pub(crate) catalogs: BTreeMap<String, Value>,
    /// The name of the agent that began it, so that a worker does not give it another's tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "one lives at a time, while it is written or read")]
pub(crate) enum ConversationEntry<'a> {
    /// The run has the conversation.
    Taken,
    /// The run has added its prompt, or has given the conversation back. A rewind is written so too.
    Returned(Changes<'a>),
}

/// The two records of a [segment](super::shared_history), in order. The short one is last, since lists have that.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SegmentEntry<'a> {
    Messages(Cow<'a, [Message]>),
    /// The run whose segment comes before.
    Follows(Option<Id>),
}

impl Setup {
    /// What a tool promised when a run of version 1 began.
    pub(crate) fn contract(&self, path: &str, tool: &str) -> Option<&Value> {
        self.catalogs.get(path)?["tools"].as_array()?.iter().find(|contract| contract["name"] == tool)
    }
}

impl Grown for RunEntry<'_> {
    fn needs_second(&self) -> bool {
        match self {
            Self::Began { limits, .. } | Self::Nested { limits, .. } if limits.needs_second() => true,
            Self::Began { history: Source::Given(history), .. } => history.needs_second(),
            Self::Began { history: Source::Shared(_), .. } => true,
            Self::Began { .. } | Self::Nested { .. } | Self::Folder { .. } => false,
            Self::Fact(fact) => fact.needs_second(),
        }
    }

    fn needs_third(&self) -> bool {
        match self {
            Self::Began { setup, .. } => setup.agent.is_some(),
            Self::Folder { .. } => true,
            Self::Nested { .. } | Self::Fact(_) => false,
        }
    }
}

impl Grown for ConversationEntry<'_> {
    fn needs_second(&self) -> bool {
        matches!(self, Self::Returned(changes) if changes.needs_second())
    }
}

impl Grown for SegmentEntry<'_> {
    fn needs_second(&self) -> bool {
        true
    }
}

/// Gives the bytes that were written.
pub(super) async fn append(
    log: &dyn Log,
    run: Id,
    entry: impl Serialize + Grown,
) -> Result<usize, StoreError> {
    let record = text_of(run, entry)?;
    let bytes = record.len();
    log.append(record).await.map(|()| bytes)
}

pub(super) fn text_of(run: Id, entry: impl Serialize + Grown) -> Result<String, StoreError> {
    let record = serde_json::to_string(&Record { version: Version::lowest_for(&entry), run, entry });
    record.map_err(|error| StoreError::new(StoreErrorKind::Io, error.to_string()))
}

pub(super) fn parse<E: DeserializeOwned>(record: &str) -> Result<Record<E>, StoreError> {
    serde_json::from_str(record).map_err(StoreError::unreadable)
}

pub(super) fn run_of(record: &str) -> Option<Id> {
    parse::<IgnoredAny>(record).ok().map(|record| record.run)
}

/// Whether a later release wrote `record`, so that this one cannot tell what it says.
pub(super) fn is_newer(record: &str) -> bool {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    serde_json::from_str(record).is_ok_and(|Header { version }| version > NEWEST)
}
