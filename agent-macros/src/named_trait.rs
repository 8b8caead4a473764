//! `dyn Trait` and `impl Trait`, where `tools!` and `after` take one.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{GenericArgument, Path, PathArguments, Type, TypeParamBound};

use crate::names::split_method;
use crate::tool::parse::types::peeled;

pub(crate) struct NamedTrait {
    /// Without its generic arguments.
    pub(crate) path: Path,
    /// Its type and constant arguments.
    pub(crate) arguments: Vec<GenericArgument>,
    /// The trait object, if it was written with `dyn`. It may have tools of its own.
    pub(crate) object: Option<Type>,
}

fn principal(ty: &mut Type) -> Option<&mut Path> {
    let bounds = match ty {
        Type::TraitObject(object) => &mut object.bounds,
        Type::ImplTrait(opaque) => &mut opaque.bounds,
        _ => return None,
    };
    let is_auto =
        |path: &Path| path.segments.last().is_some_and(|last| last.ident == "Send" || last.ident == "Sync");
    bounds.iter_mut().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) if !is_auto(&bound.path) => Some(&mut bound.path),
        _ => None,
    })
}

impl NamedTrait {
    /// Gives the method too, if `ty` was written as `dyn Trait::method`.
    pub(crate) fn of(ty: &Type) -> Option<(Self, Option<Ident>)> {
        let mut ty = peeled(ty).clone();
        let written = principal(&mut ty)?;
        let method = split_method(written).map(|(owner, method)| {
            *written = owner;
            method
        });
        let mut path = written.clone();
        let arguments = match std::mem::take(&mut path.segments.last_mut()?.arguments) {
            PathArguments::AngleBracketed(list) => list.args.into_iter().collect(),
            _ => Vec::new(),
        };
        let is_positional =
            |it: &GenericArgument| matches!(it, GenericArgument::Type(_) | GenericArgument::Const(_));
        let arguments = arguments.into_iter().filter(is_positional).collect();
        let object = matches!(ty, Type::TraitObject(_)).then_some(ty);
        Some((Self { path, arguments, object }, method))
    }

    pub(crate) fn name(&self) -> String {
        self.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
    }

    /// An expression for the constant that `#[tool]` has put beside the trait. The `use` brings that in if it
    /// exists, and otherwise leaves the outer constant to be found.
    pub(crate) fn constant(&self, glue: &TokenStream) -> TokenStream {
        let path = self.path.to_token_stream();
        quote!({
            const __TRAIT: #glue::Unmarked = #glue::Unmarked;
            {
                use #path as __TRAIT;
                __TRAIT
            }
        })
    }
}
