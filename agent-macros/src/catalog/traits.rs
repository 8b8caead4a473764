//! What the entries `dyn Trait = state` and `impl Trait = state` need beyond those of a type.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::{Choice, List};
use crate::named_trait::NamedTrait;
use crate::names::{generated_at, located_at};
use crate::tool::parse::attributes::cfg;

impl List {
    /// The item that holds the trait's tools of one choice.
    pub(super) fn declared(
        &self,
        Choice { entry, member, declared, .. }: &Choice<'_>,
    ) -> Option<TokenStream> {
        let glue = &self.glue;
        let named = entry.named_trait.as_ref()?;
        let name = named.name();
        let (method, fault) = match member.map(|member| member.unraw().to_string()) {
            Some(method) => (
                quote!(Some(#method)),
                format!("`{method}` is not a tool of `{name}`: put `#[tool]` above it and its trait"),
            ),
            None => (
                quote!(None),
                format!("`{name}` has no tools: put `#[tool]` above the trait and its methods"),
            ),
        };
        let constant = named.constant(glue);
        let cfg = cfg(&entry.conditions);
        Some(quote! {
            #cfg const #declared: #glue::Node =
                #glue::declared((#constant).names(), (#constant).tools(), ::core::option::Option::#method, #fault);
        })
    }

    /// `selection`, with the means to make its tools for a state.
    pub(super) fn bound_selection(&self, choice: &Choice<'_>, selection: &TokenStream) -> TokenStream {
        let glue = &self.glue;
        let Choice { entry, declared, is_declared: true, .. } = choice else { return selection.clone() };
        let Some((named, state)) = entry.named_trait.as_ref().zip(entry.state.as_ref()) else {
            return selection.clone();
        };
        let constant = located_at(named.constant(glue), state.span());
        // A trait object says its arguments itself.
        let arguments =
            Some(&named.arguments).filter(|arguments| named.object.is_none() && !arguments.is_empty());
        let arguments = arguments.map(|arguments| quote!(::<_, #(#arguments),*>));
        let make = quote_spanned!(generated_at(state.span())=> (#constant).make #arguments());
        quote!(#glue::Selection::<_, { #declared.takes(#glue::Access::Writes) }, { #declared.takes(#glue::Access::Owns) }> {
            node: #selection.node,
            make: #make,
        })
    }

    /// `bind` takes the choice of nothing for the state's type, and the state.
    pub(super) fn bind_implementor(
        &self,
        named: &NamedTrait,
        state: &Expr,
        bind: &dyn Fn(TokenStream, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let glue = &self.glue;
        let span = generated_at(state.span());
        let [value, holder, pointer] =
            ["__state", "__holder", "__pointer"].map(|name| Ident::new(name, span));
        let probe = quote!((&&&#glue::probe(&#value)));
        let bound = match &named.object {
            Some(object) => {
                let bound = bind(
                    quote!(#glue::Chosen::NOTHING),
                    quote_spanned!(span=> #holder.closed::<#object>(#pointer)),
                );
                quote!(let (#holder, #pointer) = #probe.opened(#value); #bound)
            }
            None => bind(quote!(#probe.nothing_chosen()), quote!(#value)),
        };
        quote!({
            use #glue::Holds as _;
            let #value = #state;
            #bound
        })
    }
}
