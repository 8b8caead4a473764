//! Writes arguments again with their coercions applied.

use std::collections::HashMap;

use crate::schema::json::{Item, Kind, quoted};

/// By [`Item::id`], the text that replaces a value, or `None` to drop it with its key.
pub(super) type Edits = HashMap<usize, Option<String>>;

pub(super) fn rewritten(item: &Item<'_>, edits: &Edits) -> String {
    let mut out = String::with_capacity(item.text.len());
    write(item, edits, &mut out);
    out
}

fn write(item: &Item<'_>, edits: &Edits, out: &mut String) {
    match (edits.get(&item.id()), &item.kind) {
        (Some(Some(replacement)), _) => *out += replacement,
        (_, Kind::Array(items)) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write(item, edits, out);
            }
            out.push(']');
        }
        (_, Kind::Object(members)) => {
            out.push('{');
            let kept = members.iter().filter(|(_, value)| edits.get(&value.id()) != Some(&None));
            for (index, (key, value)) in kept.enumerate() {
                out.extend((index > 0).then_some(','));
                *out += &quoted(key);
                out.push(':');
                write(value, edits, out);
            }
            out.push('}');
        }
        _ => *out += item.text,
    }
}
