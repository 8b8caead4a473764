//! A reply from the Messages API.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::API;
use crate::message::{Citation, Native, Part, ToolCall};
use crate::model::{Finish, Reply, Usage};
use crate::provider::claude;
use crate::provider::wire::{
    Decoder, Deltas, Event, Failure, Flow, Note, append, arguments_text, bad_response, cut_off, members,
    parse, parse_or_default, text_of,
};

#[derive(Default)]
pub(super) struct MessageDecoder {
    reply: Reply,
    blocks: BTreeMap<usize, Block>,
    counts: Counts,
    stop: Stop,
    is_done: bool,
}

/// A content block as the API writes it. The input of a call is kept apart, as the text it came in.
struct Block {
    fields: Value,
    input: String,
    streamed_input: String,
}

/// The fields are read only once the type is known, since an unknown event may use them otherwise.
#[derive(Deserialize)]
struct StreamEvent<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Cow<'a, str>>,
    index: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    error: Option<&'a RawValue>,
    stop_reason: Option<String>,
    stop_details: Option<Value>,
    usage: Option<Counts>,
}

#[derive(Default, Deserialize)]
struct Stop {
    stop_reason: Option<String>,
    stop_details: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens_details: Option<Value>,
}

impl MessageDecoder {
    /// Says whether the message had a list of content.
    fn message(&mut self, json: &str, deltas: &mut Deltas) -> Result<bool, Failure> {
        let message: Message<'_> = parse(json)?;
        if message.error.is_some() {
            return Err(Failure::reported(None, json));
        }
        self.reply.id = message.id;
        self.reply.model = message.model;
        self.stop = Stop { stop_reason: message.stop_reason, stop_details: message.stop_details };
        self.counts = message.usage.unwrap_or_default();
        for (index, block) in message.content.iter().flatten().enumerate() {
            self.start_block(index, block.get(), deltas)?;
        }
        Ok(message.content.is_some())
    }

    fn start_block(&mut self, index: usize, json: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        let mut raw: BTreeMap<String, &RawValue> = parse(json)?;
        let input = raw.remove("input").map(|input| input.get().to_owned()).unwrap_or_default();
        let fields = raw.into_iter().map(|(name, value)| Ok((name, parse(value.get())?)));
        let fields = Value::Object(fields.collect::<Result<_, Failure>>()?);
        match text_of(&fields["type"]) {
            "text" => deltas.text(text_of(&fields["text"])),
            "thinking" => deltas.reasoning(text_of(&fields["thinking"])),
            _ => {}
        }
        self.blocks.insert(index, Block { fields, input, streamed_input: String::new() });
        Ok(())
    }

    fn extend_block(&mut self, index: usize, mut delta: Value, deltas: &mut Deltas) -> Result<(), Failure> {
        let block = self
            .blocks
            .get_mut(&index)
            .ok_or_else(|| bad_response("a delta came for a block that never began"))?;
        match text_of(&delta["type"]) {
            "text_delta" => deltas.text(append(&mut block.fields["text"], &delta["text"])),
            "thinking_delta" => deltas.reasoning(append(&mut block.fields["thinking"], &delta["thinking"])),
            "signature_delta" => _ = append(&mut block.fields["signature"], &delta["signature"]),
            "input_json_delta" => block.streamed_input.push_str(text_of(&delta["partial_json"])),
            "citations_delta" => match &mut block.fields["citations"] {
                Value::Array(citations) => citations.push(delta["citation"].take()),
                none => *none = json!([delta["citation"]]),
            },
            _ => {}
        }
        Ok(())
    }

    /// Later counts are totals, and leave out what has not changed.
    fn update_counts(&mut self, later: Counts) {
        let earlier = std::mem::take(&mut self.counts);
        self.counts = Counts {
            input_tokens: later.input_tokens.filter(|count| *count > 0).or(earlier.input_tokens),
            output_tokens: later.output_tokens.or(earlier.output_tokens),
            cache_read_input_tokens: later.cache_read_input_tokens.or(earlier.cache_read_input_tokens),
            cache_creation_input_tokens: later
                .cache_creation_input_tokens
                .or(earlier.cache_creation_input_tokens),
            output_tokens_details: later.output_tokens_details.or(earlier.output_tokens_details),
        };
    }
}

