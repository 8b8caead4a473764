//! From the model to tokens. Nothing here can fail.

mod body;
mod constants;
mod context;
mod declaration;
mod definition;
mod foreign;
mod restriction;
mod values;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Generics, ItemImpl, Type, Visibility, parse_quote};

pub(super) use self::declaration::declaration;
use super::model::{After, Block, Options, Receiver, Tool};
use super::parse::attributes::cfg;
use super::parse::types::mentions;
use crate::named_trait::NamedTrait;
use crate::names::{self, as_generated, generated_at};

/// What every part of one tool's expansion needs.
struct Expander<'a> {
    tool: &'a Tool,
    /// The path of `agent_core`.
    core: &'a TokenStream,
    /// The path of its hidden support module.
    glue: &'a TokenStream,
    /// The path of the user's function.
    function: TokenStream,
    surroundings: Surroundings<'a>,
}

/// The `impl` block or the trait that a tool is in.
#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    /// Its `map_err`.
    map_err: Option<&'a Expr>,
    generics: Option<&'a Generics>,
    /// What `Self` is, where that is one type.
    own_type: Option<&'a Type>,
    /// The tools of a trait.
    declared: Option<&'a [Tool]>,
}

impl Surroundings<'_> {
    /// Whether `tokens` can stand in an item, which sees neither `Self` nor the block's parameters.
    fn is_concrete(self, tokens: TokenStream) -> bool {
        let types = self.generics.into_iter().flat_map(Generics::type_params).map(|it| &it.ident);
        let constants = self.generics.into_iter().flat_map(Generics::const_params).map(|it| &it.ident);
        let names: Vec<String> = types.chain(constants).map(ToString::to_string).collect();
        !mentions(tokens, &names.iter().map(String::as_str).chain(["Self"]).collect::<Vec<_>>())
    }
}

