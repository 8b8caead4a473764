//! The values of one file. Most of a large document describes replies, examples and webhooks, which no tool needs. So in
//! JSON, what only a reference can lead to stays text until one does.

use std::collections::HashMap;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// A link to another file and the name of a schema are looked for before any reference is followed.
static NEEDED_AT_ONCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r##""\$(?:ref"\s*:\s*"[^#]|id"|anchor")"##).expect("a pattern"));

pub(super) struct Tree {
    /// Without what is put off.
    pub(super) root: Value,
    /// By its pointer.
    put_off: HashMap<String, PutOff>,
}

struct PutOff {
    text: Box<RawValue>,
    value: OnceLock<Result<Value, String>>,
}

impl Tree {
    pub(super) fn whole(root: Value) -> Self {
        Self { root, put_off: HashMap::new() }
    }

    /// Of a JSON object. All its syntax is checked here.
    pub(super) fn sparse(json: &str) -> Result<Self, serde_json::Error> {
        let mut put_off = HashMap::new();
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let root = Level { pointer: "", put_off: &mut put_off }.deserialize(&mut deserializer)?;
        deserializer.end()?;
        Ok(Self { root, put_off })
    }

    pub(super) fn find(&self, pointer: &str) -> Result<&Value, &str> {
        // What is put off is at most three steps down.
        let mut ends = pointer.match_indices('/').map(|(at, _)| at).skip(1).take(3).chain([pointer.len()]);
        let found = match ends.find_map(|end| Some((self.put_off.get(&pointer[..end])?, &pointer[end..]))) {
            Some((PutOff { text, value }, rest)) => {
                let parse =
                    || serde_json::from_str(text.get()).map_err(|error| format!("within it, {error}"));
                value.get_or_init(parse).as_ref().map_err(String::as_str)?.pointer(rest)
            }
            None => self.root.pointer(pointer),
        };
        found.ok_or("it points to nothing")
    }
}

/// What a JSON pointer gains for one key.
pub(super) fn step(key: &str) -> String {
    if key.contains(['~', '/']) {
        format!("/{}", key.replace('~', "~0").replace('/', "~1"))
    } else {
        ["/", key].concat()
    }
}

/// The root, its `components`, or a map of schemas or examples.
struct Level<'a> {
    pointer: &'a str,
    put_off: &'a mut HashMap<String, PutOff>,
}

impl<'de> DeserializeSeed<'de> for Level<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object for #{}", self.pointer)
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    /// PHP writes an empty object as `[]`.
    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        serde::Deserialize::deserialize(serde::de::value::SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            let pointer = format!("{}{}", self.pointer, step(&key));
            let value = match (self.pointer, key.as_str()) {
                ("", "components" | "definitions") | ("/components", "schemas" | "examples") => {
                    members.next_value_seed(Level { pointer: &pointer, put_off: self.put_off })?
                }
                ("" | "/components", key) if !key.ends_with("webhooks") => members.next_value()?,
                _ => {
                    let text: Box<RawValue> = members.next_value()?;
                    if !NEEDED_AT_ONCE.is_match(text.get()) {
                        self.put_off.insert(pointer, PutOff { text, value: OnceLock::new() });
                        continue;
                    }
                    serde_json::from_str(text.get()).map_err(A::Error::custom)?
                }
            };
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