impl Decoder for MessageDecoder {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        self.is_done = true;
        self.message(body, deltas)?
            .then_some(())
            .ok_or_else(|| bad_response("the reply has no content in it"))
    }

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if event.is_foreign(&["message_", "content_block_", "error"]) {
            return Ok(Flow::Idle);
        }
        let fields: StreamEvent<'_> = parse(event.data)?;
        let json = |field: Option<&'_ RawValue>| field.map_or("{}", RawValue::get).to_owned();
        match fields.kind.as_deref().unwrap_or(event.name) {
            "message_start" => _ = self.message(&json(fields.message), deltas)?,
            "content_block_start" => {
                self.start_block(parse_or_default(fields.index)?, &json(fields.content_block), deltas)?
            }
            "content_block_delta" => {
                self.extend_block(parse_or_default(fields.index)?, parse_or_default(fields.delta)?, deltas)?
            }
            "message_delta" => {
                let stop: Stop = parse_or_default(fields.delta)?;
                if stop.stop_reason.is_some() {
                    self.stop = stop;
                }
                self.update_counts(parse_or_default(fields.usage)?);
            }
            "message_stop" => {
                self.is_done = true;
                return Ok(Flow::End);
            }
            "error" => return Err(Failure::reported(None, event.data)),
            _ => return Ok(Flow::Idle),
        }
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>) -> Result<Reply, Failure> {
        let Self { mut reply, blocks, counts, stop, is_done } = *self;
        if !is_done {
            return Err(cut_off());
        }
        let explanation = stop.stop_details.as_ref().and_then(|details| details["explanation"].as_str());
        reply.finish = claude::finish(stop.stop_reason.as_deref().unwrap_or_default(), explanation)?;
        reply.usage = Usage {
            reasoning_tokens: counts
                .output_tokens_details
                .and_then(|d| d["thinking_tokens"].as_u64())
                .unwrap_or(0),
            ..claude::usage(
                [counts.input_tokens, counts.cache_read_input_tokens, counts.cache_creation_input_tokens],
                counts.output_tokens,
            )
        };
        let last = blocks.keys().next_back().copied();
        for (index, block) in blocks {
            let is_cut = reply.finish == Finish::Length && Some(index) == last;
            block.add_to(&mut reply.parts, is_cut);
        }
        Ok(reply)
    }
}

impl Block {
    fn add_to(self, parts: &mut Vec<Part>, is_cut: bool) {
        let Self { mut fields, input, streamed_input } = self;
        let input = if streamed_input.is_empty() { input } else { streamed_input };
        match text_of(&fields["type"]) {
            "text" => {
                let citations = members(&fields["citations"]);
                if !citations.is_empty() {
                    parts.push(Note::ForText.part(API, json!({"citations": citations})));
                }
                parts.push(Part::Text(text_of(&fields["text"]).into()));
                parts.extend(citations.iter().filter_map(citation).map(Part::Citation));
                return;
            }
            "tool_use" => {
                let call =
                    ToolCall::new(text_of(&fields["id"]), text_of(&fields["name"]), arguments_text(input));
                return parts.push(Part::ToolCall(call));
            }
            "thinking" => parts.extend(
                fields["thinking"].as_str().filter(|t| !t.is_empty()).map(|t| Part::Reasoning(t.into())),
            ),
            // The citations of a fetched page point to it only by its position.
            "web_fetch_tool_result" => {
                let page = &fields["content"];
                let title = page["content"]["title"].as_str().map(Into::into);
                parts.extend(
                    Citation::read(page, "url", "title", "quote")
                        .map(|c| Part::Citation(Citation { title, ..c })),
                );
            }
            _ => {}
        }
        if !input.is_empty() {
            fields["input"] = serde_json::from_str(&input).unwrap_or_else(|_| json!({}));
        }
        // Half a thought, or a hosted call that never ran, would be refused when it was sent back.
        if !is_cut || fields.get("tool_use_id").is_some() {
            parts.push(Part::Native(Native::new(API, fields)));
        }
    }
}

fn citation(cited: &Value) -> Option<Citation> {
    [("url", "title"), ("source", "title"), ("document_title", "document_title")]
        .iter()
        .find_map(|(source, title)| Citation::read(cited, source, title, "cited_text"))
}
