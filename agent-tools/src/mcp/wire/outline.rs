//! Measures a message without building it, and finds its id even if the rest is not JSON.

use rmcp::model::RequestId;

/// The SDK's parser gives up at 128.
const DEEPEST: usize = 120;
/// Roughly what one parsed value takes in memory.
const VALUE_BYTES: usize = 100;
const LONGEST_ID: usize = 1024;

#[derive(Default)]
pub(in crate::mcp) struct Outline {
    pub(in crate::mcp) bytes: usize,
    pub(in crate::mcp) values: usize,
    pub(in crate::mcp) has_method: bool,
    /// It has a key of JSON-RPC, and so is no line of a log.
    is_message: bool,
    deepest: usize,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The key or the value that is being read in the outermost object.
    token: Vec<u8>,
    is_at_id: bool,
    id: Vec<u8>,
}

impl Outline {
    pub(in crate::mcp) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    /// What is too short to weigh so much is not read.
    pub(in crate::mcp) fn is_heavier(bytes: &[u8], weight: usize) -> bool {
        bytes.len() > weight / (1 + VALUE_BYTES) && Self::of(bytes).weight() > weight
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        let mut bytes = bytes.iter().copied();
        while let Some(byte) = self.next_of_note(&mut bytes) {
            if self.is_in_string {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                self.keep(byte);
                continue;
            }
            match byte {
                b'{' | b'[' => {
                    self.values += 1;
                    self.depth += 1;
                    self.deepest = self.deepest.max(self.depth);
                }
                b'}' | b']' => {
                    self.end_member();
                    self.depth = self.depth.saturating_sub(1);
                }
                b',' => {
                    self.values += 1;
                    self.end_member();
                }
                b':' if self.depth == 1 => self.end_key(),
                b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => {
                    self.is_in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    /// Most of a message is the text of inner strings, of which only the end matters.
    fn next_of_note(&self, bytes: &mut impl Iterator<Item = u8>) -> Option<u8> {
        if self.is_in_string && !self.is_escaped && self.depth != 1 {
            bytes.find(|byte| matches!(byte, b'"' | b'\\'))
        } else {
            bytes.next()
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() <= LONGEST_ID {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        let key = &self.token[..];
        self.is_at_id = key == br#""id""#;
        self.has_method |= key == br#""method""#;
        self.is_message |= matches!(key, br#""jsonrpc""# | br#""result""#);
        self.token.clear();
    }

    fn end_member(&mut self) {
        if self.depth == 1 {
            if std::mem::take(&mut self.is_at_id) {
                std::mem::swap(&mut self.id, &mut self.token);
            }
            self.token.clear();
        }
    }

    pub(in crate::mcp) fn id(&self) -> Option<RequestId> {
        serde_json::from_slice(&self.id).ok().filter(|_| self.is_message || self.has_method)
    }

    /// Roughly the memory that the message takes once it is parsed.
    pub(in crate::mcp) fn weight(&self) -> usize {
        self.bytes + self.values * VALUE_BYTES
    }

    /// Why the message is not to be parsed, if it is not.
    pub(in crate::mcp) fn excess(&self, most_values: usize) -> Option<String> {
        if self.deepest > DEEPEST {
            Some(format!("it is nested more than {DEEPEST} deep"))
        } else if self.values > most_values {
            Some(format!("it has more than {most_values} values"))
        } else if self.id.len() > LONGEST_ID {
            Some(format!("its id has more than {LONGEST_ID} bytes"))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_id_counts_however_the_bytes_are_split() {
        let text =
            br#"{"result": {"id": 1, "method": "\"id\":2,"}, "x": "\\", "id" : "a,}b", "y": [{"id": 3}]}"#;
        for size in [1, 7, text.len()] {
            let mut outline = Outline::default();
            text.chunks(size).for_each(|chunk| outline.feed(chunk));
            assert_eq!((outline.id(), outline.has_method), (Some(RequestId::String("a,}b".into())), false));
        }
        assert_eq!(Outline::of(br#"{"level": "info", "id": 4}"#).id(), None);
    }
}
