//! Checks a call's arguments against its schema, and decodes them.
//!
//! Correct arguments are checked while serde decodes them, in one pass ([`stream`]). That pass
//! cannot look back, so at a coercion, a fault or a union that has no tag it gives up,
//! and [`check`] judges the whole text. What that accepts is then decoded as trusted, and where serde
//! may have dropped a value on the way, [`audit`] finds out whether it did.

mod audit;
mod check;
mod choices;
pub(crate) mod defaults;
mod expected;
mod faults;
mod flattened;
mod key;
mod rewrite;
pub(crate) mod slots;
mod stream;
pub(crate) mod trials;
mod unfit;
mod watched;
pub(crate) mod whole;

use std::borrow::Cow;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, IgnoredAny};

pub(crate) use self::choices::not_among;
pub(crate) use self::faults::{NO_SUCH_TOOL, REFUSED, Refusal, shortened};
use self::stream::Pass;
use crate::schema::Schema;
use crate::schema::node::NodeId;

/// JSON text, and the schema that it has to meet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a> {
    pub(crate) text: &'a str,
    pub(crate) schema: &'a Schema,
    pub(crate) stage: Checking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Checking {
    Due,
    /// Only the one pass may be made here. If that gives up, the refusal says that the check [was put
    /// off](Refusal::is_put_off).
    InPassing,
    /// The text is known to meet the schema.
    Done,
}

impl<'a> Input<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str, schema: &'a Schema, stage: Checking) -> Self {
        Self { text, schema, stage }
    }

    #[inline]
    pub(crate) fn unchecked(text: &'a str, schema: &'a Schema) -> Self {
        Self::new(text, schema, Checking::Due)
    }

    /// For text that [`Input::checked_text`] returned.
    pub(crate) fn checked(text: &'a str, schema: &'a Schema) -> Self {
        Self::new(text, schema, Checking::Done)
    }

    /// The text after coercion, which meets the schema.
    pub(crate) fn checked_text(&self) -> Result<Cow<'a, str>, Refusal> {
        if self.stage == Checking::Done
            || Pass::checking(self.schema).decode(self.text, PhantomData::<IgnoredAny>).is_ok()
        {
            return Ok(Cow::Borrowed(self.text));
        }
        self.check()
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let mut decoded = None;
        self.decode_with(&mut |pass, text| {
            pass.decode(text, PhantomData).map(|value| decoded = Some(value))
        })?;
        Ok(decoded.expect("a decoding that succeeds leaves its value"))
    }

    #[inline]
    fn decode_with(&self, decode: &mut audit::Decode<'_>) -> Result<(), Refusal> {
        if self.stage == Checking::Done {
            return audit::decode(self.schema, self.text, decode);
        }
        let errors = watched::errors_made();
        match decode(&Pass::checking(self.schema), self.text) {
            Ok(()) if watched::errors_made() == errors && !self.schema.has_unproven_keys => Ok(()),
            Ok(()) => audit::decode(self.schema, self.text, decode),
            Err(_) => audit::decode(self.schema, &self.check()?, decode),
        }
    }

    fn check(&self) -> Result<Cow<'a, str>, Refusal> {
        match self.stage {
            Checking::InPassing => Err(Refusal::put_off()),
            _ => check::arguments(self.schema, self.text),
        }
    }
}

/// Whether `text` decodes as a `T`, with no schema. See [`trials`].
pub(crate) fn decodes<T: DeserializeOwned>(text: &str) -> bool {
    Pass::trusting().decode(text, PhantomData::<T>).map_err(|error| watched::ended_with(&error)).is_ok()
}

/// Why `value` does not meet `node` as it stands, if it does not.
pub(crate) fn fault_in(schema: &Schema, node: NodeId, value: &serde_json::Value) -> Option<String> {
    check::exactly(schema, node, &value.to_string()).err().map(Refusal::into_faults)
}
