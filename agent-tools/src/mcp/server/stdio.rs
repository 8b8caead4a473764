//! The stdio transport, kept safe from what tools print and read.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::time::Duration;

use agent_core::tool::Cancel;
use filedescriptor::{AsRawFileDescriptor, FileDescriptor, StdioDescriptor};
use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use tokio::sync::mpsc;

use super::input::{self, Incoming};
use super::lifecycle::{LAST_WRITES, Lifecycle};
use super::output::Output;
use super::screening::refusal;
use super::{Mounted, Server};

/// More than a caller's calls may be, so that their own refusal comes first.
const MOST_UNANSWERED: usize = 20_000;
/// For a client that has ended its input, and has yet to read the answers.
const LONGEST_STALL: Duration = Duration::from_secs(30);

impl Server {
    /// Serves one client on stdin and stdout, until the input ends or the server is
    /// [stopped](Self::stop_on), and the calls in flight are answered.
    ///
    /// It takes both streams for good. To the rest of the process and its children, stdout becomes
    /// stderr and stdin is empty.
    ///
    /// # Errors
    ///
    /// If stdin or stdout cannot be taken over, if the client's handshake fails, or if the task that serves
    /// the client panics. The end of the input is not an error.
    pub async fn stdio(self) -> io::Result<()> {
        self.alone().stdio().await
    }
}

impl<H: ServerHandler> Mounted<H> {
    /// As [`Server::stdio`].
    ///
    /// # Errors
    ///
    /// The same as [`Server::stdio`].
    pub async fn stdio(self) -> io::Result<()> {
        let handler =
            self.with_server(|it| Server { lifecycle: Lifecycle::default(), has_one_client: true, ..it });
        let server = handler.server.clone();
        let closing = &server.lifecycle.closing;
        let (nothing, _) = io::pipe()?;
        let input = input::read(replace(StdioDescriptor::Stdin, &nothing)?, server.catalog.clone())?;
        let output = Output::new(replace(StdioDescriptor::Stdout, &io::stderr())?, closing.clone())?;
        let transport =
            Draining { input, output: output.clone(), closing: closing.clone(), unanswered: HashSet::new() };

        let mut outcome = Ok(());
        let mut served = Box::pin(async {
            outcome = serve(handler, transport).await;
            closing.cancel();
        })
        .fuse();
        tokio::select! {
            () = &mut served => {}
            () = closing.cancelled() => {}
            () = server.stop.cancelled() => {}
        }
        let answered = async move {
            if !served.is_terminated() {
                served.await;
            }
        };
        server.lifecycle.finish(server.grace, answered).await;
        tokio::select! {
            () = output.flush(LONGEST_STALL) => {}
            () = server.stop.cancelled() => {
                let _ = tokio::time::timeout(LAST_WRITES, output.flush(LAST_WRITES)).await;
            }
        }
        outcome
    }
}

async fn serve(handler: impl ServerHandler, transport: Draining) -> io::Result<()> {
    match handler.serve(transport).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            Err(io::Error::other("the client began with neither `initialize` nor a protocol version"))
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Gives back what `stream` was before.
fn replace(stream: StdioDescriptor, with: &impl AsRawFileDescriptor) -> io::Result<File> {
    FileDescriptor::redirect_stdio(with, stream).and_then(|before| before.as_file()).map_err(io::Error::other)
}

/// Holds back the end of the input until every request is answered. The SDK would wait for 5 s.
struct Draining {
    input: mpsc::Receiver<Incoming>,
    output: Output,
    closing: Cancel,
    unanswered: HashSet<RequestId>,
}

impl Draining {
    async fn next(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.output.room().await;
            let message = match self.input.recv().await? {
                Incoming::Message(message) => message,
                Incoming::Refused(refusal) => {
                    self.output.send(refusal).ok()?;
                    continue;
                }
            };
            match &message {
                JsonRpcMessage::Request(it) if self.unanswered.len() >= MOST_UNANSWERED => {
                    let why = format!("{MOST_UNANSWERED} requests are unanswered");
                    self.output.send(refusal(&why, Some(it.id.clone()))).ok()?;
                    continue;
                }
                JsonRpcMessage::Request(it) => {
                    self.unanswered.insert(it.id.clone());
                }
                JsonRpcMessage::Notification(it) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                        && let Some(id) = &cancelled.params.request_id
                    {
                        self.unanswered.remove(id);
                    }
                }
                _ => {}
            }
            return Some(message);
        }
    }
}

impl Transport<RoleServer> for Draining {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        std::future::ready(self.output.send(message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let closing = self.closing.clone();
        let message = tokio::select! {
            biased;
            () = closing.cancelled() => None,
            message = self.next() => message,
        };
        if message.is_none() {
            closing.cancel();
            // Sending needs `&mut self`, so this future is dropped and made anew for every answer.
            if !self.unanswered.is_empty() {
                std::future::pending::<()>().await;
            }
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
