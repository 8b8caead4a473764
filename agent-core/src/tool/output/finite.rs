//! Finds NaN and the infinities in a value.

use serde::ser::{self, Serialize, Serializer};

pub(super) fn is_finite<T: Serialize + ?Sized>(value: &T) -> bool {
    value.serialize(Finder).is_ok()
}

struct Finder;

type Found = std::fmt::Error;

macro_rules! harmless {
    ($($method:ident($($kind:ty),*))*) => {$(
        fn $method(self, $(_: $kind),*) -> Result<(), Found> {
            Ok(())
        }
    )*};
}

macro_rules! look_inside {
    ($($method:ident($($kind:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $kind,)* value: &T) -> Result<(), Found> {
            value.serialize(self)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($kind:ty),*) -> $container:ident::$item:ident($($key:ty)?) $({ $more:item })?;)*) => {
        impl Serializer for Finder {
            type Ok = ();
            type Error = Found;
            $(
                type $container = Self;

                fn $method(self, $(_: $kind),*) -> Result<Self, Found> {
                    Ok(self)
                }
            )*

            harmless! {
                serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
                serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
                serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
                serialize_none() serialize_unit() serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
            }

            look_inside! { serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str) }

            fn serialize_f32(self, n: f32) -> Result<(), Found> {
                self.serialize_f64(n.into())
            }

            fn serialize_f64(self, n: f64) -> Result<(), Found> {
                if n.is_finite() { Ok(()) } else { Err(Found::default()) }
            }
        }

        $(impl ser::$container for Finder {
            type Ok = ();
            type Error = Found;

            fn $item<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Result<(), Found> {
                value.serialize(Self)
            }

            fn end(self) -> Result<(), Found> {
                Ok(())
            }

            $($more)?
        })*
    };
}

containers! {
    serialize_seq(Option<usize>) -> SerializeSeq::serialize_element();
    serialize_tuple(usize) -> SerializeTuple::serialize_element();
    serialize_tuple_struct(&str, usize) -> SerializeTupleStruct::serialize_field();
    serialize_tuple_variant(&str, u32, &str, usize) -> SerializeTupleVariant::serialize_field();
    serialize_struct(&str, usize) -> SerializeStruct::serialize_field(&str);
    serialize_struct_variant(&str, u32, &str, usize) -> SerializeStructVariant::serialize_field(&str);
    serialize_map(Option<usize>) -> SerializeMap::serialize_value() {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Found> {
            key.serialize(Self)
        }
    };
}
