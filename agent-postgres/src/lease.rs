//! What a replica knows of its own leases. The database's clock says who has one. This clock only says when to stop
//! counting on it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use agent_core::store::{StoreError, StoreErrorKind};
use agent_core::tool::Cancel;

use crate::keys;

pub(crate) type Token = [u8; 16];

pub(crate) struct Lease {
    pub(crate) key: String,
    pub(crate) digest: Vec<u8>,
    pub(crate) shelf: Vec<u8>,
    /// Tells this taking of the lock from every other. Each write has to show it.
    pub(crate) token: Token,
    pub(crate) signal: Cancel,
    /// `None` until it has been taken.
    valid_until: Mutex<Option<Instant>>,
    loss: OnceLock<StoreError>,
    is_lost: Cancel,
}

/// The leases that a store is taking or has taken, and has not given back.
#[derive(Default)]
pub(crate) struct Leases(Mutex<HashMap<Token, Arc<Lease>>>);

impl Lease {
    pub(crate) fn new(key: &str, token: Token) -> Self {
        Self {
            key: key.to_owned(),
            digest: keys::digest(key),
            shelf: keys::shelf(key).unwrap_or_default(),
            token,
            signal: Cancel::new(),
            valid_until: Mutex::default(),
            loss: OnceLock::new(),
            is_lost: Cancel::new(),
        }
    }

    /// The database has granted `term`, in answer to a statement that was sent at `asked`. The last tenth is left
    /// for calls to stop before another replica can take over.
    pub(crate) fn extend(&self, asked: Instant, term: Duration) {
        let mut valid_until = self.valid_until();
        *valid_until = (*valid_until).max(Some(asked + term - term / 10));
    }

    pub(crate) fn is_taken(&self) -> bool {
        self.valid_until().is_some()
    }

    /// Fails for good once the lease has been lost, or may have been.
    pub(crate) fn check(&self) -> Result<(), StoreError> {
        if self.valid_until().is_some_and(|until| until <= Instant::now()) {
            let cause = "its lease ran out, because Postgres was away or this process was paused";
            return Err(self.lose(StoreError::new(StoreErrorKind::Io, cause)));
        }
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    /// Gives the first cause.
    pub(crate) fn lose(&self, cause: StoreError) -> StoreError {
        let cause = self.loss.get_or_init(|| cause).clone();
        self.is_lost.cancel();
        cause
    }

    pub(crate) fn lose_to_another(&self) -> StoreError {
        self.lose(StoreError::new(
            StoreErrorKind::Busy,
            "its lease has ended, and another replica may have it",
        ))
    }

    pub(crate) async fn lost(&self) -> StoreError {
        self.is_lost.cancelled().await;
        self.lose_to_another()
    }

    fn valid_until(&self) -> MutexGuard<'_, Option<Instant>> {
        self.valid_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Leases {
    pub(crate) fn add(&self, lease: &Arc<Lease>) {
        self.by_token().insert(lease.token, lease.clone());
    }

    /// Says whether it was there.
    pub(crate) fn remove(&self, lease: &Lease) -> bool {
        self.by_token().remove(&lease.token).is_some()
    }

    pub(crate) fn taken(&self) -> Vec<Arc<Lease>> {
        self.by_token().values().filter(|lease| lease.is_taken()).cloned().collect()
    }

    fn by_token(&self) -> MutexGuard<'_, HashMap<Token, Arc<Lease>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
