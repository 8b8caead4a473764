//! The parameters that a model gives, as one type: `(((), A), B)` for an `A` and a `B`.

use crate::arguments::Input;
use crate::arguments::slots::{Decoder, Slot, Slots};
use crate::tool::{Arguments, ToolError};

/// Decodes the arguments of a call to a `V`.
pub struct Signature<V: Values>(pub(super) V::Decoders);

pub struct Named<T> {
    pub(super) name: &'static str,
    pub(super) decoder: Decoder<T>,
}

/// The text of a call, and the variables of the later parameters.
pub struct Filling<'a> {
    input: &'a Input<'a>,
    later: Option<&'a Slots<'a>>,
}

pub trait Values: Sized + 'static {
    type Decoders: Send + Sync;

    fn decode(decoders: &Self::Decoders, filling: Filling<'_>) -> Result<Self, ToolError>;
}

impl Values for () {
    type Decoders = ();

    #[inline]
    fn decode((): &(), Filling { input, later }: Filling<'_>) -> Result<(), ToolError> {
        Ok(input.fill(later)?)
    }
}

impl<Earlier: Values, T: 'static> Values for (Earlier, T) {
    type Decoders = (Earlier::Decoders, Named<T>);

    #[inline]
    fn decode((earlier, own): &Self::Decoders, filling: Filling<'_>) -> Result<Self, ToolError> {
        let slot = Slot::new(&own.decoder);
        let later = Some(&slot.before(own.name, filling.later));
        let earlier = Earlier::decode(earlier, Filling { later, ..filling })?;
        match slot.into_value() {
            Some(value) => Ok((earlier, value)),
            None => Err(missing(own.name)),
        }
    }
}

impl Signature<()> {
    pub const EMPTY: Self = Self(());
}

impl<V: Values> Signature<V> {
    #[inline]
    pub(super) fn decode(&self, arguments: Arguments<'_>) -> Result<V, ToolError> {
        V::decode(&self.0, Filling { input: arguments.0, later: None })
    }
}

#[cold]
fn missing(name: &str) -> ToolError {
    ToolError::invalid_input(format!("The argument {name} is missing."))
}
