//! Turns generated tokens into text and calls.

use std::mem;

use crate::vocabulary::Vocabulary;
use crate::{Fault, Part, call};

/// A reply in the making. What it passes to `emit` adds up to the text of its parts.
pub(crate) struct Output<'a> {
    vocabulary: &'a Vocabulary,
    stop_sequences: &'a [String],
    emit: &'a dyn Fn(&str),
    parts: Vec<Part>,
    /// Tokens that end inside a character.
    undecoded: Vec<u32>,
    /// The text or the call being written.
    current: String,
    /// How many bytes of `current` were emitted.
    emitted: usize,
    in_call: bool,
    stopped: bool,
}

impl<'a> Output<'a> {
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        stop_sequences: &'a [String],
        emit: &'a dyn Fn(&str),
    ) -> Self {
        Self {
            vocabulary,
            stop_sequences,
            emit,
            parts: Vec::new(),
            undecoded: Vec::new(),
            current: String::new(),
            emitted: 0,
            in_call: false,
            stopped: false,
        }
    }

    /// Whether the text has reached a stop sequence. They do not apply inside a call.
    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub(crate) fn push(&mut self, token: u32) -> Result<(), Fault> {
        if token == self.vocabulary.call_start {
            self.end_part(true)?;
            self.in_call = !self.stopped;
        } else if token != self.vocabulary.call_end {
            self.undecoded.push(token);
            let text = self.vocabulary.decode(&self.undecoded)?;
            if !text.ends_with(char::REPLACEMENT_CHARACTER) {
                self.append(&text);
            }
        } else if self.in_call {
            self.end_part(false)?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Vec<Part>, Fault> {
        self.end_part(false)?;
        Ok(self.parts)
    }

    fn append(&mut self, text: &str) {
        self.undecoded.clear();
        self.current.push_str(text);
        if self.in_call {
            return;
        }
        let pending = &self.current[self.emitted..];
        let stops = || self.stop_sequences.iter().filter(|stop| !stop.is_empty());
        if let Some(at) = stops().filter_map(|stop| pending.find(stop.as_str())).min() {
            self.current.truncate(self.emitted + at);
            self.stopped = true;
            return;
        }
        // Held back: what may grow into a stop sequence, and space that may turn out to precede a call.
        let mut starts = pending.char_indices().map(|(at, _)| at);
        let undecided = starts.find(|&at| stops().any(|stop| stop.starts_with(&pending[at..])));
        let certain = pending[..undecided.unwrap_or(pending.len())].trim_end();
        if !certain.is_empty() {
            (self.emit)(certain);
            self.emitted += certain.len();
        }
    }

    fn end_part(&mut self, before_call: bool) -> Result<(), Fault> {
        let rest = self.vocabulary.decode(&self.undecoded)?;
        self.append(rest.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(&rest));
        let mut text = mem::take(&mut self.current);
        let emitted = mem::take(&mut self.emitted);
        if mem::take(&mut self.in_call) {
            self.parts.push(Part::Call(call::parse(&text)));
        } else if !text.trim().is_empty() {
            if before_call {
                // The template puts the line break back.
                text.truncate(text.trim_end().len());
            }
            if emitted < text.len() {
                (self.emit)(&text[emitted..]);
            }
            self.parts.push(Part::Text(text));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::Call;
    use crate::vocabulary::tests::bytewise;

    const CALL: &str = "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"a\": \"é\"}}\n</tool_call>";

    fn call() -> Part {
        Part::Call(Call::new("f", r#"{"a": "é"}"#))
    }

    fn text(text: &str) -> Part {
        Part::Text(text.into())
    }

    /// Also checks that the deltas add up to the reply's text.
    fn read(vocabulary: &Vocabulary, tokens: &[u32], stops: &[String]) -> Vec<Part> {
        let streamed = RefCell::new(String::new());
        let emit = |delta: &str| streamed.borrow_mut().push_str(delta);
        let mut output = Output::new(vocabulary, stops, &emit);
        for &token in tokens {
            output.push(token).unwrap();
            if output.is_stopped() {
                break;
            }
        }
        let parts = output.finish().unwrap();
        assert_eq!(text_of(&parts), streamed.take());
        parts
    }

    fn text_of(parts: &[Part]) -> String {
        parts.iter().map(|part| if let Part::Text(text) = part { text.as_str() } else { "" }).collect()
    }

    fn parts(written: &str, stops: &[&str]) -> Vec<Part> {
        let vocabulary = bytewise();
        let stops: Vec<_> = stops.iter().map(ToString::to_string).collect();
        read(&vocabulary, &vocabulary.encode(written).unwrap(), &stops)
    }

    #[test]
    fn calls_are_split_from_text() {
        assert_eq!(parts(&format!("Wait 🙂\n{CALL}\n{CALL}\n"), &[]), [text("Wait 🙂"), call(), call()]);
        assert_eq!(parts("a</tool_call> b\n", &[]), [text("a b\n")]);
        assert_eq!(parts(&CALL.replace("</tool_call>", "").repeat(2), &[]), [call(), call()]);
    }

    #[test]
    fn a_stop_sequence_ends_text_but_not_a_call() {
        assert_eq!(parts("one EN two END three", &["END", ""]), [text("one EN two ")]);
        assert_eq!(parts("one EN", &["END"]), [text("one EN")]);
        assert_eq!(parts(CALL, &["name"]), [call()]);
    }

    #[test]
    fn half_a_character_is_dropped() {
        let vocabulary = bytewise();
        let tokens = vocabulary.encode("a🙂").unwrap();
        assert_eq!(read(&vocabulary, &tokens[..3], &[]), [text("a")]);
    }

    #[test]
    fn any_tokens_stream_the_text_of_their_reply_without_markup() {
        let vocabulary = bytewise();
        let alphabet = vocabulary.encode("ab \n🙂é<tool_call></tool_call>").unwrap();
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let tokens: Vec<_> =
                (0..random.usize(..20)).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let text = text_of(&read(&vocabulary, &tokens, &["a b".into(), "\né".into()]));
            assert!(!text.contains("tool_call"), "{text:?}");
        }
    }
}
