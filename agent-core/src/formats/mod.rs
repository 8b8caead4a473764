//! Holds the stored types to the files in `tests/fixtures/stored`, both ways.
//!
//! Each stored value has to be written back as it was read, so no field can go, be renamed or be added
//! in silence. And every field and variant of the types has to be in some file, so none is unguarded.

mod census;
mod fixtures;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::census::Census;
use self::fixtures::{Format, stored_values};
use crate::agent::remote::{DecisionUpdate, Facts, Job, Machine, ResultUpdate};
use crate::run::Conversation;
use crate::snapshot::{Contract, Stored};
use crate::store::{ConversationEntry, Record, RunEntry, SegmentEntry};
use crate::testing::Recording;

/// Reads `value` as its format's type, and writes it again.
fn rewritten(format: Format, value: &Value, census: &Census) -> serde_json::Result<Value> {
    fn through<T: Serialize + DeserializeOwned>(value: &Value, census: &Census) -> serde_json::Result<Value> {
        serde_json::to_value(census.read::<T>(value)?)
    }
    match format {
        Format::Conversation => through::<Conversation>(value, census),
        Format::RunRecord => through::<Record<RunEntry<'_>>>(value, census),
        Format::ConversationRecord => through::<Record<ConversationEntry<'_>>>(value, census),
        Format::SegmentRecord => through::<Record<SegmentEntry<'_>>>(value, census),
        Format::Recording => through::<Recording>(value, census),
        Format::Snapshot => through::<Stored<Contract>>(value, census),
        Format::TemporalRun => through::<Machine>(value, census),
        Format::TemporalCall => through::<Job>(value, census),
        Format::TemporalFacts => through::<Facts>(value, census),
        Format::TemporalDecision => through::<DecisionUpdate>(value, census),
        Format::TemporalResult => through::<ResultUpdate>(value, census),
    }
}

fn has_all_of(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| has_all_of(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| has_all_of(whole, part))
        }
        _ => whole == part,
    }
}

#[tokio::test]
async fn every_stored_value_is_written_back_as_it_was_read() {
    for (file, format, value) in stored_values().await {
        match rewritten(format, &value, &Census::default()) {
            Ok(again) if again == value => {}
            // Its calls lack two fields of version 1, which have defaults.
            Ok(again) if file == "store-v1.db" && has_all_of(&again, &value) => {}
            Ok(again) => panic!("{file} has\n{value}\nwhich is now written as\n{again}"),
            Err(error) => panic!("{file} has\n{value}\nwhich can no longer be read: {error}"),
        }
    }
}

#[tokio::test]
async fn every_field_and_variant_is_in_a_fixture() {
    let census = Census::default();
    for (_, format, value) in stored_values().await {
        let _ = rewritten(format, &value, &census);
    }
    // That a run is unfinished is told from what its log lacks.
    let never_stored = ["Stop.unfinished"];
    assert_eq!(
        census.unseen(),
        never_stored,
        "the others need a new version and a new fixture: see CONTRIBUTING.md"
    );
}

#[tokio::test]
async fn a_value_has_version_1_exactly_if_the_first_release_knew_all_that_is_in_it() {
    let values = stored_values().await;
    let first_release = Census::default();
    for (_, format, value) in values.iter().filter(|(file, ..)| file.contains("-v1")) {
        rewritten(*format, value, &first_release).unwrap();
    }
    for (file, format, value) in &values {
        let own = Census::default();
        rewritten(*format, value, &own).unwrap();
        let new: Vec<_> = own.seen().difference(&first_release.seen()).cloned().collect();
        assert_eq!(value["version"] == 1, new.is_empty(), "{file} has {new:?} in\n{value}");
    }
}

#[tokio::test]
async fn every_format_refuses_a_newer_version_before_it_reads_anything_else() {
    for (_, format, _) in stored_values().await {
        let newer = json!({"version": 999, "state": 0, "messages": 0, "entry": 0, "unheard_of": 0});
        let error = rewritten(format, &newer, &Census::default()).unwrap_err().to_string();
        assert!(error.contains("version 999") && error.contains("newer release"), "{format:?}: {error}");
    }
}
