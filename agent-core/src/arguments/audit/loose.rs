//! Whether a derived `Deserialize` would take a value. It knows shapes, and none of the declared bounds.

use std::collections::HashMap;

use crate::schema::Schema;
use crate::schema::json::{Item, Kind};
use crate::schema::node::{Node, NodeId, Types};
use crate::schema::number::Num;

pub(in crate::arguments) struct Loose<'a> {
    schema: &'a Schema,
    /// Without them, nested unions would take exponential time.
    verdicts: HashMap<(NodeId, usize, bool), bool>,
}

impl<'a> Loose<'a> {
    pub(in crate::arguments) fn new(schema: &'a Schema) -> Self {
        Self { schema, verdicts: HashMap::new() }
    }

    /// As a struct does, this ignores the keys that it does not know.
    pub(in crate::arguments) fn fits(&mut self, id: NodeId, item: &Item<'_>) -> bool {
        self.judge(id, item, true)
    }

    pub(in crate::arguments) fn fits_with_every_key(&mut self, id: NodeId, item: &Item<'_>) -> bool {
        self.judge(id, item, false)
    }

    fn judge(&mut self, id: NodeId, item: &Item<'_>, ignores_keys: bool) -> bool {
        let key = (id, item.id(), ignores_keys);
        if let Some(verdict) = self.verdicts.get(&key) {
            return *verdict;
        }
        let node = &self.schema[id];
        let logic = &node.logic;
        let verdict = self.has_shape(node, item, ignores_keys)
            && logic.all.iter().all(|part| self.judge(*part, item, ignores_keys))
            && [&logic.any, &logic.one].into_iter().all(|branches| {
                branches.is_empty() || branches.iter().any(|branch| self.judge(*branch, item, ignores_keys))
            });
        if matches!(item.kind, Kind::Array(_) | Kind::Object(_)) {
            self.verdicts.insert(key, verdict);
        }
        verdict
    }

    fn has_shape(&mut self, node: &Node, item: &Item<'_>, ignores_keys: bool) -> bool {
        let Node { types, array, object, .. } = node;
        match &item.kind {
            Kind::Null => types.has(Types::NULL),
            Kind::Bool => types.has(Types::BOOLEAN),
            Kind::String(_) => types.has(Types::STRING) && node.lists(|| item.canonical()),
            Kind::Number if types.has(Types::FRACTION) => true,
            Kind::Number => {
                let holds = |n: i128| {
                    node.numbers.of_type.is_none_or(|(min, max)| (min..=max).contains(&Num::Int(n)))
                };
                types.has(Types::INTEGER)
                    && item.text.parse().is_ok_and(holds)
                    && node.lists(|| item.canonical())
            }
            Kind::Array(items) if types.has(Types::ARRAY) => {
                let is_fixed = array.count.start() == array.count.end();
                (!is_fixed || array.count.contains(&items.len()))
                    && items
                        .iter()
                        .enumerate()
                        .all(|(index, item)| self.judge(array.item(index), item, ignores_keys))
            }
            // serde reads a struct from the list of its fields too.
            Kind::Array(items) => {
                types.has(Types::OBJECT)
                    && !items.is_empty()
                    && items.len() == object.properties.len()
                    && items
                        .iter()
                        .zip(&object.properties)
                        .all(|(item, field)| self.judge(field.node, item, ignores_keys))
            }
            Kind::Object(members) => {
                types.has(Types::OBJECT)
                    && object.required.iter().all(|key| item.get(key).is_some())
                    && members.iter().all(|(key, value)| match object.member(key) {
                        Some(Schema::NOTHING) => ignores_keys && object.patterns.is_empty(),
                        Some(member) => self.judge(member, value, ignores_keys),
                        None => true,
                    })
            }
        }
    }
}
