//! One thread for each checkpoint, which owns its weights and serves requests in order.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::thread;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::checkpoint::Checkpoint;
use crate::engine::{Engine, Listener};
use crate::{Error, Reply, Source, Task};

/// News of a task.
#[derive(Debug)]
pub enum Event {
    /// The next piece of the reply's text.
    Text(String),
    /// The last event, unless the model's thread panics.
    Done(Result<Reply, Error>),
}

/// The thread never waits for a reader, because one that paused its stream to ask the same model
/// something else would wait for itself. The limit on output tokens bounds what piles up.
struct Job {
    task: Task,
    events: UnboundedSender<Event>,
}

static WORKERS: LazyLock<Mutex<HashMap<Source, mpsc::Sender<Job>>>> = LazyLock::new(Mutex::default);

/// Queues a task. Dropping the receiver abandons it.
pub fn submit(source: &Source, task: Task) -> Result<UnboundedReceiver<Event>, Error> {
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
        .map_err(Error::failed)?;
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
