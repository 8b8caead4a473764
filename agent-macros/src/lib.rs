//! The macros of `agent-core`, which re-exports and documents them.
//!
//! Each parses its input into a model, collects every mistake on the way, and expands whatever was
//! sound. The expansion is glue: the logic is in `agent-core`.

mod catalog;
mod errors;
mod named_trait;
mod names;
mod tool;

use proc_macro::TokenStream;

// Documented where `agent-core` re-exports it, so that its examples can run.
#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(options.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    catalog::tools(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn toolset(input: TokenStream) -> TokenStream {
    catalog::toolset(input.into()).into()
}
