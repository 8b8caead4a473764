//! The code of `allow_if` and `one_of`: once for a catalog to ask, and once more before the body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::body::value_of;
use super::{Expander, local};
use crate::names::generated_at;
use crate::tool::model::{Argument, Receiver, Restriction, Source};
use crate::tool::parse::attributes::cfg;

impl Expander<'_> {
    /// The parameter that a `one_of` is on, with its position and its `cfg`.
    fn restricted(&self, restriction: &Restriction) -> Option<(usize, &Argument, Option<TokenStream>)> {
        let position = restriction.parameter?;
        let parameter = &self.tool.parameters[position];
        let Source::Model(argument) = &parameter.source else { return None };
        Some((position, argument, cfg(&parameter.conditions)))
    }

    /// Statements that evaluate the closure, and then those that `use_it` makes of the value.
    fn evaluate(
        &self,
        restriction: &Restriction,
        use_it: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let Restriction { closure, values, reads_self, .. } = restriction;
        let receiver = reads_self.then(|| self.own_state());
        let bindings = closure.inputs.iter().zip(values).map(|(input, position)| {
            let supplied = self.supplied().find(|(known, ..)| Some(*known) == *position);
            let value = supplied.map_or_else(
                || local("ctx").into_token_stream(),
                |(position, supplied, _)| supplied.lend(position, false),
            );
            quote!(let #input = #value;)
        });
        let body = &closure.body;
        let output = &closure.output;
        let glue = self.glue_at(body);
        let span = generated_at(body.span());
        let value = match self.restricted(restriction) {
            None => quote_spanned!(span=> #glue::once::<::core::primitive::bool>(|| #output #body)),
            Some((_, Argument { shape, options, .. }, _)) => {
                let owned = self.owned_type(shape);
                let how = if options.from_str.is_some() { quote!(AsText) } else { quote!(AsJson) };
                quote_spanned!(span=> #glue::one_of::<#owned, #glue::#how, _>(#glue::once(|| #output #body)))
            }
        };
        let used = use_it(value);
        quote!({ #receiver #(#bindings)* #used })
    }

    /// For the body, which has its state and its values by now.
    pub(super) fn enforce_restrictions(&self) -> TokenStream {
        let glue = self.glue;
        let checks = self.tool.restrictions.iter().map(|restriction| match self.restricted(restriction) {
            None => self.evaluate(
                restriction,
                |allows| quote!(if !#allows { return ::core::result::Result::Err(#glue::withdrawn()); }),
            ),
            Some((position, Argument { name, .. }, cfg)) => {
                let value = value_of(position);
                let check = self.evaluate(restriction, |list| quote!(#list.check(#name, &#value)?;));
                quote!(#cfg #check)
            }
        });
        checks.collect()
    }

    pub(super) fn declare_restrictions(&self) -> Option<TokenStream> {
        let Self { tool, glue, .. } = self;
        let [definition, state] = ["definition", "state"].map(local);
        let declarations = tool.restrictions.iter().map(|restriction| match self.restricted(restriction) {
            Some((_, Argument { name, .. }, cfg)) => quote!(#cfg #definition.has_one_of(#name);),
            None => {
                let needs = self.declare_for_offer(|position| restriction.takes(position));
                quote!(#definition.has_allow_if(); #needs)
            }
        });
        tool.restrictions.first()?;
        let [ctx, guard] = ["ctx", "guard"].map(local);
        let take_state = tool.restrictions.iter().any(|it| it.reads_self).then(|| match tool.receiver {
            Receiver::Arc => quote!(let #guard = #state.arc()?;),
            _ => quote!(let #guard = #state.read(#ctx).await?;),
        });
        let lock_values = self.lock_values(|position| tool.restrictions.iter().any(|it| it.takes(position)));
        let permission = self.permission();
        let check =
            quote!(|#state, #ctx| #glue::Box::pin(async move { #take_state #lock_values #permission }));
        let restrict = match tool.receiver {
            Receiver::None => quote!(restrict_function(#check)),
            _ => quote!(restrict_method(#state, #check)),
        };
        Some(quote!(#(#declarations)* #definition.#restrict;))
    }

    /// Each closure finds its own values, so that a caller who is not allowed needs none for a `one_of`.
    fn permission(&self) -> TokenStream {
        let glue = self.glue;
        let lists = local("lists");
        let steps = self.tool.restrictions.iter().map(|restriction| {
            let values = self.find_values(|position| restriction.takes(position));
            match self.restricted(restriction) {
                None => {
                    let refusal = quote!(return ::core::result::Result::Ok(::core::option::Option::None););
                    let check = self.evaluate(restriction, |allows| quote!(if !#allows { #refusal }));
                    quote!({ #values #check })
                }
                Some((_, Argument { name, .. }, cfg)) => {
                    let add = self.evaluate(restriction, |list| quote!(#lists.push(#list.shown(#name));));
                    quote!(#cfg { #values #add })
                }
            }
        });
        quote! {
            let mut #lists = #glue::Vec::new();
            #(#steps)*
            ::core::result::Result::Ok(::core::option::Option::Some(#lists))
        }
    }
}
