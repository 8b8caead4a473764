//! `#[tool]`, on a function or on an `impl` block.

mod expand;
mod model;
pub(crate) mod parse;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use self::parse::item::Item;
use crate::errors::Errors;

pub(crate) fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    // The user's item always comes out, and comes first, so that the editor keeps working.
    let (item, generated) = match errors.keep(syn::parse2(tokens.clone())) {
        Some(Item::Function(mut function)) => {
            let tool = parse::free_function(options, &mut function, &mut errors);
            (function.to_token_stream(), tool.map(|tool| expand::function(&tool, &function.visibility)))
        }
        Some(Item::Impl(mut block)) => {
            let parsed = parse::block(options, &mut block, &mut errors);
            (block.to_token_stream(), parsed.map(|parsed| expand::block(&parsed, &block.header)))
        }
        None => (tokens, None),
    };
    let errors = errors.into_tokens();
    quote!(#item #generated #errors)
}
