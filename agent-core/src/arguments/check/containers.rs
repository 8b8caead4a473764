//! The keywords of arrays and objects.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Checker, Mode};
use crate::arguments::expected::{counted, expected, listed};
use crate::arguments::faults::{Path, echo};
use crate::schema::Schema;
use crate::schema::guide::follow;
use crate::schema::json::{Item, Kind};
use crate::schema::node::{NodeId, Object};

type Members<'a> = [(Cow<'a, str>, Item<'a>)];

impl Checker<'_> {
    pub(super) fn array(
        &mut self,
        id: NodeId,
        whole: &Item<'_>,
        items: &[Item<'_>],
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        let array = &schema[id].array;
        let mode = Mode { optional: false, ..mode };
        let mut valid = array.count.contains(&items.len()) || self.mismatch(id, whole, path, mode);
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            if !valid && !mode.records {
                return false;
            }
            let path = Path::Index(path, index);
            valid &= self.walk(array.item(index), item, &path, mode);
            if array.unique && !seen.insert(item.canonical()) {
                valid = self
                    .fault(&path, mode, || format!("expected no repeated items, got {} again", echo(item)));
            }
        }
        if let Some((wanted, count)) = &array.contains {
            let found = items.iter().filter(|item| self.fits(*wanted, item, false)).count();
            if !count.contains(&found) {
                valid = self.fault(path, mode, || {
                    format!(
                        "expected a total{} like {}, got {found}",
                        counted(count, "item"),
                        expected(schema, *wanted)
                    )
                });
            }
        }
        valid
    }

    pub(super) fn object(
        &mut self,
        id: NodeId,
        whole: &Item<'_>,
        members: &Members<'_>,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        let object = &schema[id].object;
        let mode = Mode { optional: false, ..mode };
        let mut present = HashSet::new();
        let mut valid = true;
        for (key, value) in members {
            if self.stands_for_absent(object, key, value, mode) {
                self.edit(value, None, mode);
                continue;
            }
            present.insert(key.as_ref());
            valid &= self.member(id, whole, key, value, &Path::Key(path, key), mode);
            if !valid && !mode.records {
                return false;
            }
        }
        for key in object.required.iter().filter(|key| !present.contains(key.as_str())) {
            valid = self.fault(&Path::Key(path, key), mode, || match object.property(key) {
                Some(property) => format!("missing. Expected {}", expected(schema, property.node)),
                None => "missing".into(),
            });
        }
        for (key, companion) in &object.companions {
            if present.contains(key.as_str()) && !present.contains(companion.as_str()) {
                valid = self
                    .fault(&Path::Key(path, companion), mode, || format!("missing. It must come with {key}"));
            }
        }
        if !object.count.contains(&present.len()) {
            valid = self.fault(path, mode, || {
                format!("expected an object{}, got {}", counted(&object.count, "key"), present.len())
            });
        }
        valid
    }

    /// Models write `null` for what they leave out, and strict modes oblige them to.
    fn stands_for_absent(&mut self, object: &Object, key: &str, value: &Item<'_>, mode: Mode) -> bool {
        mode.coerces
            && matches!(value.kind, Kind::Null)
            && object
                .property(key)
                .is_some_and(|property| !property.required && !self.fits(property.node, value, false))
    }

    fn member(
        &mut self,
        id: NodeId,
        whole: &Item<'_>,
        key: &str,
        value: &Item<'_>,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        let object = &schema[id].object;
        let mut valid = true;
        if let Some(names) = object.names.filter(|names| !self.name_fits(*names, key)) {
            valid = self.fault(path, mode, || format!("expected the key to be {}", expected(schema, names)));
        }
        let property = object.property(key);
        let mut described = property.is_some();
        if let Some(property) = property {
            valid &= self.walk(property.node, value, path, Mode { optional: !property.required, ..mode });
        }
        for (_, node) in object.patterns.iter().filter(|(pattern, _)| pattern.is_match(key)) {
            described = true;
            valid &= self.walk(*node, value, path, mode);
        }
        if described {
            return valid;
        }
        let unevaluated = object.unevaluated.filter(|_| !self.evaluated_in_place(id, whole, key, mode));
        match object.additional.or(unevaluated) {
            None => valid,
            Some(Schema::NOTHING) => self.fault(path, mode, || unknown_key(schema, object, whole, key)),
            Some(node) => self.walk(node, value, path, mode) && valid,
        }
    }

    /// Whether a schema that applies to the same object, and that it meets, describes `key`.
    fn evaluated_in_place(&mut self, id: NodeId, whole: &Item<'_>, key: &str, mode: Mode) -> bool {
        let schema = self.schema;
        let logic = &schema[id].logic;
        self.steps_left = self.steps_left.saturating_sub(1);
        let mut applied = self.unconditional_and_implied(id, whole);
        let tests = logic.condition.iter().map(|[test, ..]| test);
        applied.extend(
            logic.any.iter().chain(&logic.one).chain(tests).filter(|id| self.fits(**id, whole, mode.coerces)),
        );
        applied.into_iter().any(|id| {
            let object = &schema[id].object;
            object.property(key).is_some()
                || object.additional.or(object.unevaluated).is_some()
                || object.patterns.iter().any(|(pattern, _)| pattern.is_match(key))
                || (self.steps_left > 0 && self.evaluated_in_place(id, whole, key, mode))
        })
    }
}

/// Whether the object that `id` describes, or refers to, has the property `key`.
fn has_property(schema: &Schema, id: NodeId, key: &str) -> bool {
    let (id, _) = follow(&schema.nodes, id);
    schema[id].object.property(key).is_some()
}

fn unknown_key(schema: &Schema, object: &Object, whole: &Item<'_>, key: &str) -> String {
    let names = || object.properties.iter().map(|property| property.name.as_str());
    let holders = object.properties.iter().filter(|property| has_property(schema, property.node, key));
    let holders: Vec<&str> = holders.map(|property| property.name.as_str()).collect();
    if !holders.is_empty() {
        format!("unknown key. It goes inside {}", listed(holders.into_iter(), " or "))
    } else if let Some(meant) = agent_text::nearest(key, names().filter(|name| whole.get(name).is_none())) {
        format!("unknown key. Did you mean {meant}?")
    } else if !object.properties.is_empty() {
        format!("unknown key. The keys here are {}", listed(names(), ", "))
    } else if !object.patterns.is_empty() {
        format!(
            "expected the key to match {}",
            listed(object.patterns.iter().map(|(pattern, _)| &pattern.source), " or ")
        )
    } else {
        "unknown key. There are no keys here".into()
    }
}
