//! Saving and reading the file.

use std::fs;

use agent_core::snapshot::{self, Snapshot};
use agent_core::{Catalog, tool, tools};
use tempfile::TempDir;

const FIXTURE: &str = include_str!("../fixtures/stored/snapshot-v1.json");

/// Weigh the cargo.
#[tool(read_only)]
fn weigh() -> f64 {
    1.5
}

/// Load the cargo.
#[tool(after = weigh, confirmation, max_input = "1KiB")]
fn load(#[arg(default = 1)] crates: u8) -> impl serde::Serialize {
    crates
}

fn catalog() -> Catalog {
    tools![weigh, load]
}

#[test]
fn version_1_is_written_and_read_whatever_the_order_of_the_tools() {
    assert_eq!(catalog().snapshot().to_string(), FIXTURE.replace("\r\n", "\n"));
    assert_eq!(FIXTURE.parse::<Snapshot>().unwrap(), tools![load, weigh].snapshot());
}

#[test]
fn a_file_is_read_as_editors_save_it_and_not_rewritten_for_nothing() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tools.json");
    let minified = serde_json::from_str::<serde_json::Value>(FIXTURE).unwrap().to_string();
    for text in
        [format!("\u{feff}\n{FIXTURE}\n\n").replace('\n', "\r\n"), FIXTURE.replace("  ", "\t"), minified]
    {
        fs::write(&path, &text).unwrap();
        assert_eq!(snapshot::check(&catalog(), &path).unwrap().to_string(), "No changes.");
        assert_eq!(snapshot::update(&catalog(), &path).unwrap().changes(), []);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn any_other_file_is_refused_with_its_cause_and_kept() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tools.json");
    let utf16 = format!("\u{feff}{FIXTURE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (utf16, "UTF-8"),
        (b"[package]".to_vec(), "not a snapshot"),
        (br#"{"name": "app"}"#.to_vec(), "not a snapshot"),
        (br#"{"version": 999, "entries": {}}"#.to_vec(), "version 999"),
        (FIXTURE.replace("  \"tools\"", "<<<<<<< HEAD\n  \"tools\"").into(), "line 3"),
        (FIXTURE.replace("\"name\": \"load\"", "\"name\": \"weigh\"").into(), "`weigh` twice"),
        (FIXTURE.replace("read_only", "read_\\u001bonly").into(), "read_\\u{1b}only"),
        (FIXTURE[..200].into(), "EOF"),
        ("[".repeat(100_000).into(), "not a snapshot"),
    ] {
        fs::write(&path, &bytes).unwrap();
        for outcome in [snapshot::check(&catalog(), &path), snapshot::update(&catalog(), &path)] {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains("tools.json") && error.contains(cause), "{error}");
        }
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
    fs::File::create(&path).unwrap().set_len(65 << 20).unwrap();
    assert!(snapshot::check(&catalog(), &path).unwrap_err().to_string().contains("at most 64 MiB"));
}

#[test]
fn update_creates_the_file_and_then_accepts_a_breaking_change() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("new/tools.json");
    assert!(snapshot::check(&catalog(), &path).unwrap_err().to_string().contains("--update"));
    assert_eq!(snapshot::update(&catalog(), &path).unwrap().changes().len(), 2);
    let expected =
        "breaking    load: the tool was removed or renamed\n1 breaking, 0 compatible, 0 in the prompt only.";
    assert_eq!(snapshot::check(&tools![weigh], &path).unwrap().to_string(), expected);
    assert!(snapshot::update(&tools![weigh], &path).unwrap().is_breaking());
    assert_eq!(snapshot::check(&tools![weigh], &path).unwrap().changes(), []);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn the_helper_fails_on_a_breaking_change_unless_told_to_update() {
    // The variable belongs to the process, so this test runs itself again to set it.
    if let Ok(path) = std::env::var("SNAPSHOT_TEST_FILE") {
        return snapshot::assert_compatible(&tools![weigh], path);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, FIXTURE).unwrap();
    let run = |update| {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("the_helper_fails")
            .env("SNAPSHOT_TEST_FILE", file.path())
            .env("AGENT_UPDATE_SNAPSHOT", update)
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&output.stdout).contains("load: the tool was removed"),
        )
    };
    assert_eq!([run(""), run("1"), run("")], [(false, true), (true, false), (true, false)]);
}
