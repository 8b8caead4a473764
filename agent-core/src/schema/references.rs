//! What a `$ref` points to.

use std::collections::HashMap;

use serde_json::Value;

use super::subschemas::{children, for_each};

/// The target of a reference that is a JSON pointer, as every one is once the schema is [`normalized`].
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&agent_text::json_pointer(reference)?)
        .filter(|target| target.is_object() || target.is_boolean())
}

/// Rewrites each reference by `$id` or `$anchor` as a pointer from the root, which every reader understands.
/// One that leads to another document stays as it is.
pub(crate) fn normalize(root: &mut Value) {
    let mut index = Index::default();
    index.add(root, "", String::new());
    if index.named.len() == 1 && index.named.contains_key("") {
        return;
    }
    for (holder, address) in &index.references {
        if let (Some(pointer), Some(holder)) = (index.pointer_to(address), root.pointer_mut(holder)) {
            holder["$ref"] = format!("#{}", percent_encoded(&pointer)).into();
        }
    }
    // An inner `$id` would make the pointers below it start from there.
    let mut is_root = true;
    for_each(root, &mut |schema| {
        if !std::mem::take(&mut is_root) {
            schema.shift_remove("$id");
        }
    });
}

#[derive(Default)]
struct Index {
    /// The pointer to each schema that has an address of its own.
    named: HashMap<String, String>,
    /// The pointer to each schema that has a reference, and the address that it refers to.
    references: Vec<(String, String)>,
}

impl Index {
    fn add(&mut self, schema: &Value, base: &str, pointer: String) {
        let Value::Object(keywords) = schema else { return };
        let own = schema["$id"].as_str().map(|id| joined(base, id));
        // Up to draft 7, an anchor is an `$id` that is only a fragment.
        let (base, old_anchor) = own.as_deref().map_or((base, ""), split_fragment);
        if pointer.is_empty() || own.is_some() {
            self.named.entry(base.to_owned()).or_insert_with(|| pointer.clone());
        }
        let anchors = [schema["$anchor"].as_str(), schema["$dynamicAnchor"].as_str(), Some(old_anchor)];
        for anchor in anchors.into_iter().flatten().filter(|anchor| !anchor.is_empty()) {
            self.named.insert(format!("{base}#{anchor}"), pointer.clone());
        }
        for child in children(keywords) {
            self.add(child.schema, base, format!("{pointer}{}", child.steps()));
        }
        self.references.extend(schema["$ref"].as_str().map(|reference| (pointer, joined(base, reference))));
    }

    fn pointer_to(&self, address: &str) -> Option<String> {
        let (document, fragment) = split_fragment(address);
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.named.get(address).cloned();
        }
        Some(format!("{}{}", self.named.get(document)?, agent_text::json_pointer(&format!("#{fragment}"))?))
    }
}

fn split_fragment(address: &str) -> (&str, &str) {
    address.split_once('#').unwrap_or((address, ""))
}

/// `reference` as seen from `base`, after RFC 3986. The default build has no crate for URLs.
fn joined(base: &str, reference: &str) -> String {
    let scheme_end =
        |address: &str| address.find([':', '/', '?', '#']).filter(|at| address[*at..].starts_with(':'));
    if scheme_end(reference).is_some() {
        return reference.to_owned();
    }
    if reference.is_empty() || reference.starts_with('#') {
        return format!("{base}{reference}");
    }
    let (scheme, rest) = base.split_at(scheme_end(base).map_or(0, |at| at + 1));
    if reference.starts_with("//") {
        return format!("{scheme}{reference}");
    }
    let host_end = rest.strip_prefix("//").map_or(0, |host| 2 + host.find('/').unwrap_or(host.len()));
    let (host, path) = rest.split_at(host_end);
    let (relative, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
    let mut segments: Vec<&str> = match path.rsplit_once('/') {
        _ if relative.starts_with('/') => Vec::new(),
        Some((folder, _)) => folder.split('/').collect(),
        None => Vec::from_iter((!host.is_empty()).then_some("")),
    };
    for segment in relative.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop_if(|last| !last.is_empty())),
            _ => segments.push(segment),
        }
    }
    format!("{scheme}{host}{}{fragment}", segments.join("/"))
}

fn percent_encoded(pointer: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'$')
        .remove(b'~')
        .remove(b'_')
        .remove(b'-')
        .remove(b'.');
    percent_encoding::utf8_percent_encode(pointer, ESCAPED).to_string()
}