fn crate_paths(options: &Options) -> (TokenStream, TokenStream) {
    let core = options.krate.as_ref().map_or(quote!(::agent_core), ToTokens::to_token_stream);
    (core.clone(), quote!(#core::__private))
}

/// A local variable that the user's code can neither see nor clash with.
fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub(super) fn function(tool: &Tool, visibility: &Visibility) -> TokenStream {
    let (core, glue) = &crate_paths(&tool.options);
    let expander = Expander {
        tool,
        core,
        glue,
        function: tool.ident.to_token_stream(),
        surroundings: Surroundings::default(),
    };
    let ident = as_generated(tool.ident.to_token_stream());
    let visibility = as_generated(visibility.to_token_stream());
    let name = &tool.name;
    let name_const = names::wire_name(None, Span::call_site());
    let block_const = names::block(Span::call_site());
    let meta = expander.meta(&quote!(#glue::Make::Function(Self::__define)));
    let definition = expander.definition();
    let registration = tool.options.register.as_ref().map(|keyword| {
        let message = "`register` needs agent-core's `registry` feature: turn it on in Cargo.toml";
        let without_feature = quote_spanned!(keyword.span()=> ::core::compile_error!(#message););
        quote!(#glue::register!(#ident::__META, #without_feature);)
    });
    let marker = quote_spanned!(generated_at(tool.ident.span())=> #visibility struct #ident {});
    let items = quote! {
        #[doc(hidden)]
        #marker

        #[doc(hidden)]
        impl #ident {
            pub const #name_const: &'static ::core::primitive::str = #name;
            // Apart, so that a mistake in it is reported even if no catalog lists the tool.
            const __META: &'static #glue::Meta = &#meta;
            pub const #block_const: #glue::Selection<Self, false, false> =
                #glue::Selection { node: #glue::Node::Tool(Self::__META), make: ::core::option::Option::None };

            fn __define() -> #glue::Made { #definition }
        }

        #registration
    };
    quote!(#glue::items! { #items })
}

pub(super) fn block(block: &Block, header: &ItemImpl) -> TokenStream {
    let (core, glue) = &crate_paths(&block.options);
    let ItemImpl { self_ty, generics, .. } = header;
    let place = block.options.group.as_ref().map_or(self_ty.span(), Ident::span);
    let block_const = block.options.group.as_ref().map_or_else(|| names::block(place), names::selection);
    // Named after the first method, so that a second block without a group clashes only once.
    let unique = block.tools.first().map_or(&block_const, |tool| &tool.ident);
    let make = names::derived("make", unique);
    let dispatch = names::derived("dispatch", unique);
    let index = local("index");
    let state = local("state");
    // A bound with `for` is assumed inside a function and checked where the function is named,
    // which is once. So a state that is not `Sync` gives one error, not several for each tool.
    let assumption = quote!(where for<'__once> Self: #glue::ToolState);
    let made = quote!(#glue::Made);

    let surroundings = Surroundings {
        map_err: block.options.map_err.as_ref(),
        generics: Some(generics),
        own_type: generics.params.is_empty().then_some(self_ty),
        declared: None,
    };

    let mut items = Vec::new();
    let mut arms = Vec::new();
    let mut listed = Vec::new();
    for (position, tool) in block.tools.iter().enumerate() {
        let Tool { ident, name, receiver, .. } = tool;
        let function = match &header.trait_ {
            Some((implemented, _)) => quote!(<Self as #implemented>::#ident),
            None => quote!(Self::#ident),
        };
        let expander = Expander { tool, core, glue, function, surroundings };
        let cfg = cfg(&tool.conditions);
        let definition = expander.definition();
        let define = names::derived("define", ident);
        let selection = names::selection(ident);
        let name_const = names::wire_name(Some(ident), ident.span());
        let writes = *receiver == Receiver::Writes;
        let owns = *receiver == Receiver::Arc;
        let meta = if *receiver == Receiver::None {
            items.push(quote!(#cfg fn #define() -> #made { #definition }));
            expander.meta(&quote!(#glue::Make::Function(Self::#define)))
        } else {
            items.push(
                quote!(#cfg fn #define(#state: &#glue::Handle<Self>) -> #made #assumption { #definition }),
            );
            arms.push(quote!(#cfg #position => Self::#define(#state),));
            expander.method_meta(position)
        };
        items.push(quote! {
            #cfg pub const #name_const: &'static ::core::primitive::str = #name;
            #cfg pub const #selection: #glue::Selection<Self, #writes, #owns> =
                #glue::Selection { node: #glue::Node::Tool(&#meta), make: Self::#make };
        });
        listed.push(quote!(#cfg #glue::Listed::plain(Self::#selection.node)));
    }

    let has_state = block.tools.iter().any(|tool| tool.receiver != Receiver::None && tool.callable);
    let maker = if has_state {
        let dispatch = names::located_at(dispatch.to_token_stream(), self_ty.span());
        quote_spanned!(generated_at(self_ty.span())=> ::core::option::Option::Some(Self::#dispatch))
    } else {
        quote!(::core::option::Option::None)
    };
    let dispatcher = (!arms.is_empty()).then(|| {
        quote! {
            fn #dispatch(#index: ::core::primitive::usize, #state: &#glue::Handle<Self>) -> #made #assumption {
                match #index { #(#arms)* _ => #glue::never() }
            }
        }
    });
    let mut generics = generics.clone();
    if has_state && !generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: #glue::ToolState));
    }
    if !generics.params.is_empty() {
        let callable = block.tools.iter().filter(|tool| tool.callable);
        generics.make_where_clause().predicates.extend(callable.flat_map(|tool| tool.bounds.clone()));
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let writes = any_takes(block, Receiver::Writes);
    let owns = any_takes(block, Receiver::Arc);
    let repeats = refuse_repeats(block, header, glue);
    let items = quote! {
        #repeats

        #[doc(hidden)]
        impl #impl_generics #self_ty #where_clause {
            pub const #block_const: #glue::Selection<Self, #writes, #owns> =
                #glue::Selection { node: #glue::Node::Set(&[#(#listed),*]), make: Self::#make };
            const #make: ::core::option::Option<#glue::MakeMethod<Self>> = #maker;
            #dispatcher
            #(#items)*
        }
    };
    quote!(#glue::items! { #items })
}

/// The entry of a trait makes its tools from the trait alone, and would ignore what an implementor declares.
fn refuse_repeats(block: &Block, header: &ItemImpl, glue: &TokenStream) -> Option<TokenStream> {
    let (implemented, _) = header.trait_.as_ref()?;
    let (named, _) = NamedTrait::of(&parse_quote!(impl #implemented))?;
    let constant = named.constant(glue);
    let checks = block.tools.iter().map(|Tool { ident, conditions, .. }| {
        let cfg = cfg(conditions);
        let method = ident.unraw().to_string();
        let message = format!(
            "`{}` has made `{method}` a tool already, and its entries would ignore this `#[tool]`: \
             remove it, and put its options on the trait's method",
            named.name()
        );
        let refusal = quote_spanned!(ident.span()=> ::core::panic!(#message));
        quote!(#cfg const _: () = if #glue::declares((#constant).names(), #method) { #refusal };)
    });
    Some(checks.collect())
}

/// A constant expression, since only rustc knows which methods their `cfg`s leave.
fn any_takes(block: &Block, receiver: Receiver) -> TokenStream {
    let takers =
        block.tools.iter().filter(|tool| tool.receiver == receiver).map(|Tool { conditions, .. }| {
            if conditions.is_empty() { quote!(true) } else { quote!(::core::cfg!(all(#(#conditions),*))) }
        });
    quote!({ false #(| #takers)* })
}

impl Expander<'_> {
    fn method_meta(&self, position: usize) -> TokenStream {
        let glue = self.glue;
        let access = match self.tool.receiver {
            Receiver::Writes => quote!(Writes),
            Receiver::Arc => quote!(Owns),
            Receiver::Reads | Receiver::None => quote!(Reads),
        };
        self.meta(&quote!(#glue::Make::Method(#position, #glue::Access::#access)))
    }

    fn meta(&self, make: &TokenStream) -> TokenStream {
        let Self { tool: Tool { name, options, .. }, glue, .. } = self;
        let read_only = options.read_only.is_some();
        let after = options.after.as_ref().map_or(quote!(None), |after| {
            let after = self.after(after);
            quote!(Some(#after))
        });
        quote!(#glue::Meta { name: #name, after: ::core::option::Option::#after, read_only: #read_only, make: #make })
    }

    fn after(&self, after: &After) -> TokenStream {
        let glue = self.glue;
        let (owner, method) = match after {
            After::Function(path) => {
                let name = names::wire_name(None, path.span());
                return quote!(#glue::After { name: <#path>::#name, own: false });
            }
            After::OfTrait(named, method) => return self.after_of_trait(named, method),
            After::Method(owner, method) => (owner, method),
        };
        let own = owner.is_ident("Self");
        let mut declared = self.surroundings.declared.into_iter().flatten();
        if let Some(Tool { name, .. }) = declared.find(|tool| own && tool.ident == *method) {
            return quote!(#glue::After { name: #name, own: true });
        }
        let name = names::wire_name(Some(method), method.span());
        let message = format!("`{method}` is not a tool of this type: name a method that has `#[tool]`");
        let refusal = quote_spanned!(method.span()=> ::core::panic!(#message));
        // An inherent constant beats a trait's, which is evaluated only if it is used.
        quote!({
            trait __NotATool { const #name: &'static ::core::primitive::str = #refusal; }
            impl<__T: ?::core::marker::Sized> __NotATool for __T {}
            #glue::After { name: <#owner>::#name, own: #own }
        })
    }

    fn after_of_trait(&self, named: &NamedTrait, method: &Ident) -> TokenStream {
        let glue = self.glue;
        let constant = named.constant(glue);
        let text = method.unraw().to_string();
        let name = names::wire_name(Some(method), method.span());
        let of_object = named.object.as_ref().map_or(quote!(""), |object| {
            quote!({
                trait __NotATool { const #name: &'static ::core::primitive::str = ""; }
                impl<__T: ?::core::marker::Sized> __NotATool for __T {}
                <#object>::#name
            })
        });
        let message =
            format!("`{method}` is not a tool of `{}`: put `#[tool]` above it and its trait", named.name());
        let refusal = quote_spanned!(method.span()=> ::core::panic!(#message));
        let found = local("name");
        quote!({
            let #found = #glue::name_of((#constant).names(), #text, #of_object);
            if #found.is_empty() { #refusal }
            #glue::After { name: #found, own: false }
        })
    }
}
