//! Makes sure that a type has taken all of some arguments that meet its schema.
//!
//! In an untagged enum or a flattened field, serde copies the values and decides out of sight. It takes the
//! first variant that does not fail, ignores keys that this variant lacks, and makes `None` of a flattened
//! option that does fail. So where a value may have been lost, the type is asked: a key that it has taken
//! makes it complain when that key is sent twice, and a key that it has dropped changes nothing.

mod loose;
mod render;
mod survey;

use std::collections::HashSet;

pub(super) use self::loose::Loose;
use self::render::{Change, Rendering};
use self::survey::{Site, Survey};
use super::check;
use super::expected::expected;
use super::faults::{Refusal, key_step};
use super::stream::Pass;
use super::watched::{Cause, Log, Watched, logged};
use crate::schema::Schema;
use crate::schema::json::{Item, Kind, MAX_DEPTH};

/// The bytes that may be decoded again, beyond a multiple of the arguments' own.
const SPARE_BYTES: usize = 4 << 20;
const MOST_REPEATS: usize = 16;
const SHADOWED: &str = "an untagged enum takes the first variant that fits, whatever its bounds and other keys: \
    put the variant that asks for more first, or add `#[serde(deny_unknown_fields)]`";
const UNKNOWN: &str =
    "the parameter's `schema` has a key that its type has no field for: give both the same fields";

/// Decodes text into wherever its caller keeps the value.
pub(super) type Decode<'a> = dyn FnMut(&Pass<'_>, &str) -> Result<(), Watched> + 'a;

struct Reading {
    outcome: Result<(), Refusal>,
    log: Log,
}

fn read(text: &str, decode: &mut Decode<'_>) -> Reading {
    let pass = Pass::trusting();
    let (outcome, log) = logged(|| decode(&pass, text));
    Reading { outcome: outcome.map_err(|error| Refusal::by_type(&pass.failed_path(), &error.0)), log }
}

/// Decodes `text`, which meets `schema`. Its last use of `decode` is for the value to keep.
pub(super) fn decode(schema: &Schema, text: &str, decode: &mut Decode<'_>) -> Result<(), Refusal> {
    let plain = read(text, decode);
    let is_sure = plain.outcome.is_ok()
        && plain.log.raised.is_empty()
        && !schema.has_untagged
        && !schema.has_unproven_keys;
    if is_sure || !schema.is_typed {
        return plain.outcome;
    }
    let item = Item::parse(text, MAX_DEPTH).map_err(|why| Refusal::unreadable(&why))?;
    let survey = Survey::of(schema, &item)?;
    let bytes_left = SPARE_BYTES.saturating_add(text.len().saturating_mul(MOST_REPEATS));
    let mut audit = Audit { schema, item: &item, survey: &survey, decode, is_eased: false, bytes_left };
    let outcome = if survey.can_be_eased() && !plain.log.raised.is_empty() {
        audit.is_eased = true;
        let eased = audit.read(None)?;
        audit.confirm(eased).or_else(|refusal| {
            audit.is_eased = false;
            let plain = audit.read(None)?;
            audit.confirm(plain).map_err(|_| refusal)
        })
    } else {
        audit.confirm(plain)
    };
    // serde often cannot say where a value was, nor what it should have looked like.
    outcome.map_err(|refusal| refusal.explained_by(check::formats(schema, text)))
}

struct Audit<'a, 'd> {
    schema: &'a Schema,
    item: &'a Item<'a>,
    survey: &'a Survey<'a>,
    decode: &'a mut Decode<'d>,
    is_eased: bool,
    bytes_left: usize,
}

impl Audit<'_, '_> {
    fn read(&mut self, change: Option<Change>) -> Result<Reading, Refusal> {
        let text = Rendering { easing: self.is_eased.then_some(self.survey), change }.of(self.item);
        self.bytes_left = self.bytes_left.checked_sub(text.len()).ok_or_else(|| {
            Refusal::only("too many values of uncertain form to check in one call. Send fewer".into())
        })?;
        Ok(read(&text, self.decode))
    }

