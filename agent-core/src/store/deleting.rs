//! Erases runs and conversations.

use std::collections::BTreeSet;
use std::time::Duration;

use super::locks::Locks;
use super::runs::{id_in, stop_of};
use super::{LogSummary, Runs, StoreError, StoreErrorKind, format};
use crate::run::Stop;
use crate::tool::RunFolder;

impl Runs {
    /// Erases a run and its files. What it added to a conversation stays with that.
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run.
    /// - `Busy` if the run is being driven, or another run is taking its conversation over.
    /// - `Io` if the run's files cannot be removed, or the store fails.
    pub async fn delete(&self, run_id: &str) -> Result<(), StoreError> {
        let mut locks = Locks::default();
        let deleted = async {
            locks.hold(self.lock_run(run_id).await?);
            self.records_of(run_id).await?;
            self.rescue_turn_of(run_id).await?;
            self.erase(&[self.run_key(run_id)]).await?;
            self.sweep_segments(&self.owner_prefix(), &mut locks).await
        };
        let outcome = deleted.await;
        locks.release().await;
        outcome
    }

    /// Erases a conversation and all its runs.
    ///
    /// # Errors
    ///
    /// - `Busy` if the conversation or one of its runs is in use.
    /// - `Unreadable` if a record of the conversation is damaged or is from a newer release.
    /// - `Io` if a run's files cannot be removed, or the store fails.
    ///
    /// A conversation that does not exist is not an error.
    pub async fn delete_conversation(&self, id: &str) -> Result<(), StoreError> {
        let key = self.conversation_key(id);
        let mut locks = Locks::default();
        let deleted = async {
            locks.hold(self.lock_conversation(id).await?);
            let mut runs = BTreeSet::new();
            for record in self.store.read(&key).await? {
                let record = format::parse::<serde::de::IgnoredAny>(&record);
                runs.insert(
                    record.map_err(|error| error.about(format_args!("conversation {id:?}")))?.run.to_string(),
                );
            }
            let mut keys = vec![key.clone()];
            for run in runs {
                locks.hold(self.lock_run(&run).await?);
                keys.push(self.run_key(&run));
            }
            self.erase(&keys).await
        };
        let outcome = deleted.await;
        self.cache.take(&key);
        locks.release().await;
        outcome
    }

    /// Erases the runs that have not changed for `age`, unless they are suspended or being driven.
    /// Gives their number. A run that a later release wrote to last may be suspended, so it stays too.
    ///
    /// # Errors
    ///
    /// `Io` if a run's files cannot be removed, or the store fails. A run that is in use is passed over, and
    /// is not an error.
    pub async fn prune(&self, age: Duration) -> Result<usize, StoreError> {
        self.prune_under(&self.owner_prefix(), age).await
    }

    /// The same for every owner in the store, for its operator.
    ///
    /// # Errors
    ///
    /// The same as [`prune`](Self::prune).
    pub async fn prune_for_all_owners(&self, age: Duration) -> Result<usize, StoreError> {
        self.prune_under("", age).await
    }

    async fn prune_under(&self, owners: &str, age: Duration) -> Result<usize, StoreError> {
        let is_stale = |log: &LogSummary| {
            let may_be_suspended = || stop_of(log) == Stop::Suspended || format::is_newer(&log.last_record);
            log.updated_at.elapsed().is_ok_and(|idle| idle >= age) && !may_be_suspended()
        };
        let mut locks = Locks::default();
        let pruned = async {
            let mut keys = Vec::new();
            for log in self.store.list(&format!("run/{owners}")).await?.into_iter().filter(is_stale) {
                // It may have been resumed, and let go again, since it was listed.
                if locks.try_hold(self, &log.key).await? && self.store.list(&log.key).await?.contains(&log) {
                    match self.of_owner_in(&log.key).rescue_turn_of(id_in(&log.key)).await {
                        // A new run is taking that conversation over.
                        Err(error) if error.kind() == StoreErrorKind::Busy => {}
                        rescued => keys.push(rescued.map(|()| log.key)?),
                    }
                }
            }
            if !keys.is_empty() {
                self.erase(&keys).await?;
            }
            self.sweep_segments(owners, &mut locks).await?;
            Ok(keys.len())
        };
        let outcome = pruned.await;
        locks.release().await;
        outcome
    }

    /// Files go first, so that a failure leaves a run that can be deleted again.
    async fn erase(&self, keys: &[String]) -> Result<(), StoreError> {
        for run in keys.iter().filter(|key| key.starts_with("run/")).filter_map(|key| id_in(key).parse().ok())
        {
            let removed = RunFolder::new(run, self.store.folder()).remove();
            removed.map_err(|error| {
                StoreError::new(
                    StoreErrorKind::Io,
                    format!("the files of run {run} cannot be removed: {error}"),
                )
            })?;
        }
        self.store.delete(keys).await
    }
}
