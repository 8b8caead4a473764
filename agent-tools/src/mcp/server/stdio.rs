//! The stdio transport, kept safe from what tools print and read.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use axum::body::Bytes;
use filedescriptor::{AsRawFileDescriptor, FileDescriptor, StdioDescriptor};
use futures_util::stream::poll_fn;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

use super::handler::Handler;
use super::output::Output;
use super::{Server, arguments};

impl Server {
    /// Serves one client on stdin and stdout, until the input ends or the server is
    /// [stopped](Self::stop_on), and the calls in flight are answered.
    ///
    /// It takes both streams for good. To the rest of the process and its children, stdout becomes
    /// stderr and stdin is empty.
    pub async fn stdio(self) -> io::Result<()> {
        let (nothing, _) = io::pipe()?;
        let input = replace(StdioDescriptor::Stdin, &nothing)?;
        let output = Output::new(replace(StdioDescriptor::Stdout, &io::stderr())?)?;
        let (sender, mut lines) = mpsc::channel(1);
        // Not on the runtime's blocking pool, where a read that never returns would hold up the exit.
        std::thread::Builder::new().name("mcp-stdin".into()).spawn(move || read_lines(input, &sender))?;
        let input = StreamReader::new(poll_fn(move |cx| lines.poll_recv(cx)));

        let handler = Handler::new(self);
        let inner = AsyncRwTransport::new(input, output);
        let transport = Draining { inner, handler: handler.clone(), unanswered: HashSet::new() };
        match handler.serve(transport).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                Err(io::Error::other("the client began with neither `initialize` nor a protocol version"))
            }
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

/// Gives back what `stream` was before.
fn replace(stream: StdioDescriptor, with: &impl AsRawFileDescriptor) -> io::Result<File> {
    FileDescriptor::redirect_stdio(with, stream).and_then(|before| before.as_file()).map_err(io::Error::other)
}

/// A line over the limit goes on in pieces, for the SDK to refuse.
fn read_lines(input: File, lines: &mpsc::Sender<io::Result<Bytes>>) {
    let mut input = BufReader::new(input);
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line);
        let line = match read {
            Ok(0) => return,
            Ok(length) => {
                // The last line may lack its end.
                line.extend((length < DEFAULT_MAX_LINE_LENGTH && !line.ends_with(b"\n")).then_some(b'\n'));
                Bytes::from(arguments::seal(&line).into_owned())
            }
            Err(error) => return drop(lines.blocking_send(Err(error))),
        };
        if lines.blocking_send(Ok(line)).is_err() {
            return;
        }
    }
}

/// Holds back the end of the input until every call is answered. The SDK would wait for 5 s.
struct Draining<T> {
    inner: T,
    handler: Handler,
    unanswered: HashSet<RequestId>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Draining<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = tokio::select! {
            biased;
            () = self.handler.closing.cancelled() => None,
            () = self.handler.server.stop.cancelled() => None,
            message = self.inner.receive() => message,
        };
        match &message {
            Some(JsonRpcMessage::Request(it)) if matches!(it.request, ClientRequest::CallToolRequest(_)) => {
                self.unanswered.insert(it.id.clone());
            }
            Some(JsonRpcMessage::Notification(it)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            Some(_) => {}
            None => {
                self.handler.closing.cancel();
                // Sending needs `&mut self`, so this future is dropped and made anew for every answer.
                if !self.unanswered.is_empty() {
                    std::future::pending::<()>().await;
                }
            }
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
