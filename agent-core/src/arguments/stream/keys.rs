//! Follows the keys of one object: which are known, repeated or missing.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::cursor::Cursor;
use crate::schema::Schema;
use crate::schema::node::{NodeId, Object, Property};

/// So few are compared one by one sooner than a key is hashed.
const MOST_COMPARED: usize = 8;

pub(super) struct Keys<'s, 'de> {
    /// `None` in a trusting pass.
    object: Option<&'s Object>,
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

impl<'s, 'de> Keys<'s, 'de> {
    #[inline]
    pub(super) fn of(object: Option<&'s Object>) -> Self {
        let properties = object.map_or(&[][..], |object| &object.properties);
        Self { object, properties, expected_next: 0, declared: 0, others: None }
    }

    /// Reads the key at the cursor if it is the one that is expected, and gives it with the schema of its value.
    #[inline]
    pub(super) fn admit_expected(&mut self, cursor: &mut Cursor<'de>) -> Option<(&'de str, NodeId)> {
        let expected = self.properties.get(self.expected_next).filter(|it| it.needs_no_escape)?;
        let key = cursor.eat_string(&expected.name)?;
        self.declare(self.expected_next).then_some((key, expected.node))
    }

    #[inline]
    pub(super) fn are_enough(&self) -> bool {
        self.object.is_none_or(|object| {
            self.declared & object.required_mask == object.required_mask
                && (object.count == (0..=usize::MAX) || object.count.contains(&self.count()))
        })
    }

    fn count(&self) -> usize {
        self.declared.count_ones() as usize + self.others.as_ref().map_or(0, |others| others.len())
    }

    /// False if the property has come before.
    #[inline]
    fn declare(&mut self, position: usize) -> bool {
        let before = self.declared;
        self.declared = before | (1 << position);
        self.expected_next = position + 1;
        self.declared != before
    }

    /// The same for any key. `None` if the pass has to give up.
    pub(super) fn admit(&mut self, cursor: &mut Cursor<'de>) -> Option<(Cow<'de, str>, NodeId)> {
        if self.properties.len() <= MOST_COMPARED {
            for (position, property) in
                self.properties.iter().enumerate().filter(|(_, it)| it.needs_no_escape)
            {
                if let Some(key) = cursor.eat_string(&property.name) {
                    return self.declare(position).then_some((Cow::Borrowed(key), property.node));
                }
            }
        }
        let key = cursor.string()?;
        let Some(object) = self.object else { return Some((key, Schema::ANYTHING)) };
        match object.position(&key) {
            Some(position) => self.declare(position).then(|| (key, self.properties[position].node)),
            None => {
                let is_new = self.others.get_or_insert_default().insert(key.clone());
                is_new.then(|| (key, object.additional.unwrap_or(Schema::ANYTHING)))
            }
        }
    }
}
