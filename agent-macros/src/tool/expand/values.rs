//! The owned value behind each parameter: its type, its default, and how it is lent.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, PathArguments, Type};

use super::{Expander, local};
use crate::names::{generated_at, located_at};
use crate::tool::model::{Argument, Borrowed, Lent, Shape};
use crate::tool::parse::literal::{Number, literal};
use crate::tool::parse::types::{inside, is_named, peeled};

impl Expander<'_> {
    /// serde cannot borrow text that has an escape, so a borrowed parameter is decoded as owned.
    pub(super) fn owned_type(&self, Shape { inner, lent }: &Shape) -> TokenStream {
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

    /// What `glue::parameter` knows of the type that is decoded.
    pub(super) fn described(&self, argument: &Argument) -> TokenStream {
        let Argument { shape, options, .. } = argument;
        let span = generated_at(shape.inner.span());
        let function = match (&options.default, &options.flatten) {
            (Some(_), _) => "parameter_with_default",
            (None, Some(_)) => "flattened_parameter",
            (None, None) => "parameter",
        };
        let function = Ident::new(function, span);
        if let Some(foreign) = self.foreign(argument) {
            let probe = self.foreign_probe(&foreign);
            return quote!((&&#probe).#function());
        }
        let glue = self.glue_at(&shape.inner);
        let owned = self.owned_type(shape);
        quote_spanned!(span=> #glue::#function::<#owned>())
    }

    /// What else its options ask of its type.
    pub(super) fn requirements(&self, argument: &Argument) -> TokenStream {
        let is_struct =
            argument.options.flatten.as_ref().and_then(|_| self.require_struct(&argument.shape.inner));
        let fits = self.foreign(argument).map(|foreign| self.require_foreign(&foreign));
        quote!(#fits #is_struct)
    }

    /// A pattern that only a struct has. No trait tells one from an enum.
    fn require_struct(&self, ty: &Type) -> Option<TokenStream> {
        let glue = self.glue;
        let Type::Path(written) = peeled(ty) else { return None };
        let mut path = written.path.clone();
        path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
        (written.qself.is_none() && self.surroundings.is_concrete(path.to_token_stream()))
            .then(|| quote!(let _ = || { let #path { .. }: #ty = #glue::never(); };))
    }

    /// The JSON of a literal for another crate's type, which is read as a model's argument would be.
    fn sent_literal(&self, expression: &Expr, argument: &Argument) -> Option<TokenStream> {
        let glue = self.glue;
        let value = Number::of(expression)
            .map(ToTokens::into_token_stream)
            .or(literal(expression).map(Lit::to_token_stream))?;
        self.foreign(argument).map(|_| quote!(#glue::literal(#value)))
    }

    pub(super) fn default(&self, argument: &Argument) -> Option<TokenStream> {
        let (keyword, value) = argument.options.default.as_ref()?;
        let Some(value) = value else {
            let glue = self.glue_at(keyword);
            let implied = quote_spanned!(generated_at(keyword.span())=> #glue::implied_default());
            return Some(typed(&self.owned_type(&argument.shape), &implied));
        };
        let Some((sent, foreign)) = self.sent_literal(value, argument).zip(self.foreign(argument)) else {
            return Some(self.owned_value(value, &argument.shape));
        };
        let probe = self.foreign_probe(&foreign);
        Some(self.unwrapped(&foreign, &quote!((&&#probe).of_literal(#sent))))
    }

    /// The JSON that a default or an example is published as, if it has any. `made` is its value.
    pub(super) fn shown(
        &self,
        written: Option<&Expr>,
        made: &TokenStream,
        argument: &Argument,
    ) -> TokenStream {
        let glue = self.glue;
        if let Some(sent) = written.and_then(|written| self.sent_literal(written, argument)) {
            return quote!(::core::option::Option::Some(#sent));
        }
        let value = local("value");
        let method = if argument.options.from_str.is_some() { quote!(displayed) } else { quote!(shown) };
        quote!({ let #value = #made; (&&#glue::probe(&#value)).#method(&#value) })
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
