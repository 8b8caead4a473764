//! A pool of connections, and what their failures mean.
//!
//! Nothing is kept in a session and no statement has a name, so a pooler may give each transaction to any server.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use agent_core::store::{StoreError, StoreErrorKind};
use deadpool_postgres::{Manager, Object, Pool, PoolError};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::settings::Settings;

/// How long a statement that reads or erases may take.
const LONGEST_STATEMENT: Duration = Duration::from_secs(60);

pub(crate) type Parameters<'a> = [(&'a (dyn ToSql + Sync), Type)];

#[derive(Clone)]
pub(crate) struct Database {
    pool: Pool,
    pub(crate) settings: Arc<Settings>,
}

/// Why a statement failed, or may have.
pub(crate) struct Fault {
    pub(crate) cause: String,
    /// The same statement may work in a moment.
    pub(crate) is_passing: bool,
}

/// The growing pauses between the tries of one statement.
pub(crate) struct Backoff(Duration);

impl Database {
    pub(crate) fn new(
        settings: &Arc<Settings>,
        tls: &MakeRustlsConnect,
        size: usize,
    ) -> Result<Self, StoreError> {
        let pool = Pool::builder(Manager::new(settings.config.clone(), tls.clone())).max_size(size).build();
        let pool = pool.map_err(|error| failure(settings, StoreErrorKind::Io, error))?;
        Ok(Self { pool, settings: settings.clone() })
    }

    pub(crate) async fn connection(&self, deadline: Instant) -> Result<Object, Fault> {
        match timeout_at(deadline, self.pool.get()).await.map_err(|_| Fault::silence())? {
            Ok(connection) => Ok(connection),
            Err(PoolError::Backend(error)) => Err(error.into()),
            Err(error) => Err(Fault { cause: error.to_string(), is_passing: false }),
        }
    }

    /// One try, in a transaction of its own. So a replica that is paused holds no lock in the database.
    pub(crate) async fn attempt(
        &self,
        statement: &str,
        parameters: &Parameters<'_>,
        time: Duration,
    ) -> Result<Vec<Row>, Fault> {
        let deadline = Instant::now() + time;
        let connection = self.connection(deadline).await?;
        let rows = timeout_at(deadline, connection.query_typed(statement, parameters)).await;
        let rows = rows.map_err(|_| Fault::silence()).and_then(|rows| Ok(rows?));
        if rows.is_err() {
            // It may be dead, still busy, or to a server that has become a standby.
            drop(Object::take(connection));
        }
        rows
    }

    /// For a statement that can be repeated. It is tried for as long as a lease lasts.
    pub(crate) async fn query(
        &self,
        statement: &str,
        parameters: &Parameters<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        let deadline = Instant::now() + self.settings.lease;
        let mut backoff = Backoff::new();
        loop {
            match self.attempt(statement, parameters, LONGEST_STATEMENT).await {
                Err(fault) if fault.is_passing && Instant::now() < deadline => backoff.wait().await,
                rows => return rows.map_err(|fault| self.failure(StoreErrorKind::Io, fault.cause)),
            }
        }
    }

    pub(crate) fn failure(&self, kind: StoreErrorKind, cause: impl Display) -> StoreError {
        failure(&self.settings, kind, cause)
    }
}

/// One line that says which database it is about, and never has the password.
pub(crate) fn failure(settings: &Settings, kind: StoreErrorKind, cause: impl Display) -> StoreError {
    let password = settings.config.get_password().map(String::from_utf8_lossy);
    let message = agent_text::secrets::hide(format!("{}: {cause}", settings.place()), password);
    StoreError::new(kind, format!("Postgres at {}", agent_text::terminal::one_line(&message, 500)))
}

impl Fault {
    pub(crate) fn silence() -> Self {
        Self { cause: "it did not answer in time".into(), is_passing: true }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
            let cause = chain.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            let cause =
                cause.replace("UnknownIssuer", "its issuer is not trusted, so name one with `sslrootcert`");
            return Self { cause, is_passing: true };
        };
        // A lost connection, a rollback, a shutdown, too many clients, a lock's timeout, and a standby.
        let passing = ["08", "40", "57", "53300", "55P03", "25006"];
        let is_passing = passing.iter().any(|code| refusal.code().code().starts_with(code));
        // Its details can quote a row.
        Self { cause: refusal.message().to_owned(), is_passing }
    }
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self(Duration::from_millis(10))
    }

    pub(crate) async fn wait(&mut self) {
        sleep(self.0).await;
        self.0 = (self.0 * 2).min(Duration::from_millis(250));
    }
}
