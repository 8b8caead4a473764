//! Writes arguments again, for their type to read once more.

use super::survey::Survey;
use crate::arguments::key::as_integer_key;
use crate::arguments::unfit;
use crate::schema::json::{Item, Kind, quoted};

/// To the member at a position of the object with an [`Item::id`].
#[derive(Clone, Copy)]
pub(super) enum Change {
    /// Its key comes again at the end, so that all before is read as it was.
    Repeat {
        object: usize,
        member: usize,
    },
    Spoil {
        object: usize,
        member: usize,
    },
}

pub(super) struct Rendering<'a> {
    /// With it, tags come first and integer keys are marked as such.
    pub(super) easing: Option<&'a Survey<'a>>,
    pub(super) change: Option<Change>,
}

impl Rendering<'_> {
    pub(super) fn of(&self, item: &Item<'_>) -> String {
        let mut out = String::with_capacity(item.text.len());
        self.write(item, &mut out);
        out
    }

    fn write(&self, item: &Item<'_>, out: &mut String) {
        match &item.kind {
            Kind::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    self.write(item, out);
                }
                out.push(']');
            }
            Kind::Object(members) => {
                let id = item.id();
                let has_integer_keys = self.easing.is_some_and(|survey| survey.integer_keyed.contains(&id));
                let tag = self.easing.and_then(|survey| survey.late_tags.get(&id).copied());
                out.push('{');
                let order =
                    tag.into_iter().chain((0..members.len()).filter(|position| Some(*position) != tag));
                for (index, position) in order.enumerate() {
                    let (key, value) = &members[position];
                    out.extend((index > 0).then_some(','));
                    *out +=
                        &quoted(as_integer_key(key).filter(|_| has_integer_keys).as_deref().unwrap_or(key));
                    out.push(':');
                    match self.change {
                        Some(Change::Spoil { object, member }) if (object, member) == (id, position) => {
                            *out += &unfit::value().to_string()
                        }
                        _ => self.write(value, out),
                    }
                }
                if let Some(Change::Repeat { object, member }) = self.change
                    && object == id
                {
                    *out += &format!(",{}:{}", quoted(&members[member].0), unfit::value());
                }
                out.push('}');
            }
            _ => *out += item.text,
        }
    }
}
