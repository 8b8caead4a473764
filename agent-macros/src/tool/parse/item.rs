//! Reads signatures, and passes bodies through as tokens, so that a half-typed body does no harm.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Generics, ImplItem, ItemImpl, ItemTrait, Signature, Token, Visibility};

pub(in crate::tool) enum Item {
    Function(Box<Function>),
    Container(Box<Container>),
}

pub(in crate::tool) struct Function {
    pub(super) attributes: Vec<Attribute>,
    pub(in crate::tool) visibility: Visibility,
    pub(super) signature: Signature,
    /// A block, or the `;` of a declaration.
    pub(super) body: TokenTree,
}

/// An `impl` block or a trait.
pub(in crate::tool) struct Container {
    pub(in crate::tool) header: Header,
    header_tokens: TokenStream,
    braces: Span,
    pub(super) inner_attributes: Vec<Attribute>,
    pub(super) members: Vec<Member>,
}

/// The item with no members.
pub(in crate::tool) enum Header {
    Impl(Box<ItemImpl>),
    Trait(Box<ItemTrait>),
}

impl Header {
    pub(super) fn attributes(&self) -> &[Attribute] {
        match self {
            Self::Impl(header) => &header.attrs,
            Self::Trait(header) => &header.attrs,
        }
    }

    pub(super) fn generics(&self) -> &Generics {
        match self {
            Self::Impl(header) => &header.generics,
            Self::Trait(header) => &header.generics,
        }
    }

    /// The type or the trait's name, for errors to point at.
    pub(super) fn subject(&self) -> TokenStream {
        match self {
            Self::Impl(header) => header.self_ty.to_token_stream(),
            Self::Trait(header) => header.ident.to_token_stream(),
        }
    }
}

pub(super) enum Member {
    Function(Box<Function>),
    Other(Box<ImplItem>),
}

fn starts_function(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    let _ = (ahead.call(Attribute::parse_outer), ahead.parse::<Visibility>());
    ahead.parse::<Signature>().is_ok()
}

impl Function {
    /// The `//!` comments and other inner attributes at the top of its body.
    pub(super) fn inner_attributes(&self) -> Vec<Attribute> {
        let TokenTree::Group(body) = &self.body else { return Vec::new() };
        let leading =
            |input: ParseStream<'_>| Ok((input.call(Attribute::parse_inner)?, input.parse::<TokenStream>()?));
        leading.parse2(body.stream()).map(|(attributes, _)| attributes).unwrap_or_default()
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        Ok(Self { attributes, visibility: input.parse()?, signature: input.parse()?, body: input.parse()? })
    }
}

impl Parse for Item {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if starts_function(input) {
            return input.parse().map(Self::Function);
        }
        let ahead = input.fork();
        let _ = (
            ahead.call(Attribute::parse_outer),
            ahead.parse::<Visibility>(),
            ahead.parse::<Option<Token![unsafe]>>(),
        );
        let is_impl = ahead.peek(Token![impl]);
        let is_trait = ahead.peek(Token![trait]);
        let keyword = ahead.span();
        let mut tokens: Vec<TokenTree> = input.parse::<TokenStream>()?.into_iter().collect();
        let (true, Some(TokenTree::Group(body))) = (is_impl || is_trait, tokens.pop()) else {
            return Err(syn::Error::new(
                keyword,
                "`#[tool]` goes on a function, or on an `impl` block or a trait and its methods",
            ));
        };
        let header_tokens: TokenStream = tokens.into_iter().collect();
        let empty = quote!(#header_tokens {});
        let header =
            if is_impl { Header::Impl(syn::parse2(empty)?) } else { Header::Trait(syn::parse2(empty)?) };
        let (inner_attributes, members) = members.parse2(body.stream())?;
        Ok(Self::Container(Box::new(Container {
            header,
            header_tokens,
            braces: body.span(),
            inner_attributes,
            members,
        })))
    }
}

fn members(input: ParseStream<'_>) -> syn::Result<(Vec<Attribute>, Vec<Member>)> {
    let inner_attributes = input.call(Attribute::parse_inner)?;
    let mut members = Vec::new();
    while !input.is_empty() {
        members.push(if starts_function(input) {
            Member::Function(input.parse()?)
        } else {
            Member::Other(input.parse()?)
        });
    }
    Ok((inner_attributes, members))
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(quote!(#(#attributes)* #visibility #signature #body));
    }
}

impl ToTokens for Container {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { header_tokens, inner_attributes, .. } = self;
        let members = self.members.iter().map(|member| match member {
            Member::Function(function) => function.to_token_stream(),
            Member::Other(item) => item.to_token_stream(),
        });
        let mut body = Group::new(Delimiter::Brace, quote!(#(#inner_attributes)* #(#members)*));
        body.set_span(self.braces);
        tokens.extend(quote!(#header_tokens #body));
    }
}
