//! One table of calls of the [harbour](crate::harbour)'s tools, with what has to come of each.

use serde_json::{Value, json};

pub enum Expected {
    Output(Value),
    /// The kind, and words that the message has.
    Error(&'static str, &'static [&'static str]),
}

/// The tool, its arguments, and what comes of them.
pub fn cases() -> Vec<(&'static str, String, Expected)> {
    use Expected::{Error, Output};
    let refused = |words| Error("invalid_input", words);
    let loaded = |changes: Value| {
        let mut all = json!({ "pallets": 5, "extra": null, "crates": null, "ports": null });
        all.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Output(all)
    };
    let deep = format!(r#"{{"pallets": 1, "ports": {}{}}}"#, "[".repeat(100), "]".repeat(100));
    let long = json!({ "text": "a".repeat(2000) }).to_string();
    let cases = [
        ("widths", r#"{"small": 300}"#, refused(&["small", "255", "300"])),
        ("widths", r#"{"small": -1}"#, refused(&["small", "-1"])),
        ("widths", r#"{"small": 255, "large": 18446744073709551615}"#, Output(json!([255, null, u64::MAX]))),
        ("widths", r#"{"small": 1, "large": 18446744073709551616}"#, refused(&["large"])),
        ("tide_now", "{}", Output(json!("high"))),
        ("tide_now", "", Output(json!("high"))),
        ("load", r#"{"pallets": "5"}"#, loaded(json!({}))),
        (
            "load",
            r#"{"pallets": 5.0, "extra": {"pallets": "6"}}"#,
            loaded(json!({ "extra": { "pallets": 6 } })),
        ),
        (
            "load",
            r#"{"pallets": 5, "crates": [{"pallets": "7"}]}"#,
            loaded(json!({ "crates": [{ "pallets": 7 }] })),
        ),
        ("load", r#"{"pallets": "five"}"#, refused(&["pallets", "an integer", "five"])),
        ("load", r#"{"pallets": 5.5}"#, refused(&["pallets", "5.5"])),
        (
            "load",
            r#"{"pallets": 5, "ports": "[\"Oslo\",\"Riga\"]"}"#,
            loaded(json!({ "ports": ["Oslo", "Riga"] })),
        ),
        (
            "load",
            r#"{"pallets": 5, "extra": "{\"pallets\": 6}"}"#,
            loaded(json!({ "extra": { "pallets": 6 } })),
        ),
        ("load", r#"{"pallets": 5, "extra": "{\"pallets\": 91}"}"#, refused(&["extra.pallets", "90"])),
        ("load", r#"{"pallets": 5, "ports": "[\"Oslo\""}"#, refused(&["ports"])),
        ("echo", r#"{"text": "[1]"}"#, Output(json!("[1]"))),
        ("berths", r#"{"limit": null, "page": null}"#, Output(json!([null, 3, null]))),
        ("load", r#"{"pallets": null}"#, refused(&["pallets", "null"])),
        ("berths", r#"{"limit": ""}"#, refused(&["limit", "leave it out"])),
        ("berths", r#"{"zone": "no"#, refused(&["not valid JSON"])),
        ("purge", r#"{"dryrun": true}"#, refused(&["dryrun", "dry_run"])),
        (
            "load",
            r#"{"pallets": 1, "extra": {"palets": 1}}"#,
            refused(&["extra.palets", "Did you mean pallets"]),
        ),
        ("panic_sync", "{}", Error("internal", &["Reference"])),
        ("panic_async", "{}", Error("internal", &["Reference"])),
        ("ledger", "{}", Error("internal", &["Reference"])),
        ("moor", "{}", Error("conflict", &["berth is occupied"])),
        (
            "load",
            r#"{"ports": [1], "crates": [{}]}"#,
            refused(&["pallets:", "ports[0]", "crates[0].pallets"]),
        ),
        ("purge", r#"{"dry_run": true, "dry_run": false}"#, refused(&["dry_run", "repeated"])),
        ("load", &deep, refused(&["nested"])),
        ("echo", &long, refused(&["1024"])),
        ("ratio", r#"{"a": 1, "b": 0}"#, Error("failed", &["not finite"])),
        ("ratio", r#"{"a": 1, "b": 2}"#, Output(json!([null, 0.5]))),
        ("release", r#"{"lot": 4}"#, Error("forbidden", &["did not run"])),
        ("release", r#"{"lot": 4, "pilot": "me"}"#, refused(&["pilot"])),
        ("hang", "{}", Error("interrupted", &["unknown"])),
        ("lod", "{}", Error("not_found", &["load"])),
    ];
    cases.into_iter().map(|(tool, arguments, expected)| (tool, arguments.to_owned(), expected)).collect()
}

/// `Ok` has the output, and `Err` the kind and the message.
pub type Seen = Result<Value, (String, String)>;

pub fn check(tool: &str, arguments: &str, expected: &Expected, seen: &Seen) {
    assert!(!format!("{seen:?}").contains("_marker"), "{tool}: hidden text was shown: {seen:?}");
    let is_right = match (expected, seen) {
        (Expected::Output(expected), Ok(output)) => output == expected,
        (Expected::Error(expected, words), Err((kind, message))) => {
            kind == expected && words.iter().all(|word| message.contains(word))
        }
        _ => false,
    };
    assert!(is_right, "{tool}({arguments}) gave {seen:?}");
}

/// For the result of `manifest`.
pub fn check_cut(seen: &Seen) {
    let text = seen.as_ref().unwrap().as_str().unwrap();
    assert!(text.len() <= 1000 && text.starts_with("港湾\n港湾") && text.contains("[cut: "), "{text}");
}
