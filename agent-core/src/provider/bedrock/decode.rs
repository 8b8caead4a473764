//! A reply from Converse. A block of a whole reply and the deltas of a streamed one have nearly the
//! same fields, so both are added in the same way.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::message::{Citation, Native, Part, ToolCall};
use crate::model::Reply;
use crate::provider::claude;
use crate::provider::wire::{
    Decoder, Deltas, Event, Failure, Flow, append, arguments_text, bad_response, cut_off, members, parse,
    text_of,
};

#[derive(Default)]
pub(super) struct ConverseDecoder {
    api: &'static str,
    blocks: BTreeMap<usize, Block>,
    stop_reason: Option<String>,
    counts: Counts,
}

#[derive(Default)]
struct Block {
    text: String,
    citations: Vec<Citation>,
    /// `text` and `signature`, as far as they came.
    reasoning: Value,
    redacted: Vec<String>,
    call: Option<ToolCall>,
    /// Whether Bedrock runs the call itself.
    is_hosted: bool,
    hosted_result: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    output: Option<Output<'a>>,
    content_block_index: Option<usize>,
    start: Option<Content<'a>>,
    delta: Option<Content<'a>>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Output<'a> {
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow, default)]
    content: Vec<Content<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Content<'a> {
    text: Value,
    #[serde(borrow)]
    tool_use: Option<ToolUse<'a>>,
    tool_result: Value,
    reasoning_content: Value,
    citations_content: Value,
    citation: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolUse<'a> {
    tool_use_id: Option<String>,
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
}

impl Block {
    fn add(&mut self, content: Content<'_>, deltas: &mut Deltas) -> Result<(), Failure> {
        let cited_text = members(&content.citations_content["content"]).iter().map(|piece| &piece["text"]);
        for text in std::iter::once(&content.text).chain(cited_text).map(text_of) {
            self.text.push_str(text);
            deltas.text(text);
        }
        let cited = members(&content.citations_content["citations"]).iter().chain([&content.citation]);
        self.citations.extend(cited.filter_map(citation));

        let thought = content.reasoning_content.get("reasoningText").unwrap_or(&content.reasoning_content);
        if let Some(text) = thought.get("text") {
            deltas.reasoning(append(&mut self.reasoning["text"], text));
        }
        if let Some(signature) = thought.get("signature") {
            append(&mut self.reasoning["text"], &Value::Null);
            append(&mut self.reasoning["signature"], signature);
        }
        self.redacted.extend(thought["redactedContent"].as_str().map(Into::into));

        if let Some(tool) = content.tool_use {
            let id = tool.tool_use_id.unwrap_or_default();
            let name = tool.name.unwrap_or_default();
            let call = self.call.get_or_insert_with(|| ToolCall::new(id, name, ""));
            self.is_hosted |= tool.kind.as_deref() == Some("server_tool_use");
            match tool.input.map_or("", RawValue::get) {
                fragment if fragment.starts_with('"') => call.arguments.push_str(&parse::<String>(fragment)?),
                whole => call.arguments.push_str(whole),
            }
        }
        match content.tool_result {
            Value::Object(fields) => self.hosted_result.extend(fields),
            Value::Array(more) => {
                if let Value::Array(own) = self.hosted_result.entry("content").or_insert(json!([])) {
                    own.extend(more);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_to(mut self, api: &str, parts: &mut Vec<Part>) {
        let native = |block| Part::Native(Native::new(api, block));
        let thought = text_of(&self.reasoning["text"]);
        parts.extend((!thought.is_empty()).then(|| Part::Reasoning(thought.into())));
        // The models that do not sign their reasoning refuse to be sent it.
        if !text_of(&self.reasoning["signature"]).is_empty() {
            parts.push(native(json!({"reasoningContent": {"reasoningText": self.reasoning}})));
        }
        if !self.redacted.is_empty() {
            parts.push(native(json!({"reasoningContent": {"redactedContent": join_base64(&self.redacted)}})));
        }
        parts.extend((!self.text.is_empty()).then_some(Part::Text(self.text)));
        parts.extend(self.citations.into_iter().map(Part::Citation));
        if let Some(mut call) = self.call {
            call.arguments = arguments_text(call.arguments);
            if !self.is_hosted {
                parts.push(Part::ToolCall(call));
            } else if let Ok(input) = serde_json::from_str::<Value>(&call.arguments) {
                let fields = json!({"toolUseId": call.id, "name": call.name, "input": input, "type": "server_tool_use"});
                parts.push(native(json!({"toolUse": fields})));
            }
        }
        if !self.hosted_result.is_empty() {
            self.hosted_result.entry("content").or_insert(json!([]));
            parts.push(native(json!({"toolResult": self.hosted_result})));
        }
    }
}

/// Each delta is padded on its own, so the pieces are joined as bytes.
fn join_base64(pieces: &[String]) -> String {
    match pieces.iter().map(|piece| BASE64_STANDARD.decode(piece)).collect::<Result<Vec<_>, _>>() {
        Ok(bytes) => BASE64_STANDARD.encode(bytes.concat()),
        Err(_) => pieces.concat(),
    }
}

fn citation(cited: &Value) -> Option<Citation> {
    let source = [&cited["location"]["web"]["url"], &cited["source"], &cited["title"]]
        .into_iter()
        .find_map(Value::as_str)?;
    let text = |value: &Value| value.as_str().map(Into::into);
    Some(Citation {
        source: source.into(),
        title: text(&cited["title"]),
        quote: text(&cited["sourceContent"][0]["text"]),
    })
}

impl ConverseDecoder {
    pub(super) fn new(api: &'static str) -> Self {
        Self { api, ..Self::default() }
    }

    fn add(&mut self, fields: Fields<'_>, deltas: &mut Deltas) -> Result<(), Failure> {
        let whole = fields.output.into_iter().flat_map(|output| output.message.content).enumerate();
        let index = fields.content_block_index.unwrap_or(0);
        for (index, content) in whole.chain(fields.start.or(fields.delta).map(|content| (index, content))) {
            self.blocks.entry(index).or_default().add(content, deltas)?;
        }
        self.stop_reason = fields.stop_reason.or(self.stop_reason.take());
        if let Some(counts) = fields.usage {
            self.counts = counts;
        }
        Ok(())
    }
}

impl Decoder for ConverseDecoder {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        let fields: Fields<'_> = parse(body)?;
        if fields.stop_reason.is_none() {
            return Err(bad_response(format!("the reply is not from Converse: {body}")));
        }
        self.add(fields, deltas)
    }

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if !matches!(event.name, "contentBlockStart" | "contentBlockDelta" | "messageStop" | "metadata") {
            return Ok(if event.name == "messageStart" { Flow::Progress } else { Flow::Idle });
        }
        self.add(parse(event.data)?, deltas)?;
        Ok(if event.name == "metadata" && self.stop_reason.is_some() { Flow::End } else { Flow::Progress })
    }

    fn finish(self: Box<Self>) -> Result<Reply, Failure> {
        let Self { api, blocks, stop_reason, counts } = *self;
        let input = [counts.input_tokens, counts.cache_read_input_tokens, counts.cache_write_input_tokens];
        let mut reply = Reply {
            finish: claude::finish(&stop_reason.ok_or_else(cut_off)?, None)?,
            usage: claude::usage(input, counts.output_tokens),
            ..Reply::default()
        };
        blocks.into_values().for_each(|block| block.add_to(api, &mut reply.parts));
        Ok(reply)
    }
}
