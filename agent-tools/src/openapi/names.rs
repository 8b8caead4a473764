//! Gives each operation a name that every provider takes.

use std::collections::HashSet;

use agent_text::{MAX_NAME_LENGTH, name_fault};

const DIGEST_LENGTH: usize = "_12345678".len();
/// Of a name that is too long, this much of the start is kept, and then the end.
const HEAD_LENGTH: usize = 20;

/// One name for each `operationId` and its place, such as `get /pets`. An id that is legal as it is comes first.
pub(super) fn distinct(operations: &[(Option<&str>, String)]) -> Vec<String> {
    let mut taken = HashSet::new();
    let own: Vec<Option<&str>> = operations
        .iter()
        .map(|(id, _)| id.filter(|id| name_fault(id).is_none() && taken.insert((*id).to_owned())))
        .collect();
    let name = |(own, (id, place)): (Option<&str>, &(Option<&str>, String))| {
        own.map(str::to_owned).unwrap_or_else(|| {
            let plain = id.map(legal).filter(|name| !name.is_empty()).unwrap_or_else(|| legal(place));
            let mut name = plain.clone();
            let mut seed = place.clone();
            while name.len() > MAX_NAME_LENGTH || !taken.insert(name.clone()) {
                name = with_digest(&plain, &seed);
                seed.push('+');
            }
            name
        })
    };
    own.into_iter().zip(operations).map(name).collect()
}

/// Each run of other characters becomes one `_`.
pub(super) fn legal(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_digit() || c == '-') { format!("_{name}") } else { name }
}

/// The digest is FNV-1a, since a name must be the same in every release.
fn with_digest(name: &str, seed: &str) -> String {
    let digest =
        seed.bytes().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let room = MAX_NAME_LENGTH - DIGEST_LENGTH;
    if name.len() <= room {
        return format!("{name}_{digest:08x}");
    }
    let tail = &name[name.len() - (room - HEAD_LENGTH - 1)..];
    format!("{}_{tail}_{digest:08x}", &name[..HEAD_LENGTH])
}
