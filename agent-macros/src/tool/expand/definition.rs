//! The code that builds a tool's spec, once for each catalog.

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::values::typed;
use super::{Expander, local};
use crate::names::generated_at;
use crate::tool::model::{Argument, Bound, Confirmation, Description, Parameter, Receiver, Source};
use crate::tool::parse::attributes::cfg;
use crate::tool::parse::literal::Number;

impl Expander<'_> {
    pub(super) fn definition(&self) -> TokenStream {
        let Self { tool, glue, .. } = self;
        if !tool.callable {
            return quote!(#glue::never());
        }
        let definition = local("definition");
        let state = local("state");
        let name = &tool.name;
        let doc = &tool.doc;
        let description = tool.options.description.as_ref().map_or(quote!(None), |text| {
            let text = typed(&quote!(&::core::primitive::str), text);
            quote!(Some(#text))
        });
        let setters = Some(self.setters()).filter(|setters| !setters.is_empty());
        let setters = setters.map(|setters| quote!(#definition.spec = #definition.spec #setters;));
        let parameters = tool.parameters.iter().map(|parameter| self.describe(parameter));
        let unseen = tool.parameters.iter().filter(|parameter| !matches!(parameter.source, Source::Model(_)));
        let unseen = unseen.filter_map(|parameter| Some(parameter.binding.as_ref()?.unraw().to_string()));
        let unseen: Vec<String> = unseen.collect();
        let unseen = (!unseen.is_empty()).then(|| quote!(#definition.unseen = &[#(#unseen),*];));
        let preview = tool.options.preview.as_ref().map(|_| quote!(#definition.has_preview();));
        let values = self.declare_values();
        let restrictions = self.declare_restrictions();
        let checks = self.constant_checks();
        let [signature, plain] = ["signature", "plain"].map(local);
        let plain_body = self.is_plain().then(|| self.plain_body()).map(|body| quote!(let #plain = #body;));
        let returned = if self.is_plain() { quote!(#plain.returned()) } else { self.return_probe() };
        let trustable = tool.options.trusted_output.as_ref().map(|keyword| {
            let glue = self.glue_at(keyword);
            let span = generated_at(keyword.span());
            let kind = proc_macro2::Ident::new("__kind", span);
            quote_spanned!(span=> let #kind = (&&(&&#returned).success()).file(); #glue::require_trustable(#kind);)
        });
        let has_gate = tool.options.rate.is_some() || tool.options.max_concurrent.is_some();
        let gate = (has_gate && tool.receiver == Receiver::None).then(|| {
            quote! {
                static __GATE: #glue::OnceLock<#glue::Gate> = #glue::OnceLock::new();
                #definition.share_gate(&__GATE);
            }
        });
        let finish = match (tool.receiver, (!self.is_plain()).then(|| self.body())) {
            (_, None) => quote!(#definition.serving(#plain)),
            (Receiver::None, Some(body)) => quote!(#definition.function(#signature, #body)),
            (receiver, Some(body)) => {
                let writes = receiver == Receiver::Writes;
                quote!(#definition.method(#state, #writes, #signature, #body))
            }
        };
        // Only where the user asks for it, since a crate that forbids the lint refuses any `allow`.
        let deprecations = &tool.deprecations;
        let allowance = (!deprecations.is_empty())
            .then(|| quote!(#![cfg_attr(any(#(#deprecations),*), allow(deprecated))]));
        quote! {
            #allowance
            use #glue::methods::*;
            let mut #definition = #glue::Definition::new(#name, #doc, ::core::option::Option::#description);
            #setters
            #unseen
            #preview
            let #signature = #glue::Signature::EMPTY;
            #(#parameters)*
            #plain_body
            #definition.output = (&&(&&#returned).success()).schema();
            #values
            #restrictions
            #trustable
            #checks
            #gate
            #finish
        }
    }

    fn setters(&self) -> TokenStream {
        let Self { tool, core, .. } = self;
        let options = &tool.options;
        let time = |duration: Duration| {
            let milliseconds = duration.as_millis() as u64;
            quote!(::core::time::Duration::from_millis(#milliseconds))
        };
        let flags = [
            &options.read_only,
            &options.idempotent,
            &options.destructive,
            &options.open_world,
            &options.concurrent,
            &options.show_errors,
            &options.trusted_output,
            &options.private_output,
            &options.publishes,
        ];
        let flags = flags
            .into_iter()
            .flatten()
            .map(|flag| proc_macro2::Ident::new(&flag.to_string(), generated_at(flag.span())));
        let confirmation = options.confirmation.iter().map(|confirmation| match confirmation {
            Confirmation::Always => quote!(Always),
            Confirmation::When(_) => quote!(Sometimes),
        });
        let title = options.title.iter().map(|title| typed(&quote!(&::core::primitive::str), title));
        let timeout = options.timeout.map(time).into_iter();
        let retries = options.retries.iter().map(|(_, count)| count);
        let max_input = options.max_input.iter();
        let max_result = options.max_result.iter();
        let max_concurrent = options.max_concurrent.iter();
        let (calls, period): (Vec<usize>, Vec<TokenStream>) =
            options.rate.iter().map(|(calls, period)| (*calls, time(*period))).unzip();
        quote! {
            #(.#flags())*
            #(.with_title(#title))*
            #(.with_confirmation(#core::tool::Confirmation::#confirmation))*
            #(.with_timeout(#timeout))*
            #(.with_retries(#retries))*
            #(.with_max_input(#max_input))*
            #(.with_max_result(#max_result))*
            #(.with_max_concurrent(#max_concurrent))*
            #(.with_rate(#calls, #period))*
        }
    }

    /// The return type, taken from a closure that never runs, since `impl Trait` cannot be named.
    fn return_probe(&self) -> TokenStream {
        let Self { tool, glue, function, .. } = self;
        let receiver = (tool.receiver != Receiver::None).then(|| quote!(#glue::never(),));
        let conditions = tool.parameters.iter().map(|parameter| cfg(&parameter.conditions));
        let probe = if tool.is_async { quote!(probe_awaited) } else { quote!(probe_return) };
        quote!(#glue::#probe(|| #function(#receiver #(#conditions #glue::never()),*)))
    }

    fn describe(&self, parameter: &Parameter) -> Option<TokenStream> {
        let definition = local("definition");
        let cfg = cfg(&parameter.conditions);
        match &parameter.source {
            Source::Model(argument) => {
                let binding = parameter
                    .binding
                    .as_ref()
                    .map_or(argument.name.clone(), |binding| binding.unraw().to_string());
                let signature = local("signature");
                let name = &argument.name;
                let described = self.described(argument);
                let doc = match &argument.description {
                    Some(Description::Comment { text, .. }) => text.clone(),
                    _ => quote!(""),
                };
                let mut rest = self.requirements(argument);
                rest.extend(self.options_of(argument));
                rest.extend(self.target(argument));
                let rest = (!rest.is_empty()).then(|| quote!(#cfg { #rest }));
                Some(quote! {
                    #cfg let #signature = #definition.takes(#signature, #described, #name, #binding, #doc);
                    #rest
                })
            }
            Source::Host(_) | Source::Context | Source::Refused => None,
        }
    }

    fn target(&self, argument: &Argument) -> Option<TokenStream> {
        let Argument { name, shape, options, .. } = argument;
        options.target.as_ref()?;
        let definition = local("definition");
        // What is sent for another crate's type is known only by its schema, which the catalog checks.
        let is_comparable = self.foreign(argument).is_none().then(|| {
            let glue = self.glue_at(&shape.inner);
            let owned = self.owned_type(shape);
            quote_spanned!(generated_at(shape.inner.span())=> #glue::require_target::<#owned, _>();)
        });
        Some(quote!(#is_comparable #definition.has_target(#name);))
    }

    /// Statements that give the parameter which was added last its options.
    fn options_of(&self, argument: &Argument) -> TokenStream {
        let glue = self.glue;
        let Argument { description, shape, options, .. } = argument;
        let written = options.default.as_ref().and_then(|(_, value)| value.as_ref());
        let default = self.default(argument).map(|made| self.shown(written, &made, argument));
        let examples =
            options.examples.iter().map(|it| self.shown(Some(it), &self.owned_value(it, shape), argument));
        let range = options.range.iter().flat_map(|range| {
            [(&range.lower, ["minimum", "exclusiveMinimum"]), (&range.upper, ["maximum", "exclusiveMaximum"])]
        });
        let range = range.filter_map(|(bound, keywords)| {
            let Bound { value, exclusive } = bound.as_ref()?;
            let keyword = keywords[usize::from(*exclusive)];
            let value = Number::of(value).map_or(quote!(#value), |number| quote!(#number));
            Some(quote!(#keyword, #glue::bound(#value)))
        });
        let length = options.length.iter().map(|length| {
            let [min, max] = [&length.lower, &length.upper].map(|bound| match bound {
                Some(Bound { value, .. }) => {
                    quote_spanned!(generated_at(value.span())=> ::core::option::Option::Some(#value))
                }
                None => quote!(::core::option::Option::None),
            });
            quote!(#min, #max)
        });
        let pattern = options.pattern.iter().map(|(_, pattern)| pattern);
        let mut setters = Vec::new();
        if let Some(Description::Verbatim(text)) = description {
            setters.push(quote!(set_description(#text)));
        }
        setters.extend(self.foreign(argument).map(|_| quote!(has_literals())));
        setters.extend(options.schema.as_ref().map(|_| quote!(has_lent_schema())));
        setters.extend(default.map(|default| quote!(set_default(|| #default))));
        setters.extend(examples.map(|example| quote!(add_example(#example))));
        setters.extend(range.map(|bound| quote!(add_bound(#bound))));
        setters.extend(length.map(|length| quote!(set_length(#length))));
        setters.extend(pattern.map(|pattern| quote!(set_pattern(#pattern))));
        let definition = local("definition");
        quote!(#(#definition.last_parameter().#setters;)*)
    }
}
