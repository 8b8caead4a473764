//! The items of one turn, for any number of readers. Each has only a position, so none can hold the run up.

use std::collections::VecDeque;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::watch;

use super::item::{Ending, Item};
use super::refusal::Refusal;

const MOST_BYTES: usize = 16 << 20;
const MOST_READERS: usize = 32;
/// Pieces of text are joined up to this length, and a reader takes about this much at a time.
const BATCH_BYTES: usize = 16 << 10;
/// How long a turn that has ended is kept for a reader that is behind.
const LINGER: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Log {
    /// Set when the turn has begun.
    message_id: Option<String>,
    items: VecDeque<Item>,
    /// How many of the first items an earlier response has had.
    earlier: usize,
    /// How many of the first items have given way to later ones.
    dropped: usize,
    bytes: usize,
    has_ended: bool,
}

#[derive(Clone, Default)]
pub(super) struct Feed(watch::Sender<Log>);

pub(super) struct Reader {
    log: watch::Receiver<Log>,
    pub(super) message_id: String,
    position: usize,
    /// How much has been read of the text at `position`.
    offset: usize,
    is_done: bool,
}

impl Feed {
    /// `earlier` is what the turn had come to before this request.
    pub(super) fn begin(&self, message_id: String, earlier: Vec<Item>) -> Reader {
        self.0.send_modify(|log| {
            log.message_id = Some(message_id.clone());
            log.earlier = earlier.len();
            log.bytes = earlier.iter().map(Item::weight).sum();
            log.items = earlier.into();
        });
        Reader::new(self.0.subscribe(), message_id)
    }

    pub(super) fn push(&self, item: Item) {
        self.0.send_modify(|log| {
            let is_joinable = log.dropped + log.items.len() > log.earlier;
            match (log.items.back_mut().filter(|_| is_joinable), item) {
                (Some(Item::Text(text)), Item::Text(more))
                | (Some(Item::Reasoning(text)), Item::Reasoning(more))
                    if text.len() < BATCH_BYTES =>
                {
                    log.bytes += more.len();
                    text.push_str(&more);
                }
                (_, item) => {
                    log.bytes += item.weight();
                    log.items.push_back(item);
                }
            }
            while log.bytes > MOST_BYTES && log.items.len() > 1 {
                log.bytes -= log.items.pop_front().map_or(0, |oldest| oldest.weight());
                log.dropped += 1;
            }
        });
    }

    pub(super) fn end(&self, ending: Ending) {
        self.0.send_modify(|log| {
            log.items.push_back(Item::End(Box::new(ending)));
            log.has_ended = true;
        });
        // There is none when the program is ending.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let log = self.0.clone();
        runtime.spawn(async move {
            let _ = tokio::time::timeout(LINGER, log.closed()).await;
            log.send_modify(|log| log.dropped += std::mem::take(&mut log.items).len());
        });
    }

    pub(super) fn is_read(&self) -> bool {
        !self.0.is_closed()
    }

    /// Reads the turn from its start. Gives nothing if it was refused before it began.
    pub(super) async fn join(&self) -> Result<Option<Reader>, Refusal> {
        if self.0.receiver_count() >= MOST_READERS {
            let message = format!("This turn already has the limit of {MOST_READERS} readers.");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let mut receiver = self.0.subscribe();
        let Ok(log) = receiver.wait_for(|log| log.message_id.is_some() || log.has_ended).await else {
            return Ok(None);
        };
        let message_id = match log.dropped {
            0 => log.message_id.clone(),
            _ if log.has_ended => None,
            _ => return Err(Refusal::new(StatusCode::GONE, too_far_behind())),
        };
        drop(log);
        Ok(message_id.map(|message_id| Reader::new(receiver, message_id)))
    }
}

fn too_far_behind() -> String {
    format!(
        "The server keeps the last {MOST_BYTES} bytes of a turn's events. Read the saved conversation instead."
    )
}

impl Reader {
    fn new(log: watch::Receiver<Log>, message_id: String) -> Self {
        Self { log, message_id, position: 0, offset: 0, is_done: false }
    }

    /// The next items, each with whether an earlier response has had it. The last of all is the ending.
    pub(super) async fn next(&mut self) -> Option<Vec<(Item, bool)>> {
        while !self.is_done {
            let batch = self.take();
            self.is_done = matches!(batch.last(), Some((Item::End(_), _)));
            if !batch.is_empty() {
                return Some(batch);
            }
            self.log.changed().await.ok()?;
        }
        None
    }

    fn take(&mut self) -> Vec<(Item, bool)> {
        let log = self.log.borrow_and_update();
        let Some(first) = self.position.checked_sub(log.dropped) else {
            return vec![(Item::End(Box::new(Ending::failure(too_far_behind()))), false)];
        };
        let mut batch = Vec::new();
        let mut bytes = 0;
        for (index, item) in log.items.iter().enumerate().skip(first) {
            let is_earlier = self.position < log.earlier;
            let (unread, length) = match item {
                Item::Text(text) => (Item::Text(text[self.offset..].to_owned()), Some(text.len())),
                Item::Reasoning(text) => (Item::Reasoning(text[self.offset..].to_owned()), Some(text.len())),
                other => (other.clone(), None),
            };
            if length != Some(self.offset) {
                bytes += unread.weight();
                batch.push((unread, is_earlier));
            }
            match length.filter(|_| index + 1 == log.items.len()) {
                // The last text may grow.
                Some(length) => self.offset = length,
                None => (self.position, self.offset) = (self.position + 1, 0),
            }
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        batch
    }
}
