//! `#[arg(schema = ..)]` and `#[arg(from_str)]`: the value is decoded in a wrapper, and then taken out.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::{Expander, local};
use crate::names::generated_at;
use crate::tool::model::Argument;
use crate::tool::parse::types::inside;

/// The wrapper goes around the innermost type, so that an `Option` outside it can still be left out.
pub(super) struct Foreign {
    /// Outermost first.
    layers: Vec<Layer>,
    innermost: Type,
    /// What describes it, unless it is parsed from a string.
    schema: Option<Type>,
}

enum Layer {
    Optional,
    Listed,
}

impl Expander<'_> {
    pub(super) fn foreign(&self, Argument { shape, options, .. }: &Argument) -> Option<Foreign> {
        if options.schema.is_none() && options.from_str.is_none() {
            return None;
        }
        let mut innermost: Type = syn::parse2(self.owned_type(shape)).ok()?;
        let mut schema = options.schema.clone();
        let mut layers = Vec::new();
        loop {
            if let Some(inner) = inside(&innermost, "Option") {
                schema = schema.map(|schema| inside(&schema, "Option").unwrap_or(&schema).clone());
                innermost = inner.clone();
                layers.push(Layer::Optional);
            } else if let Some(inner) = inside(&innermost, "Vec").filter(|_| schema.is_none()) {
                innermost = inner.clone();
                layers.push(Layer::Listed);
            } else {
                return Some(Foreign { layers, innermost, schema });
            }
        }
    }

    /// A probe of the type that is decoded.
    pub(super) fn foreign_probe(&self, Foreign { layers, innermost, schema }: &Foreign) -> TokenStream {
        let glue = self.glue;
        let wrapped = match schema {
            Some(schema) => quote!(#glue::probe_type::<#innermost>().described_as::<#schema>()),
            None => quote!((&&#glue::probe_type::<#innermost>()).parsed()),
        };
        let layers = layers.iter().rev().map(|layer| match layer {
            Layer::Optional => quote!(.optional()),
            Layer::Listed => quote!(.listed()),
        });
        quote!(#wrapped #(#layers)*)
    }

    pub(super) fn require_foreign(&self, Foreign { innermost, schema, .. }: &Foreign) -> TokenStream {
        let require = |function: &str, ty: &Type| {
            let glue = self.glue_at(ty);
            let span = generated_at(ty.span());
            let function = proc_macro2::Ident::new(function, span);
            quote_spanned!(span=> #glue::#function::<#ty>();)
        };
        match schema {
            Some(schema) => [require("require_decoded", innermost), require("require_describing", schema)]
                .into_iter()
                .collect(),
            None => require("require_parsed", innermost),
        }
    }

    /// `decoded` as the parameter's own type.
    pub(super) fn unwrapped(&self, foreign: &Foreign, decoded: &TokenStream) -> TokenStream {
        let glue = self.glue;
        let it = local("it");
        let inner = foreign.layers.iter().rev().fold(quote!(#it.0), |inner, layer| match layer {
            Layer::Optional => quote!(#it.map(|#it| #inner)),
            Layer::Listed => quote!(#glue::each(#it, |#it| #inner)),
        });
        quote!({ let #it = #decoded; #inner })
    }
}
