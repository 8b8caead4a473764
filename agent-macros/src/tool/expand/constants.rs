//! The checks of `parse/constraints.rs` where a value is a constant, which only rustc can read.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

use super::Expander;
use crate::names::generated_at;
use crate::tool::model::{Argument, Bound, Bounds, Source};
use crate::tool::parse::attributes::cfg;
use crate::tool::parse::constraints::is_number;
use crate::tool::parse::literal::{Number, literal};
use crate::tool::parse::types::is_named;

/// An expression that an item can evaluate.
struct Known {
    tokens: TokenStream,
    is_literal: bool,
}

/// Fails the build at `place` if `is_wrong` holds.
fn refuse(is_wrong: &TokenStream, place: &impl Spanned, message: &str) -> TokenStream {
    let refusal = quote_spanned!(place.span()=> ::core::panic!(#message));
    quote!(const _: () = if #is_wrong { #refusal };)
}

impl Expander<'_> {
    pub(super) fn constant_checks(&self) -> TokenStream {
        let mut checks = self.require_description();
        for parameter in &self.tool.parameters {
            let Source::Model(argument) = &parameter.source else { continue };
            let own = self.checks_of(argument);
            let cfg = cfg(&parameter.conditions);
            checks.extend(own.iter().map(|check| quote!(#cfg #check)));
        }
        checks
    }

    fn require_description(&self) -> TokenStream {
        let tool = self.tool;
        let (text, place) = match &tool.options.description {
            Some(text) => (self.known(text).filter(|it| !it.is_literal).map(|it| it.tokens), text.span()),
            None => (tool.has_unread_doc.then(|| tool.doc.clone()), tool.ident.span()),
        };
        let glue = self.glue;
        let message = "this tool's description is empty: say what the model needs to know";
        text.map(|text| refuse(&quote!(#glue::is_blank(#text)), &place, message)).unwrap_or_default()
    }

    fn known(&self, value: &Expr) -> Option<Known> {
        let constant = |tokens| Some(Known { tokens, is_literal: false });
        match (value, Number::of(value)) {
            (_, Some(number)) => Some(Known { tokens: number.to_token_stream(), is_literal: true }),
            _ if literal(value).is_some() => matches!(literal(value), Some(Lit::Str(_)))
                .then(|| Known { tokens: value.to_token_stream(), is_literal: true }),
            (Expr::Group(group), _) => self.known(&group.expr),
            (Expr::Unary(unary), _) if matches!(unary.op, UnOp::Neg(_)) => {
                let inner = self.known(&unary.expr)?.tokens;
                constant(quote!(-#inner))
            }
            (Expr::Path(path), _) => {
                let name = &path.path.segments.last()?.ident;
                let is_of_self = path.path.segments.len() == 2 && path.path.segments[0].ident == "Self";
                match self.surroundings.own_type {
                    _ if name.to_string().contains(char::is_lowercase) => None,
                    Some(own) if is_of_self => constant(quote!(<#own>::#name)),
                    _ => constant(path.to_token_stream())
                        .filter(|it| self.surroundings.is_concrete(it.tokens.clone())),
                }
            }
            _ => None,
        }
    }

    fn checks_of(&self, Argument { shape, options, .. }: &Argument) -> Vec<TokenStream> {
        let glue = self.glue;
        let is_own = options.schema.is_none() && options.from_str.is_none();
        let is_text = is_named(&shape.inner, "String") || is_named(&shape.inner, "str");
        let default = options.default.iter().filter_map(|(_, value)| Some(("default", value.as_ref()?)));
        let values = default.chain(options.examples.iter().map(|example| ("example", example)));
        let values = values.filter(|_| is_own && !shape.lent.is_some_and(|lent| lent.optional));
        let values: Vec<_> =
            values.filter_map(|(what, value)| Some((what, value, self.known(value)?))).collect();

        let mut checks = Vec::new();
        for (bounds, has_values) in [(&options.range, is_number(&shape.inner)), (&options.length, is_text)] {
            let Some(Bounds { keyword, lower, upper }) = bounds else { continue };
            let known = |bound: &Option<Bound>| {
                bound.as_ref().and_then(|bound| Some((self.bound_number(&bound.value)?, bound.exclusive)))
            };
            let mut compare = |above: &Known, below: &Known, or_equals: bool, place: &Expr, message: &str| {
                if !(above.is_literal && below.is_literal) {
                    let [above, below] = [above, below].map(|Known { tokens, .. }| {
                        quote!(#glue::Measure(#tokens as ::core::primitive::i128, #tokens as ::core::primitive::f32, #tokens as ::core::primitive::f64))
                    });
                    checks.push(refuse(&quote!(#above.exceeds(#below, #or_equals)), place, message));
                }
            };
            if let (Some(place), Some((min, is_above)), Some((max, is_below))) =
                (lower, known(lower), known(upper))
            {
                compare(
                    &min,
                    &max,
                    is_above || is_below,
                    &place.value,
                    "no value lies between these bounds: widen them, or swap them",
                );
            }
            for (what, place, value) in values.iter().filter(|_| has_values) {
                let Known { tokens, is_literal } = value;
                let tokens = match (is_text, Number::of(place), literal(place)) {
                    (true, None, _) => quote!(#glue::characters(#tokens)),
                    (false, Some(_), _) | (false, None, None) => quote!((#tokens)),
                    // It has the wrong type, which is reported elsewhere.
                    _ => continue,
                };
                let value = Known { tokens, is_literal: *is_literal };
                let message = format!("this {what} is outside its own `{keyword}`: change one of the two");
                known(lower)
                    .into_iter()
                    .for_each(|(min, exclusive)| compare(&min, &value, exclusive, place, &message));
                known(upper)
                    .into_iter()
                    .for_each(|(max, exclusive)| compare(&value, &max, exclusive, place, &message));
            }
        }
        checks
    }

    fn bound_number(&self, value: &Expr) -> Option<Known> {
        let Known { tokens, is_literal } = self.known(value)?;
        let glue = self.glue_at(value);
        Some(Known {
            tokens: quote_spanned!(generated_at(value.span())=> #glue::number(#tokens)),
            is_literal,
        })
    }
}
