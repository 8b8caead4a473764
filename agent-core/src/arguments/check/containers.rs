//! The keywords of arrays and objects.

use std::borrow::Cow;
use std::collections::HashSet;

use super::unevaluated::Parts;
use super::{Checker, Mode};
use crate::arguments::expected::{counted, expected, listed};
use crate::arguments::faults::{Path, echo};
use crate::schema::Schema;
use crate::schema::guide::follow;
use crate::schema::json::{Item, Kind};
use crate::schema::node::{NodeId, Object};

type Members<'a> = [(Cow<'a, str>, Item<'a>)];

/// The object that a member is in.
#[derive(Clone, Copy)]
struct Holder<'a> {
    id: NodeId,
    item: &'a Item<'a>,
    parts: &'a Parts,
}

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
        self.spend(if array.unique { whole.text.len() / 16 } else { 0 });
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
        valid & self.unevaluated_items(id, whole, items, path, mode)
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
        let parts = if object.unevaluated.is_some() { self.parts(id, whole, mode) } else { Parts::default() };
        self.spend((members.len() + object.required.len() + object.companions.len()) / 4);
        for (key, value) in members {
            if self.stands_for_absent(object, key, value, mode) {
                self.edit(value, None, mode);
                continue;
            }
            present.insert(key.as_ref());
            valid &= self.member(
                Holder { id, item: whole, parts: &parts },
                key,
                value,
                &Path::Key(path, key),
                mode,
            );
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
        holder: Holder<'_>,
        key: &str,
        value: &Item<'_>,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        let object = &schema[holder.id].object;
        let mut valid = true;
        if let Some(names) = object.names.filter(|names| !self.name_fits(*names, key)) {
            valid = self.fault(path, mode, || format!("expected the key to be {}", expected(schema, names)));
        }
        let property = object.property(key);
        let mut described = property.is_some();
        if let Some(property) = property {
            valid &= self.walk(property.node, value, path, Mode { optional: !property.required, ..mode });
        }
        for (pattern, node) in &object.patterns {
            self.spend(1 + key.len() / 2);
            if self.steps_left > 0 && self.decided(pattern.judge(key)) {
                described = true;
                valid &= self.walk(*node, value, path, mode);
            }
        }
        if described {
            return valid;
        }
        let unevaluated = object.unevaluated.filter(|_| !self.evaluates(&holder.parts.met, key));
        match object.additional.or(unevaluated) {
            None => valid,
            Some(Schema::NOTHING) => self.refuse_key(holder, key, path, mode),
            Some(node) => self.walk(node, value, path, mode) && valid,
        }
    }

    fn refuse_key(
        &mut self,
        Holder { id, item, parts }: Holder<'_>,
        key: &str,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let schema = self.schema;
        self.spend(parts.all.len());
        // The key is known, and what is wrong is that its branch does not fit.
        let lister = parts.all.iter().find(|part| schema[**part].object.property(key).is_some());
        if let (Some(lister), Path::Key(outer, _), true) = (lister, path, mode.records)
            && !self.walk(*lister, item, outer, mode)
        {
            return false;
        }
        let objects =
            || std::iter::once(&id).chain(&parts.all).map(|part| &schema[*part].object).collect::<Vec<_>>();
        self.fault(path, mode, || match lister {
            Some(_) => "this key does not go with the others".into(),
            None => unknown_key(schema, &objects(), item, key),
        })
    }
}

/// Whether the object that `id` describes, or refers to, has the property `key`.
fn has_property(schema: &Schema, id: NodeId, key: &str) -> bool {
    let (id, _) = follow(&schema.nodes, id);
    schema[id].object.property(key).is_some()
}

/// `objects` are the schema that refuses the key, and then those that it joins.
fn unknown_key(schema: &Schema, objects: &[&Object], whole: &Item<'_>, key: &str) -> String {
    let object = objects[0];
    let properties = || objects.iter().flat_map(|object| &object.properties);
    let mut listed_before = HashSet::new();
    let names: Vec<&str> =
        properties().map(|it| it.name.as_str()).filter(|name| listed_before.insert(*name)).collect();
    let given: HashSet<&str> = whole.keys().filter(|key| listed_before.contains(key)).collect();
    let holders = properties().filter(|property| has_property(schema, property.node, key));
    let holders: Vec<&str> = holders.map(|property| property.name.as_str()).collect();
    if !holders.is_empty() {
        format!("unknown key. It goes inside {}", listed(holders.into_iter(), " or "))
    } else if let Some(meant) =
        agent_text::nearest(key, names.iter().copied().filter(|name| !given.contains(name)))
    {
        format!("unknown key. Did you mean {meant}?")
    } else if !names.is_empty() {
        format!("unknown key. The keys here are {}", listed(names.iter(), ", "))
    } else if !object.patterns.is_empty() {
        format!(
            "expected the key to match {}",
            listed(object.patterns.iter().map(|(pattern, _)| &pattern.source), " or ")
        )
    } else {
        "unknown key. There are no keys here".into()
    }
}
