//! The stdio transport, kept safe from what tools print and read.

use std::collections::HashSet;
use std::fs::File;
use std::io;

use filedescriptor::{AsRawFileDescriptor, FileDescriptor, StdioDescriptor};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};

use super::Server;
use super::handler::Handler;
use super::input::sealed_lines;
use super::output::Output;

impl Server {
    /// Serves one client on stdin and stdout, until the input ends or the server is
    /// [stopped](Self::stop_on), and the calls in flight are answered.
    ///
    /// It takes both streams for good. To the rest of the process and its children, stdout becomes
    /// stderr and stdin is empty. The runtime needs its I/O driver, which `#[tokio::main]` turns on.
    pub async fn stdio(self) -> io::Result<()> {
        let (nothing, _) = io::pipe()?;
        let input = sealed_lines(replace(StdioDescriptor::Stdin, &nothing)?)?;
        let output = Output::new(replace(StdioDescriptor::Stdout, &io::stderr())?)?;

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
