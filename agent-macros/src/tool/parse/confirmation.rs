//! Checks the `confirmation` closure against its tool, and gives it the receiver.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{ExprPath, Item, Macro, Pat};

use crate::errors::{Errors, suggestion};
use crate::names;
use crate::tool::model::{Confirmation, Receiver, Source, Tool};

/// The name that a parameter of the `confirmation` closure asks for.
pub(in crate::tool) fn asked_for(input: &Pat) -> Option<String> {
    match input {
        Pat::Ident(pattern) => Some(pattern.ident.unraw().to_string()),
        Pat::Type(typed) => asked_for(&typed.pat),
        Pat::Reference(reference) => asked_for(&reference.pat),
        _ => None,
    }
}

pub(super) fn check(tool: &mut Tool, errors: &mut Errors) {
    let Some(Confirmation::When(closure)) = &mut tool.options.confirmation else { return };
    let names: Vec<String> = tool.parameters.iter().flat_map(|parameter| parameter.names().pop()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let has_unnamed_struct =
        tool.parameters.iter().any(|parameter| parameter.is_flattened() && parameter.binding.is_none());
    let mut sound = true;
    for input in &closure.inputs {
        let asked = asked_for(input).unwrap_or_default();
        match tool.parameters.iter().find(|parameter| parameter.names().contains(&asked)) {
            Some(parameter) => sound &= !matches!(parameter.source, Source::Refused),
            None => {
                let advice = if asked == "self" && tool.receiver != Receiver::None {
                    "remove it, and use `self` in the body".into()
                } else if has_unnamed_struct {
                    "give the flattened parameter a name in place of its pattern, and take that".into()
                } else {
                    suggestion(&asked, &names, "parameters")
                };
                errors.add(
                    input,
                    format!("the closure takes the tool's parameters by name, and this is not one: {advice}"),
                );
                sound = false;
            }
        }
    }
    if let Some(keyword) = &closure.asyncness {
        errors.add(keyword, "the `confirmation` closure cannot be async: do slow checks in `validate`");
        sound = false;
    }
    let mut replacer = SelfReplacer::default();
    replacer.visit_expr_mut(&mut closure.body);
    if let (Some(first), Receiver::None) = (replacer.0.first(), tool.receiver) {
        let message = "this tool has no `self` for the closure to read: \
                       make it a method that takes `&self`, or use a `#[context]` parameter";
        errors.add(first, message);
        sound = false;
    }
    if !sound {
        tool.options.confirmation = Some(Confirmation::Always);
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
