//! One request and its response, within the limits on time and size.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::time::{Instant, timeout};

use super::report::{Failed, root_cause};
use super::{HttpModel, Limits, retry};
use crate::model::{DeltaSink, ModelErrorKind, Reply};
use crate::provider::wire::{Decoder, Deltas, Failure, Flow, bad_response, cut_off, parse_text};

/// How much of a failing response is read for its message.
const MAX_ERROR_BYTES: usize = 64 * 1024;

/// How long a finished stream gets to close, which lets its connection be used again.
const CLOSING_TIME: Duration = Duration::from_millis(250);

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) async fn exchange(
    model: &HttpModel,
    post: reqwest::Request,
    sink: Option<&dyn DeltaSink>,
) -> Result<Reply, Failed> {
    let limits = &model.limits;
    let mut clock = Clock { since: Instant::now(), has_begun: false, limits };
    let response = clock.wait(model.client.execute(post)).await?.map_err(|error| model.unreachable(error))?;
    let status = response.status();
    let mut body = Body { response, clock, received: 0 };
    let outcome = if status.is_success() {
        read_reply(model, &mut body, sink).await
    } else {
        Err(body.failure().await)
    };
    outcome.map_err(|failure| {
        let request_id = ["x-request-id", "request-id", "x-amzn-requestid", "apim-request-id"]
            .iter()
            .find_map(|name| Some(body.response.headers().get(*name)?.to_str().ok()?.to_owned()));
        Failed {
            failure,
            status: (!status.is_success()).then_some(status.as_u16()),
            request_id,
            secrets: Vec::new(),
        }
    })
}

async fn read_reply(
    model: &HttpModel,
    body: &mut Body<'_>,
    sink: Option<&dyn DeltaSink>,
) -> Result<Reply, Failure> {
    let mut decoder = model.api.decoder();
    let mut deltas = Deltas(sink.map(|_| Vec::new()));
    // Servers mislabel both kinds of reply, and some stream or do not whatever they were asked.
    let start = body.start().await?;
    match start.trim_ascii_start().first() {
        Some(b'{') => {
            decoder.whole(parse_text(&body.rest(start).await?)?, &mut deltas)?;
            pass_on(&mut deltas, sink).await;
        }
        Some(b'<' | b'[') => return Err(bad_response("the reply is not from this API: check the base URL")),
        _ => read_stream(model, body, start, &mut *decoder, &mut deltas, sink).await?,
    }
    decoder.finish()
}

async fn read_stream(
    model: &HttpModel,
    body: &mut Body<'_>,
    start: Bytes,
    decoder: &mut dyn Decoder,
    deltas: &mut Deltas,
    sink: Option<&dyn DeltaSink>,
) -> Result<(), Failure> {
    let mut framing = model.api.framing();
    let mut chunk = Some(start);
    loop {
        let mut flow = Flow::Idle;
        let outcome = framing.push(chunk.as_deref(), &mut |event| {
            if flow != Flow::End && !matches!(event.name, "ping" | "keepalive") {
                flow = flow.max(decoder.event(event, deltas)?);
            }
            Ok(())
        });
        // What came before a failure is passed on too, so that chunk boundaries decide nothing.
        pass_on(deltas, sink).await;
        match outcome {
            Err(failure) if chunk.is_none() && failure.kind == ModelErrorKind::BadResponse => {
                return Err(cut_off());
            }
            outcome => outcome?,
        }
        match flow {
            _ if chunk.is_none() => return Ok(()),
            Flow::End => {
                let _ = timeout(CLOSING_TIME, async { while let Ok(Some(_)) = body.next().await {} }).await;
                return Ok(());
            }
            // After the deltas, since a slow reader is not an idle server.
            Flow::Progress => body.clock.progress(),
            Flow::Idle => {}
        }
        chunk = body.next().await?;
    }
}

async fn pass_on(deltas: &mut Deltas, sink: Option<&dyn DeltaSink>) {
    if let (Some(waiting), Some(sink)) = (&mut deltas.0, sink) {
        for delta in waiting.drain(..) {
            sink.send(delta).await;
        }
    }
}

/// The time since the request was sent, or since the reply last made progress.
struct Clock<'a> {
    since: Instant,
    has_begun: bool,
    limits: &'a Limits,
}

impl Clock<'_> {
    fn progress(&mut self) {
        self.since = Instant::now();
        self.has_begun = true;
    }

    async fn wait<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Failure> {
        let (limit, setting, what) = if self.has_begun {
            (self.limits.idle_timeout, "idle_timeout", "the reply made no progress")
        } else {
            (self.limits.response_timeout, "response_timeout", "no reply began")
        };
        // Checked first, because a flood of comments never leaves the future waiting.
        if let Some(left) = limit.checked_sub(self.since.elapsed())
            && let Ok(output) = timeout(left, future).await
        {
            return Ok(output);
        }
        Err(Failure::new(ModelErrorKind::Timeout, format!("timed out: {what} in {limit:?} (the {setting})")))
    }
}

struct Body<'a> {
    response: Response,
    clock: Clock<'a>,
    received: usize,
}

impl Body<'_> {
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let chunk = self.clock.wait(self.response.chunk()).await?.map_err(|error| {
            let cut = cut_off();
            Failure { message: format!("{}: {}", cut.message, root_cause(&error.without_url())), ..cut }
        })?;
        self.received = self.received.saturating_add(chunk.as_ref().map_or(0, Bytes::len));
        let limit = self.clock.limits.max_response_bytes;
        if self.received > limit {
            return Err(bad_response(format!(
                "the reply is larger than {limit} bytes (the max_response_bytes)"
            )));
        }
        Ok(chunk)
    }

    /// The first bytes that say anything. Some servers send blank lines while they work.
    async fn start(&mut self) -> Result<Bytes, Failure> {
        loop {
            let chunk = self.next().await?.ok_or_else(cut_off)?;
            let is_filler = |byte: &u8| byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(byte);
            if let Some(first) = chunk.iter().position(|byte| !is_filler(byte)) {
                return Ok(chunk.slice(first..));
            }
        }
    }

    async fn rest(&mut self, start: Bytes) -> Result<Bytes, Failure> {
        self.clock.progress();
        let Some(second) = self.next().await? else { return Ok(start) };
        let mut all = [start, second].concat();
        self.clock.progress();
        while let Some(chunk) = self.next().await? {
            all.extend_from_slice(&chunk);
            self.clock.progress();
        }
        Ok(all.into())
    }

    /// What a response with a failing status says. The status stands even if the body is lost.
    async fn failure(&mut self) -> Failure {
        self.clock.progress();
        let mut text = Vec::new();
        while text.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.next().await
        {
            text.extend_from_slice(&chunk);
        }
        let status = self.response.status();
        let mut failure = Failure::reported(Some(status.as_u16()), &String::from_utf8_lossy(&text));
        if status.is_redirection() {
            failure.message =
                "the server answered with a redirect, which is not followed: check the base URL".into();
        } else if failure.message.is_empty() {
            failure.message = status.canonical_reason().unwrap_or("no reason was given").into();
        }
        failure.retry_after = retry::asked_wait(self.response.headers()).or(failure.retry_after);
        failure
    }
}
