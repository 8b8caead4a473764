//! The store and its logs, which pass their work to the store's thread.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use agent_core::BoxFuture;
use agent_core::store::{Log, LogSummary, Store, StoreError, StoreErrorKind};
use futures_util::future::{Either, select};
use futures_util::{FutureExt, TryFutureExt};
use rustls::crypto::SecureRandom;
use tokio::sync::{mpsc, oneshot};

use crate::database::{Database, failure};
use crate::lease::{Lease, Leases, Token};
use crate::settings::Settings;
use crate::thread::{Thread, stopped};
use crate::writer::{self, Action, Write};
use crate::{keeper, keys, schema, tls};

/// Each kind of work has connections of its own, so that neither of the others can hold up the renewal of leases.
const READERS: usize = 4;
const WRITERS: usize = 2;
/// Postgres ends a connection that sends it a message of 1 GiB.
const MOST_BYTES: usize = 500 << 20;

/// A [`Store`] in Postgres, which any number of replicas can share. Clones share its connections.
///
/// A lock is a lease on the database's clock, which the store renews, and every write shows the lease's token.
///
/// ```no_run
/// use agent_core::store::Runs;
/// use agent_postgres::PostgresStore;
/// # async fn example(agent: agent_core::Agent) -> Result<(), Box<dyn std::error::Error>> {
///
/// let store = PostgresStore::connect("postgres://app@db.example.com/app?schema=support").await?;
/// let runs = Runs::new(store).owned_by("ada");
/// let result = agent.run("Where is my order?").saved_in(&runs).await?;
///
/// // Any replica can now read the run.
/// assert_eq!(runs.get(&result.run_id).await?.output, result.output);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    shared: Arc<Shared>,
    folder: Option<PathBuf>,
}

struct Shared {
    database: Database,
    leases: Arc<Leases>,
    random: &'static dyn SecureRandom,
    /// A log always has the same one, so its writes keep their order.
    writers: Vec<mpsc::UnboundedSender<Write>>,
    /// After `writers`, since dropping it waits for them to end.
    thread: Thread,
}

struct Locked {
    shared: Arc<Shared>,
    lease: Arc<Lease>,
    due: Mutex<Option<Option<SystemTime>>>,
}

impl PostgresStore {
    /// Connects to `postgres://user:password@host:port/database`, and makes or migrates the tables. If the URL has
    /// no password, `PGPASSWORD` is used.
    ///
    /// | Parameter of the URL | Default | Meaning |
    /// |---|---|---|
    /// | `schema` | `agent_core` | Where the tables are |
    /// | `lease` | 15 | The seconds after which the runs of a silent replica can be taken over |
    /// | `sslmode` | `verify-full`, but `disable` for this machine | TLS always verifies the server and its name |
    /// | `sslrootcert` | The system's | A file of the certificates to trust |
    /// | `sslcert`, `sslkey` | | This client's certificate and key |
    ///
    /// # Errors
    ///
    /// - `Refused` if the URL is not valid, or a certificate or a key that it names cannot be used.
    /// - `Io` if the server cannot be reached or trusted, refuses the user, or cannot make the tables.
    /// - `Unreadable` if the tables are damaged, or are those of a newer release. They are left as they are.
    ///
    /// The message never has the password.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let settings = Arc::new(Settings::parse(url, std::env::var("PGPASSWORD").ok())?);
        let tls =
            tls::connector(&settings).map_err(|fault| failure(&settings, StoreErrorKind::Refused, fault))?;
        let thread = Thread::start().map_err(|error| failure(&settings, StoreErrorKind::Io, error))?;
        let database = Database::new(&settings, &tls, READERS)?;
        let preparing = database.clone();
        thread.run(async move { schema::prepare(&preparing).await }).await?;

        let leases = Arc::<Leases>::default();
        thread.runtime.spawn(keeper::keep(Database::new(&settings, &tls, 1)?, leases.clone()));
        let mut writers = Vec::new();
        for _ in 0..WRITERS {
            let (writer, queue) = mpsc::unbounded_channel();
            thread.finish(writer::serve(Database::new(&settings, &tls, 1)?, queue));
            writers.push(writer);
        }
        let random = rustls::crypto::aws_lc_rs::default_provider().secure_random;
        Ok(Self { shared: Arc::new(Shared { database, leases, random, writers, thread }), folder: None })
    }

    /// Keeps the files of runs in `folder`, and not in the temporary directory. If all the replicas share that
    /// folder, a run has its files on any of them.
    #[must_use]
    pub fn with_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    fn ask<T: Send + 'static, F: Future<Output = Result<T, StoreError>> + Send + 'static>(
        &self,
        query: impl FnOnce(Database) -> F,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        Box::pin(self.shared.thread.run(query(self.shared.database.clone())))
    }
}

