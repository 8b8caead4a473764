//! Checks a call's arguments against its schema, and decodes them.
//!
//! Correct arguments are checked while serde decodes them, in one pass ([`stream`]). That pass
//! cannot look back, so at a coercion, a fault or a union whose tag does not come first it gives up,
//! and [`check`] judges the whole text. What that accepts is then decoded as trusted.

mod check;
mod expected;
mod faults;
mod key;
mod rewrite;
pub(crate) mod slots;
mod stream;

use std::borrow::Cow;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed};

#[cfg(feature = "local")]
pub(crate) use self::faults::REFUSED;
pub(crate) use self::faults::{NO_SUCH_TOOL, Refusal, shortened};
use self::slots::{Fill, Slots};
use self::stream::Pass;
use crate::schema::Schema;
use crate::schema::node::NodeId;

/// JSON text, and the schema that it has to meet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a> {
    text: &'a str,
    /// `None` once the text is known to meet it.
    schema: Option<&'a Schema>,
}

impl<'a> Input<'a> {
    pub(crate) fn unchecked(text: &'a str, schema: &'a Schema) -> Self {
        Self { text, schema: Some(schema) }
    }

    /// For text that [`Input::checked_text`] returned.
    pub(crate) fn checked(text: &'a str) -> Self {
        Self { text, schema: None }
    }

    /// The text as it was given, and whether it is known to meet the schema.
    pub(crate) fn into_parts(self) -> (String, bool) {
        (self.text.to_owned(), self.schema.is_none())
    }

    /// The text after coercion, which meets the schema.
    pub(crate) fn checked_text(&self) -> Result<Cow<'a, str>, Refusal> {
        match self.schema {
            Some(schema)
                if Pass::checking(schema)
                    .decode(self.text, PhantomData::<serde::de::IgnoredAny>)
                    .is_err() =>
            {
                check::arguments(schema, self.text)
            }
            _ => Ok(Cow::Borrowed(self.text)),
        }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        self.decode_with(&mut |pass, text| pass.decode(text, PhantomData))
    }

    pub(crate) fn fill(&self, slots: &mut impl Slots) -> Result<(), Refusal> {
        self.decode_with(&mut |pass, text| {
            slots.clear();
            pass.decode(text, Fill(&mut *slots))
        })
    }

    #[inline]
    fn decode_with<T>(
        &self,
        decode: &mut dyn FnMut(&Pass<'_>, &str) -> serde_json::Result<T>,
    ) -> Result<T, Refusal> {
        let text = match self.schema {
            Some(schema) => match decode(&Pass::checking(schema), self.text) {
                Ok(value) => return Ok(value),
                Err(_) => check::arguments(schema, self.text)?,
            },
            None => Cow::Borrowed(self.text),
        };
        let pass = Pass::trusting();
        decode(&pass, &text).map_err(|error| Refusal::by_type(&pass.failed_path(), &error))
    }
}

/// Why `value` does not meet `node` as it stands, if it does not.
pub(crate) fn fault_in(schema: &Schema, node: NodeId, value: &serde_json::Value) -> Option<String> {
    check::exactly(schema, node, &value.to_string()).err().map(Refusal::into_faults)
}

impl Pass<'_> {
    fn decode<'de, S: DeserializeSeed<'de>>(&self, text: &'de str, seed: S) -> serde_json::Result<S::Value> {
        let mut json = serde_json::Deserializer::from_str(text);
        let value = seed.deserialize(self.wrap(&mut json))?;
        json.end()?;
        self.verdict().map(|()| value)
    }
}
