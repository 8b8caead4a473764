//! Writes a request body straight from borrowed data.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::resending::Settled;
use crate::model::{ModelError, Request};

/// Room for a usual system prompt. The rest is mostly written into the run's last body.
const FIRST_CAPACITY: usize = 1000;

/// JSON text being written. Commas are put in where they belong.
pub(crate) struct Json {
    bytes: Vec<u8>,
    pub(super) settled: Option<Settled>,
}

impl Json {
    /// An object with the fields that `write` gives it, and the request's extra ones merged over them.
    pub(crate) fn body(
        request: &Request<'_>,
        write: impl FnOnce(&mut Self) -> Result<(), ModelError>,
    ) -> Result<Bytes, ModelError> {
        let mut json = Self { bytes: Vec::with_capacity(FIRST_CAPACITY), settled: None };
        json.object(write)?;
        let body = Bytes::from(json.bytes);
        json.settled.into_iter().for_each(|settled| settled.keep(&body, request));
        let extra = &request.settings.extras.body;
        if extra.is_empty() {
            return Ok(body);
        }
        Self::merged(&body, extra).map(Bytes::from).map_err(|error| {
            ModelError::configuration(format!("the extra body fields cannot be merged: {error}"))
        })
    }

    /// Only the fields that change are parsed, so the history stays text.
    fn merged(body: &[u8], extra: &Map<String, Value>) -> serde_json::Result<Vec<u8>> {
        let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_slice(body)?;
        let mut changed = Vec::new();
        for (name, patch) in extra {
            let own = fields.remove(name.as_str()).map_or("null", RawValue::get);
            let mut value = serde_json::from_str(own)?;
            merge(&mut value, patch);
            if !value.is_null() {
                changed.push((name.as_str(), to_raw_value(&value)?));
            }
        }
        fields.extend(changed.iter().map(|(name, value)| (*name, &**value)));
        serde_json::to_vec(&fields)
    }

    fn separate(&mut self) -> &mut Vec<u8> {
        if !matches!(self.bytes.last(), None | Some(b'{' | b'[' | b':')) {
            self.bytes.push(b',');
        }
        &mut self.bytes
    }

    /// Starts a field. Its name is a literal of ours, so it needs no escaping.
    pub(crate) fn key(&mut self, name: &'static str) -> &mut Self {
        let bytes = self.separate();
        bytes.push(b'"');
        bytes.extend_from_slice(name.as_bytes());
        bytes.extend_from_slice(b"\":");
        self
    }

    pub(crate) fn value(&mut self, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(self.separate(), &value)
            .expect("strings, numbers and JSON values always serialise");
        self
    }

    /// Writes text that is known to be one JSON value.
    pub(crate) fn raw(&mut self, json: &str) -> &mut Self {
        self.separate().extend_from_slice(json.as_bytes());
        self
    }

    /// Writes the values that an earlier body has at `place`. If that body began as this one has, it is written
    /// on in place, which spares a copy of the whole history.
    pub(super) fn values_of(&mut self, earlier: Bytes, place: Range<usize>) {
        if earlier[..place.start] == self.bytes {
            self.bytes = earlier.into();
            self.bytes.truncate(place.end);
        } else {
            let values = &earlier[place];
            self.separate().extend_from_slice(values.strip_prefix(b",").unwrap_or(values));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn field(&mut self, name: &'static str, value: impl Serialize) -> &mut Self {
        self.key(name).value(value)
    }

    pub(crate) fn optional(&mut self, name: &'static str, value: Option<impl Serialize>) -> &mut Self {
        if let Some(value) = value {
            self.field(name, value);
        }
        self
    }

    /// Writes each field of `object`, if there is one.
    pub(crate) fn fields(&mut self, object: Option<&Value>) -> &mut Self {
        for (name, value) in object.and_then(Value::as_object).into_iter().flatten() {
            self.value(name).bytes.push(b':');
            self.value(value);
        }
        self
    }

    pub(crate) fn object<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        self.enclose(*b"{}", write)
    }

    pub(crate) fn array<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        self.enclose(*b"[]", write)
    }

    fn enclose<R>(&mut self, [open, close]: [u8; 2], write: impl FnOnce(&mut Self) -> R) -> R {
        self.separate().push(open);
        let outcome = write(self);
        self.bytes.push(close);
        outcome
    }
}

/// A JSON merge patch, as in RFC 7396.
fn merge(value: &mut Value, patch: &Value) {
    let (Value::Object(fields), Value::Object(patches)) = (&mut *value, patch) else {
        *value = patch.clone();
        return;
    };
    for (name, patch) in patches {
        if patch.is_null() {
            fields.shift_remove(name);
        } else {
            merge(fields.entry(name).or_insert(Value::Null), patch);
        }
    }
}
