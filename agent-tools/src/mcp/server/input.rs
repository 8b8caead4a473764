//! Reads the client's lines without blocking the runtime.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use axum::body::Bytes;
use futures_util::stream::{BoxStream, StreamExt, poll_fn, try_unfold};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

use super::arguments;

type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// With each call's arguments sealed. A line over the limit goes on in pieces, for the SDK to refuse.
pub(super) fn sealed_lines(stream: File) -> io::Result<impl AsyncRead + Send + Unpin> {
    let chunks = on_the_runtime(stream).or_else(on_a_thread)?;
    let lines = try_unfold(StreamReader::new(chunks.fuse()), async |mut input| {
        let mut line = Vec::new();
        let length = (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await?;
        // The last line may lack its end.
        line.extend((length < DEFAULT_MAX_LINE_LENGTH && !line.ends_with(b"\n")).then_some(b'\n'));
        io::Result::Ok((length > 0).then(|| (Bytes::from(arguments::seal(&line).into_owned()), input)))
    });
    Ok(StreamReader::new(lines.fuse().boxed()))
}

/// Saves waking a thread for each line, which takes longer than a call. It gives back a stream that
/// cannot be waited for, such as a file.
#[cfg(target_os = "linux")]
fn on_the_runtime(stream: File) -> Result<Chunks, File> {
    use tokio::io::{Interest, unix::AsyncFd};

    #[expect(unsafe_code, reason = "tokio has no safe way to wait for any kind of stream")]
    // SAFETY: a `File` keeps its one descriptor open until it is dropped, and this one is never replaced.
    let registered = unsafe { AsyncFd::register_with_interest(stream, Interest::READABLE) };
    let stream = registered.map_err(|refused| refused.into_parts().0)?;
    let read_if_ready = |stream: &File| match super::polling::events(stream, filedescriptor::POLLIN) {
        0 => Err(ErrorKind::WouldBlock.into()),
        _ => read_chunk(stream),
    };
    let chunks = try_unfold(stream, move |stream| async move {
        Ok(stream.async_io(Interest::READABLE, read_if_ready).await?.map(|chunk| (chunk, stream)))
    });
    Ok(chunks.boxed())
}

#[cfg(not(target_os = "linux"))]
fn on_the_runtime(stream: File) -> Result<Chunks, File> {
    Err(stream)
}

/// Not on the runtime's blocking pool, where a read that never returns would hold up the exit.
fn on_a_thread(stream: File) -> io::Result<Chunks> {
    let (sender, mut chunks) = mpsc::channel(1);
    let read = move || {
        std::iter::from_fn(|| read_chunk(&stream).transpose())
            .try_for_each(|chunk| sender.blocking_send(chunk))
    };
    std::thread::Builder::new().name("mcp-stdin".into()).spawn(read)?;
    Ok(poll_fn(move |cx| chunks.poll_recv(cx)).boxed())
}

/// `None` at the end.
fn read_chunk(mut stream: &File) -> io::Result<Option<Bytes>> {
    let mut buffer = [0; 8192];
    match stream.read(&mut buffer) {
        Ok(0) => Ok(None),
        Ok(length) => Ok(Some(Bytes::copy_from_slice(&buffer[..length]))),
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(Some(Bytes::new())),
        Err(error) => Err(error),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{Seek, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use futures_util::FutureExt;

    use super::*;

    fn long_lines() -> String {
        format!("first\n{}\nlast, with no end", "x".repeat(300_000))
    }

    async fn rest_of(mut input: impl AsyncRead + Unpin) -> String {
        let mut text = String::new();
        input.read_to_string(&mut text).await.unwrap();
        assert_eq!(input.read(&mut [0]).await.unwrap(), 0);
        text
    }

    #[tokio::test]
    async fn a_client_that_pauses_within_a_line_blocks_nothing_and_loses_nothing() {
        let pipe = io::pipe().map(|(reader, writer)| (OwnedFd::from(reader), OwnedFd::from(writer)));
        let socket = UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into()));
        for (reader, writer) in [pipe.unwrap(), socket.unwrap()] {
            let mut input = sealed_lines(reader.into()).unwrap();
            let mut writer = File::from(writer);
            writer.write_all(b"\nthe ").unwrap();
            assert_eq!(input.read_u8().await.unwrap(), b'\n');
            assert!(input.read_u8().now_or_never().is_none());

            std::thread::spawn(move || writer.write_all(long_lines().as_bytes()));
            assert!(rest_of(input).await == format!("the {}\n", long_lines()));
        }
    }

    #[tokio::test]
    async fn a_file_gives_the_same_lines() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(long_lines().as_bytes()).and_then(|()| file.rewind()).unwrap();
        assert!(rest_of(sealed_lines(file).unwrap()).await == long_lines() + "\n");
        assert_eq!(rest_of(sealed_lines(File::open("/dev/null").unwrap()).unwrap()).await, "");
    }
}
