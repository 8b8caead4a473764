//! Loads public documents, and declares their tools in every dialect. No tool is called. The benchmark uses this too.

use std::fs;
use std::path::{Path, PathBuf};

use agent_core::model::{Declaration, Dialect};
use agent_tools::openapi::OpenApi;

/// The documents in and below `folder`, in order.
pub(crate) fn documents(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(documents(&path));
        } else if path.extension().is_some_and(|it| it == "json" || it == "yaml")
            && !path.ends_with("_index.json")
        {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// How many operations load and can be declared, and what is wrong with each of the others.
pub(crate) fn survey(path: &Path) -> (usize, Vec<String>) {
    let api = OpenApi::load(path).unwrap().base_url("http://127.0.0.1:9");
    let (catalog, skipped) = match api.catalog_and_skipped() {
        Ok(loaded) => loaded,
        Err(error) => return (0, vec![error.to_string()]),
    };
    drop(api);
    let mut faults: Vec<String> = skipped.iter().map(ToString::to_string).collect();
    for spec in catalog.specs() {
        let tool = [Declaration::new(spec.name(), spec.description(), spec.input_schema().clone())];
        let refusal = Dialect::ALL.iter().find_map(|dialect| dialect.declare(&tool).err());
        faults.extend(refusal.map(|error| format!("{}: {error}", path.display())));
    }
    (catalog.len() + skipped.len() - faults.len(), faults)
}
