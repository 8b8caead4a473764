//! The stdio transport to a child.

use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::sync::Mutex;

use super::process::Stdin;
use super::replies;
use crate::mcp::wire::lines::Line;

pub(super) struct Pipes {
    stdout: BufReader<ChildStdout>,
    /// Here and not in `receive`, which the SDK drops whenever it has something else to do.
    partial: Line,
    stdin: Arc<Mutex<Stdin>>,
}

impl Pipes {
    pub(super) fn new(stdout: ChildStdout, stdin: Stdin) -> Self {
        Self { stdout: BufReader::new(stdout), partial: Line::default(), stdin: Arc::new(Mutex::new(stdin)) }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdin = self.stdin.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdin.lock().await.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            tokio::task::coop::consume_budget().await;
            let (taken, line) = self.partial.feed(self.stdout.fill_buf().await.ok()?);
            self.stdout.consume(taken);
            let Some(line) = line else {
                if taken == 0 {
                    return None;
                }
                continue;
            };
            match (line.bytes().and_then(replies::parse), line.outline.id()) {
                (Ok(message), _) => return Some(message),
                (Err(why), Some(id)) if !line.outline.has_method => {
                    return Some(replies::unreadable(&why, id));
                }
                // Servers print banners and logs here.
                _ => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
