//! Files with one JSON object a line.

use std::path::Path;

use anyhow::Context;
use serde::de::DeserializeOwned;

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))
}

/// Gives each object in the `text` of a file to `take`, and says on which line a fault is.
pub fn parse<T: DeserializeOwned>(
    path: &Path,
    text: &str,
    mut take: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    agent_text::json_lines(text).try_for_each(|(number, line)| {
        let object = serde_json::from_str(line).map_err(anyhow::Error::from);
        object.and_then(&mut take).with_context(|| format!("cannot use line {number} of {path:?}"))
    })
}
