//! Imports point one way, as ARCHITECTURE.md draws them.

use std::path::{Path, PathBuf};

/// A module may use those before it.
const LAYERS: [&str; 23] = [
    "blocking",
    "id",
    "files",
    "version",
    "message",
    "schema",
    "arguments",
    "model",
    "local",
    "provider",
    "tool",
    "hook",
    "catalog",
    "snapshot",
    "run",
    "store",
    "agent",
    "people",
    "testing",
    "eval",
    "glue",
    "macros",
    "formats",
];

/// The same within `agent`.
const AGENT_LAYERS: [&str; 27] = [
    "error",
    "event",
    "deltas",
    "inbox",
    "telemetry",
    "history",
    "guarding",
    "jobs",
    "stream",
    "builtin",
    "model_hooks",
    "toolbox",
    "definition",
    "pricing",
    "builder",
    "env",
    "offer",
    "request",
    "recovery",
    "handle",
    "call",
    "driver",
    "sub_agent",
    "saving",
    "config",
    "run",
    "remote",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// Fails on a line of a layer that names one above it after any of `prefixes`.
fn check(folder: &str, layers: &[&str], prefixes: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    assert_eq!(root.read_dir().unwrap().count(), layers.len() + 1, "every module of {folder} has a layer");
    for (height, layer) in layers.iter().enumerate() {
        for (file, line) in lines_of_code(&root.join(layer)) {
            let is_named =
                |above: &&&str| prefixes.iter().any(|prefix| line.contains(&format!("{prefix}::{above}")));
            assert_eq!(layers[height + 1..].iter().find(is_named), None, "{} has: {line}", file.display());
        }
    }
}

fn lines_of_code(module: &Path) -> Vec<(PathBuf, String)> {
    let mut lines = Vec::new();
    for file in sources(module) {
        let text = std::fs::read_to_string(&file).unwrap();
        // A file's own tests are at its end, and may use anything.
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        lines.extend(code.map(|line| (file.clone(), line.to_owned())));
    }
    lines
}

#[test]
fn no_module_uses_one_above_it() {
    check("src", &LAYERS, &["crate"]);
}

#[test]
fn no_module_of_the_agent_uses_one_above_it() {
    check("src/agent", &AGENT_LAYERS, &["super", "crate::agent"]);
    // A name that `agent` re-exports would hide which module it is from.
    for (file, line) in lines_of_code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/agent")) {
        let mut paths =
            ["super::", "crate::agent::"].into_iter().filter_map(|prefix| Some(line.split_once(prefix)?.1));
        assert!(paths.all(|path| path.starts_with(char::is_lowercase)), "{} has: {line}", file.display());
    }
}
