//! The guard of a guarded catalog. It never trusts the model: it asks a person about a call by what was read
//! before the call was written, and by whom the call goes to.

mod free_text;
mod labelling;
mod reading;
mod typed;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

pub(super) use self::labelling::check_labels;
pub(crate) use self::reading::Reading;
use super::Entry;
use crate::arguments::shortened;
use crate::hook::Ask;
use crate::tool::{Outcome, Role, ToolContext};

/// Its name among the hooks that ask, which a run stores.
const ASKER: &str = "guard";
/// Each takes a search of all that the user has typed.
const MOST_TARGET_VALUES: usize = 200;

/// One call of a guarded run.
#[derive(Default)]
pub(crate) struct Guard {
    /// What its author had read.
    before: Reading,
    /// What it has read itself, and so hands to its author.
    own: Mutex<Reading>,
    has_run: AtomicBool,
}

impl Guard {
    pub(crate) fn new(before: Reading) -> Self {
        Self { before, ..Self::default() }
    }

    /// What a call that this one makes now is judged by.
    pub(crate) fn so_far(&self) -> Reading {
        let mut all = self.before.clone();
        all.add(&self.own());
        all
    }

    pub(crate) fn own(&self) -> MutexGuard<'_, Reading> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on an error may hold text that the tool has fetched.
    pub(super) fn note_run(&self) {
        self.has_run.store(true, Ordering::Relaxed);
    }

    /// Why a person has to be asked about a call with these valid arguments, if one has to.
    pub(super) fn judge(&self, entry: &Entry, arguments: &str) -> Option<Ask> {
        if !entry.acts() {
            return None;
        }
        let mut reasons = Vec::new();
        if let Some(source) = &self.before.untrusted
            && let Some(doubt) = self.doubt(entry, arguments)
        {
            reasons.push(format!("This call follows {source}, which is untrusted, and {doubt}."));
        }
        if let Some(source) = self.before.private.as_ref().filter(|_| entry.spec.is_publishing()) {
            reasons.push(format!("This call publishes, and follows {source}, which is private."));
        }
        (!reasons.is_empty()).then(|| Ask { asker: ASKER.into(), reason: reasons.join("\n") })
    }

    /// What keeps the call from being plainly the user's wish.
    fn doubt(&self, entry: &Entry, arguments: &str) -> Option<String> {
        let arguments: Value = arguments.parse().unwrap_or_default();
        let mut given = Vec::new();
        for parameter in entry.spec.targets() {
            each_value(&arguments[parameter], &mut |value| given.push((parameter, value)));
        }
        if given.len() > MOST_TARGET_VALUES {
            return Some(format!("it has more than {MOST_TARGET_VALUES} targets"));
        }
        let words = typed::Words::of(if given.is_empty() { &[] } else { &self.before.typed });
        match given.iter().find(|(_, value)| !words.have(value)) {
            Some((parameter, value)) => Some(format!(
                "the user did not type its `{parameter}`, {}",
                shortened(&value.to_string(), 200)
            )),
            None if entry.spec.is_destructive() => Some("it is destructive".into()),
            None => given.is_empty().then(|| "it names no target".into()),
        }
    }

    /// Notes what the call's author is about to read.
    pub(super) fn conclude(&self, entry: &Entry, outcome: &Outcome) {
        if outcome.is_err() && !self.has_run.load(Ordering::Relaxed) {
            return;
        }
        let source = || format!("the result of `{}`", entry.spec.name);
        let has_files = outcome.as_ref().is_ok_and(|output| !output.media().is_empty());
        let own = &mut *self.own();
        if entry.spec.has_private_output() {
            own.private.get_or_insert_with(source);
        }
        if entry.spec.has_trusted_output() && !has_files {
            // It answers for whatever it has read on the way.
            own.untrusted = None;
        } else if has_files || !(entry.adds_no_text() || free_text::is_absent(entry, outcome)) {
            own.untrusted.get_or_insert_with(source);
        }
    }
}

impl Entry {
    /// Whether a call can change anything, or carry anything out.
    pub(crate) fn acts(&self) -> bool {
        let spec = &self.spec;
        (!spec.is_read_only() || !spec.targets().is_empty() || spec.is_publishing())
            && !self.only_calls_others()
    }

    fn only_calls_others(&self) -> bool {
        self.layers().any(|layer| layer.role == Role::SubAgent || layer.spec.safeguards.only_calls_others)
    }

    /// Its result is the loop's own words, a person's, or made of what its calls have read.
    fn adds_no_text(&self) -> bool {
        matches!(self.role, Role::BuiltIn | Role::Handoff)
            || self.spec.person.is_some()
            || self.only_calls_others()
    }
}

impl ToolContext {
    /// Tells the guard, if there is one, that a body of `#[tool]` has passed its checks and begins.
    #[inline]
    pub(crate) fn note_run(&self) {
        if self.link.is_some() {
            self.link().iter().flat_map(|link| &link.guard).for_each(Guard::note_run);
        }
    }
}

fn each_value<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| each_value(item, visit)),
        value => visit(value),
    }
}
