//! Carries a trusting pass into the content of an enum's variant.

use std::marker::PhantomData;

use serde::de::{DeserializeSeed, EnumAccess, VariantAccess, Visitor};

use super::{Checked, Place};
use crate::arguments::faults::key_step;
use crate::arguments::key::{Key, KeyDeserializer};
use crate::arguments::watched::Watched;

pub(in crate::arguments) struct Variant<'p, 's, 'de, A> {
    place: Place<'p, 's>,
    name: Key<'de>,
    content: A,
}

impl<'p, 's, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Checked<'p, 's, A> {
    type Error = Watched;
    type Variant = Variant<'p, 's, 'de, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), Watched> {
        let (name, content): (Key<'de>, _) = self.inner.variant().map_err(Watched::relayed)?;
        let variant = seed.deserialize(KeyDeserializer::<Watched>(&name, PhantomData))?;
        Ok((variant, Variant { place: self.place, name, content }))
    }
}

impl<'de, A: VariantAccess<'de>> Variant<'_, '_, 'de, A> {
    fn read<T>(self, read: impl FnOnce(A) -> Result<T, A::Error>) -> Result<T, Watched> {
        let Self { place, name, content } = self;
        read(content).map_err(|error| {
            place.pass.failed_at(&|| key_step(&name.0));
            Watched::relayed(error)
        })
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Variant<'_, '_, 'de, A> {
    type Error = Watched;

    fn unit_variant(self) -> Result<(), Watched> {
        self.read(A::unit_variant)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Watched> {
        let seed = self.place.carry(seed);
        self.read(|content| content.newtype_variant_seed(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Watched> {
        let visitor = self.place.carry(visitor);
        self.read(|content| content.tuple_variant(length, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Watched> {
        let visitor = self.place.carry(visitor);
        self.read(|content| content.struct_variant(fields, visitor))
    }
}
