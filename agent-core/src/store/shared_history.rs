//! The history of runs that continue a conversation which the host keeps. Each run stores a segment with only
//! the messages that are new since the run before, and a segment lives as long as any run needs it.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Changes;
use super::format::{self, Record, SegmentEntry};
use super::locks::Locks;
use super::{Runs, StoreError};
use crate::id::Id;
use crate::run::Conversation;

impl Runs {
    fn segment_key(&self, run: Id) -> String {
        format!("history/{}{run}", self.owner_prefix())
    }

    /// Stores the messages of `history` for `run`. Until its first record is written, only `locks` keep them
    /// from being swept away.
    pub(super) async fn share(
        &self,
        run: Id,
        history: &mut Conversation,
        locks: &mut Locks,
    ) -> Result<(), StoreError> {
        // After a rewind, the earlier segment would keep text that this run does not have.
        let mut earlier = history.stored_with.filter(|(_, length)| *length <= history.stored);
        if let Some((earlier_run, _)) = earlier {
            let key = self.segment_key(earlier_run);
            let is_there =
                locks.try_hold(self, &key).await? && !self.store.read_from(&key, 1).await?.is_empty();
            earlier = earlier.filter(|_| is_there);
        }
        let log = locks.hold(self.lock(&self.segment_key(run)).await?);
        let new = &history.messages()[earlier.map_or(0, |(_, length)| length)..];
        format::append(log, run, SegmentEntry::Messages(new.into())).await?;
        format::append(log, run, SegmentEntry::Follows(earlier.map(|(run, _)| run))).await?;
        history.stored = history.messages().len();
        history.stored_with = Some((run, history.stored));
        Ok(())
    }

    pub(super) async fn shared_history(
        &self,
        run: Id,
        rest: Changes<'_>,
    ) -> Result<Conversation, StoreError> {
        let mut segments = Vec::new();
        let mut seen = BTreeSet::new();
        let mut next = Some(run);
        while let Some(key) = next.map(|run| self.segment_key(run)) {
            let records = self.store.read(&key).await?;
            let mut entries = records.iter().map(|record| format::parse(record).map(|record| record.entry));
            match (entries.next().transpose()?, entries.next().transpose()?) {
                (Some(SegmentEntry::Messages(messages)), Some(SegmentEntry::Follows(earlier)))
                    if seen.insert(key) =>
                {
                    segments.push(messages.into_owned());
                    next = earlier;
                }
                _ => return Err(StoreError::unreadable("part of its history is missing")),
            }
        }
        let mut history = Conversation::new();
        history.replace_from(0, segments.into_iter().rev().flatten().collect());
        rest.apply(&mut history)?;
        history.stored_with = Some((run, history.stored));
        Ok(history)
    }

    /// Erases the segments that no run needs, of the owners whose keys begin with `owners`.
    pub(super) async fn sweep_segments(&self, owners: &str, locks: &mut Locks) -> Result<(), StoreError> {
        let mut locked = BTreeSet::new();
        for key in self.unused_segments(owners, |_| true).await? {
            if locks.try_hold(self, &key).await? {
                locked.insert(key);
            }
        }
        if locked.is_empty() {
            return Ok(());
        }
        // A run may have begun on one of them before it was locked.
        self.store.delete(&self.unused_segments(owners, |key| locked.contains(key)).await?).await
    }

    async fn unused_segments(
        &self,
        owners: &str,
        may_go: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, StoreError> {
        let segments = self.store.list(&format!("history/{owners}")).await?;
        // What a later release wrote may need any of them.
        if segments.is_empty() || segments.iter().any(|log| format::is_newer(&log.last_record)) {
            return Ok(Vec::new());
        }
        let mut unused: BTreeMap<String, Option<String>> = BTreeMap::new();
        for log in segments {
            let earlier = match (format::parse(&log.last_record), log.key.rsplit_once('/')) {
                (Ok(Record { entry: SegmentEntry::Follows(Some(run)), .. }), Some((owner, _))) => {
                    Some(format!("{owner}/{run}"))
                }
                _ => None,
            };
            unused.insert(log.key, earlier);
        }
        let runs = self.store.list(&format!("run/{owners}")).await?;
        let mut needed: Vec<String> =
            runs.iter().map(|run| run.key.replacen("run/", "history/", 1)).collect();
        needed.extend(unused.keys().filter(|key| !may_go(key)).cloned());
        while let Some(key) = needed.pop() {
            needed.extend(unused.remove(&key).flatten());
        }
        Ok(unused.into_keys().collect())
    }
}
