//! A server as its tools hold it: the connection that is open now, or a new one if that has died.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::connection::Connection;
use super::links::Links;
use super::{Error, Remote, lock};

/// A longer time would overflow the clock.
const LONGEST_START: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Upstream {
    pub(super) remote: Remote,
    pub(super) list_changed: watch::Sender<()>,
    pub(super) links: Links,
    current: Mutex<Arc<Connection>>,
    /// Held during a start. It has the last that failed, and when.
    restart: tokio::sync::Mutex<Option<(Instant, Error)>>,
    is_closed: AtomicBool,
}

pub(super) fn deadline(remote: &Remote) -> Instant {
    Instant::now() + remote.start_timeout.min(LONGEST_START)
}

async fn open(
    remote: &Remote,
    deadline: Instant,
    list_changed: &watch::Sender<()>,
) -> Result<Arc<Connection>, Error> {
    let connection = Connection::open(remote.clone(), deadline, list_changed).await?;
    connection.subscribe().await;
    Ok(Arc::new(connection))
}

impl Upstream {
    pub(super) async fn start(remote: Remote, deadline: Instant) -> Result<Self, Error> {
        let list_changed = watch::Sender::new(());
        let current = Mutex::new(open(&remote, deadline, &list_changed).await?);
        Ok(Self {
            remote,
            list_changed,
            links: Links::default(),
            current,
            restart: None.into(),
            is_closed: false.into(),
        })
    }

    pub(super) fn current(&self) -> Arc<Connection> {
        lock(&self.current).clone()
    }

    /// A connection for a request that has not been sent on any other.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let asked = Instant::now();
        let mut failure = self.restart.lock().await;
        let last = self.current();
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(last.error("the connection is closed"));
        }
        if !last.signals.closed.is_cancelled() {
            return Ok(last);
        }
        // The calls that waited for one start share its failure.
        if let Some((_, error)) = failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(error.clone());
        }
        // Two copies of a server could fight over its files.
        let gone = last.give_up("it has gone, and is started again".into()).await;
        tracing::warn!("{gone}");
        let opened = open(&self.remote, deadline(&self.remote), &self.list_changed).await;
        let connection = opened.inspect_err(|error| *failure = Some((Instant::now(), error.clone())))?;
        *lock(&self.current) = connection.clone();
        // What was started may be another version.
        self.list_changed.send_replace(());
        Ok(connection)
    }

    pub(super) async fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        let _no_restart = self.restart.lock().await;
        self.current().close().await;
    }
}