impl Store for PostgresStore {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        Box::pin(async move {
            let mut token = Token::default();
            let filled = self.shared.random.fill(&mut token);
            filled.map_err(|_| StoreError::new(StoreErrorKind::Io, "the system gave no random numbers"))?;
            let lease = Arc::new(Lease::new(key, token));
            self.shared.leases.add(&lease);
            // Made first, so that the lease is given back if this future is dropped.
            let log = Locked { shared: self.shared.clone(), lease, due: Mutex::default() };
            let taken = log.send(Action::Lock).await;
            if taken.as_ref().is_err_and(|error| error.kind() == StoreErrorKind::Busy) {
                self.shared.leases.remove(&log.lease);
            }
            taken.map(|()| Box::new(log) as _)
        })
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.read_from(key, 0)
    }

    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.ask(|database| database.read(key.to_owned(), skipped))
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        self.ask(|database| database.list(prefix.to_owned()))
    }

    fn list_page<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<(SystemTime, &'a str)>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        let after = after.map(|(at, key)| (at, key.to_owned()));
        self.ask(|database| database.list_page(prefix.to_owned(), after, limit))
    }

    fn due<'a>(
        &'a self,
        prefix: &'a str,
        now: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<Option<Vec<LogSummary>>, StoreError>> {
        self.ask(|database| database.due(prefix.to_owned(), now, limit).map_ok(Some))
    }

    fn signal<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        self.ask(|database| database.signal(key.to_owned()))
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        // A lease that was lost is shown too, so that the database refuses it, unless a later one is held.
        let mut leases = self.shared.leases.taken();
        leases.sort_by_cached_key(|lease| lease.check().is_ok());
        let tokens: HashMap<_, _> = leases.iter().map(|lease| (&lease.key, lease.token)).collect();
        let logs = keys.iter().map(|key| (keys::digest(key), tokens.get(key).copied())).collect();
        self.ask(|database| database.erase(logs))
    }

    fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }
}

impl Locked {
    /// The write is queued at once, and is made even if nobody awaits the answer.
    fn send(&self, action: Action) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (reply, answer) = oneshot::channel();
        let due = self.due().filter(|_| self.lease.check().is_ok());
        let write = Write { lease: self.lease.clone(), action, due, asked: Instant::now(), reply };
        let _ = self.shared.writers[usize::from(self.lease.digest[0]) % WRITERS].send(write);
        answer.map(|answer| answer.unwrap_or_else(|_| Err(stopped())))
    }

    async fn add(&self, records: Vec<String>, at: Option<SystemTime>) -> Result<(), StoreError> {
        self.lease.check()?;
        if records.is_empty() {
            return Ok(());
        }
        let action = Action::Append(records, at);
        if action.bytes() > MOST_BYTES {
            return Err(StoreError::new(StoreErrorKind::Io, "more than 500 MiB cannot be written at once"));
        }
        match select(pin!(self.send(action)), pin!(self.lease.lost())).await {
            // The process may have been paused since the answer, and the caller is about to act on it.
            Either::Left((written, _)) => written.and_then(|()| self.lease.check()),
            Either::Right((cause, _)) => Err(cause),
        }
    }

    /// Gives `None` if that has been done.
    fn give_back(&self) -> Option<impl Future<Output = Result<(), StoreError>> + use<>> {
        self.shared.leases.remove(&self.lease).then(|| self.send(Action::Release))
    }

    fn due(&self) -> MutexGuard<'_, Option<Option<SystemTime>>> {
        self.due.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Log for Locked {
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(self.add(vec![record], None))
    }

    fn restore(&self, records: Vec<String>, updated_at: SystemTime) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(self.add(records, Some(keys::storable(updated_at))))
    }

    fn set_due(&self, at: Option<SystemTime>) {
        *self.due() = Some(at.map(keys::storable));
    }

    fn signalled(&self) -> BoxFuture<'static, ()> {
        let signal = self.lease.signal.clone();
        Box::pin(async move { signal.cancelled().await })
    }

    fn lost(&self) -> BoxFuture<'static, StoreError> {
        let lease = self.lease.clone();
        Box::pin(async move { lease.lost().await })
    }

    fn release(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            // A lease that cannot be given back runs out. One that was lost is not worth waiting for.
            if let Some(released) = self.give_back().filter(|_| self.lease.check().is_ok()) {
                let _ = released.await;
            }
        })
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        drop(self.give_back());
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("schema", &self.shared.database.settings.schema)
            .finish_non_exhaustive()
    }
}
