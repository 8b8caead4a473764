//! `tools![..]` and `toolset!(..)`. Their `macro_rules!` fronts pass `$crate` first.

mod parse;
mod traits;

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Token, Visibility, bracketed};

use self::parse::Entry;
use crate::names::{self, as_generated, generated_at};
use crate::tool::parse::attributes::cfg;

pub(crate) fn tools(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let core = tokens.next();
    let parse = |input: ParseStream<'_>| {
        let mut read_only = false;
        let mut is_guarded = false;
        while input.peek2(Token![;]) {
            let mode: Ident = input.parse()?;
            input.parse::<Token![;]>()?;
            match mode.to_string().as_str() {
                "read_only" => read_only = true,
                "guarded" => is_guarded = true,
                _ => {
                    let message = "only `read_only;` and `guarded;` can come before the tools";
                    return Err(syn::Error::new(mode.span(), message));
                }
            }
        }
        Ok(List::parse(quote!(#core::__private), input)?.catalog(read_only, is_guarded))
    };
    parse.parse2(tokens.collect()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error #core::Catalog::new() })
    })
}

pub(crate) fn toolset(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let core = tokens.next();
    let parse = |input: ParseStream<'_>| {
        let usage = |error: syn::Error| {
            syn::Error::new(error.span(), "write it like `toolset!(pub Name = [tool_a, tool_b]);`")
        };
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility: Visibility = input.parse()?;
        let name: Ident = input.parse().map_err(usage)?;
        input.parse::<Token![=]>().map_err(usage)?;
        if !input.peek(syn::token::Bracket) {
            return Err(usage(input.error("")));
        }
        let content;
        bracketed!(content in input);
        let mut list = List::parse(quote!(#core::__private), &content)?;
        input.parse::<Option<Token![;]>>()?;
        let message = "a toolset has no state: list this in `tools![..]` instead";
        let stateful = list.entries.extract_if(.., |entry| entry.state.is_some());
        let errors: TokenStream = stateful
            .map(|entry| syn::Error::new_spanned(entry.state, message).into_compile_error())
            .collect();
        let toolset = list.toolset(&name);
        let cfg = cfg(&crate::tool::parse::attributes::conditions(&attributes));
        let visibility = as_generated(visibility.to_token_stream());
        let name = as_generated(name.to_token_stream());
        Ok(quote!(#(#attributes)* #visibility struct #name {} #cfg #toolset #errors))
    };
    parse.parse2(tokens.collect()).unwrap_or_else(syn::Error::into_compile_error)
}

struct List {
    glue: TokenStream,
    entries: Vec<Entry>,
}

/// One function, toolset, block, group or method of a list.
struct Choice<'a> {
    entry: &'a Entry,
    /// The position of the entry.
    owner: usize,
    constant: Ident,
    member: Option<&'a Ident>,
    written: &'a TokenStream,
    /// The constant that has what a trait itself declares of it, for the entry of one.
    declared: Option<Ident>,
    /// It is the trait's own, and not from an `impl` block. A `dyn Trait` has a choice of each kind.
    is_declared: bool,
}

impl List {
    fn parse(glue: TokenStream, input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            glue,
            entries: input.parse_terminated(syn::parse::Parse::parse, Token![,])?.into_iter().collect(),
        })
    }

    fn choices(&self) -> impl Iterator<Item = Choice<'_>> {
        self.entries.iter().enumerate().flat_map(|(owner, entry)| {
            let kinds: &[bool] = match &entry.named_trait {
                None => &[false],
                Some(named) if named.object.is_some() => &[true, false],
                Some(_) => &[true],
            };
            entry.chosen.iter().enumerate().flat_map(move |(position, (member, written))| {
                kinds.iter().map(move |&is_declared| {
                    let constant =
                        member.as_ref().map_or_else(|| names::block(written.span()), names::selection);
                    let declared =
                        entry.named_trait.as_ref().map(|_| format_ident!("__DECLARED_{owner}_{position}"));
                    Choice { entry, owner, constant, member: member.as_ref(), written, declared, is_declared }
                })
            })
        })
    }

    /// An inherent constant beats a trait's, so these stand in only for what is not a tool, and let
    /// the check word the error.
    fn stand_ins(&self) -> TokenStream {
        let glue = &self.glue;
        let constants: BTreeMap<String, TokenStream> = self
            .choices()
            .map(|Choice { constant, member, .. }| {
                let message = match member {
                    Some(name) => format!("`{name}` is not a tool or a group of this type: put `#[tool]` above it and its `impl`"),
                    None => "this type has no tools outside a group: put `#[tool]` above its `impl` and its methods, choose a group as `Type::{group}`, or list its marked trait as `impl Trait = state`".into(),
                };
                (constant.to_string(), quote!(const #constant: #glue::Selection<Self, false, false> = #glue::Selection::fault(#message);))
            })
            .collect();
        let constants = constants.values();
        let declared =
            self.choices().filter(|choice| choice.is_declared).map(|choice| self.declared(&choice));
        quote! {
            trait __NotATool { #(#constants)* }
            impl<__T: ?::core::marker::Sized> __NotATool for __T {}
            #(#declared)*
        }
    }

    fn selection(
        &self,
        Choice { entry: Entry { ty, conditions, named_trait, .. }, constant, declared, is_declared, .. }: &Choice<'_>,
    ) -> TokenStream {
        let glue = &self.glue;
        let chosen = Ident::new("__chosen", Span::mixed_site());
        let own = quote_spanned!(generated_at(ty.span())=> <#ty>::#constant);
        let is_object = named_trait.as_ref().is_some_and(|named| named.object.is_some());
        let selection = match declared {
            None => own,
            Some(declared) if !is_declared => quote!(#own.beside(#declared)),
            // The other choice of the pair reports the fault.
            Some(declared) if is_object => quote!(#glue::Selection::stateless(#declared.unless_fault())),
            Some(declared) => quote!(#glue::Selection::stateless(#declared)),
        };
        let Some(cfg) = cfg(conditions) else { return selection };
        quote!({
            #cfg let #chosen = #selection;
            #[cfg(not(all(#(#conditions),*)))] let #chosen = #glue::Selection::NOTHING;
            #chosen
        })
    }

    fn listed(&self, Choice { entry, owner, .. }: &Choice<'_>, selection: &TokenStream) -> TokenStream {
        let glue = &self.glue;
        let prefix = &entry.prefix;
        let state = if entry.state.is_some() { quote!(Some(#owner)) } else { quote!(None) };
        quote!(#glue::Listed { node: #selection.node, prefix: #prefix, state: ::core::option::Option::#state })
    }

    /// For each choice, an expression that fails to compile, at that choice, if it has a fault.
    fn verdicts(&self, report: &Ident) -> impl Iterator<Item = TokenStream> {
        self.choices().enumerate().map(move |(position, choice)| {
            let spans: Vec<Span> = choice.written.clone().into_iter().map(|token: TokenTree| token.span()).collect();
            let [first, last] = [spans.first(), spans.last()].map(|span| span.copied().unwrap_or_else(Span::call_site));
            let fault = Ident::new("__fault", Span::mixed_site());
            let name = quote_spanned!(first=> ::core::panic!);
            let arguments = quote_spanned!(last=> ("{}", #fault));
            quote!(if let ::core::option::Option::Some(#fault) = #report.fault(#position) { #name #arguments })
        })
    }

    /// Items that define `__LIST` and `__REPORT`, and check them under `cargo check`.
    fn checked_items(&self, kind: &TokenStream) -> TokenStream {
        let glue = &self.glue;
        let report = Ident::new("__REPORT", Span::call_site());
        let listed = self.choices().map(|choice| self.listed(&choice, &self.selection(&choice)));
        let verdicts = self.verdicts(&report);
        quote! {
            const __LIST: &[#glue::Listed] = &[#(#listed),*];
            #[allow(long_running_const_eval)]
            const #report: &#glue::Report = &#glue::check(#glue::Kind::#kind, __LIST);
            #(const _: () = #verdicts;)*
        }
    }

    fn toolset(&self, name: &Ident) -> TokenStream {
        let glue = &self.glue;
        let block = names::block(Span::call_site());
        let stand_ins = self.stand_ins();
        let items = self.checked_items(&quote!(Toolset));
        quote! {
            const _: () = {
                #stand_ins
                #items
                #[doc(hidden)]
                impl #name {
                    // A faulty toolset is empty, so that each catalog does not report it again.
                    pub const #block: #glue::Selection<Self, false, false> =
                        #glue::Selection::of(if __REPORT.is_clean() { __LIST } else { &[] });
                }
            };
        }
    }

    fn catalog(&self, read_only: bool, is_guarded: bool) -> TokenStream {
        let glue = &self.glue;
        let kind = if read_only { quote!(ReadOnly) } else { quote!(Catalog) };
        let [assembly, report] = ["__assembly", "__report"].map(|name| Ident::new(name, Span::mixed_site()));
        let choices: Vec<Choice<'_>> = self.choices().collect();
        let mut selections: Vec<TokenStream> = choices.iter().map(|choice| self.selection(choice)).collect();
        let mut listed: Vec<TokenStream> =
            (0..choices.len()).map(|position| quote!(__LIST[#position])).collect();
        let check = if self.entries.iter().any(Entry::is_generic) {
            // The block returns the selections, so that the state's type can fill in each `_`.
            let locals = (0..choices.len())
                .map(|n| Ident::new(&format!("__chosen_{n}"), Span::mixed_site()).to_token_stream());
            let values = std::mem::replace(&mut selections, locals.collect());
            listed =
                choices.iter().zip(&selections).map(|(choice, local)| self.listed(choice, local)).collect();
            let verdicts = self.verdicts(&report);
            quote! {
                let (#(#selections,)*) = const {
                    #(let #selections = #values;)*
                    let #report = #glue::check(#glue::Kind::#kind, &[#(#listed),*]);
                    #(#verdicts)*
                    (#(#selections,)*)
                };
            }
        } else {
            self.checked_items(&kind)
        };

        let positions: Vec<usize> = (0..choices.len()).collect();
        let additions = positions.chunk_by(|a, b| choices[*a].owner == choices[*b].owner).map(|own| {
            let Entry { prefix, state, conditions, named_trait, .. } = choices[own[0]].entry;
            let Some(state) = state else {
                let listed = own.iter().map(|position| &listed[*position]);
                return quote!(#(#assembly.stateless(#listed);)*);
            };
            let cfg = cfg(conditions);
            let chosen = own.iter().map(|position| self.bound_selection(&choices[*position], &selections[*position]));
            let chosen = quote!(#(.and(#chosen))*);
            let bind = |nothing: TokenStream, value: TokenStream| {
                quote_spanned!(generated_at(state.span())=> #assembly.bound(#prefix, #nothing #chosen, #value))
            };
            let call = match named_trait {
                Some(named) => self.bind_implementor(named, state, &bind),
                None => bind(quote!(#glue::Chosen::NOTHING), state.to_token_stream()),
            };
            quote!(#cfg #call;)
        });
        let stand_ins = self.stand_ins();
        quote!({
            #stand_ins
            #check
            let mut #assembly = #glue::Assembly::new();
            #(#additions)*
            #assembly.finish(#read_only, #is_guarded)
        })
    }
}
