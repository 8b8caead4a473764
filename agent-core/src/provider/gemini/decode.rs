//! A reply from generateContent. A whole one is read as a stream of one chunk.

use serde_json::json;

use crate::message::Citation;
use crate::model::Usage;
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Ending};
use crate::provider::wire::{Event, Failure, Raw, bad_response, odd_stream, refusal, unknown_ending};

/// Words in the reasons that a filter gives.
const FILTERS: [&str; 8] =
    ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "MODEL_ARMOR", "ESCALATION"];

#[derive(Default)]
pub(super) struct ContentDecoder {
    /// The last block if it is unsigned, which more of its kind continues, and whether it is a thought.
    open: Option<(usize, bool)>,
    citations: Vec<Citation>,
}

impl ContentDecoder {
    fn chunk(&mut self, json: &str, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        let [candidates, error, feedback, usage, id, model] = Raw::new(json).fields([
            "candidates",
            "error",
            "promptFeedback",
            "usageMetadata",
            "responseId",
            "modelVersion",
        ])?;
        if error.is_set() {
            return Err(Failure::reported(None, json));
        }
        let blocked = feedback.get("blockReason");
        if blocked.is_text() {
            return Err(refusal(&format!("the prompt was blocked ({})", blocked.label())));
        }
        out.identify(id, model);
        out.usage = counts(usage).unwrap_or(out.usage);
        let mut flow = Flow::Idle;
        candidates.each(|candidate| {
            let [index, content, reason, message, grounding] = candidate.fields([
                "index",
                "content",
                "finishReason",
                "finishMessage",
                "groundingMetadata",
            ])?;
            if flow == Flow::Begun || index.index()?.unwrap_or(0) != 0 {
                return Ok(());
            }
            flow = Flow::Begun;
            let [parts] = content.fields(["parts"])?;
            parts.each(|part| self.add_part(part, out))?;
            grounding.get("groundingChunks").each(|source| {
                let Some(citation) = source.get("web").citation("uri", "title", "text") else {
                    return Ok(());
                };
                self.citations.push(citation);
                out.allowance.spend(size_of::<Citation>() * 2)
            })?;
            ending(&reason.text()?, &message.label())?.into_iter().for_each(|ending| out.end(ending));
            Ok(())
        })?;
        Ok(flow)
    }

    /// A signature belongs to exactly the part that it came on, so a signed part is never merged.
    fn add_part(&mut self, part: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [text, thought, signature, call] =
            part.fields(["text", "thought", "thoughtSignature", "functionCall"])?;
        let is_thought = thought.is_true();
        let is_plain_text = text.is_set() && !signature.is_set() && !call.is_set();
        let text = text.text()?;
        let is_empty = part.json().trim_matches(['{', '}']).trim().is_empty();
        if is_empty || is_plain_text && text.is_empty() {
            return Ok(());
        }
        let block = match self.open.filter(|(_, kind)| is_plain_text && *kind == is_thought) {
            Some((block, _)) => block,
            None => out.push()?,
        };
        self.open = is_plain_text.then_some((block, is_thought));
        if is_thought { out.reasoning(block, &text) } else { out.text(block, &text) }?;

        if call.is_set() {
            let [id, name, arguments, more, pieces] =
                call.fields(["id", "name", "args", "willContinue", "partialArgs"])?;
            if more.is_true() || pieces.is_set() {
                return Err(odd_stream("it has a call in pieces, which was not asked for"));
            }
            out.start_call(block, None, &id.text()?, &name.text()?);
            out.arguments(block, &arguments.arguments()?, false)?;
        } else if !is_plain_text && (is_thought || text.trim().is_empty()) {
            // Neither reasoning nor blank text is sent back, so this goes as it came.
            return out.native(block, part);
        }
        if signature.is_set() {
            out.note(block, json!({"thoughtSignature": signature.text()?}))
        } else {
            Ok(())
        }
    }
}

/// `None` for the chunks that have no counts yet.
fn counts(usage: Raw<'_>) -> Option<Usage> {
    let names = [
        "promptTokenCount",
        "toolUsePromptTokenCount",
        "cachedContentTokenCount",
        "candidatesTokenCount",
        "thoughtsTokenCount",
    ];
    let fields = usage.fields(names).ok().filter(|fields| fields.iter().any(|field| field.is_set()))?;
    let [prompt, hosted, cached_tokens, answer, reasoning_tokens] =
        fields.map(|field| field.count().unwrap_or(0));
    let totals = Usage::new(prompt.saturating_add(hosted), answer.saturating_add(reasoning_tokens));
    Some(Usage { reasoning_tokens, cached_tokens, ..totals })
}

fn ending(reason: &str, message: &str) -> Result<Option<Ending>, Failure> {
    let explained = || if message.is_empty() { reason.into() } else { format!("{reason}: {message}") };
    match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => Ok(None),
        "STOP" => Ok(Some(Ending::Complete)),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Some(Ending::Length)),
        _ if FILTERS.iter().any(|filter| reason.contains(filter)) => Err(refusal(&explained())),
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
            Err(bad_response(format!("the model's output was unusable ({})", explained())).transient())
        }
        "MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS" | "PUP_LIMITED_DISABLED" => {
            Err(bad_response(format!("the model stopped early ({})", explained())))
        }
        _ => Err(unknown_ending(&explained())),
    }
}

impl Decoder for ContentDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        match self.chunk(body, out)? {
            Flow::Idle => Err(bad_response("the reply has no candidates in it")),
            _ => Ok(()),
        }
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        if event.is_foreign(&["error"]) { Ok(Flow::Idle) } else { self.chunk(event.data, out) }
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let last = out.push()?;
        self.citations.drain(..).try_for_each(|citation| out.cite(last, Some(citation)))
    }
}