    /// `reading` has to be the latest.
    fn confirm(&mut self, Reading { outcome, log }: Reading) -> Result<(), Refusal> {
        outcome?;
        // An earlier variant that differs only in its bounds has the value, unless it made an error.
        if let Some(shadow) = &self.survey.first_by_bounds
            && self.survey.shadowed_by_bounds > log.count(Cause::OwnRule) + log.count(Cause::Array)
        {
            let problem = format!(
                "the tool would take this for {}, which it is not",
                expected(self.schema, shadow.branch)
            );
            return Err(Refusal::at(&shadow.path, &problem).advising(SHADOWED));
        }
        let has_own_rule =
            log.count(Cause::OwnRule) > 0 || (log.count(Cause::Shape) > 0 && !self.survey.has_untagged);
        let missing: HashSet<&str> = log
            .raised
            .iter()
            .filter_map(|raised| match raised.cause {
                Cause::Missing(field) => Some(field),
                _ => None,
            })
            .collect();

        let bytes_before = self.bytes_left;
        let mut settled = HashSet::new();
        let doubts_all = has_own_rule || self.schema.has_unproven_keys;
        for site in &self.survey.sites {
            let lacking = site.lacking(self.schema, &missing);
            if !doubts_all && site.shadow.is_none() && lacking.is_empty() {
                continue;
            }
            for (position, key) in site.suspects(self.schema, doubts_all) {
                // Without a rule of the type's own, the same keys are always read in the same way.
                let kind =
                    (site.node, key, site.shadow, if has_own_rule { Vec::new() } else { lacking.clone() });
                let stands_alone = has_own_rule && site.has_fallback;
                if !stands_alone && settled.contains(&kind) {
                    continue;
                }
                match self.ask(site, position, &log)? {
                    Answer::Dropped => return Err(self.lost(site, key, &lacking, &log)),
                    Answer::Swallowed if has_own_rule => {}
                    Answer::Swallowed | Answer::Failed | Answer::Kept => drop(settled.insert(kind)),
                }
            }
        }
        if self.bytes_left == bytes_before {
            return Ok(());
        }
        self.bytes_left = usize::MAX;
        self.read(None)?.outcome
    }

    fn ask(&mut self, site: &Site<'_>, member: usize, before: &Log) -> Result<Answer, Refusal> {
        let object = site.item.id();
        // A map keeps the last of two equal keys and a flattened enum the first, so neither may object to a second.
        for change in [Change::Repeat { object, member }, Change::Spoil { object, member }] {
            let Reading { outcome, log } = self.read(Some(change))?;
            if outcome.is_err() {
                return Ok(Answer::Failed);
            }
            if log.raised.len() > before.raised.len() {
                return Ok(Answer::Swallowed);
            }
            // Only a type that keeps the text as it is can pass over a value without reading it.
            if log.unfit.is_none() {
                return Ok(Answer::Kept);
            }
            // The key was known, to a part that had failed anyway.
            if log.raised.iter().any(|raised| raised.message.starts_with("duplicate field")) {
                break;
            }
        }
        Ok(Answer::Dropped)
    }

    fn lost(&self, site: &Site<'_>, key: &str, lacking: &[&str], log: &Log) -> Refusal {
        let path = format!("{}{}", site.path, key_step(key));
        let last = |cause: Cause| log.raised.iter().rfind(|raised| raised.cause == cause);
        match (site.shadow, last(Cause::OwnRule)) {
            (Some(branch), _) => {
                let form = expected(self.schema, branch);
                let problem = format!(
                    "the tool would take the object for {form}, and lose this key. It cannot do what you ask"
                );
                Refusal::at(&path, &problem).advising(SHADOWED)
            }
            (_, None) if !lacking.is_empty() => Refusal::at(
                &path,
                &format!(
                    "it cannot come without {}. Give all that belong together, or none",
                    lacking.join(", ")
                ),
            ),
            (_, None) if self.schema.has_unproven_keys => {
                Refusal::at(&path, "the tool would lose this key. It cannot do what you ask")
                    .advising(UNKNOWN)
            }
            (_, own_rule) => {
                let cause = own_rule
                    .or_else(|| last(Cause::Shape))
                    .map_or("it is not valid", |raised| &raised.message);
                Refusal::at(
                    &path,
                    &format!("this key, or one that belongs with it, was not accepted: {cause}"),
                )
            }
        }
    }
}

/// What a type makes of a change to one key.
enum Answer {
    /// It fails as a whole, so it had taken the key.
    Failed,
    /// A part of it fails, and it goes on without that part. It had taken the key.
    Swallowed,
    /// It keeps the value's text, as a `RawValue` does.
    Kept,
    Dropped,
}

impl<'a> Site<'a> {
    /// The properties that it lacks, of those that some struct has missed.
    fn lacking(&self, schema: &'a Schema, missing: &HashSet<&str>) -> Vec<&'a str> {
        let names = schema[self.node].object.properties.iter().map(|property| property.name.as_str());
        names.filter(|name| missing.contains(name) && self.item.get(name).is_none()).collect()
    }

    /// The keys that may have been dropped, with their positions.
    fn suspects(&self, schema: &'a Schema, doubts_all: bool) -> Vec<(usize, &'a str)> {
        let Kind::Object(members) = &self.item.kind else { return Vec::new() };
        let is_suspect = |key: &str, value: &Item<'_>| {
            schema[self.node].object.property(key).is_some_and(|property| {
                // An optional `null` beside a missing key is how a model leaves a flattened option out.
                let says_something = property.required || !matches!(value.kind, Kind::Null);
                self.shadow.is_some() || (says_something && (doubts_all || !property.required))
            })
        };
        let suspects = members.iter().enumerate().filter(|(_, (key, value))| is_suspect(key, value));
        suspects.map(|(position, (key, _))| (position, key.as_ref())).collect()
    }
}
