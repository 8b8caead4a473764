//! One table of calls of the [harbour](crate::harbour)'s tools, with what has to come of each.

use serde_json::{Value, json};

pub enum Expected {
    Output(Value),
    /// The kind, and words that the message has.
    Error(&'static str, &'static [&'static str]),
}

/// The label, the tool, its arguments, and what comes of them.
pub fn cases() -> Vec<(&'static str, &'static str, String, Expected)> {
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
        ("P10", "widths", r#"{"small": 300}"#, refused(&["small", "255", "300"])),
        ("P10", "widths", r#"{"small": -1}"#, refused(&["small", "-1"])),
        (
            "P10",
            "widths",
            r#"{"small": 255, "large": 18446744073709551615}"#,
            Output(json!([255, null, u64::MAX])),
        ),
        ("P10", "widths", r#"{"small": 1, "large": 18446744073709551616}"#, refused(&["large"])),
        ("P11", "tide_now", "{}", Output(json!("high"))),
        ("P11", "tide_now", "", Output(json!("high"))),
        ("P15", "load", r#"{"pallets": "5"}"#, loaded(json!({}))),
        (
            "P15",
            "load",
            r#"{"pallets": 5.0, "extra": {"pallets": "6"}}"#,
            loaded(json!({ "extra": { "pallets": 6 } })),
        ),
        (
            "P15",
            "load",
            r#"{"pallets": 5, "crates": [{"pallets": "7"}]}"#,
            loaded(json!({ "crates": [{ "pallets": 7 }] })),
        ),
        ("P15", "load", r#"{"pallets": "five"}"#, refused(&["pallets", "an integer", "five"])),
        ("P15", "load", r#"{"pallets": 5.5}"#, refused(&["pallets", "5.5"])),
        (
            "P16",
            "load",
            r#"{"pallets": 5, "ports": "[\"Oslo\",\"Riga\"]"}"#,
            loaded(json!({ "ports": ["Oslo", "Riga"] })),
        ),
        (
            "P16",
            "load",
            r#"{"pallets": 5, "extra": "{\"pallets\": 6}"}"#,
            loaded(json!({ "extra": { "pallets": 6 } })),
        ),
        ("P16", "load", r#"{"pallets": 5, "extra": "{\"pallets\": 91}"}"#, refused(&["extra.pallets", "90"])),
        ("P16", "load", r#"{"pallets": 5, "ports": "[\"Oslo\""}"#, refused(&["ports"])),
        ("P16", "echo", r#"{"text": "[1]"}"#, Output(json!("[1]"))),
        ("P17", "berths", r#"{"limit": null, "page": null}"#, Output(json!([null, 3, null]))),
        ("P17", "load", r#"{"pallets": null}"#, refused(&["pallets", "null"])),
        ("P18", "berths", r#"{"limit": ""}"#, refused(&["limit", "leave it out"])),
        ("P19", "berths", r#"{"zone": "no"#, refused(&["not valid JSON"])),
        ("P20", "purge", r#"{"dryrun": true}"#, refused(&["dryrun", "dry_run"])),
        (
            "P20",
            "load",
            r#"{"pallets": 1, "extra": {"palets": 1}}"#,
            refused(&["extra.palets", "Did you mean pallets"]),
        ),
        ("P21", "panic_sync", "{}", Error("internal", &["Reference"])),
        ("P21", "panic_async", "{}", Error("internal", &["Reference"])),
        ("P22", "ledger", "{}", Error("internal", &["Reference"])),
        ("P22", "moor", "{}", Error("conflict", &["berth is occupied"])),
        (
            "every fault",
            "load",
            r#"{"ports": [1], "crates": [{}]}"#,
            refused(&["pallets:", "ports[0]", "crates[0].pallets"]),
        ),
        (
            "repeated key",
            "purge",
            r#"{"dry_run": true, "dry_run": false}"#,
            refused(&["dry_run", "repeated"]),
        ),
        ("too deep", "load", &deep, refused(&["nested"])),
        ("too large", "echo", &long, refused(&["1024"])),
        ("not finite", "ratio", r#"{"a": 1, "b": 0}"#, Error("failed", &["not finite"])),
        ("finite", "ratio", r#"{"a": 1, "b": 2}"#, Output(json!([null, 0.5]))),
        ("no approval", "release", r#"{"lot": 4}"#, Error("forbidden", &["did not run"])),
        ("no trusted input", "release", r#"{"lot": 4, "pilot": "me"}"#, refused(&["pilot"])),
        ("hung write", "hang", "{}", Error("interrupted", &["unknown"])),
        ("unknown tool", "lod", "{}", Error("not_found", &["load"])),
    ];
    cases
        .into_iter()
        .map(|(label, tool, arguments, expected)| (label, tool, arguments.to_owned(), expected))
        .collect()
}

/// `Ok` has the output, and `Err` the kind and the message.
pub type Seen = Result<Value, (String, String)>;

pub fn check(label: &str, arguments: &str, expected: &Expected, seen: &Seen) {
    assert!(!format!("{seen:?}").contains("_marker"), "{label}: hidden text was shown: {seen:?}");
    let is_right = match (expected, seen) {
        (Expected::Output(expected), Ok(output)) => output == expected,
        (Expected::Error(expected, words), Err((kind, message))) => {
            kind == expected && words.iter().all(|word| message.contains(word))
        }
        _ => false,
    };
    assert!(is_right, "{label}: {arguments} gave {seen:?}");
}

/// P45, for the result of `manifest`.
pub fn check_cut(seen: &Seen) {
    let text = seen.as_ref().unwrap().as_str().unwrap();
    assert!(text.len() <= 1000 && text.starts_with("港湾\n港湾") && text.contains("[cut: "), "{text}");
}
