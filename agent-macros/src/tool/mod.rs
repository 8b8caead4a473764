//! `#[tool]`, on a function, an `impl` block or a trait.

mod expand;
mod model;
pub(crate) mod parse;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use self::parse::item::{Header, Item};
use crate::errors::Errors;

pub(crate) fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    // The user's item always comes out, and comes first, so that the editor keeps working.
    let (item, generated) = match errors.keep(syn::parse2(tokens.clone())) {
        Some(Item::Function(mut function)) => {
            let tool = parse::free_function(options, &mut function, &mut errors);
            (function.to_token_stream(), tool.map(|tool| expand::function(&tool, &function.visibility)))
        }
        Some(Item::Container(mut container)) => {
            let block = parse::block(options, &mut container, &mut errors);
            let generated = match &container.header {
                Header::Impl(header) => expand::block(&block, header),
                Header::Trait(header) => expand::declaration(&block, header),
            };
            (container.to_token_stream(), Some(generated))
        }
        None => (tokens, None),
    };
    let errors = errors.into_tokens();
    quote!(#item #generated #errors)
}
