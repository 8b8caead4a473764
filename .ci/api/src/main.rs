//! Lists the public API in one file of rustdoc's JSON, and counts its named items on stderr.

use std::collections::HashSet;
use std::error::Error;

use rustdoc_types::{Crate, Id, ItemEnum};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("name a JSON file of rustdoc's")?;
    let docs: Crate = serde_json::from_slice(&std::fs::read(&path)?)?;
    let api = public_api::Builder::from_rustdoc_json(&path)
        .omit_auto_trait_impls(true)
        .omit_blanket_impls(true)
        .build()?;

    let implied = methods_of_trait_impls(&docs);
    let mut seen = HashSet::new();
    for line in api.items().filter(|item| !implied.contains(&item.id())).map(ToString::to_string) {
        // A type that has two paths would have its methods listed twice.
        if seen.insert(line.clone()) {
            println!("{line}");
        }
    }
    let name = docs.index[&docs.root].name.as_deref().unwrap_or_default();
    eprintln!("{name} has {} named items", named_items(&docs, docs.root).len());
    Ok(())
}

/// The line of the `impl` says all that there is to say about these.
fn methods_of_trait_impls(docs: &Crate) -> HashSet<Id> {
    let members = docs.index.values().flat_map(|item| match &item.inner {
        ItemEnum::Impl(block) if block.trait_.is_some() => &block.items[..],
        _ => &[],
    });
    members.copied().filter(|id| matches!(docs.index[id].inner, ItemEnum::Function(_))).collect()
}

/// The types, traits, functions, constants and macros under `id`, each once however many paths it has.
fn named_items(docs: &Crate, id: Id) -> HashSet<Id> {
    match docs.index.get(&id).map(|item| &item.inner) {
        Some(ItemEnum::Module(module)) => module.items.iter().flat_map(|id| named_items(docs, *id)).collect(),
        Some(ItemEnum::Use(import)) => import.id.map_or([id].into(), |target| named_items(docs, target)),
        _ => [id].into(),
    }
}
