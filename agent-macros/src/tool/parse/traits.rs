//! The rules for the tools of a trait, or of a trait object.

use quote::ToTokens;
use syn::{ItemTrait, ReturnType, Signature};

use super::item::Header;
use super::types;
use crate::errors::Errors;
use crate::named_trait::NamedTrait;
use crate::tool::model::{After, Block};

/// The attributes that are known to leave an `async fn` as it is.
const INERT: [&str; 9] =
    ["doc", "cfg", "allow", "expect", "warn", "deny", "forbid", "deprecated", "must_use"];

/// Only a trait's signature can promise that the future of every implementor is `Send`.
pub(super) fn is_sendable(header: &ItemTrait, signature: &Signature, errors: &mut Errors) -> bool {
    let may_rewrite = |attribute: &syn::Attribute| {
        !INERT.iter().any(|name| attribute.path().is_ident(name))
            && !attribute.to_token_stream().to_string().replace(' ', "").contains("?Send")
    };
    let (place, fix) = match (&signature.asyncness, &signature.output) {
        (Some(keyword), _) if !header.attrs.iter().any(may_rewrite) => (
            keyword.to_token_stream(),
            "put `#[async_trait]` on the trait, without `?Send`, or return `impl Future<Output = ..> + Send`",
        ),
        (None, output @ ReturnType::Type(_, ty))
            if types::is_future(output) && !types::future_has_bound(ty, "Send") =>
        {
            // `#[async_trait(?Send)]` above `#[tool]` has written this type, and no token of it is the user's.
            let is_rewritten = signature.generics.lifetimes().any(|it| it.lifetime.ident == "async_trait");
            if is_rewritten {
                (signature.ident.to_token_stream(), "remove `?Send` from `#[async_trait]`")
            } else {
                (ty.to_token_stream(), "add `+ Send`")
            }
        }
        _ => return true,
    };
    errors
        .add(place, format!("a tool's future has to be `Send`, and this trait does not promise that: {fix}"));
    false
}

/// Points each `after = Self::method` at the trait that has the method.
pub(super) fn resolve_after(block: &mut Block, header: &Header, errors: &mut Errors) {
    let marked: Vec<_> = block.tools.iter().map(|tool| tool.ident.clone()).collect();
    for tool in &mut block.tools {
        let Some(After::Method(owner, method)) = &mut tool.options.after else { continue };
        match header {
            Header::Trait(header) if owner.is_ident("Self") || owner.is_ident(&header.ident) => {
                *owner = syn::parse_quote!(Self);
                if !marked.contains(method) {
                    let advice =
                        "name a method that has `#[tool]`, or another trait's as `<impl Trait>::method`";
                    errors.add(&*method, format!("`{method}` is not a tool of this trait: {advice}"));
                    tool.options.after = None;
                }
            }
            Header::Impl(header) if owner.is_ident("Self") && !marked.contains(method) => {
                if let Some((named, _)) = NamedTrait::of(&header.self_ty) {
                    tool.options.after = Some(After::OfTrait(Box::new(named), method.clone()));
                }
            }
            _ => {}
        }
    }
}
