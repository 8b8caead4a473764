//! Sends all the writes that wait in one statement, so that they share a round trip and a commit.
//!
//! Every write can be repeated, so one whose answer is lost is simply sent again.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use agent_core::store::{StoreError, StoreErrorKind};
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::types::Type;

use crate::database::{Backoff, Database, Fault};
use crate::lease::Lease;

/// A batch takes no more writes once it has this many, or this many bytes.
const MOST_WRITES: usize = 500;
const MOST_BYTES: usize = 4 << 20;

pub(crate) struct Write {
    pub(crate) lease: Arc<Lease>,
    pub(crate) action: Action,
    /// What the log's time is to become, if it is to change.
    pub(crate) due: Option<Option<SystemTime>>,
    pub(crate) asked: Instant,
    pub(crate) reply: oneshot::Sender<Result<(), StoreError>>,
}

pub(crate) enum Action {
    Lock,
    /// At least one record, with its time unless that is now.
    Append(Vec<String>, Option<SystemTime>),
    Release,
}

/// A write, and the serial number of its first record.
type Numbered = (i64, Write);

/// Short enough to leave time for another connection before the lease runs out.
pub(crate) fn time_for_a_try(lease: Duration) -> Duration {
    (lease / 3).max(Duration::from_secs(1))
}

/// Ends when the store is gone and its last writes are done.
pub(crate) async fn serve(database: Database, mut queue: mpsc::UnboundedReceiver<Write>) {
    let mut serial = 1;
    while let Some(first) = queue.recv().await {
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut next = Some(first);
        while let Some(write) = next {
            let rows = write.action.rows().count() as i64;
            bytes += write.action.bytes();
            batch.push((serial, write));
            serial += rows;
            next = (batch.len() < MOST_WRITES && bytes < MOST_BYTES).then(|| queue.try_recv().ok()).flatten();
        }
        // Every replica locks rows in this order, so none waits for another in a circle.
        batch.sort_by(|(_, a), (_, b)| a.lease.digest.cmp(&b.lease.digest));
        commit(&database, batch).await;
    }
}

async fn commit(database: &Database, mut batch: Vec<Numbered>) {
    let term = database.settings.lease;
    let mut backoff = Backoff::new();
    loop {
        let is_fenced = |(_, write): &mut Numbered| write.is_append() && write.lease.check().is_err();
        for (_, write) in batch.extract_if(.., is_fenced) {
            let cause = write.lease.lose_to_another();
            write.fail(cause);
        }
        if batch.is_empty() {
            return;
        }
        let sent = Instant::now();
        let fault = match send(database, &batch).await {
            Ok(answers) => {
                let mut answers = answers.into_iter();
                for (_, write) in batch {
                    let answer = answers.by_ref().take(write.action.rows().count()).last().flatten();
                    write.conclude(answer, sent, term);
                }
                return;
            }
            Err(fault) => fault,
        };
        if !fault.is_passing && batch.len() > 1 {
            // One write that the database refuses must not fail the others.
            for alone in batch {
                Box::pin(commit(database, vec![alone])).await;
            }
            return;
        }
        let error = database.failure(StoreErrorKind::Io, &fault.cause);
        for (_, write) in
            batch.extract_if(.., |(_, write)| !fault.is_passing || write.asked.elapsed() >= term)
        {
            write.fail(error.clone());
        }
        backoff.wait().await;
    }
}

/// Gives for each row `None` if the lease is not the writer's, and else whether it is signalled.
async fn send(database: &Database, batch: &[Numbered]) -> Result<Vec<Option<bool>>, Fault> {
    let mut rows = Vec::new();
    for (first, write) in batch {
        rows.extend(write.action.rows().zip(*first..).map(|(body, serial)| (write, body, serial)));
    }
    let writes = || rows.iter().map(|(write, ..)| *write);
    let actions: Vec<_> = writes().map(|write| write.action.name()).collect();
    let digests: Vec<_> = writes().map(|write| &write.lease.digest[..]).collect();
    let tokens: Vec<_> = writes().map(|write| &write.lease.token[..]).collect();
    let serials: Vec<_> = rows.iter().map(|(.., serial)| *serial).collect();
    let keys: Vec<_> = writes().map(|write| write.lease.key.as_bytes()).collect();
    let shelves: Vec<_> = writes().map(|write| &write.lease.shelf[..]).collect();
    let bodies: Vec<_> = rows.iter().map(|(_, body, _)| *body).collect();
    let times: Vec<_> = writes().map(|write| write.action.time()).collect();
    let due_changes: Vec<_> = writes().map(|write| write.due.is_some()).collect();
    let dues: Vec<_> = writes().map(|write| write.due.flatten()).collect();

    let term = database.settings.lease;
    let seconds = term.as_secs_f64();
    let parameters = [
        (&seconds as _, Type::FLOAT8),
        (&actions as _, Type::TEXT_ARRAY),
        (&digests as _, Type::BYTEA_ARRAY),
        (&tokens as _, Type::BYTEA_ARRAY),
        (&serials as _, Type::INT8_ARRAY),
        (&keys as _, Type::BYTEA_ARRAY),
        (&shelves as _, Type::BYTEA_ARRAY),
        (&bodies as _, Type::BYTEA_ARRAY),
        (&times as _, Type::TIMESTAMPTZ_ARRAY),
        (&due_changes as _, Type::BOOL_ARRAY),
        (&dues as _, Type::TIMESTAMPTZ_ARRAY),
    ];
    let statement =
        format!("SELECT {}.write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", database.settings.schema);
    // A second more for each megabyte, and for each thousand rows.
    let size = bodies.iter().map(|body| body.len() as u64 + 1000).sum();
    let answers =
        database.attempt(&statement, &parameters, time_for_a_try(term) + Duration::from_micros(size)).await?;
    answers.iter().map(|row| Ok(row.try_get(0)?)).collect()
}

impl Write {
    fn is_append(&self) -> bool {
        matches!(self.action, Action::Append(..))
    }

    fn conclude(self, answer: Option<bool>, sent: Instant, term: Duration) {
        let outcome = match (&self.action, answer) {
            (Action::Release, _) => Ok(()),
            (Action::Lock, None) => {
                Err(StoreError::new(StoreErrorKind::Busy, "it is in use by another run or process"))
            }
            (Action::Append(..), None) => Err(self.lease.lose_to_another()),
            (_, Some(is_signalled)) => {
                self.lease.extend(sent, term);
                if is_signalled {
                    self.lease.signal.cancel();
                }
                Ok(())
            }
        };
        let _ = self.reply.send(outcome);
    }

    /// Nobody knows whether a record that failed is there, so no other may follow it under this lease.
    fn fail(self, error: StoreError) {
        if self.is_append() {
            self.lease.lose(error.clone());
        }
        let _ = self.reply.send(Err(error));
    }
}

impl Action {
    fn name(&self) -> &'static str {
        match self {
            Self::Lock => "lock",
            Self::Append(..) => "append",
            Self::Release => "release",
        }
    }

    /// The body of each row that it takes in the statement.
    fn rows(&self) -> impl Iterator<Item = &[u8]> {
        let records = if let Self::Append(records, _) = self { records.as_slice() } else { &[] };
        records.iter().map(String::as_bytes).chain(records.is_empty().then_some(&[][..]))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.rows().map(<[u8]>::len).sum()
    }

    fn time(&self) -> Option<SystemTime> {
        if let Self::Append(_, time) = self { *time } else { None }
    }
}
