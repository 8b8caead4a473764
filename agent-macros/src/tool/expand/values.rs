//! The owned value behind each parameter: its type, its default, and how it is lent.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, Type};

use super::{Expander, local};
use crate::names::generated_at;
use crate::tool::model::{Argument, Borrowed, Lent, Shape};
use crate::tool::parse::literal::{Number, literal};
use crate::tool::parse::types::{inside, peeled};

impl Expander<'_> {
    /// serde cannot borrow text that has an escape, so a borrowed parameter is decoded as owned.
    fn owned_type(&self, Shape { inner, lent }: &Shape) -> TokenStream {
        let (glue, span) = (self.glue_at(inner), generated_at(inner.span()));
        let Some(Lent { kind, optional }) = lent else { return quote!(#inner) };
        let owned = match (kind, peeled(inner)) {
            (Borrowed::Str, _) => quote!(#glue::String),
            (Borrowed::Path, _) => quote!(<#inner as #glue::ToOwned>::Owned),
            (Borrowed::Slice, Type::Slice(syn::TypeSlice { elem, .. })) => {
                quote_spanned!(span=> #glue::Vec<#elem>)
            }
            _ => quote!(#inner),
        };
        if *optional { quote_spanned!(span=> ::core::option::Option<#owned>) } else { owned }
    }

    /// The support module's path, placed so that an error about what follows points at `place`.
    pub(super) fn glue_at(&self, place: &impl Spanned) -> TokenStream {
        let span = place.span();
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        self.glue.clone().into_iter().map(relocate).collect()
    }

    pub(super) fn slot(&self, shape: &Shape) -> TokenStream {
        let (glue, owned) = (self.glue_at(&shape.inner), self.owned_type(shape));
        quote_spanned!(generated_at(shape.inner.span())=> #glue::slot::<#owned>())
    }

    pub(super) fn trusted(&self, ty: &Type) -> TokenStream {
        let glue = self.glue_at(ty);
        quote_spanned!(generated_at(ty.span())=> #glue::trusted::<#ty>())
    }

    pub(super) fn default(&self, Argument { shape, options, .. }: &Argument) -> Option<TokenStream> {
        let (keyword, value) = options.default.as_ref()?;
        let (glue, owned) = (self.glue_at(keyword), self.owned_type(shape));
        let implied = || quote_spanned!(generated_at(keyword.span())=> #glue::implied_default::<#owned>());
        Some(value.as_ref().map_or_else(implied, |value| self.owned_value(value, shape)))
    }

    /// `expression`, written for the parameter's own type, as a value of the owned one.
    pub(super) fn owned_value(&self, expression: &Expr, shape: &Shape) -> TokenStream {
        let (glue, span) = (self.glue_at(expression), generated_at(expression.span()));
        let (inner, owned, value) = (&shape.inner, self.owned_type(shape), local("value"));
        let is_literal = literal(expression).is_some() || Number::of(expression).is_some();
        // A literal for an `Option` can only mean `Some` of it.
        let unwrapped = match shape.lent {
            Some(lent) => lent
                .optional
                .then(|| Shape { inner: inner.clone(), lent: Some(Lent { optional: false, ..lent }) }),
            None => inside(inner, "Option").map(|inner| Shape { inner: inner.clone(), lent: None }),
        };
        if let Some(unwrapped) = unwrapped.filter(|_| is_literal) {
            let some = self.owned_value(expression, &unwrapped);
            return quote!(::core::option::Option::Some(#some));
        }
        match shape.lent {
            _ if matches!(literal(expression), Some(Lit::Str(_))) => {
                quote_spanned!(span=> #glue::from_text::<#owned>(#expression))
            }
            None | Some(Lent { kind: Borrowed::Sized, .. }) => {
                quote!({ let #value: #owned = #expression; #value })
            }
            Some(Lent { optional: true, .. }) => {
                quote!({ let #value: ::core::option::Option<&#inner> = #expression; #value.map(#glue::ToOwned::to_owned) })
            }
            Some(Lent { kind: Borrowed::Slice, .. }) => {
                quote_spanned!(span=> <#owned as ::core::convert::From<_>>::from(#expression))
            }
            Some(_) => quote!({ let #value: &#inner = #expression; #glue::ToOwned::to_owned(#value) }),
        }
    }
}

/// The owned `value` as its parameter's borrowed type, or a reference to it if that type is owned.
pub(super) fn lend(value: &Ident, shape: &Shape) -> TokenStream {
    match shape.lent {
        None | Some(Lent { kind: Borrowed::Sized, optional: false }) => quote!(&#value),
        Some(Lent { kind: Borrowed::Sized, optional: true }) => quote!(#value.as_ref()),
        Some(Lent { optional: true, .. }) => quote!(#value.as_deref()),
        Some(Lent { optional: false, .. }) => quote!(&*#value),
    }
}
