//! Writes to the client without blocking the runtime, and mostly without waking another thread.

use std::fs::File;
use std::io::{self, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;

/// `PIPE_BUF`: what a pipe or socket that has room is sure to take at once.
const SURE_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

pub(super) struct Output {
    direct: File,
    /// The same stream, written on the blocking pool. That costs about as much as the rest of a call.
    pooled: tokio::fs::File,
}

impl Output {
    pub(super) fn new(stream: File) -> io::Result<Self> {
        Ok(Self { direct: stream.try_clone()?, pooled: stream.into() })
    }
}

impl AsyncWrite for Output {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        // Earlier bytes go first.
        ready!(self.as_mut().poll_flush(cx))?;
        if bytes.len() <= SURE_BYTES && has_room(&self.direct) {
            return Poll::Ready(self.direct.write(bytes));
        }
        Pin::new(&mut self.pooled).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pooled).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

#[cfg(unix)]
fn has_room(stream: &File) -> bool {
    super::polling::events(stream, filedescriptor::POLLOUT) == filedescriptor::POLLOUT
}

/// Windows cannot poll a pipe.
#[cfg(not(unix))]
fn has_room(_: &File) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use futures_util::FutureExt;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_client_that_does_not_read_blocks_nothing_and_gets_every_byte_in_order() {
        let pipe = io::pipe().map(|(reader, writer)| (OwnedFd::from(reader), OwnedFd::from(writer)));
        let socket = UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into()));
        for (reader, writer) in [pipe.unwrap(), socket.unwrap()] {
            // More small messages than the stream holds, and then large ones among them.
            let mixed = [9, SURE_BYTES + 1, 9, 100_000].repeat(50);
            let lengths = [9, SURE_BYTES].repeat(500).into_iter().chain(mixed);
            let messages: Vec<_> = lengths.enumerate().map(|(n, length)| vec![n as u8; length]).collect();
            let mut writing = Box::pin(async {
                let mut output = Output::new(writer.into()).unwrap();
                for message in &messages {
                    output.write_all(message).await.unwrap();
                }
                output.shutdown().await.unwrap();
            });
            assert_eq!(writing.as_mut().now_or_never(), None);

            let reading = std::thread::spawn(move || {
                let mut bytes = Vec::new();
                File::from(reader).read_to_end(&mut bytes).map(|_| bytes)
            });
            writing.await;
            assert!(reading.join().unwrap().unwrap() == messages.concat());
        }
    }
}
