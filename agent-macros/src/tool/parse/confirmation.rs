//! Checks the `confirmation` closure against its tool, and gives it the receiver.

use syn::Pat;
use syn::ext::IdentExt;

use super::own_state::lend_receiver;
use crate::errors::{Errors, suggestion};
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
    sound &= errors.keep(lend_receiver(closure, tool.receiver)).is_some();
    if !sound {
        tool.options.confirmation = Some(Confirmation::Always);
    }
}
