//! Cuts an oversized result, with a marker that says how much is missing.

use crate::schema::json::{Item, Kind, quoted};

/// The name of the tool that pages through a result that was cut.
pub(crate) const PAGER: &str = "read_result";
/// A limit below this has no room to say how to read the rest.
const ROOM_FOR_ADVICE: usize = 256;
/// Room for the longest marker without advice, with its key and punctuation.
const MARKER: usize = 48;
/// A value that gets fewer bytes than this would be all marker, so later values are dropped instead.
const USEFUL_SHARE: usize = 96;
const DEEPEST: usize = 128;

/// The start of `whole`, in at most `most` bytes. `id` names the stored whole, if there is one.
pub(crate) fn text(whole: &str, most: usize, id: Option<&str>) -> String {
    page(whole, 0, most, id)
}

/// The text from `start`, which is on a character boundary.
pub(crate) fn page(whole: &str, start: usize, most: usize, id: Option<&str>) -> String {
    if whole.len() - start <= most {
        return whole[start..].to_owned();
    }
    let id = id.filter(|_| most >= ROOM_FOR_ADVICE);
    let marker =
        |missing: usize, offset: usize| format!("\n[cut: {missing} more bytes{}]", advice(id, offset));
    let room = most.saturating_sub(marker(whole.len(), whole.len()).len());
    let end = whole.floor_char_boundary(start + room);
    format!("{}{}", &whole[start..end], marker(whole.len() - end, end))
}

fn advice(id: Option<&str>, offset: usize) -> String {
    id.map(|id| format!(". To read on, call {PAGER} with id {id} and offset {offset}")).unwrap_or_default()
}

/// `whole` in at most `most` bytes of JSON, with its small values intact.
pub(crate) fn json(whole: &str, most: usize, id: Option<&str>) -> String {
    let id = id.filter(|_| most >= ROOM_FOR_ADVICE);
    let budget = most.saturating_sub(advice(id, whole.len()).len());
    let mut cutter = Cutter { out: String::with_capacity(most), whole, id };
    match Item::parse(whole, DEEPEST) {
        Ok(item) => cutter.fit(&item, budget),
        Err(_) => cutter.string(whole, whole, budget),
    }
    cutter.out
}

struct Cutter<'a> {
    out: String,
    whole: &'a str,
    /// Taken by the first marker, which alone says how to read the rest.
    id: Option<&'a str>,
}

/// A value, with its `"key":` if it is in an object.
struct Member<'a> {
    label: String,
    value: &'a Item<'a>,
}

impl Cutter<'_> {
    /// Writes at most `budget` bytes, which is at least [`MARKER`] unless the whole item fits.
    fn fit(&mut self, item: &Item<'_>, budget: usize) {
        match &item.kind {
            _ if item.text.len() <= budget => self.out += item.text,
            Kind::Array(items) => {
                // No more than this many can fit, however small they are.
                let members = items.iter().take(budget).map(|value| Member { label: String::new(), value });
                self.container(['[', ']'], &members.collect::<Vec<_>>(), items.len(), budget);
            }
            Kind::Object(all) => {
                let members =
                    all.iter().take(budget).map(|(key, value)| Member { label: quoted(key) + ":", value });
                self.container(['{', '}'], &members.collect::<Vec<_>>(), all.len(), budget);
            }
            Kind::String(text) => self.string(text, item.text, budget),
            _ => self.string(item.text, item.text, budget),
        }
    }

    /// `source` is the part of the whole text that is being cut.
    fn marker(&mut self, missing: usize, unit: &str, source: &str) -> String {
        let offset = source.as_ptr().addr() - self.whole.as_ptr().addr();
        format!("[cut: {missing} more {unit}{}]", advice(self.id.take(), offset))
    }

    fn string(&mut self, text: &str, source: &str, budget: usize) {
        let mut room = budget.saturating_sub(MARKER);
        let too_long = text.char_indices().find(|(_, c)| {
            let escaped = match c {
                '"' | '\\' | '\n' | '\r' | '\t' => 2,
                '\0'..='\x1f' => 6,
                _ => c.len_utf8(),
            };
            room.checked_sub(escaped).map(|left| room = left).is_none()
        });
        let end = too_long.map_or(text.len(), |(at, _)| at);
        let marker = self.marker(text.len() - end, "bytes", source);
        self.out += &quoted(&format!("{}{marker}", &text[..end]));
    }

    fn container(&mut self, [open, close]: [char; 2], members: &[Member<'_>], count: usize, budget: usize) {
        let share = (members.len() == count).then(|| fair_share(members, budget)).flatten();
        let mut room = budget.saturating_sub(MARKER);
        let mut first_dropped = None;
        let mut kept = 0;
        self.out.push(open);
        for Member { label, value } in members {
            let allowed = share.unwrap_or_else(|| {
                let left = room.saturating_sub(label.len() + 1);
                // An array keeps a run of whole items from its start; an object, a little of each value.
                if open == '{' { left.min(USEFUL_SHARE.max(budget / 8)) } else { left }
            });
            let may_cut = share.is_some() || (allowed >= USEFUL_SHARE && (open == '{' || kept == 0));
            if value.text.len() > allowed && !may_cut {
                first_dropped.get_or_insert(value.text);
                if open == '[' {
                    break;
                }
                continue;
            }
            self.out.extend((kept > 0).then_some(','));
            self.out += label;
            self.fit(value, allowed);
            room = room.saturating_sub(label.len() + 1 + value.text.len().min(allowed));
            kept += 1;
        }
        if kept < count {
            self.out.extend((kept > 0).then_some(','));
            let (label, unit) = if open == '{' { ("\"…\":", "keys") } else { ("", "items") };
            let marker = self.marker(count - kept, unit, first_dropped.unwrap_or(self.whole));
            self.out += label;
            self.out += &quoted(&marker);
        }
        self.out.push(close);
    }
}

/// The bytes that each large value can have once every smaller one is whole, if that is enough.
fn fair_share(members: &[Member<'_>], budget: usize) -> Option<usize> {
    let punctuation: usize = members.iter().map(|member| member.label.len() + 1).sum();
    let mut room = budget.checked_sub(punctuation + 1)?;
    let mut sizes: Vec<usize> = members.iter().map(|member| member.value.text.len()).collect();
    sizes.sort_unstable();
    for (whole, size) in sizes.iter().enumerate() {
        let large = sizes.len() - whole;
        let share = room / large;
        if *size > share {
            // A long list is more useful as its first items than as a stub of each.
            let needed = if large == 1 { MARKER } else { USEFUL_SHARE.max(budget / 16) };
            return (share >= needed).then_some(share);
        }
        room -= size;
    }
    Some(budget)
}
