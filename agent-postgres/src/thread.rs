//! The thread that has the connections. It is the store's own, so that a host whose runtime is busy or blocked
//! does not lose its leases, and so that a lock can be given back from anywhere.

use std::io;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use agent_core::store::{StoreError, StoreErrorKind};
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;

/// A program that is ending waits this long for its last leases to be given back.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Thread {
    pub(crate) runtime: Handle,
    /// The thread runs until this and all its clones are gone.
    alive: Option<mpsc::Sender<()>>,
    ended: Mutex<Receiver<()>>,
}

impl Thread {
    pub(crate) fn start() -> io::Result<Self> {
        let (alive, mut needed) = mpsc::channel(1);
        let (running, ended) = channel();
        let (started, handle) = channel();
        // Built over there, since a runtime must not be dropped inside another if the thread cannot start.
        std::thread::Builder::new().name("agent-postgres".into()).spawn(move || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = started.send(Ok(runtime.handle().clone()));
                    runtime.block_on(needed.recv());
                    runtime.shutdown_background();
                }
                Err(error) => drop(started.send(Err(error))),
            }
            drop(running);
        })?;
        let runtime = handle.recv().map_err(io::Error::other)??;
        Ok(Self { runtime, alive: Some(alive), ended: Mutex::new(ended) })
    }

    /// For work that has to be finished even if the store is dropped.
    pub(crate) fn finish(&self, work: impl Future<Output = ()> + Send + 'static) {
        let alive = self.alive.clone();
        self.runtime.spawn(async move {
            work.await;
            drop(alive);
        });
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.runtime.spawn(work).await.unwrap_or_else(|_| Err(stopped()))
    }
}

pub(crate) fn stopped() -> StoreError {
    StoreError::new(StoreErrorKind::Io, "the thread of the Postgres store has stopped")
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.alive = None;
        let _ = self.ended.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(CLOSING_TIME);
    }
}
