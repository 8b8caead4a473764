//! The code that serves one call: take its values and the state, validate, call, convert.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ReturnType;
use syn::spanned::Spanned;

use super::values::lend;
use super::{Expander, local};
use crate::names::{self, as_generated, generated_at, located_at};
use crate::tool::model::{Confirmation, Parameter, Receiver, Source};
use crate::tool::parse::attributes::cfg;
use crate::tool::parse::confirmation::asked_for;
use crate::tool::parse::types::{mentions, named};

pub(super) fn value_of(position: usize) -> Ident {
    local(&format!("value_{position}"))
}

/// `step?;`, without the traits that the compiler would resolve for every tool.
fn or_return(step: &TokenStream) -> TokenStream {
    let error = local("error");
    quote!(if let ::core::result::Result::Err(#error) = #step { return ::core::result::Result::Err(#error); })
}

impl Expander<'_> {
    /// Whether it is a function that owns its arguments, and has nothing between them and its body.
    pub(super) fn is_plain(&self) -> bool {
        let Self { tool, surroundings, .. } = self;
        let options = &tool.options;
        let is_owned = |parameter: &Parameter| match &parameter.source {
            // An `Rc` is a mistake that a plain body would report a second time.
            Source::Model(it) => {
                it.shape.lent.is_none() && !mentions(it.shape.inner.to_token_stream(), &["Rc"])
            }
            _ => false,
        };
        surroundings.generics.is_none()
            && tool.parameters.iter().all(is_owned)
            && tool.restrictions.is_empty()
            && options.validate.is_none()
            && options.preview.is_none()
            && options.inline.is_none()
            && !matches!(options.confirmation, Some(Confirmation::When(_)))
    }

    /// For a tool that [is plain](Self::is_plain), whose other steps are in `glue::body`.
    pub(super) fn plain_body(&self) -> TokenStream {
        let Self { tool, function, .. } = self;
        let [signature, values, returned] = ["signature", "values", "returned"].map(local);
        let unpack = self.unpack();
        let arguments = self.arguments(false);
        let convert = self.convert(&returned);
        let span = generated_at(tool.ident.span());
        let glue = self.glue_at(&tool.ident);
        let way = Ident::new(if tool.is_async { "awaited" } else { "pooled" }, span);
        quote_spanned!(span=> #glue::#way(#signature, |#values| { #unpack #function(#arguments) }, |#returned| #convert))
    }

    pub(super) fn body(&self) -> TokenStream {
        let Self { tool, glue, .. } = self;
        let [state, values, invocation, ctx, guard, is_review] =
            ["state", "values", "invocation", "ctx", "guard", "is_review"].map(local);
        let unpack = self.unpack();
        let take_state = match tool.receiver {
            Receiver::None => None,
            Receiver::Reads => Some(quote!(let #guard = #state.read(#ctx).await?;)),
            Receiver::Writes => Some(quote!(let mut #guard = #state.write(#ctx).await?;)),
            Receiver::Arc => Some(quote!(let #guard = #state.arc()?;)),
        };
        let lock_values = self.lock_values(|_| true);
        let is_pooled = !tool.is_async && tool.options.inline.is_none();
        let mut serve = self.serve(is_pooled);
        if is_pooled {
            serve = quote!(#glue::blocking(#ctx, #glue::Box::new(move |#ctx| { #serve })).await);
        }
        let [lacks_values, is_preview] = ["lacks_values", "is_preview"].map(local);
        let lacks_values = self.takes_values().then(|| quote!(lacks_values: #lacks_values,));
        let is_preview = tool.options.preview.as_ref().map(|_| quote!(is_preview: #is_preview,));
        let glue = self.glue_at(&tool.ident);
        quote_spanned! {generated_at(tool.ident.span())=>
            |#state, #values, #invocation| {
                let #glue::Invocation { ctx: #ctx, is_review: #is_review, #lacks_values #is_preview .. } = #invocation;
                #unpack
                #glue::Box::pin(async move {
                    #take_state
                    #lock_values
                    #serve
                })
            }
        }
    }

    /// Takes each decoded value from the end of their list, and gives it its parameter's own type.
    fn unpack(&self) -> TokenStream {
        let [values, given] = ["values", "given"].map(local);
        let mut takes = Vec::new();
        let mut conversions = Vec::new();
        for (position, parameter) in self.tool.parameters.iter().enumerate() {
            let Source::Model(argument) = &parameter.source else { continue };
            let cfg = cfg(&parameter.conditions);
            let value = value_of(position);
            takes.push(quote!(#cfg let (#values, #value) = #values;));
            let own =
                |decoded: &Ident| self.foreign(argument).map(|it| self.unwrapped(&it, &quote!(#decoded)));
            let converted = match self.default(argument) {
                Some(default) => {
                    let own = own(&given).unwrap_or(quote!(#given));
                    Some(quote!(match #value {
                        ::core::option::Option::Some(#given) => #own,
                        ::core::option::Option::None => #default,
                    }))
                }
                None => own(&value),
            };
            conversions.extend(converted.map(|converted| quote!(#cfg let #value = #converted;)));
        }
        takes.into_iter().rev().chain(conversions).collect()
    }

    /// Everything from the business check on, which a sync tool does on the blocking pool.
    fn serve(&self, is_pooled: bool) -> TokenStream {
        let Self { tool, glue, function, .. } = self;
        let [ctx, guard, returned, outcome] = ["ctx", "guard", "returned", "outcome"].map(local);
        let [is_review, is_preview, lacks_values] = ["is_review", "is_preview", "lacks_values"].map(local);
        let trusted = self.find_values(|_| true);
        let restrictions = self.enforce_restrictions();
        let review = self.review();
        let early_review = self.takes_values().then(|| {
            let trusted =
                self.find_values(|wanted| self.confirmation_inputs().any(|(_, position)| position == wanted));
            quote!(if #lacks_values { #trusted #review })
        });
        let preview = tool.options.preview.as_ref().map(|preview| {
            let (waiting, previewed) = self.before_body(preview, "previewed", is_pooled);
            quote!(if #is_preview { #waiting return #previewed; })
        });
        let validate = tool.options.validate.as_ref().map(|check| {
            let (waiting, validated) = self.before_body(check, "validated", is_pooled);
            quote_spanned!(generated_at(check.span())=> #waiting #validated?;)
        });
        let receiver = match tool.receiver {
            Receiver::None => None,
            Receiver::Reads => Some(quote!(#guard.get(),)),
            Receiver::Writes => Some(quote!(#guard.begin(),)),
            Receiver::Arc => Some(quote!(#guard,)),
        };
        let arguments = self.arguments(false);
        let wait = tool.is_async.then(|| quote!(.await));
        let convert = self.convert(&returned);
        let begin = or_return(&quote!(#glue::begin(#ctx)));
        let finish = (tool.receiver == Receiver::Writes).then(|| quote!(#guard.finish();));
        let release = self.release_values();
        quote! {
            #early_review
            #trusted
            #restrictions
            #preview
            #validate
            if #is_review { #review }
            #begin
            let #outcome = { let #returned = #function(#receiver #arguments) #wait; #convert };
            #finish
            #release
            #outcome
        }
    }

    fn arguments(&self, by_reference: bool) -> TokenStream {
        let arguments = self.tool.parameters.iter().enumerate().map(|(position, parameter)| {
            let cfg = cfg(&parameter.conditions);
            let argument = self.argument(position, parameter, by_reference);
            quote!(#cfg #argument)
        });
        quote!(#(#arguments),*)
    }

    fn argument(&self, position: usize, parameter: &Parameter, by_reference: bool) -> TokenStream {
        let glue = self.glue;
        let value = value_of(position);
        let ctx = local("ctx");
        match &parameter.source {
            Source::Model(argument) if by_reference || argument.shape.lent.is_some() => {
                lend(&value, &argument.shape)
            }
            Source::Model(_) => quote!(#value),
            Source::Host(supplied) => supplied.lend(position, !by_reference),
            Source::Context => quote!(#ctx),
            Source::Refused => quote!(#glue::never()),
        }
    }

    /// Calls `validate` or `preview`: the statement that marks the wait, and the expression of the result.
    fn before_body(
        &self,
        function: &syn::Expr,
        adapter: &str,
        is_pooled: bool,
    ) -> (TokenStream, TokenStream) {
        let glue = self.glue_at(function);
        let [ctx, guard] = ["ctx", "guard"].map(local);
        let receiver = match self.tool.receiver {
            Receiver::None => None,
            Receiver::Arc => Some(quote!(&#guard,)),
            Receiver::Reads | Receiver::Writes => Some(quote!(#guard.get(),)),
        };
        let arguments = as_generated(located_at(self.arguments(true), function.span()));
        let wait = if is_pooled { quote!(block()) } else { quote!(wait().await) };
        let span = generated_at(function.span());
        let adapter = Ident::new(adapter, span);
        let waiting = quote_spanned!(span=> #glue::waiting(#ctx););
        (waiting, quote_spanned!(span=> #glue::#adapter(#function(#receiver #arguments)).#wait))
    }

    /// The inputs of the `confirmation` closure, each with the position of the parameter that it names.
    fn confirmation_inputs(&self) -> impl Iterator<Item = (&syn::Pat, usize)> {
        let closure = match &self.tool.options.confirmation {
            Some(Confirmation::When(closure)) => Some(closure),
            _ => None,
        };
        closure.into_iter().flat_map(|closure| &closure.inputs).filter_map(|input| {
            let asked = asked_for(input)?;
            let mut parameters = self.tool.parameters.iter();
            Some((input, parameters.position(|parameter| parameter.names().contains(&asked))?))
        })
    }

    /// Any tool can be put behind approval at run time, so every tool can answer a review.
    fn review(&self) -> TokenStream {
        let glue = self.glue;
        let Some(Confirmation::When(closure)) = &self.tool.options.confirmation else {
            return quote!(return #glue::reviewed(true););
        };
        let bindings = self.confirmation_inputs().map(|(input, position)| {
            let argument = self.argument(position, &self.tool.parameters[position], true);
            quote!(let #input = #argument;)
        });
        let receiver = self.own_state();
        // Braces around the user's own would be a warning.
        let test = match &*closure.body {
            block @ syn::Expr::Block(_) => quote!(#block),
            other => quote!({ #other }),
        };
        quote!(#receiver #(#bindings)* return #glue::reviewed((|| -> ::core::primitive::bool #test)());)
    }

    /// Binds what stands for `self` in a closure.
    pub(super) fn own_state(&self) -> Option<TokenStream> {
        let glue = self.glue;
        let guard = local("guard");
        let own = names::receiver(Span::call_site());
        match self.tool.receiver {
            Receiver::None => None,
            Receiver::Arc => Some(quote!(let #own = #glue::Arc::clone(&#guard);)),
            Receiver::Reads | Receiver::Writes => Some(quote!(let #own = #guard.get();)),
        }
    }

    fn convert(&self, returned: &Ident) -> TokenStream {
        let glue = self.glue;
        // An error about either half points at that half of a plain `Result<T, E>`.
        let place = |half: usize| match &self.tool.output {
            ReturnType::Type(_, ty) => {
                let halves = named(ty).filter(|(name, _)| name.ends_with("Result")).map(|(_, halves)| halves);
                halves.and_then(|halves| halves.get(half).map(Spanned::span)).unwrap_or(ty.span())
            }
            ReturnType::Default => Span::call_site(),
        };
        let [value, error] = [("value", 0), ("error", 1)]
            .map(|(name, half)| Ident::new(&format!("__{name}"), generated_at(place(half))));
        let converted = match (&self.tool.options.map_err, self.surroundings.map_err) {
            (Some(function), _) => {
                let glue = self.glue_at(function);
                let span = generated_at(function.span());
                let is_closure = matches!(function, syn::Expr::Closure(_));
                let adapter = Ident::new(if is_closure { "map_err_inline" } else { "map_err" }, span);
                quote_spanned!(span=> #glue::#adapter(#error, #function))
            }
            (None, Some(function)) => {
                let mapper = Ident::new("__mapper", generated_at(function.span()));
                quote_spanned!(generated_at(function.span())=> {
                    let #mapper = #function;
                    (&&&&#glue::mapping(&#error, &#mapper)).mapped(#error, #mapper)
                })
            }
            (None, None) => quote!((&&&&&&#glue::probe(&#error)).error(#error)),
        };
        quote! {
            match (&&#glue::probe(&#returned)).split(#returned) {
                ::core::result::Result::Ok(#value) => (&&#glue::probe(&#value)).output(#value),
                ::core::result::Result::Err(#error) => ::core::result::Result::Err(#converted),
            }
        }
    }
}
