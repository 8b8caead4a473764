//! The generated names by which `tools!` finds what `#[tool]` made, and the spans of generated code.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{Path, PathSegment};

/// Errors point at `place`, yet lints know the code for a macro's, and locals stay hygienic.
pub(crate) fn generated_at(place: Span) -> Span {
    Span::mixed_site().located_at(place)
}

/// The user's tokens, marked as generated so that no lint blames them for a second use.
pub(crate) fn as_generated(tokens: TokenStream) -> TokenStream {
    let mark = |mut token: TokenTree| {
        token.set_span(generated_at(token.span()));
        token
    };
    tokens.into_iter().map(mark).collect()
}

/// The same tokens, with the same meaning, for errors about them to point at `place`.
pub(crate) fn located_at(tokens: TokenStream, place: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(place));
        token
    };
    tokens.into_iter().map(relocate).collect()
}

/// The same tokens, with `__Self` for each `Self`.
pub(crate) fn with_self_named(tokens: TokenStream) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => Ident::new("__Self", Span::call_site()).into(),
        TokenTree::Group(group) => Group::new(group.delimiter(), with_self_named(group.stream())).into(),
        other => other,
    };
    tokens.into_iter().map(rename).collect::<Vec<TokenTree>>().into_iter().collect()
}

/// The local variable that stands for `self` in the closure of an option.
pub(crate) fn receiver(place: Span) -> Ident {
    Ident::new("__self", generated_at(place))
}

pub(crate) fn derived(prefix: &str, from: &Ident) -> Ident {
    Ident::new(&format!("__{prefix}_{}", from.unraw()), generated_at(from.span()))
}

/// The constant of a function, a toolset, or a type's main block. rustc prints this name when a
/// type has two such blocks, so it says what is wrong.
pub(crate) fn block(place: Span) -> Ident {
    Ident::new("__tool_block_without_a_group", generated_at(place))
}

/// The constant of a method or a group.
pub(crate) fn selection(of: &Ident) -> Ident {
    derived("tool", of)
}

/// The constant that holds only a tool's name. `after` reads this one, since reading the other
/// tool's whole metadata would make a circular `after` a cycle in the compiler.
pub(crate) fn wire_name(of_method: Option<&Ident>, place: Span) -> Ident {
    of_method
        .map_or_else(|| Ident::new("__tool_name", generated_at(place)), |method| derived("name_of", method))
}

/// Splits `Type::method`, which only the case of its letters tells from `module::function`.
pub(crate) fn split_method(path: &Path) -> Option<(Path, Ident)> {
    let is_type = |segment: &PathSegment| segment.ident.to_string().starts_with(char::is_uppercase);
    let segments: Vec<&PathSegment> = path.segments.iter().collect();
    let (method, owner) = segments.split_last()?;
    (is_type(owner.last()?) && !is_type(method)).then(|| {
        let segments = owner.iter().copied().cloned().collect();
        (Path { leading_colon: path.leading_colon, segments }, method.ident.clone())
    })
}
