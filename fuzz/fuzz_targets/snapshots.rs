#![no_main]

use std::sync::LazyLock;

use agent_core::snapshot::Snapshot;

static FIXTURE: LazyLock<Snapshot> =
    LazyLock::new(|| include_str!("../../tests/fixtures/stored/snapshot-v1.json").parse().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(snapshot) = text.parse::<Snapshot>() else { return };
    assert!(snapshot.changes_since(&snapshot).changes().is_empty());
    let _ = (snapshot.changes_since(&FIXTURE).to_string(), FIXTURE.changes_since(&snapshot).to_string());
    assert!(snapshot.to_string().parse::<Snapshot>().is_ok());
});
