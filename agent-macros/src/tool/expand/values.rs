//! The owned value behind each parameter: its type, its default, and how it is lent.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, Type};

use super::{Expander, local};
use crate::names::{generated_at, located_at};
use crate::tool::model::{Argument, Borrowed, Lent, Shape};
use crate::tool::parse::literal::{Number, literal};
use crate::tool::parse::types::{inside, is_named, peeled};

impl Expander<'_> {
    /// serde cannot borrow text that has an escape, so a borrowed parameter is decoded as owned.
    fn owned_type(&self, Shape { inner, lent }: &Shape) -> TokenStream {
        let glue = self.glue_at(inner);
        let span = generated_at(inner.span());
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
        located_at(self.glue.clone(), place.span())
    }

    pub(super) fn slot(&self, shape: &Shape) -> TokenStream {
        let glue = self.glue;
        let owned = self.owned_type(shape);
        quote!((&&&#glue::probe_type::<#owned>()).slot())
    }

    pub(super) fn require_parameter(&self, shape: &Shape) -> TokenStream {
        let glue = self.glue_at(&shape.inner);
        let owned = self.owned_type(shape);
        quote_spanned!(generated_at(shape.inner.span())=> #glue::require_parameter::<#owned>();)
    }

    pub(super) fn trusted(&self, ty: &Type) -> TokenStream {
        let glue = self.glue_at(ty);
        quote_spanned!(generated_at(ty.span())=> #glue::trusted::<#ty>())
    }

    pub(super) fn default(&self, Argument { shape, options, .. }: &Argument) -> Option<TokenStream> {
        let (keyword, value) = options.default.as_ref()?;
        let glue = self.glue_at(keyword);
        let owned = self.owned_type(shape);
        let implied =
            || typed(&owned, &quote_spanned!(generated_at(keyword.span())=> #glue::implied_default()));
        Some(value.as_ref().map_or_else(implied, |value| self.owned_value(value, shape)))
    }

    /// `expression`, written for the parameter's own type, as a value of the owned one.
    pub(super) fn owned_value(&self, expression: &Expr, shape: &Shape) -> TokenStream {
        let glue = self.glue_at(expression);
        let span = generated_at(expression.span());
        let inner = &shape.inner;
        let owned = self.owned_type(shape);
        let value = local("value");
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
        let is_any_of = |names: [&str; 2]| names.iter().any(|name| is_named(inner, name));
        match shape.lent {
            // As in `range(min = 0)`, a whole number suits a float.
            None if is_any_of(["f32", "f64"])
                && let Some(Number::Integer(n)) = Number::of(expression) =>
            {
                typed(&owned, &Literal::f64_unsuffixed(n as f64))
            }
            // A constant cannot be a `String`, so it is a `&str`.
            None if is_any_of(["String", "PathBuf"]) && matches!(expression, Expr::Path(_)) => {
                quote_spanned!(span=> <#owned as ::core::convert::From<_>>::from(#expression))
            }
            _ if matches!(literal(expression), Some(Lit::Str(_))) => {
                typed(&owned, &quote_spanned!(span=> #glue::from_text(#expression)))
            }
            None | Some(Lent { kind: Borrowed::Sized, .. }) => typed(&owned, expression),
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

/// With the type on a `let`, rustc blames the expression for a mismatch, and not the type.
pub(super) fn typed(ty: &TokenStream, expression: &impl ToTokens) -> TokenStream {
    let value = local("value");
    quote!({ let #value: #ty = #expression; #value })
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
