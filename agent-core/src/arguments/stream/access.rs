//! Gives each item of an array, and each member of an object, its own place in the schema.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::Place;
use crate::arguments::faults::key_step;
use crate::arguments::key::{Key, KeyDeserializer};
use crate::schema::Schema;
use crate::schema::node::{NodeId, Object};

pub(super) struct Items<'s, A> {
    pub(super) place: Place<'s>,
    pub(super) seq: A,
    pub(super) count: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let (place, index) = (self.place, self.count);
        let id = place.node.map_or(Schema::ANYTHING, |node| node.array.item(index));
        let item = self.seq.next_element_seed(place.inside(id, 1).carry(seed));
        let item = item.inspect_err(|_| place.pass.failed_at(&|| format!("[{index}]")))?;
        self.count += usize::from(item.is_some());
        Ok(item)
    }
}

/// The keys that an object has shown so far.
#[derive(Default)]
pub(super) struct Keys<'de> {
    declared: u128,
    others: BTreeSet<Cow<'de, str>>,
    /// Models mostly write keys in the schema's order, so this is tried before hashing.
    expected_next: usize,
}

impl<'de> Keys<'de> {
    /// The schema of the key's value. `None` if the key is repeated.
    #[inline]
    fn admit(&mut self, object: &Object, key: &Key<'de>) -> Option<NodeId> {
        let mut ahead = object.properties.iter().enumerate().skip(self.expected_next).take(4);
        let position = ahead.find(|(_, property)| property.name == key.0).map(|(position, _)| position);
        let Some(position) = position.or_else(|| object.positions.get(key.0.as_ref()).copied()) else {
            return self.others.insert(key.0.clone()).then(|| object.additional.unwrap_or(Schema::ANYTHING));
        };
        let is_new = self.declared & (1 << position) == 0;
        self.declared |= 1 << position;
        self.expected_next = position + 1;
        is_new.then(|| object.properties[position].node)
    }

    #[inline]
    pub(super) fn are_enough_for(&self, object: &Object) -> bool {
        self.declared & object.required_mask == object.required_mask
            && object.count.contains(&(self.declared.count_ones() as usize + self.others.len()))
    }
}

pub(super) struct Members<'s, 'de, A> {
    place: Place<'s>,
    map: A,
    pub(super) keys: Keys<'de>,
    key: Key<'de>,
    value: NodeId,
}

impl<'s, A> Members<'s, '_, A> {
    #[inline]
    pub(super) fn new(place: Place<'s>, map: A) -> Self {
        Self { place, map, keys: Keys::default(), key: Key(Cow::Borrowed("")), value: Schema::ANYTHING }
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<'_, 'de, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let pass = self.place.pass;
        let Some(key) = self.place.watch(self.map.next_key())? else { return Ok(None) };
        self.key = key;
        if let Some(node) = self.place.node {
            self.value = self.keys.admit(&node.object, &self.key).ok_or_else(|| pass.give_up())?;
        }
        let key = seed.deserialize(KeyDeserializer(&self.key, PhantomData));
        key.map(Some).inspect_err(|_| pass.failed_at(&|| key_step(&self.key.0)))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let value = self.map.next_value_seed(self.place.inside(self.value, 1).carry(seed));
        value.inspect_err(|_| self.place.pass.failed_at(&|| key_step(&self.key.0)))
    }
}
