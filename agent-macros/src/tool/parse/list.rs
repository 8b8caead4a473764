//! Reads a list of options, going on after a bad one so that all are reported.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Token, parenthesized};

use crate::errors::{Errors, suggestion};

/// One option, positioned after its name.
pub(super) struct Entry<'a> {
    pub(super) key: Ident,
    input: ParseStream<'a>,
}

impl Entry<'_> {
    pub(super) fn has_value(&self) -> bool {
        !self.input.is_empty() && !self.input.peek(Token![,])
    }

    /// Whether more follows than the next option, before which the comma may have been forgotten.
    fn goes_on(&self) -> bool {
        self.has_value() && !self.input.peek(Ident::peek_any)
    }

    pub(super) fn flag(&self) -> syn::Result<Option<Ident>> {
        if self.goes_on() {
            return Err(
                self.error(format!("`{0}` takes no value: write `{0}` alone, or leave it out", self.key))
            );
        }
        Ok(Some(self.key.clone()))
    }

    /// `example` is a value that would be right.
    pub(super) fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        let usage = format!("write it like `{} = {example}`", self.key);
        if self.input.parse::<Token![=]>().is_err() || !self.has_value() {
            return Err(self.error(format!("`{}` needs a value: {usage}", self.key)));
        }
        let place = self.input.span();
        let value = self.input.parse().ok().filter(|_| !self.goes_on());
        value.ok_or_else(|| syn::Error::new(place, format!("`{}` cannot take this value: {usage}", self.key)))
    }

    pub(super) fn nested(&self, example: &str) -> syn::Result<TokenStream> {
        let usage =
            || self.error(format!("`{0}` needs its bounds: write it like `{0}({example})`", self.key));
        if !self.input.peek(syn::token::Paren) {
            return Err(usage());
        }
        let content;
        parenthesized!(content in self.input);
        Some(content.parse::<TokenStream>()?).filter(|tokens| !tokens.is_empty()).ok_or_else(usage)
    }

    pub(super) fn error(&self, message: String) -> syn::Error {
        syn::Error::new(self.key.span(), message)
    }
}

/// The options of one attribute.
pub(super) struct Known<'a> {
    pub(super) names: &'a [&'a str],
    /// Names that are options somewhere else, and what to say about them.
    pub(super) misplaced: &'a dyn Fn(&str) -> Option<String>,
}

pub(super) fn read(
    tokens: TokenStream,
    known: &Known<'_>,
    errors: &mut Errors,
    mut apply: impl FnMut(&str, &Entry<'_>, &mut Errors) -> syn::Result<()>,
) {
    let mut seen = Vec::new();
    let mut one = |input: ParseStream<'_>, errors: &mut Errors| {
        let place = input.span();
        let key = input
            .call(Ident::parse_any)
            .map_err(|_| syn::Error::new(place, format!("expected one of `{}`", known.names.join("`, `"))))?;
        let name = key.to_string();
        let entry = Entry { key, input };
        if !known.names.contains(&name.as_str()) {
            if let Some(advice) = (known.misplaced)(&name) {
                return Err(entry.error(advice));
            }
            // Read as what was meant, so that nothing else complains of that option's absence.
            if let Some(meant) = agent_text::nearest(&name, known.names.iter().copied()) {
                let entry = Entry { key: Ident::new(meant, place), input };
                let _ = apply(meant, &entry, &mut Errors::default());
            }
            let advice = suggestion(&name, known.names, "options");
            return Err(entry.error(format!("unknown option `{name}`: {advice}")));
        }
        if seen.contains(&name) && name != "example" {
            return Err(entry.error(format!("`{name}` is given twice: remove one")));
        }
        apply(&name, &entry, errors)?;
        seen.push(name);
        if entry.has_value() { Err(input.error("expected `,` before the next option")) } else { Ok(()) }
    };
    let all = |input: ParseStream<'_>| {
        while !input.is_empty() {
            let outcome = one(input, errors);
            errors.keep(outcome);
            until_comma(input)?;
        }
        Ok(())
    };
    let outcome = all.parse2(tokens);
    errors.keep(outcome);
}

/// The tokens before the next comma, which is consumed too.
pub(super) fn until_comma(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let mut tokens = TokenStream::new();
    while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}
