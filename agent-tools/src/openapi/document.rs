//! A document with the files that it refers to, and places in them.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde_json::Value;

use super::Error;
use super::syntax::Reader;
use super::tree::{Tree, step};

const LONGEST_CHAIN: usize = 32;
/// Each value copies the place of the one that it is in, so a long key would multiply the memory.
const LONGEST_PLACE: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    V2,
    V3_0,
    V3_1,
}

pub(super) struct Document {
    pub(super) version: Version,
    /// The document itself is the first.
    files: Vec<File>,
}

struct File {
    /// As errors name it.
    name: String,
    tree: Tree,
    /// For each other file that its references name, the position of that file or why it is refused.
    links: HashMap<String, Result<usize, String>>,
    /// The pointer to each schema with an `$id`, and to each with an `$anchor`, which has a `#` before it.
    named: OnceLock<HashMap<String, String>>,
}

impl File {
    fn new(name: String, tree: Tree) -> Self {
        Self { name, tree, links: HashMap::new(), named: OnceLock::new() }
    }

    fn pointer_to(&self, name: &str) -> Option<&str> {
        let named = self.named.get_or_init(|| {
            let mut named = HashMap::new();
            add_names(&self.tree.root, &mut String::new(), &mut named);
            named
        });
        named.get(name).map(String::as_str)
    }
}

impl Document {
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let refuse = |reason| Error::new(format!("{name}: {reason}"));
        let mut reader = Reader::new();
        let tree = reader.file(path).map_err(refuse)?;
        let mut document = Self::of(File::new(name.clone(), tree))?;
        let path = path.canonicalize().map_err(|error| refuse(error.to_string()))?;
        document.add_linked_files(path, &mut reader);
        Ok(document)
    }

    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let tree = Reader::new().text(text, false).map_err(Error::new)?;
        Self::of(File::new(String::new(), tree))
    }

    fn of(file: File) -> Result<Self, Error> {
        let mut document = Self { version: Version::V2, files: vec![file] };
        let root = document.root();
        let Some(stated) = root.get("openapi").or_else(|| root.get("swagger")) else {
            return Err(
                root.fault("it is not an OpenAPI document, which has an `openapi` or a `swagger` field")
            );
        };
        // Without quotes, YAML makes a number of `2.0`.
        let text = stated.value.as_str().map_or_else(|| stated.value.to_string(), |text| text.trim().into());
        document.version = match text.split('.').collect::<Vec<_>>().as_slice() {
            ["2"] | ["2", "0", ..] => Version::V2,
            ["3"] | ["3", "0", ..] => Version::V3_0,
            ["3", "1", ..] => Version::V3_1,
            _ => return Err(stated.fault(format!("the version is {text:.20}, and not 2.0, 3.0 or 3.1"))),
        };
        Ok(document)
    }

    /// A file that is refused is only a fault of the operations that need it.
    fn add_linked_files(&mut self, first: PathBuf, reader: &mut Reader) {
        let folder = first.parent().unwrap_or(&first).to_owned();
        let mut known = HashMap::from([(first.clone(), Ok(0))]);
        let mut pending = vec![(0, first)];
        while let Some((position, path)) = pending.pop() {
            let mut addresses = Vec::new();
            add_addresses(&self.files[position].tree.root, &mut addresses);
            addresses.sort_unstable();
            addresses.dedup();
            for address in addresses {
                let link = locate(&address, &path, &folder).and_then(|found| {
                    let link = known.entry(found.clone()).or_insert_with(|| {
                        let tree = reader.file(&found)?;
                        let name = found.strip_prefix(&folder).unwrap_or(&found).display().to_string();
                        pending.push((self.files.len(), found));
                        self.files.push(File::new(name, tree));
                        Ok(self.files.len() - 1)
                    });
                    link.clone()
                });
                self.files[position].links.insert(address, link);
            }
        }
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node { document: self, file: 0, pointer: String::new(), value: &self.files[0].tree.root }
    }
}

const ELSEWHERE: &str = "it is on another host, or outside the document's folder";

/// The file that `address` names as seen from the file `from`, if it is inside `folder`.
fn locate(address: &str, from: &Path, folder: &Path) -> Result<PathBuf, String> {
    if is_url(address) {
        return Err(ELSEWHERE.into());
    }
    let mut path = from.parent().unwrap_or(folder).to_owned();
    for component in Path::new(&*percent_decode_str(address).decode_utf8_lossy()).components() {
        match component {
            Component::ParentDir => drop(path.pop()),
            other => path.push(other),
        }
    }
    // Before the disk is asked, so that an error does not tell which files there are outside.
    if !path.starts_with(folder) {
        return Err(ELSEWHERE.into());
    }
    let real = path.canonicalize().map_err(|error| format!("it cannot be read: {error}"))?;
    if real.starts_with(folder) { Ok(real) } else { Err(ELSEWHERE.into()) }
}

