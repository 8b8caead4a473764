use agent_core::snapshot::Snapshot;
use agent_core::{Catalog, tool, tools};

/// Send a mail.
#[tool(name = "send")]
fn plain(_to: &str) {}

/// Send a mail.
#[tool(name = "send", allow_if = || true, private_output, publishes)]
fn careful(#[arg(target, one_of = || ["bo"])] _to: &str) {}

/// Send a mail.
#[tool(name = "send", trusted_output)]
fn trusted(_to: &str) {}

fn changes(old: &Catalog, new: &Catalog) -> Vec<String> {
    let saved: Snapshot = old.snapshot().to_string().parse().unwrap();
    let report = new.snapshot().changes_since(&saved);
    report.changes().iter().map(|change| format!("{} {}", change.impact, change.what)).collect()
}

#[test]
fn losing_a_safeguard_is_breaking_and_gaining_one_is_not() {
    let [with, without] = [tools![guarded; careful], tools![plain]];
    let lost = [
        "breaking the tool no longer has `allow_if`",
        "breaking the tool no longer has `private_output`",
        "breaking the tool no longer has `publishes`",
        "breaking `_to` no longer has `target`",
        "breaking `_to` no longer has `one_of`",
        "breaking the catalog is no longer guarded",
    ];
    assert_eq!(changes(&with, &without), lost);
    let gained = changes(&without, &with);
    assert!(gained.len() == lost.len() && gained.iter().all(|change| change.starts_with("compatible")));
    assert!(without.snapshot().to_string().contains(r#""version": 1"#));
}

#[test]
fn a_result_that_comes_to_be_trusted_is_breaking_only_under_a_guard() {
    let now = "the tool now has `trusted_output`";
    assert_eq!(changes(&tools![guarded; plain], &tools![guarded; trusted]), [format!("breaking {now}")]);
    assert_eq!(changes(&tools![plain], &tools![trusted]), [format!("compatible {now}")]);
}
