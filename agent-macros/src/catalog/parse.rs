//! The entries of `tools![..]` and `toolset!(..)`.

use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, LitStr, Token, Type, braced};

use crate::named_trait::NamedTrait;
use crate::names::split_method;
use crate::tool::parse::attributes::conditions;
use crate::tool::parse::types::{mentions, peeled};

const USAGE: &str =
    "expected a tool function, a toolset, `Type = state` or `dyn Trait = state`, with commas between them";

/// `Type::{chosen, ..} as prefix = state`, of which only the type is always there.
pub(super) struct Entry {
    pub(super) conditions: Vec<TokenStream>,
    pub(super) ty: Type,
    /// For `dyn Trait` and `impl Trait`.
    pub(super) named_trait: Option<NamedTrait>,
    /// `None` stands for the block without a group.
    pub(super) chosen: Vec<(Option<Ident>, TokenStream)>,
    /// Empty, or with its `_`.
    pub(super) prefix: String,
    pub(super) state: Option<Expr>,
}

impl Entry {
    /// Whether a `const` item, which is what `cargo check` evaluates, cannot name its type.
    pub(super) fn is_generic(&self) -> bool {
        let has_type = self.named_trait.as_ref().is_none_or(|named| named.object.is_some());
        has_type && mentions(self.ty.to_token_stream(), &["Self", "_"])
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let conditions = conditions(&input.call(Attribute::parse_outer)?);
        let mut ty = leading_type(input)?;
        let mut chosen = vec![(None, ty.to_token_stream())];
        let (named_trait, method) = NamedTrait::of(&ty).unzip();
        if let Some(object) = named_trait.as_ref().and_then(|named| named.object.clone()) {
            ty = object;
        }
        if input.parse::<Option<Token![::]>>()?.is_some() {
            chosen = choices(input)?;
        } else if let Some(method) = method.flatten() {
            chosen = vec![(Some(method.clone()), method.to_token_stream())];
        } else if let Type::Path(path) = peeled(&ty)
            && let Some((owner, method)) = split_method(&path.path)
        {
            chosen = vec![(Some(method.clone()), method.to_token_stream())];
            ty = syn::parse_quote!(#owner);
        }
        let prefix =
            if input.parse::<Option<Token![as]>>()?.is_some() { prefix(input)? } else { String::new() };
        let state = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { conditions, ty, named_trait, chosen, prefix, state })
    }
}

/// syn's own parser would take the `::` of `::{..}` for more of the path.
fn leading_type(input: ParseStream<'_>) -> syn::Result<Type> {
    let mut tokens = TokenStream::new();
    let mut depth = 0_usize;
    let mut after_hyphen = false;
    let ends = |depth| {
        let at_choices = input.peek(Token![::]) && input.peek3(syn::token::Brace);
        input.is_empty()
            || (depth == 0
                && (at_choices || input.peek(Token![,]) || input.peek(Token![as]) || input.peek(Token![=])))
    };
    while !ends(depth) {
        let token: TokenTree = input.parse()?;
        let mark = if let TokenTree::Punct(punct) = &token {
            Some((punct.as_char(), punct.spacing()))
        } else {
            None
        };
        match mark {
            Some(('<', _)) => depth += 1,
            Some(('>', _)) if !after_hyphen => depth = depth.saturating_sub(1),
            _ => {}
        }
        after_hyphen = mark == Some(('-', Spacing::Joint));
        tokens.extend([token]);
    }
    // For a bare trait, rustc suggests `<dyn Trait>`.
    let bracketed = |input: ParseStream<'_>| {
        Ok((input.parse::<Token![<]>()?, input.parse()?, input.parse::<Token![>]>()?).1)
    };
    match syn::parse2(tokens.clone()).or_else(|_| bracketed.parse2(tokens.clone())) {
        Ok(ty) if matches!(peeled(&ty), Type::Path(_)) && tokens.to_string() != "self" => Ok(ty),
        Ok(ty) if NamedTrait::of(&ty).is_some() => Ok(ty),
        _ if tokens.is_empty() => Err(input.error(USAGE)),
        _ => Err(syn::Error::new_spanned(tokens, USAGE)),
    }
}

fn choices(input: ParseStream<'_>) -> syn::Result<Vec<(Option<Ident>, TokenStream)>> {
    let content;
    let braces = braced!(content in input);
    let names = Punctuated::<Ident, Token![,]>::parse_terminated_with(&content, Ident::parse_any)?;
    if names.is_empty() {
        return Err(syn::Error::new(
            braces.span.join(),
            "this chooses nothing: name a method or a group, or `self`",
        ));
    }
    Ok(names
        .into_iter()
        .map(|name| ((name != "self").then(|| name.clone()), name.to_token_stream()))
        .collect())
}

fn prefix(input: ParseStream<'_>) -> syn::Result<String> {
    let place = input.span();
    let prefix = if input.peek(LitStr) {
        input.parse::<LitStr>()?.value()
    } else {
        input.call(Ident::parse_any)?.unraw().to_string()
    };
    match agent_text::name_fault(&prefix) {
        Some(fault) => {
            Err(syn::Error::new(place, format!("providers refuse names with this prefix, because {fault}")))
        }
        None => Ok(prefix + "_"),
    }
}