fn is_url(address: &str) -> bool {
    address.starts_with("//") || Url::parse(address).is_ok()
}

fn add_addresses(value: &Value, addresses: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_addresses(item, addresses)),
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(reference) if key == "$ref" && !reference.starts_with('#') => {
                        addresses.push(split(reference).0.to_owned());
                    }
                    _ => add_addresses(member, addresses),
                }
            }
        }
        _ => {}
    }
}

fn add_names(value: &Value, pointer: &mut String, named: &mut HashMap<String, String>) {
    let anchor = value["$anchor"].as_str().map(|anchor| format!("#{anchor}"));
    for name in anchor.into_iter().chain(value["$id"].as_str().map(str::to_owned)) {
        named.entry(name).or_insert_with(|| pointer.clone());
    }
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (step(key), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (format!("/{at}"), item));
    for (step, inner) in members.chain(items) {
        let length = pointer.len();
        pointer.push_str(&step);
        add_names(inner, pointer, named);
        pointer.truncate(length);
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn shortened(pointer: String) -> String {
    match pointer.len().checked_sub(LONGEST_PLACE) {
        Some(excess) => format!("…{}", &pointer[pointer.ceil_char_boundary(excess)..]),
        None => pointer,
    }
}

/// A value, and where it is.
#[derive(Clone)]
pub(super) struct Node<'a> {
    document: &'a Document,
    file: usize,
    pub(super) pointer: String,
    pub(super) value: &'a Value,
}

impl<'a> Node<'a> {
    pub(super) fn version(&self) -> Version {
        self.document.version
    }

    pub(super) fn fault(&self, reason: impl Display) -> Error {
        Error::new(format!("{}#{}: {reason}", self.document.files[self.file].name, self.pointer))
    }

    pub(super) fn child(&self, key: &str, value: &'a Value) -> Self {
        Self { pointer: shortened(self.pointer.clone() + &step(key)), value, ..*self }
    }

    /// A field that is `null` counts as missing, since YAML gives that for a key with nothing after it.
    pub(super) fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.child(key, value))
    }

    pub(super) fn text(&self, key: &str) -> Option<&'a str> {
        self.value[key].as_str()
    }

    /// The items of the list under `key`, of which there are none if it is missing.
    pub(super) fn items(&self, key: &str) -> Result<Vec<Self>, Error> {
        let Some(list) = self.get(key) else { return Ok(Vec::new()) };
        let items = list.value.as_array().ok_or_else(|| list.fault("expected a list"))?;
        Ok(items.iter().enumerate().map(|(at, item)| list.child(&at.to_string(), item)).collect())
    }

    /// The members of the object under `key`, of which there are none if it is missing.
    pub(super) fn members(&self, key: &str) -> Result<Vec<(&'a str, Self)>, Error> {
        let Some(object) = self.get(key) else { return Ok(Vec::new()) };
        let members = object.value.as_object().ok_or_else(|| object.fault("expected an object"))?;
        Ok(members.iter().map(|(name, member)| (name.as_str(), object.child(name, member))).collect())
    }

    /// What its `$ref` points to, if it has one.
    pub(super) fn target(&self) -> Result<Option<Self>, Error> {
        let Some(reference) = self.value.get("$ref") else { return Ok(None) };
        let reference = reference.as_str().ok_or_else(|| self.fault("`$ref` must be a string"))?;
        let refuse = |why: &str| self.fault(format!("the reference {reference:?} is refused: {why}"));
        let (address, fragment) = split(reference);
        let own = &self.document.files[self.file];
        let (file, base) = match own.links.get(address) {
            _ if address.is_empty() => (self.file, ""),
            Some(Ok(file)) => (*file, ""),
            link => match (own.pointer_to(address), link) {
                (Some(pointer), _) => (self.file, pointer),
                (None, Some(Err(why))) => return Err(refuse(why)),
                (None, _) if is_url(address) => return Err(refuse(ELSEWHERE)),
                (None, _) => return Err(refuse("a document that is given as text has no folder")),
            },
        };
        let holder = &self.document.files[file];
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let pointer = match fragment.is_empty() || fragment.starts_with('/') {
            true => Some(format!("{base}{fragment}")),
            false => holder.pointer_to(&format!("#{fragment}")).map(str::to_owned),
        };
        let pointer = pointer.ok_or_else(|| refuse("no schema has that `$anchor`"))?;
        let value = holder.tree.find(&pointer).map_err(refuse)?;
        Ok(Some(Self { document: self.document, file, pointer: shortened(pointer), value }))
    }

    /// The end of its chain of references.
    pub(super) fn resolved(&self) -> Result<Self, Error> {
        let mut node = self.clone();
        for _ in 0..=LONGEST_CHAIN {
            match node.target()? {
                Some(target) => node = target,
                None => return Ok(node),
            }
        }
        Err(self.fault(format!("its references go in a circle, or on for more than {LONGEST_CHAIN} steps")))
    }
}
