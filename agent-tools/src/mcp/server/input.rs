//! Reads the client's messages on a thread.
//!
//! Not on the runtime's blocking pool, where a read that never returns would hold up the exit.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};

use agent_core::Catalog;
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::sync::{mpsc, watch};

use super::screening::{refusal, screen};
use crate::mcp::wire::lines::Line;

/// Each may be large, so few are read ahead.
const READ_AHEAD: usize = 4;

pub(super) enum Incoming {
    Message(ClientJsonRpcMessage),
    Refused(ServerJsonRpcMessage),
}

pub(super) fn read(stream: File, catalog: watch::Receiver<Catalog>) -> io::Result<mpsc::Receiver<Incoming>> {
    let (sender, messages) = mpsc::channel(READ_AHEAD);
    let mut stream = BufReader::new(stream);
    std::thread::Builder::new().name("mcp-stdin".into()).spawn(move || {
        let lines = std::iter::from_fn(|| next_line(&mut stream));
        let current = || catalog.borrow().clone();
        lines
            .filter_map(|line| parse(&line, &current()))
            .all(|incoming| sender.blocking_send(incoming).is_ok())
    })?;
    Ok(messages)
}

fn next_line(stream: &mut impl BufRead) -> Option<Line> {
    let mut partial = Line::default();
    loop {
        let (taken, line) = match stream.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            available => partial.feed(available.ok()?),
        };
        stream.consume(taken);
        if line.is_some() || taken == 0 {
            return line;
        }
    }
}

/// A line with no id gets no answer, since a client that echoes what it cannot read would never stop.
fn parse(line: &Line, catalog: &Catalog) -> Option<Incoming> {
    let parsed = line.bytes().and_then(|bytes| {
        let (bytes, weight) = screen(bytes, catalog)?;
        let mut message: ClientJsonRpcMessage =
            serde_json::from_slice(&bytes).map_err(|it| it.to_string())?;
        message.insert_extension(weight);
        Ok(message)
    });
    Some(match parsed {
        Ok(message) => Incoming::Message(message),
        Err(why) if line.outline.has_method => Incoming::Refused(refusal(&why, Some(line.outline.id()?))),
        // It answers a question, which would otherwise be waited out.
        Err(why) => Incoming::Message(ClientJsonRpcMessage::error(
            ErrorData::parse_error(why, None),
            Some(line.outline.id()?),
        )),
    })
}
