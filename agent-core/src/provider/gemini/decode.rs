//! A reply from generateContent. A whole one is read as a stream of one chunk.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::API;
use crate::message::{Citation, Native, Part, ToolCall};
use crate::model::{Finish, Reply, Usage};
use crate::provider::wire::{
    Decoder, Deltas, Event, Failure, Flow, Note, arguments_text, bad_response, cut_off, members, or_default,
    parse, refusal,
};

#[derive(Default)]
pub(super) struct ContentDecoder {
    reply: Reply,
    /// Whether the last part is unsigned text or reasoning, which more of its kind continues.
    is_open: bool,
    citations: Vec<Citation>,
    finish: Option<Finish>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    candidates: Vec<Candidate<'a>>,
    error: Option<&'a RawValue>,
    prompt_feedback: Value,
    usage_metadata: Option<Counts>,
    response_id: Option<String>,
    model_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    content: Content<'a>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
    grounding_metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    parts: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KnownPart<'a> {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    #[serde(borrow)]
    function_call: Option<Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

impl ContentDecoder {
    fn chunk(&mut self, json: &str, deltas: &mut Deltas) -> Result<Flow, Failure> {
        let chunk: Chunk<'_> = parse(json)?;
        if chunk.error.is_some() {
            return Err(Failure::reported(None, json));
        }
        if let Some(reason) = chunk.prompt_feedback["blockReason"].as_str() {
            return Err(refusal(&format!("the prompt was blocked ({reason})")));
        }
        self.reply.id = self.reply.id.take().or(chunk.response_id);
        self.reply.model = self.reply.model.take().or(chunk.model_version);
        if let Some(counts) = chunk.usage_metadata.filter(|counts| counts.prompt_token_count.is_some()) {
            let reasoning_tokens = counts.thoughts_token_count.unwrap_or(0);
            let output = counts.candidates_token_count.unwrap_or(0).saturating_add(reasoning_tokens);
            self.reply.usage = Usage {
                reasoning_tokens,
                cached_tokens: counts.cached_content_token_count.unwrap_or(0),
                ..Usage::new(counts.prompt_token_count.unwrap_or(0), output)
            };
        }
        let Some(candidate) = chunk.candidates.into_iter().next() else { return Ok(Flow::Idle) };
        candidate.content.parts.iter().try_for_each(|part| self.add_part(part.get(), deltas))?;
        let sources = members(&candidate.grounding_metadata["groundingChunks"]);
        self.citations.extend(
            sources.iter().filter_map(|source| Citation::read(&source["web"], "uri", "title", "text")),
        );
        if let Some(reason) = candidate.finish_reason {
            self.finish = finish(&reason, candidate.finish_message)?.or(self.finish);
        }
        Ok(Flow::Progress)
    }

    /// A signature belongs to exactly the part that it came on, so a signed part is never merged.
    fn add_part(&mut self, json: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        let part: KnownPart<'_> = parse(json)?;
        let parts = &mut self.reply.parts;
        let note = part.thought_signature.map(|signature| json!({"thoughtSignature": signature}));
        let is_thought = part.thought == Some(true);
        match (part.function_call, part.text) {
            (Some(call), _) => {
                parts.extend(note.map(|note| Note::ForCall.part(API, note)));
                let arguments = arguments_text(call.args.map_or("", RawValue::get).into());
                let call =
                    ToolCall::new(call.id.unwrap_or_default(), call.name.unwrap_or_default(), arguments);
                parts.push(Part::ToolCall(call));
            }
            (None, Some(text)) => {
                if is_thought {
                    deltas.reasoning(&text)
                } else {
                    deltas.text(&text)
                }
                let new = if is_thought { Part::Reasoning } else { Part::Text };
                match (note, parts.last_mut().filter(|_| self.is_open), is_thought) {
                    (None, ..) if text.is_empty() => return Ok(()),
                    (None, Some(Part::Text(open)), false) | (None, Some(Part::Reasoning(open)), true) => {
                        open.push_str(&text)
                    }
                    (None, ..) => parts.push(new(text)),
                    (Some(note), _, false) if !text.trim().is_empty() => {
                        parts.extend([Note::ForText.part(API, note), new(text)])
                    }
                    // Neither reasoning nor blank text is sent back, so this goes as it came.
                    (Some(_), ..) => {
                        parts.extend((!text.is_empty()).then(|| new(text)));
                        parts.push(Part::Native(Native::new(API, parse(json)?)));
                    }
                }
                self.is_open = !matches!(parts.as_slice(), [.., Part::Native(native), Part::Text(_)] if Note::ForText.is_in(native));
                return Ok(());
            }
            (None, None) => {
                let data: Value = parse(json)?;
                if data.as_object().is_some_and(|fields| !fields.is_empty()) {
                    parts.push(Part::Native(Native::new(API, data)));
                }
            }
        }
        Ok(())
    }
}

fn finish(reason: &str, message: Option<String>) -> Result<Option<Finish>, Failure> {
    let explained = || message.map_or_else(|| reason.into(), |message| format!("{reason}: {message}"));
    let is_filter = ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "MODEL_ARMOR"];
    match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => Ok(None),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Some(Finish::Length)),
        _ if is_filter.iter().any(|filter| reason.contains(filter)) => Err(refusal(&explained())),
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
            Err(bad_response(format!("the model's output was unusable ({})", explained())).transient())
        }
        "MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS" | "PUP_LIMITED_DISABLED" => {
            Err(bad_response(format!("the model stopped early ({})", explained())))
        }
        _ => Ok(Some(Finish::Complete)),
    }
}

impl Decoder for ContentDecoder {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        if self.chunk(body, deltas)? == Flow::Idle {
            return Err(bad_response("the reply has no candidates in it"));
        }
        self.finish.get_or_insert(Finish::Complete);
        Ok(())
    }

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if event.is_foreign(&["error"]) { Ok(Flow::Idle) } else { self.chunk(event.data, deltas) }
    }

    fn finish(self: Box<Self>) -> Result<Reply, Failure> {
        let Self { mut reply, citations, finish, .. } = *self;
        reply.finish = finish.ok_or_else(cut_off)?;
        reply.parts.extend(citations.into_iter().map(Part::Citation));
        Ok(reply)
    }
}
