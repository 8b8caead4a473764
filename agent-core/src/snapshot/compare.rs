//! Decides what each difference between two snapshots means for a caller.

use std::collections::HashSet;

use serde_json::Value;

use super::cover::{self, Direction, Gap, Weight};
use super::report::Impact::{self, Breaking, Compatible, Prompt};
use super::report::{Change, Report};
use super::{Contract, Snapshot};
use crate::tool::{Confirmation, Safeguards};

type Findings = Vec<(Impact, String)>;

pub(super) fn snapshots(old: &Snapshot, new: &Snapshot) -> Report {
    let added: Vec<&Contract> =
        new.tools.values().filter(|tool| !old.tools.contains_key(&tool.name)).collect();
    let mut changes = Vec::new();
    let mut note = |tool: &Contract, findings: Findings| {
        changes.extend(findings.into_iter().map(|(impact, what)| Change {
            impact,
            tool: tool.name.clone(),
            what,
        }));
    };
    for before in old.tools.values() {
        let findings = match new.tools.get(&before.name) {
            Some(now) => {
                let safeguards = safeguards(&before.safeguards, &now.safeguards, old.is_guarded);
                [promises(before, now), safeguards, schemas(before, now)].concat()
            }
            None => vec![(Breaking, removal(before, &added))],
        };
        note(before, findings);
    }
    for tool in added {
        note(tool, vec![(Compatible, "the tool was added".into())]);
    }
    if old.is_guarded != new.is_guarded {
        let (impact, state) = if new.is_guarded { (Compatible, "now") } else { (Breaking, "no longer") };
        changes.push(Change { impact, tool: "*".into(), what: format!("the catalog is {state} guarded") });
    }
    Report::new(changes)
}

fn removal(gone: &Contract, added: &[&Contract]) -> String {
    match added.iter().find(|tool| tool.description == gone.description) {
        Some(heir) => format!("the tool was renamed to `{}`", heir.name),
        None => "the tool was removed or renamed".into(),
    }
}

fn promises(old: &Contract, new: &Contract) -> Findings {
    let mut findings = Findings::new();
    let effects = [
        ("read_only", old.read_only, new.read_only, true),
        ("idempotent", old.idempotent, new.idempotent, true),
        ("destructive", old.destructive, new.destructive, false),
    ];
    for (effect, _, is_set, safest) in effects.into_iter().filter(|(_, was, is, _)| was != is) {
        let impact = if is_set == safest { Compatible } else { Breaking };
        findings
            .push((impact, format!("the tool is {} `{effect}`", if is_set { "now" } else { "no longer" })));
    }
    if old.confirmation != new.confirmation {
        // More approval refuses a caller who has nobody to ask, and less withdraws a safeguard.
        let calls = |confirmation| match confirmation {
            Confirmation::Never => "no call",
            Confirmation::Sometimes => "some calls",
            Confirmation::Always => "every call",
        };
        let was = calls(old.confirmation);
        let is = calls(new.confirmation);
        findings.push((Breaking, format!("approval was needed for {was}, and is now needed for {is}")));
    }
    match (&old.after, &new.after) {
        (was, Some(is)) if was != &new.after => {
            findings.push((Breaking, format!("the tool now comes after `{is}`")))
        }
        (Some(was), None) => findings.push((Compatible, format!("the tool no longer comes after `{was}`"))),
        _ => {}
    }
    if old.max_input != new.max_input {
        let impact = if new.max_input < old.max_input { Breaking } else { Compatible };
        findings
            .push((impact, format!("`max_input` changed from {} to {} bytes", old.max_input, new.max_input)));
    }
    if old.description != new.description {
        findings.push((Prompt, "the description changed".into()));
    }
    findings
}

/// Losing one is breaking. Gaining one is not, so that it strands no run that waits.
fn safeguards(old: &Safeguards, new: &Safeguards, was_guarded: bool) -> Findings {
    // Only where there was a guard does it matter that a tool escapes it.
    let escape = if was_guarded { Breaking } else { Compatible };
    let flags = [
        ("allow_if", old.allow_if, new.allow_if, Compatible, Breaking),
        ("private_output", old.private_output, new.private_output, Compatible, Breaking),
        ("publishes", old.publishes, new.publishes, Compatible, Breaking),
        ("trusted_output", old.trusted_output, new.trusted_output, escape, Compatible),
        ("only_calls_others", old.only_calls_others, new.only_calls_others, escape, Compatible),
    ];
    let mut findings = Findings::new();
    for (flag, was, is, if_gained, if_lost) in flags {
        match (was, is) {
            (false, true) => findings.push((if_gained, format!("the tool now has `{flag}`"))),
            (true, false) => findings.push((if_lost, format!("the tool no longer has `{flag}`"))),
            _ => {}
        }
    }
    for (option, was, is) in [("target", &old.targets, &new.targets), ("one_of", &old.one_of, &new.one_of)] {
        let lost = was.iter().filter(|parameter| !is.contains(parameter));
        findings.extend(lost.map(|parameter| (Breaking, format!("`{parameter}` no longer has `{option}`"))));
        let gained = is.iter().filter(|parameter| !was.contains(parameter));
        findings.extend(gained.map(|parameter| (Compatible, format!("`{parameter}` now has `{option}`"))));
    }
    findings
}

#[derive(Clone, Copy)]
enum Role {
    Input,
    Output,
}

fn schemas(old: &Contract, new: &Contract) -> Findings {
    let mut findings = schema(Role::Input, &old.input_schema, &new.input_schema);
    findings.extend(match (&old.output_schema, &new.output_schema) {
        (Some(old), Some(new)) => schema(Role::Output, old, new),
        (Some(_), None) => vec![(Breaking, "the result no longer has a schema".into())],
        (None, Some(_)) => vec![(Compatible, "the result now has a schema".into())],
        (None, None) => Vec::new(),
    });
    findings
}

fn schema(role: Role, old: &Value, new: &Value) -> Findings {
    // As text, because a model also reads the order of the parameters.
    let [old_text, new_text] = [old, new].map(Value::to_string);
    if old_text == new_text {
        return Vec::new();
    }
    // A caller goes on sending the old arguments, and has to be able to read the new results.
    let (whole, owed, free) = match role {
        Role::Input => ("the input", Direction::OldInNew, Direction::NewInOld),
        Role::Output => ("the result", Direction::NewInOld, Direction::OldInNew),
    };
    let gaps = cover::gaps(old, new, owed).and_then(|owed| Ok((owed, cover::gaps(old, new, free)?)));
    let (owed, free) = match gaps {
        Ok(gaps) => gaps,
        Err(reason) => return vec![(Breaking, format!("{whole} changed, and cannot be compared: {reason}"))],
    };
    let finding = |gap: Gap, if_refused: Impact| {
        let impact = match gap.weight {
            Weight::Refused => if_refused,
            Weight::Harmless => Compatible,
            Weight::Wording => Prompt,
        };
        let subject = match (role, gap.path.trim_start_matches('.')) {
            (_, "") => whole.to_owned(),
            (Role::Input, path) => format!("`{path}`"),
            (Role::Output, path) => format!("`{path}` in the result"),
        };
        (impact, format!("{subject} {}", gap.what))
    };
    let owed = owed.into_iter().map(|gap| finding(gap, Breaking));
    let free = free.into_iter().map(|gap| finding(gap, Compatible));
    let mut seen = HashSet::new();
    let mut findings: Findings = owed.chain(free).filter(|(_, what)| seen.insert(what.clone())).collect();
    if findings.is_empty() {
        findings.push((Prompt, format!("{whole} is described differently, and allows the same values")));
    }
    findings
}
