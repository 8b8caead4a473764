//! Takes and gives back the locks of a store.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;

use super::patience::GRACE;
use super::{Log, Runs, StoreError, StoreErrorKind};
use crate::tool::Cancel;

/// The keys that dropped runs are about to let go. A drop cannot be awaited, so whoever wants one next waits
/// here. It is one list for the process, since several `Runs` can be on one store.
static LEAVING: Mutex<BTreeMap<String, Cancel>> = Mutex::new(BTreeMap::new());

fn leaving() -> MutexGuard<'static, BTreeMap<String, Cancel>> {
    LEAVING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this lives, its keys are worth waiting for.
pub(super) struct Leaving {
    keys: Vec<String>,
    left: Cancel,
}

impl Leaving {
    pub(super) fn announce(keys: Vec<String>) -> Self {
        let left = Cancel::new();
        leaving().extend(keys.iter().map(|key| (key.clone(), left.clone())));
        Self { keys, left }
    }
}

impl Drop for Leaving {
    fn drop(&mut self) {
        self.left.cancel();
        let mut leaving = leaving();
        for key in &self.keys {
            if leaving.get(key).is_some_and(Cancel::is_cancelled) {
                leaving.remove(key);
            }
        }
    }
}

/// Waits until a run that was dropped while it had `key` has written its last record and let go.
pub(super) async fn wait_if_leaving(key: &str) {
    let left = leaving().get(key).cloned();
    if let Some(left) = left {
        let _ = tokio::time::timeout(GRACE, left.cancelled()).await;
    }
}

/// The locks that one operation has taken.
#[derive(Default)]
pub(super) struct Locks(Vec<Box<dyn Log>>);

impl Locks {
    pub(super) fn hold(&mut self, log: Box<dyn Log>) -> &dyn Log {
        self.0.push(log);
        &*self.0[self.0.len() - 1]
    }

    /// Takes `key` too, and says whether it was free.
    pub(super) async fn try_hold(&mut self, runs: &Runs, key: &str) -> Result<bool, StoreError> {
        match runs.lock(key).await {
            Ok(log) => self.0.push(log),
            Err(error) if error.kind() == StoreErrorKind::Busy => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    pub(super) async fn release(self) {
        join_all(self.0.iter().map(|log| log.release())).await;
    }
}

/// A lock that a worker has taken, for the first operation that wants it. So no other worker comes between.
pub(super) struct Claim {
    key: String,
    log: Mutex<Option<Box<dyn Log>>>,
}

impl Claim {
    pub(super) fn new(key: String, log: Box<dyn Log>) -> Self {
        Self { key, log: Mutex::new(Some(log)) }
    }

    pub(super) fn take(&self, key: &str) -> Option<Box<dyn Log>> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner).take_if(|_| key == self.key)
    }
}

/// Releases `log` when `work` is done, however that went.
pub(super) async fn holding<T>(log: &dyn Log, work: impl Future<Output = T>) -> T {
    let outcome = work.await;
    log.release().await;
    outcome
}

impl Runs {
    /// Whether a worker has handed these over, to resume this run through.
    pub(crate) fn is_claimed(&self, run_id: &str) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.key == self.run_key(run_id))
    }

    pub(super) async fn lock(&self, key: &str) -> Result<Box<dyn Log>, StoreError> {
        if let Some(log) = self.claim.as_ref().and_then(|claim| claim.take(key)) {
            return Ok(log);
        }
        wait_if_leaving(key).await;
        self.store.lock(key).await
    }

    pub(super) async fn lock_run(&self, id: &str) -> Result<Box<dyn Log>, StoreError> {
        self.lock(&self.run_key(id)).await.map_err(|error| error.about(format_args!("run {id:?}")))
    }

    pub(super) async fn lock_conversation(&self, id: &str) -> Result<Box<dyn Log>, StoreError> {
        let locked = self.lock(&self.conversation_key(id)).await;
        locked.map_err(|error| error.about(format_args!("conversation {id:?}")))
    }
}
