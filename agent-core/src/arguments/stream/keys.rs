//! Follows the keys of one object: which are known, repeated or missing.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Pass, Tag};
use crate::arguments::key::Key;
use crate::schema::Schema;
use crate::schema::guide::Tagged;
use crate::schema::node::{Node, NodeId, Object, Property};

pub(super) struct Keys<'s, 'de> {
    shape: Shape<'s>,
    /// The object's, once it is known which object this is.
    properties: &'s [Property],
    /// Models mostly write keys in the schema's order, so this one is tried first.
    expected_next: usize,
    /// A bit for each property that has come.
    declared: u64,
    #[expect(
        clippy::box_collection,
        reason = "even an empty set takes time to drop, and few objects need one"
    )]
    others: Option<Box<BTreeSet<Cow<'de, str>>>>,
}

#[derive(Clone, Copy)]
enum Shape<'s> {
    Trusted,
    Object(&'s Object),
    /// A union can be checked in passing only if its tag comes first.
    BeforeTag(&'s Tagged),
    AfterTag(&'s Tagged),
}

impl<'s, 'de> Keys<'s, 'de> {
    #[inline]
    pub(super) fn of(node: Option<&'s Node>) -> Self {
        let (shape, properties) = match node {
            None => (Shape::Trusted, &[][..]),
            Some(Node { tagged: Some(tagged), .. }) => (Shape::BeforeTag(tagged), &[][..]),
            Some(Node { object, .. }) => (Shape::Object(object), &object.properties[..]),
        };
        Self { shape, properties, expected_next: 0, declared: 0, others: None }
    }

    /// The schema of the key's value. `None` if the pass has to give up.
    #[inline]
    pub(super) fn admit(&mut self, pass: &Pass<'s>, key: &Key<'de>) -> Option<NodeId> {
        match self.properties.get(self.expected_next) {
            Some(property) if is_same(property.name.as_bytes(), key.0.as_bytes()) => {
                self.declare(self.expected_next).then_some(property.node)
            }
            _ => self.admit_unexpected(pass, key),
        }
    }

    #[inline]
    pub(super) fn are_enough(&mut self, pass: &Pass<'s>) -> bool {
        match self.shape {
            Shape::Object(object) if object.count == (0..=usize::MAX) => self.has_required(object),
            _ => self.are_enough_when_counted(pass),
        }
    }

    /// False if the property has come before.
    #[inline]
    fn declare(&mut self, position: usize) -> bool {
        let before = self.declared;
        self.declared = before | (1 << position);
        self.expected_next = position + 1;
        self.declared != before
    }

    #[inline]
    fn has_required(&self, object: &Object) -> bool {
        self.declared & object.required_mask == object.required_mask
    }

    fn admit_unexpected(&mut self, pass: &Pass<'s>, key: &Key<'de>) -> Option<NodeId> {
        let object = match self.shape {
            Shape::Trusted => return Some(Schema::ANYTHING),
            Shape::Object(object) => object,
            Shape::AfterTag(tagged) => self.take_branch(pass, tagged)?,
            Shape::BeforeTag(tagged) => {
                self.shape = Shape::AfterTag(tagged);
                pass.tag.set(Tag::Awaited(tagged));
                // No value meets this for sure, so a string goes on to be looked up as the tag.
                return (tagged.key == key.0).then_some(Schema::NOTHING);
            }
        };
        match object.position(&key.0) {
            Some(position) => self.declare(position).then(|| object.properties[position].node),
            None => {
                let is_new = self.others.get_or_insert_default().insert(key.0.clone());
                is_new.then(|| object.additional.unwrap_or(Schema::ANYTHING))
            }
        }
    }

    fn take_branch(&mut self, pass: &Pass<'s>, tagged: &Tagged) -> Option<&'s Object> {
        let Tag::Chose(branch) = pass.tag.take() else { return None };
        let object = &pass.nodes[branch].object;
        self.shape = Shape::Object(object);
        self.properties = &object.properties;
        self.declare(object.position(&tagged.key)?).then_some(object)
    }

    fn are_enough_when_counted(&mut self, pass: &Pass<'s>) -> bool {
        let object = match self.shape {
            Shape::Trusted => return true,
            Shape::Object(object) => Some(object),
            Shape::AfterTag(tagged) => self.take_branch(pass, tagged),
            Shape::BeforeTag(_) => None,
        };
        let count =
            self.declared.count_ones() as usize + self.others.as_ref().map_or(0, |others| others.len());
        object.is_some_and(|object| self.has_required(object) && object.count.contains(&count))
    }
}

/// `==`, without its call for the lengths that most keys have.
#[inline]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    match a.len() {
        length if length != b.len() => false,
        2..4 => have_same_ends::<2>(a, b),
        4..8 => have_same_ends::<4>(a, b),
        8..=16 => have_same_ends::<8>(a, b),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_that_differ_in_any_one_byte_are_not_the_same() {
        for length in 0..20 {
            let key = vec![b'a'; length];
            assert!(super::is_same(&key, &key) && !super::is_same(&key, &vec![b'a'; length + 1]));
            for position in 0..length {
                let mut other = key.clone();
                other[position] = b'b';
                assert!(!super::is_same(&key, &other), "{position} of {length}");
            }
        }
    }
}
