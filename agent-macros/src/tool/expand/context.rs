//! The code that finds, locks and lends `#[context]` values.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::body::value_of;
use super::{Expander, local};
use crate::names::generated_at;
use crate::tool::model::{Source, Supplied};
use crate::tool::parse::attributes::cfg;
use crate::tool::parse::types::named;

fn lock_of(position: usize) -> Ident {
    local(&format!("lock_{position}"))
}

impl Supplied {
    fn is_object(&self) -> bool {
        matches!(self.referent, Type::TraitObject(_))
    }

    /// The value of the parameter at `position`, as its type has it. `is_open` says that it is for the body.
    pub(super) fn lend(&self, position: usize, is_open: bool) -> TokenStream {
        let value = value_of(position);
        let found = if self.is_optional { local("found") } else { value.clone() };
        let lent = match (self.is_mutable, self.is_object()) {
            (false, false) => return quote!(#value),
            (false, true) => quote!(&**#found),
            (true, false) => quote!(#found.lend(#is_open)),
            (true, true) => quote!(&mut **#found.lend(#is_open)),
        };
        if !self.is_optional {
            return lent;
        }
        let borrow = self.is_mutable.then(|| quote!(&mut));
        // In a `match`, unlike a closure, the reference is coerced to the parameter's type.
        quote!(match #borrow #value {
            ::core::option::Option::Some(#found) => ::core::option::Option::Some(#lent),
            ::core::option::Option::None => ::core::option::Option::None,
        })
    }
}

impl Expander<'_> {
    pub(super) fn supplied(&self) -> impl Iterator<Item = (usize, &Supplied, Option<TokenStream>)> {
        self.tool.all_parameters().filter_map(|(position, parameter)| match &parameter.source {
            Source::Host(supplied) => Some((position, &**supplied, cfg(&parameter.conditions))),
            _ => None,
        })
    }

    pub(super) fn takes_values(&self) -> bool {
        self.supplied().next().is_some()
    }

    fn trusted(&self, supplied: &Supplied) -> TokenStream {
        let ty = &supplied.referent;
        let glue = self.glue_at(ty);
        let span = generated_at(ty.span());
        let stored = match (supplied.is_object(), supplied.is_mutable) {
            (false, _) => ty.to_token_stream(),
            (true, false) => quote_spanned!(span=> #glue::Arc<#ty>),
            (true, true) => quote_spanned!(span=> #glue::Box<#ty>),
        };
        let shared = supplied.is_mutable.then(|| quote!(.shared()));
        quote_spanned!(span=> #glue::trusted::<#stored>() #shared)
    }

    pub(super) fn declare_values(&self) -> TokenStream {
        let definition = local("definition");
        let declarations = self.supplied().map(|(_, supplied, cfg)| {
            let trusted = self.trusted(supplied);
            let need = (!supplied.is_optional).then(|| quote!(#cfg #trusted.declare(&mut #definition);));
            let writes = supplied.is_mutable.then(|| quote!(#cfg #definition.writes_a_value();));
            quote!(#need #writes)
        });
        declarations.collect()
    }

    pub(super) fn declare_for_offer(&self, is_wanted: impl Fn(usize) -> bool) -> TokenStream {
        let definition = local("definition");
        let needed =
            self.supplied().filter(|(position, supplied, _)| is_wanted(*position) && !supplied.is_optional);
        let declarations = needed.map(|(_, supplied, _)| {
            let trusted = self.trusted(supplied);
            quote!(#trusted.declare_for_offer(&mut #definition);)
        });
        declarations.collect()
    }

    /// In order of name, so that two tools which lock the same values cannot wait for one another.
    pub(super) fn lock_values(&self, is_wanted: impl Fn(usize) -> bool) -> TokenStream {
        let ctx = local("ctx");
        let mut locked: Vec<_> = self
            .supplied()
            .filter(|(position, supplied, _)| supplied.is_mutable && is_wanted(*position))
            .collect();
        locked.sort_by_cached_key(|(_, Supplied { referent, .. }, _)| {
            (named(referent).map(|(name, _)| name), referent.to_token_stream().to_string())
        });
        let locks = locked.into_iter().map(|(position, supplied, cfg)| {
            let lock = lock_of(position);
            let trusted = self.trusted(supplied);
            quote!(#cfg let mut #lock = #trusted.lock(#ctx).await?;)
        });
        locks.collect()
    }

    /// Binds the values of the parameters that pass, and fails the call if one that it needs is missing.
    pub(super) fn find_values(&self, is_wanted: impl Fn(usize) -> bool) -> TokenStream {
        let ctx = local("ctx");
        let name = &self.tool.name;
        let bindings =
            self.supplied().filter(|(position, ..)| is_wanted(*position)).map(|(position, supplied, cfg)| {
                let value = value_of(position);
                let lock = lock_of(position);
                let trusted = self.trusted(supplied);
                let found =
                    if supplied.is_mutable { quote!(#lock.as_mut()) } else { quote!(#trusted.find(#ctx)) };
                if !supplied.is_optional {
                    return quote!(#cfg let #value = #trusted.require(#found, #name)?;);
                }
                let referent = &supplied.referent;
                let mutability = supplied.is_mutable.then(|| quote!(mut));
                quote!(#cfg let #mutability #value = #trusted.optional::<#referent, _>(#found, #ctx, #name)?;)
            });
        bindings.collect()
    }

    /// Says that the body has ended, and has left the values whole.
    pub(super) fn release_values(&self) -> TokenStream {
        let found = local("found");
        let releases =
            self.supplied().filter(|(_, supplied, _)| supplied.is_mutable).map(|(position, _, cfg)| {
                let lock = lock_of(position);
                quote!(#cfg if let ::core::option::Option::Some(#found) = &mut #lock { #found.lend(false); })
            });
        releases.collect()
    }
}
