//! Lets a closure in an attribute read `self`.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::visit_mut::VisitMut;
use syn::{ExprClosure, ExprPath, Item, Macro};

use crate::names;
use crate::tool::model::Receiver;

/// Says whether it reads `self`.
pub(super) fn lend_receiver(closure: &mut ExprClosure, receiver: Receiver) -> syn::Result<bool> {
    let mut replacer = SelfReplacer::default();
    replacer.visit_expr_mut(&mut closure.body);
    match (replacer.0.first(), receiver) {
        (Some(first), Receiver::None) => Err(syn::Error::new(
            first.span(),
            "this tool has no `self` for the closure to read: \
             make it a method that takes `&self`, or use a `#[context]` parameter",
        )),
        (first, _) => Ok(first.is_some()),
    }
}

/// The body runs where there is no `self`, so each becomes a local variable. This keeps those that it replaced.
#[derive(Default)]
struct SelfReplacer(Vec<Ident>);

impl SelfReplacer {
    fn replace(&mut self, ident: &mut Ident) {
        let local = names::receiver(ident.span());
        self.0.push(std::mem::replace(ident, local));
    }

    fn replace_in(&mut self, tokens: TokenStream) -> TokenStream {
        let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
        for at in 0..tokens.len() {
            let is_colon =
                |at| matches!(tokens.get(at), Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
            let starts_path = is_colon(at + 1) && is_colon(at + 2);
            match &mut tokens[at] {
                TokenTree::Ident(ident) if ident == "self" && !starts_path => self.replace(ident),
                TokenTree::Group(group) => {
                    let span = group.span();
                    *group = Group::new(group.delimiter(), self.replace_in(group.stream()));
                    group.set_span(span);
                }
                _ => {}
            }
        }
        tokens.into_iter().collect()
    }
}

impl VisitMut for SelfReplacer {
    fn visit_expr_path_mut(&mut self, expression: &mut ExprPath) {
        if expression.path.is_ident("self") {
            self.replace(&mut expression.path.segments[0].ident);
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        call.tokens = self.replace_in(std::mem::take(&mut call.tokens));
    }

    // An item has a `self` of its own, or none.
    fn visit_item_mut(&mut self, _: &mut Item) {}
}
