//! One reply, written in each API's own form, whole or streamed.

use serde_json::{Value, json};

use super::Api;
use super::server::Answer;

#[derive(Clone, Copy)]
pub enum Say<'a> {
    Text(&'a str),
    /// An id, a name and the text of the arguments.
    Call(&'a str, &'a str, &'a str),
    /// Reasoning and its signature.
    Thought(&'a str, &'a str),
    /// Reasoning that only the provider can read.
    Redacted(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The reason given for a plain answer, whether or not there are calls.
    Stop,
    Length,
    Refusal,
}

pub fn sse(data: &Value) -> Vec<u8> {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {data}\n\n").into()
}

/// A message of AWS's event stream. `kind` is `event` or `exception`.
pub fn frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    let header = |name: &str, value: &str| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let headers = [header(":message-type", kind), header(&format!(":{kind}-type"), name)].concat();
    let payload = payload.to_string().into_bytes();
    let mut bytes = [16 + headers.len() + payload.len(), headers.len()]
        .map(|length| (length as u32).to_be_bytes())
        .concat();
    for more in [Vec::new(), [headers, payload].concat()] {
        bytes.extend(more);
        let bit = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
        let crc = !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), bit));
        bytes.extend(crc.to_be_bytes());
    }
    bytes
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl Api {
    pub fn says(self, says: &[Say<'_>]) -> Answer {
        Answer::json(200, &self.whole(says, End::Stop))
    }

    pub fn answer(self, says: &[Say<'_>], end: End, streamed: bool) -> Answer {
        if streamed {
            Answer::chunks(self.events(says, end))
        } else {
            Answer::json(200, &self.whole(says, end))
        }
    }

    pub fn overload_event(self) -> Vec<u8> {
        match self {
            Self::Responses => {
                sse(&json!({"type": "error", "code": "server_is_overloaded", "message": "Overloaded"}))
            }
            Self::Chat => sse(&json!({"error": {"type": "server_error", "message": "Overloaded"}})),
            Self::Anthropic => {
                sse(&json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}))
            }
            Self::Gemini => {
                sse(&json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}}))
            }
            Self::Bedrock => {
                frame("exception", "serviceUnavailableException", &json!({"message": "Overloaded"}))
            }
        }
    }

    /// Something that keeps a connection open and says nothing.
    pub fn keep_alive(self) -> Vec<u8> {
        match self {
            Self::Bedrock => frame("event", "somethingNew", &json!({"delta": 1})),
            _ => b": waiting\n\nevent: ping\ndata: {\"type\": \"ping\"}\n\nevent: something_new\ndata: not JSON\n\n".into(),
        }
    }

    fn reason(self, end: End) -> &'static str {
        let reasons = match self {
            Self::Responses => ["", "max_output_tokens", "content_filter"],
            Self::Chat => ["stop", "length", "content_filter"],
            Self::Anthropic => ["end_turn", "max_tokens", "refusal"],
            Self::Gemini => ["STOP", "MAX_TOKENS", "SAFETY"],
            Self::Bedrock => ["end_turn", "max_tokens", "guardrail_intervened"],
        };
        reasons[end as usize]
    }

    fn block(self, say: Say<'_>) -> Value {
        let object = |text: &str| serde_json::from_str(text).unwrap_or(json!({}));
        match (self, say) {
            (Self::Responses, Say::Text(text)) => {
                json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
            }
            (Self::Responses, Say::Call(id, name, arguments)) => {
                json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments})
            }
            (Self::Responses, Say::Thought(text, signature)) => json!({
                "type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": text}], "encrypted_content": signature,
            }),
            (Self::Responses, Say::Redacted(data)) => {
                json!({"type": "reasoning", "id": "rs_2", "summary": [], "encrypted_content": data})
            }
            (Self::Chat, Say::Text(text)) => json!({"content": text}),
            (Self::Chat, Say::Call(id, name, arguments)) => {
                json!({"tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]})
            }
            (Self::Chat, Say::Thought(text, signature)) => {
                json!({"reasoning_details": [{"type": "reasoning.text", "text": text, "signature": signature}]})
            }
            (Self::Chat, Say::Redacted(data)) => {
                json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": data}]})
            }
            (Self::Anthropic, Say::Text(text)) => json!({"type": "text", "text": text}),
            (Self::Anthropic, Say::Call(id, name, input)) => {
                json!({"type": "tool_use", "id": id, "name": name, "input": object(input)})
            }
            (Self::Anthropic, Say::Thought(text, signature)) => {
                json!({"type": "thinking", "thinking": text, "signature": signature})
            }
            (Self::Anthropic, Say::Redacted(data)) => json!({"type": "redacted_thinking", "data": data}),
            (Self::Gemini | Self::Bedrock, Say::Text(text)) => json!({"text": text}),
            (Self::Gemini, Say::Call(id, name, args)) => {
                json!({"functionCall": {"id": id, "name": name, "args": object(args)}, "thoughtSignature": "Y2FsbA=="})
            }
            (Self::Gemini, Say::Thought(text, signature)) => {
                json!({"text": text, "thought": true, "thoughtSignature": signature})
            }
            (Self::Gemini, Say::Redacted(data)) => json!({"text": "", "thoughtSignature": data}),
            (Self::Bedrock, Say::Call(id, name, input)) => {
                json!({"toolUse": {"toolUseId": id, "name": name, "input": object(input)}})
            }
            (Self::Bedrock, Say::Thought(text, signature)) => {
                json!({"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}})
            }
            (Self::Bedrock, Say::Redacted(data)) => json!({"reasoningContent": {"redactedContent": data}}),
        }
    }

    /// A reply that cost 7 tokens of input and 3 of output.
    pub fn whole(self, says: &[Say<'_>], end: End) -> Value {
        let blocks: Vec<_> = says.iter().map(|say| self.block(*say)).collect();
        let reason = self.reason(end);
        let usage = json!({"input_tokens": 7, "output_tokens": 3});
        match self {
            Self::Responses if end == End::Stop => {
                json!({"status": "completed", "output": blocks, "usage": usage})
            }
            Self::Responses => {
                json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": blocks, "usage": usage})
            }
            Self::Chat => {
                let all = |key: &str| blocks.iter().filter_map(|block| block[key].get(0)).collect::<Vec<_>>();
                let content: String = blocks.iter().filter_map(|block| block["content"].as_str()).collect();
                let message = json!({"content": content, "tool_calls": all("tool_calls"), "reasoning_details": all("reasoning_details")});
                json!({"choices": [{"message": message, "finish_reason": reason}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})
            }
            Self::Anthropic => json!({"content": blocks, "stop_reason": reason, "usage": usage}),
            Self::Gemini => json!({
                "candidates": [{"content": {"parts": blocks}, "finishReason": reason}],
                "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3},
            }),
            Self::Bedrock => {
                json!({"output": {"message": {"content": blocks}}, "stopReason": reason, "usage": {"inputTokens": 7, "outputTokens": 3}})
            }
        }
    }

    /// The same reply as a stream. Texts come in halves, and the calls' fragments alternate.
    pub fn events(self, says: &[Say<'_>], end: End) -> Vec<Vec<u8>> {
        let mut body = Vec::new();
        let mut later = Vec::new();
        for (index, say) in says.iter().enumerate() {
            let mut events = self.fragments(index, *say);
            if matches!(say, Say::Call(..)) && self != Self::Gemini {
                later.extend(events.pop());
            }
            body.extend(events);
        }
        body.extend(later);
        let whole = self.whole(says, end);
        let reason = self.reason(end);
        let (head, tail) = match self {
            Self::Responses => {
                let done = |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
                body.extend(super::items(&whole["output"]).iter().enumerate().rev().map(done));
                let name = if end == End::Stop { "response.completed" } else { "response.incomplete" };
                (Some(json!({"type": "response.created"})), vec![json!({"type": name, "response": whole})])
            }
            Self::Chat => (
                None,
                vec![json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": whole["usage"]})],
            ),
            Self::Anthropic => (
                Some(
                    json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 7}}}),
                ),
                vec![
                    json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 3}}),
                    json!({"type": "message_stop"}),
                ],
            ),
            Self::Gemini => (
                None,
                vec![
                    json!({"candidates": [{"finishReason": reason}], "usageMetadata": whole["usageMetadata"]}),
                ],
            ),
            Self::Bedrock => (
                Some(json!(["messageStart", {"role": "assistant"}])),
                vec![
                    json!(["messageStop", {"stopReason": reason}]),
                    json!(["metadata", {"usage": whole["usage"]}]),
                ],
            ),
        };
        let write = |event: Value| {
            event[0].as_str().map_or_else(|| sse(&event), |name| frame("event", name, &event[1]))
        };
        let done = (self == Self::Chat).then(|| b"data: [DONE]\n\n".to_vec());
        head.into_iter().chain(body).chain(tail).map(write).chain(done).collect()
    }

    fn fragments(self, index: usize, say: Say<'_>) -> Vec<Value> {
        let wrap = |is_start: bool, inner: Value| match (self, is_start) {
            (Self::Responses, _) => inner,
            (Self::Chat, _) => json!({"choices": [{"delta": inner}]}),
            (Self::Gemini, _) => json!({"candidates": [{"content": {"parts": [inner]}}]}),
            (Self::Anthropic, true) => {
                json!({"type": "content_block_start", "index": index, "content_block": inner})
            }
            (Self::Anthropic, false) => {
                json!({"type": "content_block_delta", "index": index, "delta": inner})
            }
            (Self::Bedrock, true) => {
                json!(["contentBlockStart", {"contentBlockIndex": index, "start": inner}])
            }
            (Self::Bedrock, false) => {
                json!(["contentBlockDelta", {"contentBlockIndex": index, "delta": inner}])
            }
        };
        let split = |text, delta: &dyn Fn(&str) -> Value| halves(text).map(delta).to_vec();
        let (start, deltas) = match (self, say) {
            (Self::Responses, Say::Text(text)) => {
                (None, split(text, &|half| json!({"type": "response.output_text.delta", "delta": half})))
            }
            (Self::Responses, _) => {
                (None, vec![json!({"type": "response.output_item.added", "output_index": index})])
            }
            (Self::Anthropic, Say::Text(text)) => (
                Some(self.block(Say::Text(""))),
                split(text, &|half| json!({"type": "text_delta", "text": half})),
            ),
            (_, Say::Text(text)) => (None, split(text, &|half| self.block(Say::Text(half)))),
            (Self::Chat, Say::Call(id, name, arguments)) => (
                Some(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]})),
                split(
                    arguments,
                    &|half| json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}),
                ),
            ),
            (Self::Chat, Say::Thought(text, signature)) => {
                let [first, second] = halves(text);
                (Some(self.block(Say::Thought(first, ""))), vec![self.block(Say::Thought(second, signature))])
            }
            (Self::Anthropic, Say::Call(id, name, input)) => (
                Some(self.block(Say::Call(id, name, "{}"))),
                split(input, &|half| json!({"type": "input_json_delta", "partial_json": half})),
            ),
            (Self::Anthropic, Say::Thought(text, signature)) => {
                let mut deltas = split(text, &|half| json!({"type": "thinking_delta", "thinking": half}));
                deltas.push(json!({"type": "signature_delta", "signature": signature}));
                (Some(self.block(Say::Thought("", ""))), deltas)
            }
            (Self::Bedrock, Say::Call(id, name, input)) => (
                Some(json!({"toolUse": {"toolUseId": id, "name": name}})),
                split(input, &|half| json!({"toolUse": {"input": half}})),
            ),
            (Self::Bedrock, Say::Thought(text, signature)) => {
                let mut deltas = split(text, &|half| json!({"reasoningContent": {"text": half}}));
                deltas.push(json!({"reasoningContent": {"signature": signature}}));
                (None, deltas)
            }
            (Self::Bedrock, _) => (None, vec![self.block(say)]),
            _ => (Some(self.block(say)), Vec::new()),
        };
        start
            .map(|start| wrap(true, start))
            .into_iter()
            .chain(deltas.into_iter().map(|delta| wrap(false, delta)))
            .collect()
    }
}
