//! Writes to the client on a thread, and counts what it has yet to read.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use agent_core::tool::Cancel;
use rmcp::ErrorData;
use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage, ServerNotification};
use tokio::sync::watch;

/// With this many bytes unread, no request is taken and no progress is sent.
const FULL: usize = 4 << 20;
/// With this many, the results of the calls that were under way are dropped too.
const OVERFULL: usize = 64 << 20;
/// What is written at once. A slow client is seen to make headway in such steps.
const STEP: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct Output {
    lines: mpsc::Sender<Vec<u8>>,
    unread: watch::Sender<usize>,
}

impl Output {
    /// Throws `broken` if the client closes its end.
    pub(super) fn new(mut stream: File, broken: Cancel) -> io::Result<Self> {
        let (lines, queue) = mpsc::channel::<Vec<u8>>();
        let output = Self { lines, unread: watch::Sender::new(0) };
        let unread = output.unread.clone();
        std::thread::Builder::new().name("mcp-stdout".into()).spawn(move || {
            while let Ok(mut bytes) = queue.recv() {
                while bytes.len() < STEP
                    && let Ok(more) = queue.try_recv()
                {
                    bytes.extend(more);
                }
                for step in bytes.chunks(STEP) {
                    if stream.write_all(step).is_err() {
                        broken.cancel();
                    }
                    unread.send_modify(|unread| *unread -= step.len());
                }
            }
        })?;
        Ok(output)
    }

    pub(super) fn send(&self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let unread = *self.unread.borrow();
        let message = match message {
            JsonRpcMessage::Notification(it)
                if unread > FULL
                    && matches!(it.notification, ServerNotification::ProgressNotification(_)) =>
            {
                return Ok(());
            }
            JsonRpcMessage::Response(it) if unread > OVERFULL => {
                let why =
                    format!("The request ran, but its result was dropped: {OVERFULL} bytes are unread.");
                JsonRpcMessage::error(ErrorData::internal_error(why, None), Some(it.id))
            }
            message => message,
        };
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        // Those who wait want it to shrink, so they are not woken.
        self.unread.send_if_modified(|unread| {
            *unread += line.len();
            false
        });
        self.lines.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    pub(super) async fn room(&self) {
        let _ = self.unread.subscribe().wait_for(|unread| *unread <= FULL).await;
    }

    /// Waits until all is written, or the client has read nothing for as long as `patience`.
    pub(super) async fn flush(&self, patience: Duration) {
        let mut unread = self.unread.subscribe();
        while *unread.borrow_and_update() > 0 {
            if tokio::time::timeout(patience, unread.changed()).await.is_err() {
                return;
            }
        }
    }
}
