//! The expansion for a trait. The trait itself gains nothing, so it stays as `dyn`-compatible as it was.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{GenericParam, ItemTrait, parse_quote};

use super::{Expander, Surroundings, crate_paths, local};
use crate::names::{self, as_generated, generated_at};
use crate::tool::model::{Block, Tool};
use crate::tool::parse::attributes::cfg;

pub(in crate::tool) fn declaration(block: &Block, header: &ItemTrait) -> TokenStream {
    let (core, glue) = &crate_paths(&block.options);
    let name = as_generated(header.ident.to_token_stream());
    let visibility = as_generated(header.vis.to_token_stream());
    let holder = names::derived("tools_of", &header.ident);
    let [index, state] = ["index", "state"].map(local);
    let made = quote!(#glue::Made);

    let mut generics = header.generics.clone();
    let callable = block.tools.iter().filter(|tool| tool.callable);
    generics.make_where_clause().predicates.extend(callable.flat_map(|tool| tool.bounds.clone()));
    let (own_generics, arguments, bounds) = generics.split_for_impl();
    let implemented = quote!(#name #arguments);
    let surroundings = Surroundings {
        map_err: block.options.map_err.as_ref(),
        generics: Some(&generics),
        own_type: None,
        declared: Some(&block.tools),
    };

    let mut definitions = Vec::new();
    let mut arms = Vec::new();
    let mut metas = Vec::new();
    let mut listed = Vec::new();
    let mut method_names = Vec::new();
    for (position, tool) in block.tools.iter().enumerate() {
        let Tool { ident, name, .. } = tool;
        let expander =
            Expander { tool, core, glue, function: quote!(<Self as #implemented>::#ident), surroundings };
        let cfg = cfg(&tool.conditions);
        let define = names::derived("define", ident);
        let definition = expander.definition();
        let constant = names::selection(ident);
        let meta = expander.method_meta(position);
        let method = ident.unraw().to_string();
        definitions.push(quote!(#cfg fn #define(#state: &#glue::Handle<Self>) -> #made { #definition }));
        arms.push(quote!(#cfg #position => Self::#define(#state),));
        metas.push(quote!(#cfg const #constant: &'static #glue::Meta = &#meta;));
        listed.push(quote!(#cfg #glue::Listed::plain(#glue::Node::Tool(Self::#constant))));
        method_names.push(quote!(#cfg (#method, #name)));
    }

    // `Self` is the implementor only inside the trait, so outside it gets a name.
    let mut outer = generics.clone();
    let position = outer.params.iter().take_while(|it| matches!(it, GenericParam::Lifetime(_))).count();
    outer
        .params
        .insert(position, parse_quote!(__Self: ?::core::marker::Sized + #implemented + #glue::ToolState));
    let (outer_generics, _, outer_bounds) = outer.split_for_impl();
    let outer_generics = names::with_self_named(outer_generics.to_token_stream());
    let outer_bounds = names::with_self_named(outer_bounds.to_token_stream());
    let constant = quote_spanned! {generated_at(header.ident.span())=>
        #[doc(hidden)]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        #visibility struct #holder {}

        #[doc(hidden)]
        #visibility const #name: #holder = #holder {};
    };
    let items = quote! {
        #constant

        const _: () = {
            trait __Tools #own_generics: #implemented + ::core::marker::Send + ::core::marker::Sync + 'static #bounds {
                fn __dispatch(#index: ::core::primitive::usize, #state: &#glue::Handle<Self>) -> #made {
                    match #index { #(#arms)* _ => #glue::never() }
                }

                #(#definitions)*
            }

            impl #outer_generics __Tools #arguments for __Self #outer_bounds {}

            #[doc(hidden)]
            impl #holder {
                #(#metas)*
                const __LISTED: &'static [#glue::Listed] = &[#(#listed),*];

                pub const fn names(self) -> #glue::Names { &[#(#method_names),*] }

                pub const fn tools(self) -> &'static [#glue::Listed] { Self::__LISTED }

                pub fn make #outer_generics (self) -> ::core::option::Option<#glue::MakeMethod<__Self>> #outer_bounds {
                    ::core::option::Option::Some(<__Self as __Tools #arguments>::__dispatch)
                }
            }
        };
    };
    quote!(#glue::items! { #items })
}
