//! The events of one stream of a session. Adding one never waits for the client.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use futures_util::Stream;
use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::server_side_http::ServerSseMessage;

use crate::mcp::lock;
use crate::mcp::wire::outline::Outline;

/// Beyond either, the oldest notification is dropped.
const MOST_EVENTS: usize = 256;
const MOST_BYTES: usize = 128 << 10;

pub(super) struct Events {
    pub(super) number: u64,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    events: VecDeque<Event>,
    last: u64,
    bytes: usize,
    is_over: bool,
    /// Counts the readers, of which only the latest is served.
    reader: u64,
    waker: Option<Waker>,
}

struct Event {
    index: u64,
    bytes: usize,
    message: Arc<ServerJsonRpcMessage>,
}

impl Events {
    pub(super) fn new(number: u64) -> Arc<Self> {
        Arc::new(Self { number, log: Mutex::default() })
    }

    pub(super) fn id(&self, index: u64) -> String {
        format!("{index}/{}", self.number)
    }

    pub(super) fn push(&self, message: ServerJsonRpcMessage) {
        let bytes = Outline::of(&serde_json::to_vec(&message).unwrap_or_default()).weight();
        let mut log = lock(&self.log);
        while log.events.len() >= MOST_EVENTS || log.bytes > MOST_BYTES {
            let oldest =
                log.events.iter().position(|it| matches!(*it.message, JsonRpcMessage::Notification(_)));
            let Some(dropped) = oldest.and_then(|at| log.events.remove(at)) else { break };
            log.bytes -= dropped.bytes;
        }
        log.last += 1;
        log.bytes += bytes;
        let index = log.last;
        log.events.push_back(Event { index, bytes, message: Arc::new(message) });
        log.waker.take().into_iter().for_each(Waker::wake);
    }

    /// Gives roughly the memory that the events take.
    pub(super) fn end(&self) -> usize {
        let mut log = lock(&self.log);
        log.is_over = true;
        log.waker.take().into_iter().for_each(Waker::wake);
        log.bytes
    }

    pub(super) fn last(&self) -> u64 {
        lock(&self.log).last
    }

    /// The events after `read`. It ends any earlier reader.
    pub(super) fn after(
        self: Arc<Self>,
        mut read: u64,
    ) -> impl Stream<Item = ServerSseMessage> + Send + Sync {
        let reader = {
            let mut log = lock(&self.log);
            log.reader += 1;
            log.waker.take().into_iter().for_each(Waker::wake);
            log.reader
        };
        futures_util::stream::poll_fn(move |cx| {
            let mut log = lock(&self.log);
            if log.reader != reader {
                return Poll::Ready(None);
            }
            if let Some(event) = log.events.iter().find(|event| event.index > read) {
                read = event.index;
                let mut sent = ServerSseMessage::default();
                sent.event_id = Some(self.id(read));
                sent.message = Some(event.message.clone());
                return Poll::Ready(Some(sent));
            }
            log.waker = Some(cx.waker().clone());
            if log.is_over { Poll::Ready(None) } else { Poll::Pending }
        })
    }
}
