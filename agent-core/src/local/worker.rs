//! One thread for each checkpoint, which owns its weights and serves requests in order.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::thread;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::checkpoint::Checkpoint;
use super::engine::{Engine, Listener, Task};
use super::failed;
use super::source::Source;
use crate::model::{ModelError, Reply};

pub(super) enum Event {
    Text(String),
    Done(Result<Reply, ModelError>),
}

/// The thread never waits for a reader, because one that paused its stream to ask the same model
/// something else would wait for itself. The limit on output tokens bounds what piles up.
struct Job {
    task: Task,
    events: UnboundedSender<Event>,
}

static WORKERS: LazyLock<Mutex<HashMap<Source, mpsc::Sender<Job>>>> = LazyLock::new(Mutex::default);

/// Queues a task. Dropping the receiver abandons it.
pub(super) fn submit(source: &Source, task: Task) -> Result<UnboundedReceiver<Event>, ModelError> {
    let (events, receiver) = unbounded_channel();
    let mut job = Job { task, events };
    let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(worker) = workers.get(source) {
        match worker.send(job) {
            Ok(()) => return Ok(receiver),
            // Its thread panicked, so another takes over.
            Err(mpsc::SendError(returned)) => job = returned,
        }
    }
    let (worker, queue) = mpsc::channel();
    let served = source.clone();
    // Not the runtime's blocking pool, whose shutdown would wait for a download to end.
    thread::Builder::new()
        .name("local-model".into())
        .spawn(move || serve(&served, std::iter::once(job).chain(queue)))
        .map_err(failed)?;
    workers.insert(source.clone(), worker);
    Ok(receiver)
}

fn serve(source: &Source, jobs: impl Iterator<Item = Job>) {
    let mut loaded = None;
    for job in jobs.filter(|job| !job.has_left()) {
        let reply = match &mut loaded {
            Some(engine) => Ok(engine),
            empty => Checkpoint::load(source).map(|checkpoint| empty.insert(Engine::new(checkpoint))),
        }
        .and_then(|engine| engine.respond(&job.task, &job));
        let _ = job.events.send(Event::Done(reply));
    }
}

impl Listener for Job {
    fn text(&self, text: &str) {
        let _ = self.events.send(Event::Text(text.into()));
    }

    fn has_left(&self) -> bool {
        self.events.is_closed()
    }
}
