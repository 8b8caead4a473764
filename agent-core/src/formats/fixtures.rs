//! Finds each stored value in the fixtures, also inside databases.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::store::{SqliteStore, Store};

#[derive(Clone, Copy, Debug)]
pub(super) enum Format {
    Conversation,
    RunRecord,
    ConversationRecord,
    SegmentRecord,
    Recording,
    Snapshot,
    TemporalRun,
    TemporalCall,
    TemporalFacts,
    TemporalDecision,
    TemporalResult,
}

/// Each with the name of its file, which begins with what kind of file it is.
pub(super) async fn stored_values() -> Vec<(String, Format, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/stored");
    let mut all = Vec::new();
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy().into_owned();
        let json = || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap();
        let values = match name.split('-').next().unwrap() {
            "conversation" => vec![(Format::Conversation, json())],
            "recording" => vec![(Format::Recording, json())],
            "snapshot" => vec![(Format::Snapshot, json())],
            "store" => records(&path).await,
            "payloads" => payloads(&json()),
            _ => continue,
        };
        assert!(!values.is_empty(), "nothing was found in {name}");
        all.extend(values.into_iter().map(|(format, value)| (name.clone(), format, value)));
    }
    all
}

async fn records(database: &Path) -> Vec<(Format, Value)> {
    // Opening a store writes to it.
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("runs.db");
    fs::write(&copy, fs::read(database).unwrap()).unwrap();
    let store = SqliteStore::open(copy).unwrap();

    let mut found = Vec::new();
    for (prefix, format) in [
        ("run/", Format::RunRecord),
        ("conversation/", Format::ConversationRecord),
        ("history/", Format::SegmentRecord),
    ] {
        for log in store.list(prefix).await.unwrap() {
            for record in store.read(&log.key).await.unwrap() {
                let record: Value = serde_json::from_str(&record).unwrap();
                let catalogs = record["entry"]["began"]["setup"]["catalogs"].as_object();
                let snapshots = catalogs.into_iter().flat_map(|catalogs| catalogs.values());
                found.extend(snapshots.map(|snapshot| (Format::Snapshot, snapshot.clone())));
                found.push((format, record));
            }
        }
    }
    found
}

/// The outermost objects that have a version, told apart by their other keys.
fn payloads(value: &Value) -> Vec<(Format, Value)> {
    let formats = [
        ("state", Format::TemporalRun),
        ("order", Format::TemporalCall),
        ("facts", Format::TemporalFacts),
        ("decision", Format::TemporalDecision),
        ("outcome", Format::TemporalResult),
    ];
    match value {
        Value::Array(items) => items.iter().flat_map(payloads).collect(),
        Value::Object(fields) => {
            if let Some((_, format)) = formats.iter().find(|(key, _)| fields.contains_key(*key))
                && fields.contains_key("version")
            {
                return vec![(*format, value.clone())];
            }
            fields.values().flat_map(payloads).collect()
        }
        _ => Vec::new(),
    }
}
