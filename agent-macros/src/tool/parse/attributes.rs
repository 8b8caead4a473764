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
    take_if(attributes, &|meta| meta.path().segments.last().is_some_and(|segment| segment.ident == name))
}

/// Removes the attributes that pass, in their order, from any depth of `cfg_attr`.
pub(super) fn take_if(attributes: &mut Vec<Attribute>, is_wanted: &dyn Fn(&Meta) -> bool) -> Vec<Taken> {
    let mut taken = Vec::new();
    attributes.retain_mut(|attribute| sift(&mut attribute.meta, None, is_wanted, &mut taken));
    taken
}

/// Moves what is wanted of `meta` to `taken`, and says whether anything is left.
fn sift(
    meta: &mut Meta,
    outer: Option<&TokenStream>,
    is_wanted: &dyn Fn(&Meta) -> bool,
    taken: &mut Vec<Taken>,
) -> bool {
    if is_wanted(meta) {
        taken.push(Taken { meta: meta.clone(), condition: outer.cloned() });
        return false;
    }
    let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"));
    let Some((own, metas)) = list.and_then(|list| list.parse_args_with(cfg_attr_parts).ok()) else {
        return true;
    };
    let condition = outer.map_or_else(|| own.clone(), |outer| quote!(all(#outer, #own)));
    let before = taken.len();
    let mut others: Vec<Meta> = metas.into_iter().collect();
    others.retain_mut(|meta| sift(meta, Some(&condition), is_wanted, taken));
    if taken.len() == before {
        return true;
    }
    *meta = parse_quote!(cfg_attr(#own, #(#others),*));
    !others.is_empty()
}

/// The `cfg` predicates under which these attributes deprecate their item, or let it use what is deprecated.
pub(super) fn deprecations(attributes: &[Attribute]) -> Vec<TokenStream> {
    let is_wanted = |meta: &Meta| match meta {
        Meta::List(list) if list.path.is_ident("allow") || list.path.is_ident("expect") => {
            super::types::mentions(list.tokens.clone(), &["deprecated"])
        }
        _ => meta.path().is_ident("deprecated"),
    };
    let found = take_if(&mut attributes.to_vec(), &is_wanted);
    found.into_iter().map(|taken| taken.condition.unwrap_or(quote!(true))).collect()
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
