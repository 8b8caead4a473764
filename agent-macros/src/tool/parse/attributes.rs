//! Takes the macro's own attributes off an item, and reads the `#[cfg]`s that stay.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token, parse_quote};

/// One of our attributes, and the predicate of the `cfg_attr` that held it.
pub(super) struct Taken {
    pub(super) meta: Meta,
    pub(super) condition: Option<TokenStream>,
}

impl Taken {
    pub(super) fn options(&self) -> syn::Result<TokenStream> {
        match &self.meta {
            Meta::Path(_) => Ok(TokenStream::new()),
            Meta::List(list) => Ok(list.tokens.clone()),
            Meta::NameValue(meta) => {
                let name = meta.path.to_token_stream();
                Err(syn::Error::new_spanned(
                    meta,
                    format!("options go in parentheses: write it like `#[{name}(name = \"..\")]`"),
                ))
            }
        }
    }
}

/// Removes `#[name]` and `#[some::path::name]`, also from inside `cfg_attr`.
pub(super) fn take(attributes: &mut Vec<Attribute>, name: &str) -> Vec<Taken> {
    let is_ours = |meta: &Meta| meta.path().segments.last().is_some_and(|segment| segment.ident == name);
    let mut taken = Vec::new();
    attributes.retain_mut(|attribute| {
        if is_ours(&attribute.meta) {
            taken.push(Taken { meta: attribute.meta.clone(), condition: None });
            return false;
        }
        let parts =
            attribute.path().is_ident("cfg_attr").then(|| attribute.parse_args_with(cfg_attr_parts).ok());
        let Some((condition, metas)) = parts.flatten().filter(|(_, metas)| metas.iter().any(is_ours)) else {
            return true;
        };
        let (ours, others): (Vec<Meta>, Vec<Meta>) = metas.into_iter().partition(is_ours);
        taken.extend(ours.into_iter().map(|meta| Taken { meta, condition: Some(condition.clone()) }));
        attribute.meta = parse_quote!(cfg_attr(#condition, #(#others),*));
        !others.is_empty()
    });
    taken
}

fn cfg_attr_parts(input: ParseStream<'_>) -> syn::Result<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let condition = super::list::until_comma(input)?;
    Ok((condition, Punctuated::parse_terminated(input)?))
}

pub(crate) fn conditions(attributes: &[Attribute]) -> Vec<TokenStream> {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).map(|list| list.tokens.to_token_stream()).collect()
}

/// The attribute that makes generated code exist exactly when the user's does.
pub(crate) fn cfg(conditions: &[TokenStream]) -> Option<TokenStream> {
    (!conditions.is_empty()).then(|| quote!(#[cfg(all(#(#conditions),*))]))
}
