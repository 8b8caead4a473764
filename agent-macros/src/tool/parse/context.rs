//! The parameters that the host supplies: `#[context]` and `&ToolContext`.

use quote::ToTokens;
use syn::{Path, Type};

use super::types;
use crate::errors::Errors;
use crate::tool::model::{Source, Supplied, Tool};

pub(super) fn is_tool_context(ty: &Type) -> bool {
    types::is_named(types::reference(ty).map_or(ty, |reference| &reference.elem), "ToolContext")
}

pub(super) fn source(ty: &Type, implemented: Option<&Path>) -> syn::Result<Source> {
    let optional = types::inside(ty, "Option");
    let written = optional.unwrap_or(ty);
    let reference = types::reference(written);
    if is_tool_context(written) {
        return match reference {
            Some(reference) if reference.mutability.is_none() && optional.is_none() => Ok(Source::Context),
            _ => Err(syn::Error::new_spanned(
                ty,
                "the host lends this value to the call: write `&ToolContext`",
            )),
        };
    }
    let Some(reference) = reference else {
        let name = types::named(written).filter(|(_, arguments)| arguments.is_empty());
        let name = name.map_or("Type".into(), |(name, _)| name);
        return Err(syn::Error::new_spanned(
            written,
            format!("the host lends this value to the call: write `&{name}`"),
        ));
    };
    Ok(Source::Host(Box::new(Supplied {
        referent: types::supplied(types::peeled(&reference.elem), implemented)?,
        is_optional: optional.is_some(),
        is_mutable: reference.mutability.is_some(),
    })))
}

/// A second `&mut` would wait for the lock that the first holds, and a `&` would not find a `Shared`.
pub(super) fn refuse_second_borrows(tool: &mut Tool, errors: &mut Errors) {
    let mut borrowed: Vec<(String, bool)> = Vec::new();
    for parameter in tool.parameters.iter_mut().filter(|parameter| parameter.conditions.is_empty()) {
        let Source::Host(supplied) = &parameter.source else { continue };
        let name = supplied.referent.to_token_stream().to_string();
        let earlier = borrowed.iter().find(|(other, _)| *other == name).map(|(_, is_mutable)| *is_mutable);
        let conflict = match (earlier, supplied.is_mutable) {
            (Some(true), true) => "mutably twice",
            (Some(true), false) | (Some(false), true) => "both mutably and immutably",
            _ => {
                borrowed.push((name, supplied.is_mutable));
                continue;
            }
        };
        let message = format!(
            "the host has one value of this type, which cannot be borrowed {conflict}: remove one parameter"
        );
        errors.add(&supplied.referent, message);
        parameter.source = Source::Refused;
    }
}
