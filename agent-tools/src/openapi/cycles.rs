//! Finds the references by which a schema leads back to itself for the same value, so that no check of it would end.
//! The usual one is a base type that lists its subtypes, each of which includes the base.

use std::collections::HashSet;

use super::document::Node;
use super::schema::{JOINING, UNIONS};

/// A longer way round is left for the catalog to refuse.
const MOST_STEPS: usize = 4096;

pub(super) enum Cure<'a> {
    /// The reference says nothing that is not being checked already.
    Drop,
    /// It points to this base type, whose list of subtypes is to be left out.
    Base(Node<'a>),
}

/// What to do about `item`, which is listed under `keyword`, if it closes a circle.
pub(super) fn cure<'a>(keyword: &str, item: &Node<'a>) -> Option<Cure<'a>> {
    item.value.get("$ref")?;
    if keyword != "allOf" {
        return (UNIONS.contains(&keyword) && comes_back(item, &UNIONS)).then_some(Cure::Drop);
    }
    if comes_back(item, &["allOf"]) {
        return Some(Cure::Drop);
    }
    let base = item.resolved().ok()?;
    let has_union = UNIONS.iter().any(|union| base.get(union).is_some());
    (has_union && comes_back(item, &JOINING)).then_some(Cure::Base(base))
}

fn comes_back(start: &Node<'_>, keywords: &[&str]) -> bool {
    let mut pending = vec![start.clone()];
    let mut seen = HashSet::new();
    while let Some(node) = pending.pop().filter(|_| seen.len() < MOST_STEPS) {
        let listed = keywords.iter().flat_map(|keyword| node.items(keyword).unwrap_or_default());
        for next in node.target().ok().flatten().into_iter().chain(listed) {
            if std::ptr::eq(next.value, start.value) {
                return true;
            }
            pending.extend(seen.insert(std::ptr::from_ref(next.value)).then_some(next));
        }
    }
    false
}
