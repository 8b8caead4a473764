//! Imports point one way, as ARCHITECTURE.md draws them.

use std::path::{Path, PathBuf};

/// A module may use those before it.
const LAYERS: [&str; 20] = [
    "blocking",
    "id",
    "version",
    "message",
    "schema",
    "arguments",
    "model",
    "local",
    "provider",
    "tool",
    "catalog",
    "snapshot",
    "run",
    "store",
    "agent",
    "people",
    "testing",
    "glue",
    "macros",
    "formats",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(root.read_dir().unwrap().count(), LAYERS.len() + 1, "every module but lib.rs has a layer");
    for (height, layer) in LAYERS.iter().enumerate() {
        for file in sources(&root.join(layer)) {
            let text = std::fs::read_to_string(&file).unwrap();
            // A file's own tests are at its end, and may use anything.
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
                let above =
                    LAYERS[height + 1..].iter().find(|above| line.contains(&format!("crate::{above}::")));
                assert_eq!(above, None, "{} has: {line}", file.display());
            }
        }
    }
}
