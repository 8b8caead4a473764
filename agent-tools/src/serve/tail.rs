//! The end of a JSON array, unparsed. Clients send their whole history, and only its end can be new.

use std::collections::VecDeque;
use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::refusal::Refusal;

/// Far more than a turn has calls, or a message parts.
const MOST_KEPT: usize = 4096;

#[derive(Default)]
pub(super) struct Tail<'a> {
    pub(super) items: VecDeque<&'a RawValue>,
    is_cut: bool,
}

impl<'a> Tail<'a> {
    /// Every item, for an array of which none may be left out.
    pub(super) fn all<T: Deserialize<'a>>(&self, what: &str) -> Result<Vec<T>, Refusal> {
        if self.is_cut {
            return Err(Refusal::too_large(format!("{what} are more than the limit of {MOST_KEPT}.")));
        }
        self.items.iter().map(|item| parse(item, what)).collect()
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue, what: &str) -> Result<T, Refusal> {
    serde_json::from_str(json.get()).map_err(|error| Refusal::unreadable(what, &error))
}

impl<'de: 'a, 'a> Deserialize<'de> for Tail<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Tail::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Tail<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<&'de RawValue>()? {
            if self.items.len() == MOST_KEPT {
                self.items.pop_front();
                self.is_cut = true;
            }
            self.items.push_back(item);
        }
        Ok(self)
    }
}
