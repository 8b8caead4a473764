//! One request and its response, within the limits on time and size.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::time::{Instant, timeout, timeout_at};

use super::report::{Failed, root_cause};
use super::{HttpModel, Limits, retry};
use crate::model::{DeltaSink, ModelErrorKind, Reply, Request};
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::Assembler;
use crate::provider::wire::{Failure, Framing, MAX_ERROR_BYTES, bad_response, cut_off, parse_text};

/// How long a finished stream gets to close, which lets its connection be used again.
const CLOSING_TIME: Duration = Duration::from_millis(250);

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) async fn exchange(
    model: &HttpModel,
    post: reqwest::Request,
    request: &Request<'_>,
) -> Result<Reply, Failed> {
    let limits = &model.limits;
    let mut clock = Clock { since: Instant::now(), has_begun: false, limits };
    let response = clock.wait(model.client.execute(post)).await?.map_err(|error| model.unreachable(error))?;
    let status = response.status();
    let mut body = Body { response, clock, received: 0 };
    let mut reading = Reading {
        decoder: model.api.decoder(),
        out: Assembler::new(model.api.native_api(), request.tools, request.deltas.is_some()),
        sink: request.deltas,
    };
    let outcome = if status.is_success() {
        reading.reply(model, &mut body).await
    } else {
        reading.failure(&mut body).await
    };
    outcome.map_err(|failure| {
        let request_id = ["x-request-id", "request-id", "x-amzn-requestid", "apim-request-id"]
            .iter()
            .find_map(|name| Some(body.response.headers().get(*name)?.to_str().ok()?.to_owned()));
        Failed { status: (!status.is_success()).then_some(status.as_u16()), request_id, ..failure.into() }
    })
}

/// One reply, on its way from a body to a listener.
struct Reading<'a> {
    decoder: Box<dyn Decoder>,
    out: Assembler<'a>,
    sink: Option<&'a dyn DeltaSink>,
}

impl Reading<'_> {
    async fn reply(&mut self, model: &HttpModel, body: &mut Body<'_>) -> Result<Reply, Failure> {
        body.check_size(body.response.content_length().unwrap_or(0))?;
        // Servers mislabel both kinds of reply, and some stream or do not whatever they were asked.
        let start = body.start().await?;
        match start.trim_ascii_start().first() {
            Some(b'{') if !model.api.streams_objects() => {
                let bytes = body.rest(start).await?;
                let text = parse_text(&bytes)?;
                self.out.receive(text);
                self.decoder.whole(text, &mut self.out)?;
            }
            Some(b'<' | b'[') => {
                return Err(bad_response("the reply is not from this API: check the base URL"));
            }
            _ => self.stream(model.api.framing(), body, start).await?,
        }
        self.finish().await
    }

    async fn failure(&mut self, body: &mut Body<'_>) -> Result<Reply, Failure> {
        let text = body.error_text().await;
        if self.decoder.salvage(&text, &mut self.out)? {
            self.finish().await
        } else {
            Err(body.failure(&text))
        }
    }

    async fn finish(&mut self) -> Result<Reply, Failure> {
        self.decoder.finish(&mut self.out)?;
        let reply = self.out.finish()?;
        self.pass_on().await;
        Ok(reply)
    }

    async fn stream(
        &mut self,
        mut framing: Box<dyn Framing>,
        body: &mut Body<'_>,
        start: Bytes,
    ) -> Result<(), Failure> {
        let mut chunk = Some(start);
        let mut flow = Flow::Idle;
        let mut closing = None;
        loop {
            // What comes after the end is read too: it may be the arguments that a call was waiting for.
            let outcome = framing.push(chunk.as_deref(), &mut |event| {
                if !matches!(event.name, "ping" | "keepalive") {
                    self.out.receive(event.data);
                    flow = flow.max(self.decoder.event(event, &mut self.out)?);
                }
                Ok(())
            });
            // What came before a failure is passed on too, so that chunk boundaries decide nothing.
            self.pass_on().await;
            match outcome {
                Err(failure) if chunk.is_none() && failure.kind == ModelErrorKind::BadResponse => {
                    return Err(cut_off());
                }
                outcome => outcome?,
            }
            if chunk.is_none() {
                return Ok(());
            }
            // After the deltas, since a slow reader is not an idle server.
            if self.out.take_progress() || flow > Flow::Idle && !body.clock.has_begun {
                body.clock.progress();
            }
            chunk = if flow == Flow::End {
                let deadline = *closing.get_or_insert_with(|| Instant::now() + CLOSING_TIME);
                match timeout_at(deadline, body.next()).await {
                    Ok(Ok(Some(more))) => Some(more),
                    _ => return Ok(()),
                }
            } else {
                body.next().await?
            };
        }
    }

    async fn pass_on(&mut self) {
        if let Some(sink) = self.sink {
            sink.report_usage(self.out.usage);
            for delta in self.out.deltas.take() {
                sink.send(delta).await;
            }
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
        self.check_size(self.received as u64)?;
        Ok(chunk)
    }

    fn check_size(&self, bytes: u64) -> Result<(), Failure> {
        let limit = self.clock.limits.max_response_bytes;
        if bytes > limit as u64 {
            return Err(bad_response(format!(
                "the reply is larger than {limit} bytes (the max_response_bytes)"
            )));
        }
        Ok(())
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
        let mut all = Vec::from(start);
        let mut next = Some(second);
        while let Some(chunk) = next {
            all.extend_from_slice(&chunk);
            if !chunk.trim_ascii().is_empty() {
                self.clock.progress();
            }
            next = self.next().await?;
        }
        Ok(all.into())
    }

    /// The body of a response with a failing status, as far as it comes.
    async fn error_text(&mut self) -> String {
        self.clock.progress();
        let mut text = Vec::new();
        while text.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.next().await
        {
            text.extend_from_slice(&chunk);
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The status stands even if the body is lost.
    fn failure(&self, text: &str) -> Failure {
        let status = self.response.status();
        let mut failure = Failure::reported(Some(status.as_u16()), text);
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
