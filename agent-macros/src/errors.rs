//! Collects mistakes, so that one build reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

#[derive(Default)]
pub(crate) struct Errors(TokenStream);

impl Errors {
    pub(crate) fn add(&mut self, at: impl ToTokens, message: impl Display) {
        self.0.extend(syn::Error::new_spanned(at, message).into_compile_error());
    }

    /// A mistake only in the builds where the `cfg` predicate is false.
    pub(crate) fn add_unless(&mut self, predicate: &TokenStream, at: impl ToTokens, message: &str) {
        self.0.extend(quote!(#[cfg(not(#predicate))]));
        self.add(at, message);
    }

    /// The value, or `None` with the error noted.
    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.extend(error.into_compile_error())).ok()
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        self.0
    }
}

/// "did you mean ..?" if one of `known` is close, and otherwise all of them.
pub(crate) fn suggestion(typed: &str, known: &[&str], what: &str) -> String {
    match (agent_text::nearest(typed, known.iter().copied()), known) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, []) => format!("there are no {what}"),
        (None, known) => format!("the {what} are `{}`", known.join("`, `")),
    }
}
