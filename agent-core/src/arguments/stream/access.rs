//! Gives each item of an array, and each member of an object, its own place in the schema.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::Pass;
use super::keys::Keys;
use crate::arguments::faults::key_step;
use crate::arguments::key::{Key, KeyDeserializer};
use crate::arguments::watched::{self, Watched};
use crate::schema::Schema;
use crate::schema::node::{Array, NodeId};

pub(super) struct Items<'p, 's, A> {
    pub(super) pass: &'p Pass<'s>,
    pub(super) array: Option<&'s Array>,
    pub(super) seq: A,
    pub(super) count: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, '_, A> {
    type Error = Watched;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Watched> {
        let pass = self.pass;
        let index = self.count;
        let place = pass.place(self.array.map_or(Schema::ANYTHING, |array| array.item(index)));
        let item = self.seq.next_element_seed(place.carry(seed));
        self.count += usize::from(matches!(item, Ok(Some(_))));
        item.map_err(|error| {
            pass.failed_at(&move || format!("[{index}]"));
            Watched::relayed(error)
        })
    }
}

pub(super) struct Members<'p, 's, 'de, A> {
    pub(super) map: A,
    pub(super) at: Member<'p, 's, 'de>,
}

/// The member that is being read. It takes each key in place, so that none is moved about.
pub(super) struct Member<'p, 's, 'de> {
    pub(super) pass: &'p Pass<'s>,
    pub(super) keys: Keys<'s, 'de>,
    pub(super) key: Key<'de>,
    pub(super) value: NodeId,
}

impl<'de> Member<'_, '_, 'de> {
    #[inline]
    fn admit<E: Error>(&mut self, key: Cow<'de, str>) -> Result<(), E> {
        self.key = Key(key);
        self.value =
            self.keys.admit(self.pass, &self.key).ok_or_else(|| self.pass.give_up().into_foreign())?;
        Ok(())
    }

    #[inline]
    fn watch<T, E>(&self, result: &Result<T, E>) {
        if result.is_err() {
            self.failed_here();
        }
    }

    #[cold]
    fn value_failed(&self, error: &dyn fmt::Display, type_name: &'static str) -> Watched {
        self.failed_here();
        watched::member_failed(&self.key.0, type_name);
        Watched::relayed(error)
    }

    #[cold]
    fn failed_here(&self) {
        self.pass.failed_at(&|| key_step(&self.key.0));
    }
}

impl<'de> DeserializeSeed<'de> for &mut Member<'_, '_, 'de> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for &mut Member<'_, '_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, key: &'de str) -> Result<(), E> {
        self.admit(Cow::Borrowed(key))
    }

    #[cold]
    fn visit_str<E: Error>(self, key: &str) -> Result<(), E> {
        self.admit(Cow::Owned(key.to_owned()))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<'_, '_, 'de, A> {
    type Error = Watched;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Watched> {
        let pass = self.at.pass;
        if self.map.next_key_seed(&mut self.at).map_err(|error| pass.relay(&error))?.is_none() {
            return Ok(None);
        }
        let key = seed.deserialize(KeyDeserializer(&self.at.key, PhantomData));
        self.at.watch(&key);
        key.map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Watched> {
        let value = self.map.next_value_seed(self.at.pass.place(self.at.value).carry(seed));
        value.map_err(|error| self.at.value_failed(&error, type_name::<S::Value>()))
    }
}
