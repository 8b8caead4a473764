//! Text to tokens and back, such that only the template can write a control marker.

use std::collections::HashMap;

use regex::Regex;
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::Fault;

/// Every marker starts with `<`, and none goes on with this noncharacter.
const GUARDED: &str = "<\u{FDD0}";

/// Disarms the markers in `text`. [`Vocabulary::encode`] reads the result as the original characters.
pub(crate) fn guard(text: &str) -> String {
    text.replace('<', GUARDED)
}

pub(crate) struct Vocabulary {
    /// Knows no markers. Its switch for special tokens would leave `<tool_call>` armed.
    tokenizer: Tokenizer,
    markers: HashMap<String, u32>,
    marker_texts: HashMap<u32, String>,
    any_marker: Regex,
    pub(crate) call_start: u32,
    pub(crate) call_end: u32,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

impl Vocabulary {
    /// Reads the text of a `tokenizer.json`.
    pub(crate) fn new(text: &str) -> Result<Self, Fault> {
        let mut json: serde_json::Map<_, _> = serde_json::from_str(text)?;
        let added =
            json.insert("added_tokens".into(), serde_json::json!([])).ok_or("it has no added_tokens")?;
        let mut added: Vec<AddedToken> = serde_json::from_value(added)?;
        if let Some(token) =
            added.iter().find(|token| token.content.len() < 2 || !token.content.starts_with('<'))
        {
            return Err(
                format!("the added token {:?} is not a marker of the form <..>", token.content).into()
            );
        }
        // Where one marker starts another, the longer has to win.
        added.sort_by_key(|token| std::cmp::Reverse(token.content.len()));
        let alternatives: Vec<_> = added.iter().map(|token| regex::escape(&token.content)).collect();
        let markers: HashMap<_, _> = added.iter().map(|token| (token.content.clone(), token.id)).collect();
        let id = |marker| markers.get(marker).copied().ok_or_else(|| format!("it has no {marker} token"));

        let mut tokenizer = Tokenizer::from_bytes(serde_json::to_vec(&json)?)?;
        // A fine-tuned checkpoint often still carries the settings of its training batches.
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(Self {
            tokenizer,
            call_start: id("<tool_call>")?,
            call_end: id("</tool_call>")?,
            any_marker: Regex::new(&alternatives.join("|"))?,
            marker_texts: added.into_iter().map(|token| (token.id, token.content)).collect(),
            markers,
        })
    }

    /// Markers become their tokens, and [guarded](guard) ones are spelled out.
    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u32>, Fault> {
        let mut markers = self.any_marker.find_iter(text);
        let mut tokens = Vec::new();
        for plain in self.any_marker.split(text) {
            tokens.extend(self.tokenizer.encode_fast(plain.replace(GUARDED, "<"), false)?.get_ids());
            tokens.extend(markers.next().and_then(|marker| self.markers.get(marker.as_str())));
        }
        Ok(tokens)
    }

    /// The text of `tokens`, which ends in U+FFFD if they stop inside a character.
    pub(crate) fn decode(&self, tokens: &[u32]) -> Result<String, Fault> {
        let is_plain = |token: &u32| !self.marker_texts.contains_key(token);
        tokens
            .chunk_by(|left, right| is_plain(left) && is_plain(right))
            .map(|run| match self.marker_texts.get(&run[0]) {
                Some(marker) => Ok(marker.clone()),
                None => self.tokenizer.decode(run, false),
            })
            .collect()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;
    use tokenizers::pre_tokenizers::byte_level::ByteLevel;

    use super::*;

    const MARKERS: [&str; 3] = ["<tool_call>", "</tool_call>", "<|end_of_text|>"];

    /// One token for each byte, then the markers.
    pub(crate) fn bytewise() -> Vocabulary {
        let bytes: HashMap<_, _> = ByteLevel::alphabet().into_iter().zip(0..).collect();
        let added: Vec<_> =
            MARKERS.iter().zip(256..).map(|(text, id)| json!({"id": id, "content": text})).collect();
        let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
        let file = json!({
            "added_tokens": added,
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {"type": "BPE", "vocab": bytes, "merges": []},
        });
        Vocabulary::new(&file.to_string()).unwrap()
    }

    #[test]
    fn only_unguarded_markers_become_tokens_and_no_text_is_lost() {
        let vocabulary = bytewise();
        let pieces = [&MARKERS[..], &["<", "\u{FDD0}", "tool_call>", "/", "é", " ", "\n"]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..random.usize(..8)).map(|_| *random.choice(&pieces).unwrap()).collect();
            let tokens = vocabulary.encode(&format!("<tool_call>{}</tool_call>", guard(&text))).unwrap();
            let markers: Vec<_> = tokens.iter().copied().filter(|&token| token >= 256).collect();
            assert_eq!(markers, [256, 257], "{text:?}");
            assert_eq!(vocabulary.decode(&tokens).unwrap(), format!("<tool_call>{text}</tool_call>"));
        }
    }
}
