//! A reply from the Responses API. A stream repeats each item whole when it is done, so deltas are
//! only passed on.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::API;
use crate::message::{Citation, Native, Part, ToolCall};
use crate::model::{Finish, Reply};
use crate::provider::openai::Counts;
use crate::provider::wire::{
    Decoder, Deltas, Event, Failure, Flow, Note, arguments_text, bad_response, cut_off, members, parse,
    parse_or_default, refusal, text_of,
};

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// The finished items, each with its place in the output.
    items: Vec<(Option<u64>, Value)>,
    has_streamed_text: bool,
    reply: Option<Reply>,
}

/// The fields are read only once the type is known, since an unknown event may use them otherwise.
#[derive(Deserialize)]
struct StreamEvent<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<std::borrow::Cow<'a, str>>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    output_index: Option<&'a RawValue>,
    summary_index: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response<'a> {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    incomplete_details: Option<Value>,
    output: Option<Vec<Value>>,
    usage: Option<Counts>,
}

impl ResponsesDecoder {
    fn end(&mut self, json: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        let response: Response<'_> = parse(json)?;
        if let Some(error) = response.error {
            return Err(Failure::reported(None, error.get()));
        }
        let reason = response.incomplete_details.unwrap_or_default();
        let finish = match response.status.as_deref() {
            Some("incomplete") if reason["reason"] == "content_filter" => {
                return Err(refusal("a content filter stopped the reply"));
            }
            Some("incomplete") => Finish::Length,
            None if response.output.is_none() && self.items.is_empty() => {
                return Err(bad_response("the reply has no output in it"));
            }
            None | Some("completed") => Finish::Complete,
            Some(other) => return Err(bad_response(format!("the response ended as {other:?}"))),
        };
        let mut items = response.output.unwrap_or_default();
        if self.items.len() >= items.len() {
            self.items.sort_by_key(|(index, _)| *index);
            items = self.items.drain(..).map(|(_, item)| item).collect();
        }
        let usage = response.usage.map(Into::into).unwrap_or_default();
        let mut reply = Reply { parts: Vec::new(), finish, usage, id: response.id, model: response.model };
        items.into_iter().try_for_each(|item| add_item(&mut reply, item))?;
        if !self.has_streamed_text {
            deltas.whole(&reply.parts);
        }
        self.reply = Some(reply);
        Ok(())
    }
}

fn add_item(reply: &mut Reply, mut item: Value) -> Result<(), Failure> {
    let parts = &mut reply.parts;
    // An item that followed reasoning has to come back under its id, or the reasoning is refused.
    let note = |note: Note, names: &[&str]| {
        let present = |name: &&str| Some(((*name).to_owned(), item[*name].as_str()?.into()));
        let fields: Map<_, _> = names.iter().filter_map(present).collect();
        fields.contains_key("id").then(|| note.part(API, fields.into()))
    };
    match text_of(&item["type"]) {
        "message" => {
            let content = members(&item["content"]);
            if let Some(reason) = content.iter().find_map(|part| part["refusal"].as_str()) {
                return Err(refusal(reason));
            }
            parts.extend(note(Note::ForText, &["id", "phase"]));
            parts.push(Part::Text(content.iter().map(|part| text_of(&part["text"])).collect()));
            for cited in content.iter().flat_map(|part| members(&part["annotations"])) {
                let citation = Citation::read(cited, "url", "title", "quote");
                parts.extend(
                    citation
                        .or_else(|| Citation::read(cited, "file_id", "filename", "quote"))
                        .map(Part::Citation),
                );
            }
        }
        "function_call" => {
            let arguments =
                item["arguments"].as_str().map_or_else(|| item["arguments"].to_string(), Into::into);
            parts.extend(note(Note::ForCall, &["id"]));
            let call =
                ToolCall::new(text_of(&item["call_id"]), text_of(&item["name"]), arguments_text(arguments));
            parts.push(Part::ToolCall(call));
        }
        kind => {
            if kind == "reasoning" {
                let texts = members(&item["summary"]).iter().chain(members(&item["content"]));
                let text = texts.map(|part| text_of(&part["text"])).collect::<Vec<_>>().join("\n\n");
                parts.extend((!text.is_empty()).then_some(Part::Reasoning(text)));
            }
            // A search lists kinds of source that the API does not take back.
            if let Some(Value::Object(action)) = item.get_mut("action") {
                action.shift_remove("sources");
            }
            parts.push(Part::Native(Native::new(API, item)));
        }
    }
    Ok(())
}

impl Decoder for ResponsesDecoder {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        self.end(body, deltas)
    }

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if event.is_foreign(&["response.", "error"]) {
            return Ok(Flow::Idle);
        }
        let fields: StreamEvent<'_> = parse(event.data)?;
        match fields.kind.as_deref().unwrap_or(event.name) {
            "response.output_text.delta" => {
                self.has_streamed_text = true;
                deltas.text(&parse_or_default::<String>(fields.delta)?);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                self.has_streamed_text = true;
                deltas.reasoning(&parse_or_default::<String>(fields.delta)?);
            }
            "response.reasoning_summary_part.added" if parse_or_default::<u64>(fields.summary_index)? > 0 => {
                deltas.reasoning("\n\n");
            }
            "response.output_item.done" => {
                self.items.push((parse_or_default(fields.output_index)?, parse_or_default(fields.item)?));
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.end(fields.response.ok_or_else(cut_off)?.get(), deltas)?;
                return Ok(Flow::End);
            }
            "error" => return Err(Failure::reported(None, event.data)),
            "" if fields.error.is_some() => return Err(Failure::reported(None, event.data)),
            kind if !kind.starts_with("response.") => return Ok(Flow::Idle),
            _ => {}
        }
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>) -> Result<Reply, Failure> {
        self.reply.ok_or_else(cut_off)
    }
}
