//! The thread that has the connection. It is the store's own, so that tools which fill tokio's blocking pool
//! cannot hold it up, and it commits all the writes that wait together, so that they share one sync.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use tokio::sync::oneshot;

use super::database::{Database, Write};
use crate::store::{StoreError, StoreErrorKind};

/// Closing takes longer only while another process holds the file, and then it goes on unwatched.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// How often a store that has locks looks whether another process has signalled one.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

type Reply<T> = oneshot::Sender<Result<T, StoreError>>;

enum Job {
    Write(Write, Reply<bool>),
    /// May be put off until after writes that came later.
    Read(Box<dyn FnOnce(&mut Database) + Send>),
    /// Keeps its place.
    Erase(Vec<String>, Reply<()>),
}

pub(super) struct Worker {
    pub(super) path: PathBuf,
    jobs: Sender<Job>,
    /// Closed when the thread has ended.
    ended: Mutex<Receiver<()>>,
    waiting: Mutex<Weak<Sender<()>>>,
}

impl Worker {
    pub(super) fn start(path: PathBuf, database: Database) -> io::Result<Self> {
        let (jobs, queue) = channel();
        let (alive, ended) = channel();
        thread::Builder::new().name("agent-sqlite".into()).spawn(move || {
            serve(database, &queue);
            drop(alive);
        })?;
        Ok(Self { path, jobs, ended: Mutex::new(ended), waiting: Mutex::default() })
    }

    /// Gives false if the lock that it needs is someone else's.
    pub(super) async fn write(&self, write: Write) -> Result<bool, StoreError> {
        self.ask(|reply| Job::Write(write, reply)).await
    }

    pub(super) fn write_later(&self, write: Write) {
        let _ = self.jobs.send(Job::Write(write, oneshot::channel().0));
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.ask(|reply| Job::Read(Box::new(move |database| drop(reply.send(read(database)))))).await
    }

    pub(super) async fn erase(&self, keys: Vec<String>) -> Result<(), StoreError> {
        self.ask(|reply| Job::Erase(keys, reply)).await
    }

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T, StoreError> {
        let _waiting = self.hold_paused_clock();
        let (reply, answer) = oneshot::channel();
        let _ = self.jobs.send(job(reply));
        let stopped = || StoreError::new(StoreErrorKind::Io, "the store's thread has stopped");
        answer.await.unwrap_or_else(|_| Err(stopped())).map_err(|error| error.about(self.path.display()))
    }

    /// In a test, tokio's paused clock jumps to the run's time limit when all tasks wait, unless a blocking task
    /// is under way. So one idles for as long as anybody waits for this thread. Nothing waits for it in turn.
    fn hold_paused_clock(&self) -> Option<Arc<Sender<()>>> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.upgrade().or_else(|| {
            let (sender, nobody_waits) = channel();
            tokio::runtime::Handle::try_current().ok()?.spawn_blocking(move || nobody_waits.recv());
            Some(Arc::new(sender)).inspect(|sender| *waiting = Arc::downgrade(sender))
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.jobs = channel().0;
        let _ = self.ended.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(CLOSING_TIME);
    }
}

fn serve(mut database: Database, queue: &Receiver<Job>) {
    let mut looked = Instant::now();
    loop {
        if database.awaits_signals() && looked.elapsed() >= SIGNAL_INTERVAL {
            database.pass_signals_on();
            looked = Instant::now();
        }
        let wait = if database.awaits_signals() { SIGNAL_INTERVAL } else { Duration::MAX };
        let first = match queue.recv_timeout(wait) {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let mut writes = Vec::new();
        let mut replies = Vec::new();
        let mut reads = Vec::new();
        let mut erasure = None;
        for job in std::iter::once(first).chain(queue.try_iter()) {
            match job {
                Job::Write(write, reply) => {
                    writes.push(write);
                    replies.push(reply);
                }
                Job::Read(read) => reads.push(read),
                Job::Erase(keys, reply) => {
                    erasure = Some((keys, reply));
                    break;
                }
            }
        }
        for (reply, outcome) in replies.into_iter().zip(database.commit(&writes)) {
            let _ = reply.send(outcome);
        }
        reads.into_iter().for_each(|read| read(&mut database));
        if let Some((keys, reply)) = erasure {
            let _ = reply.send(super::erasing::erase(&mut database.connection, &keys));
        }
    }
}
