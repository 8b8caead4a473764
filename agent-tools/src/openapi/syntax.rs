//! Reads JSON or YAML, within limits of size and nesting.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::UTF_8;
use serde_json::Value;
use serde_saphyr::options::NonFiniteFloatPolicy;

use super::tree::Tree;

/// For all the files of a document. Microsoft Graph's beta, the largest that is known, has 47 MB.
const MOST_BYTES: usize = 128 << 20;
/// In YAML, with every alias written out. GitHub's document has half a million.
const MOST_VALUES: usize = 8_000_000;
/// What the aliases of one file may add, counted in values and the ends of lists and maps.
const MOST_REPEATED: usize = 1_000_000;
/// As serde_json has it.
const MOST_LEVELS: usize = 128;
/// The YAML parser recurses, and its frames are large in a debug build. Only touched pages take memory.
const YAML_STACK_BYTES: usize = 32 << 20;

/// Keeps count of what the files of one document have used.
pub(super) struct Reader {
    bytes_left: usize,
}

impl Reader {
    pub(super) fn new() -> Self {
        Self { bytes_left: MOST_BYTES }
    }

    pub(super) fn file(&mut self, path: &Path) -> Result<Tree, String> {
        let unreadable = |error| format!("it cannot be read: {error}");
        let metadata = path.metadata().map_err(unreadable)?;
        // Opening a pipe would wait for a writer.
        if !metadata.is_file() {
            return Err("it is not a file".into());
        }
        if metadata.len() > self.bytes_left as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        let file = File::open(path).map_err(unreadable)?;
        file.take(self.bytes_left as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed {
            let line = 1 + text.chars().take_while(|c| *c != '\u{FFFD}').filter(|c| *c == '\n').count();
            return Err(format!("line {line} is not {}", encoding.name()));
        }
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        self.text(&text, extension == "yaml" || extension == "yml")
    }

    /// Unless it is known to be YAML, text that begins with a brace is held to JSON's rules.
    pub(super) fn text(&mut self, text: &str, is_yaml: bool) -> Result<Tree, String> {
        let is_first = self.bytes_left == MOST_BYTES;
        self.bytes_left = self.bytes_left.checked_sub(text.len()).ok_or_else(too_large)?;
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        if !is_yaml && text.trim_start().starts_with('{') {
            // Another file may be one schema, whose `definitions` are not those of a document.
            let tree =
                if is_first { Tree::sparse(text) } else { serde_json::from_str(text).map(Tree::whole) };
            return tree.map_err(|error| format!("it is not valid JSON: {error}"));
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(YAML_STACK_BYTES);
            let parsing = thread.spawn_scoped(scope, || yaml(text)).map_err(|error| error.to_string())?;
            parsing.join().map_err(|_| "the YAML parser panicked")?.map(Tree::whole)
        })
    }
}

fn too_large() -> String {
    format!("the document is over the limit of {} MiB", MOST_BYTES >> 20)
}

fn yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        // Otherwise Norway's `NO` would be false, and the postcode `01234` a number.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        // A reference can name any file of the folder, whose lines an error should not show.
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_REPEATED },
        budget: serde_saphyr::budget! {
            max_nodes: MOST_VALUES,
            max_events: 2 * MOST_VALUES,
            max_depth: MOST_LEVELS,
            max_total_scalar_bytes: MOST_BYTES,
            max_aliases: MOST_REPEATED,
            max_anchors: MOST_REPEATED,
            max_merge_keys: MOST_REPEATED,
            // Sound documents use one anchor for the same reply of every operation.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        // The plain message advises on options that only this code can set.
        format!("its YAML is refused: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
    })
}
