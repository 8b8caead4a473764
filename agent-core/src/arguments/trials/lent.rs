//! `#[arg(schema = ..)]`: finds where a type and the schema that it was lent disagree.
//!
//! A type may refuse every sample by a rule of its own, so only a complaint about a value's shape counts.

use serde_json::Value;

use super::{Findings, Trial, kind_of, set};
use crate::arguments::unfit;
use crate::arguments::watched::{Cause, Log, Unfit};

/// Where a schema takes any value, one sample can have the wrong shape by chance. So many never do.
const SEEDS: u64 = 8;

enum Key {
    Taken,
    Dropped,
    /// The samples fail before the type gets to it.
    Unproven,
}

impl Trial<'_> {
    pub(super) fn compare_with_lent_schema(&self, findings: &mut Findings) -> Result<(), String> {
        self.refuse_other_kind()?;
        let Some(properties) = self.place()["properties"].as_object() else { return Ok(()) };
        let seed = self.taken_sample().map(|(seed, _)| seed);
        for key in properties.keys() {
            match self.try_key(key, seed) {
                Key::Taken => {}
                Key::Unproven => findings.has_unproven_keys = true,
                Key::Dropped => {
                    return Err(format!(
                        "its `schema` has the key `{key}`, which its type does not take: give both the same fields"
                    ));
                }
            }
        }
        self.unlisted_field().map_or(Ok(()), |field| {
            Err(format!(
                "its type needs the key `{field}`, which its `schema` lacks: give both the same fields"
            ))
        })
    }

    fn refuse_other_kind(&self) -> Result<(), String> {
        let kind = kind_of(self.place());
        // As serde words them.
        let (found, described) = match kind {
            Some("string") => ("string", "a string"),
            Some("integer" | "number") => ("integer", "a number"),
            Some("boolean") => ("boolean", "a boolean"),
            Some("array") => ("sequence", "a list"),
            Some("object") => ("map", "an object"),
            _ => return Ok(()),
        };
        // An integer type takes some of what a float's schema allows.
        let change = |value: &mut Value| {
            if kind == Some("number") {
                *value = 1.into();
            }
        };
        let complaints = (0..SEEDS).map(|seed| {
            let (is_taken, log) = self.attempt(seed, &change);
            expected_instead(found, &log).filter(|_| !is_taken)
        });
        complaints.collect::<Option<Vec<String>>>().map_or(Ok(()), |expected| {
            Err(format!(
                "its `schema` has {described} where its type expects {}: name a type that is sent as this one is",
                expected[0]
            ))
        })
    }

    /// `taken` is the seed of a sample that the type takes.
    fn try_key(&self, key: &str, taken: Option<u64>) -> Key {
        let (is_taken, log) = self.spoil(taken.unwrap_or(0), key);
        match log.unfit {
            _ if log.ending.starts_with(&format!("unknown field `{key}`")) => Key::Dropped,
            Some(Unfit::Ignored) => Key::Dropped,
            // It keeps the text as it is.
            None if is_taken => Key::Taken,
            Some(Unfit::Offered) if is_taken && log.raised.is_empty() => Key::Dropped,
            _ if !is_taken && (taken.is_some() || log.failed_type(key).is_some()) => Key::Taken,
            _ => Key::Unproven,
        }
    }

    /// A field that the type requires of this object, and that the schema does not let anyone send.
    fn unlisted_field(&self) -> Option<&'static str> {
        let place = self.place();
        let is_open = ["additionalProperties", "patternProperties"]
            .iter()
            .any(|keyword| place.get(keyword).is_some_and(|others| *others != false));
        let (is_taken, log) = self.attempt(0, &|_| {});
        let Cause::Missing(field) = log.raised.last()?.cause else { return None };
        if is_taken || is_open || place["properties"].get(field).is_some() {
            return None;
        }
        // The name could be that of a field elsewhere.
        let (_, with_it) = self.attempt(0, &|value| set(value, field, unfit::value()));
        with_it.failed_type(field).map(|_| field)
    }
}

/// What the type expected, if it failed only because it takes no value of the kind that it `found`.
fn expected_instead(found: &str, log: &Log) -> Option<String> {
    let complaint = format!("invalid type: {found}");
    if log.count(Cause::NoVariant) > 0 {
        let mut variants = log.raised.iter().filter(|raised| raised.cause != Cause::NoVariant);
        return variants
            .all(|raised| raised.message.starts_with(&complaint))
            .then(|| "something else".into());
    }
    let is_about_kind = log.ending.starts_with(&complaint) && log.count(Cause::OwnRule) == 0;
    let (_, expected) = log.ending.rsplit_once(", expected ").filter(|_| is_about_kind)?;
    Some(expected.rsplit_once(" at line ").map_or(expected, |(expected, _)| expected).to_owned())
}
