//! What the spelling of a type says. Anything that a trait can decide is left to rustc.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Lifetime, Path, PathArguments, ReturnType, Type, TypeParamBound,
    TypeReference, WherePredicate, parse_quote,
};

use crate::tool::model::{Borrowed, Lent, Shape};

pub(crate) fn peeled(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peeled(&group.elem),
        Type::Paren(paren) => peeled(&paren.elem),
        _ => ty,
    }
}

/// The last name of a type's path, and its type arguments.
pub(in crate::tool) fn named(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = peeled(ty) else { return None };
    let segment = path.path.segments.last()?;
    let arguments = match &segment.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().collect(),
        _ => Vec::new(),
    };
    let types = arguments.into_iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((segment.ident.to_string(), types.collect()))
}

pub(in crate::tool) fn is_named(ty: &Type, name: &str) -> bool {
    named(ty).is_some_and(|(own, _)| own == name)
}

/// The `T` of `wrapper<T>`.
pub(in crate::tool) fn inside<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    named(ty).filter(|(name, _)| name == wrapper)?.1.first().copied()
}

pub(super) fn reference(ty: &Type) -> Option<&TypeReference> {
    let Type::Reference(reference) = peeled(ty) else { return None };
    Some(reference)
}

/// Whether a function that is not `async` returns a future, as `#[async_trait]` makes it do.
pub(super) fn is_future(output: &ReturnType) -> bool {
    matches!(output, ReturnType::Type(_, ty) if future_has_bound(ty, "Future"))
}

/// Whether `impl ..`, or a pinned box of `dyn ..`, names this trait. A `BoxFuture` has both that matter.
pub(super) fn future_has_bound(ty: &Type, name: &str) -> bool {
    let is_it = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if bound.path.segments.last().is_some_and(|last| last.ident == name));
    let boxed = inside(ty, "Pin").and_then(|pinned| inside(pinned, "Box"));
    match peeled(boxed.unwrap_or(ty)) {
        Type::ImplTrait(opaque) => opaque.bounds.iter().any(is_it),
        Type::TraitObject(object) => object.bounds.iter().any(is_it),
        other => is_named(other, "BoxFuture"),
    }
}

pub(crate) fn mentions(tokens: TokenStream, words: &[&str]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => words.iter().any(|word| ident == word),
        TokenTree::Group(group) => mentions(group.stream(), words),
        _ => false,
    })
}

/// The `where` bounds that name none of a function's own parameters.
pub(super) fn outer_bounds(generics: &Generics) -> Vec<WherePredicate> {
    let lifetimes = generics.lifetimes().map(|own| &own.lifetime.ident);
    let own: Vec<String> =
        lifetimes.chain(generics.type_params().map(|own| &own.ident)).map(ToString::to_string).collect();
    let own: Vec<&str> = own.iter().map(String::as_str).collect();
    let bounds = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    bounds.filter(|bound| !mentions(bound.to_token_stream(), &own)).cloned().collect()
}

pub(super) fn shape(ty: &Type, implemented: Option<&Path>) -> syn::Result<Shape> {
    let optional = inside(ty, "Option").and_then(reference);
    let Some(reference) = optional.or_else(|| reference(ty)) else {
        return Ok(Shape { inner: standalone(ty, implemented)?, lent: None });
    };
    if reference.mutability.is_some() {
        let message = "a model's argument cannot be borrowed mutably: take it by value, as `mut name: Type`";
        return Err(syn::Error::new_spanned(reference, message));
    }
    if let Some(lifetime) = reference.lifetime.as_ref().filter(|lifetime| lifetime.ident == "static") {
        return Err(syn::Error::new_spanned(
            lifetime,
            "an argument lives only as long as its call: remove `'static`",
        ));
    }
    let kind = match peeled(&reference.elem) {
        Type::TraitObject(object) => {
            let message = "a model sends data of one type: name that type, or mark this `#[context]` if the host supplies it";
            return Err(syn::Error::new_spanned(object, message));
        }
        Type::Slice(_) => Borrowed::Slice,
        other if is_named(other, "str") => Borrowed::Str,
        other if is_named(other, "Path") => Borrowed::Path,
        _ => Borrowed::Sized,
    };
    Ok(Shape {
        inner: standalone(&reference.elem, implemented)?,
        lent: Some(Lent { kind, optional: optional.is_some() }),
    })
}

/// The type as it has to be written outside the user's function.
pub(super) fn standalone(ty: &Type, implemented: Option<&Path>) -> syn::Result<Type> {
    rewritten(ty, Rewriter { implemented, is_decoded: true, refused: None })
}

/// The same for a `#[context]` type, which is never decoded and so may hold `&'static` references.
pub(super) fn supplied(ty: &Type, implemented: Option<&Path>) -> syn::Result<Type> {
    rewritten(ty, Rewriter { implemented, is_decoded: false, refused: None })
}

fn rewritten(ty: &Type, mut rewriter: Rewriter<'_>) -> syn::Result<Type> {
    let mut ty = ty.clone();
    rewriter.visit_type_mut(&mut ty);
    rewriter.refused.map_or(Ok(ty), Err)
}

struct Rewriter<'a> {
    implemented: Option<&'a Path>,
    is_decoded: bool,
    refused: Option<syn::Error>,
}

impl VisitMut for Rewriter<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.apostrophe);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let refusal = match (&*ty, self.implemented) {
            (Type::Reference(inner), _) if self.is_decoded || inner.lifetime.is_none() => {
                "only a whole parameter can be borrowed: use an owned type here, such as `String`"
            }
            (Type::ImplTrait(_), _) => {
                "a tool cannot be generic, because its schema needs one type: name that type"
            }
            // The generated code is in an inherent `impl`, where `Self::Item` would be ambiguous.
            (Type::Path(own), Some(implemented)) if own.qself.is_none() && own.path.segments.len() == 2 => {
                let first = &own.path.segments[0].ident;
                let item = &own.path.segments[1];
                if first == "Self" {
                    *ty = parse_quote!(<#first as #implemented>::#item);
                }
                return visit_mut::visit_type_mut(self, ty);
            }
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.refused.get_or_insert_with(|| syn::Error::new_spanned(&*ty, refusal));
    }
}
