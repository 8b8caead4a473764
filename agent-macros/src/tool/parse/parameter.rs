//! Reads one parameter, and takes off it what rustc would refuse.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Ident, Pat, PatType, Path, Type};

use super::attributes::{self, Taken};
use super::docs::Docs;
use super::{arg, constraints, context, types};
use crate::errors::Errors;
use crate::tool::model::{Argument, Description, Parameter, Source};

/// The attributes of a parameter that only this macro understands.
pub(super) struct Marks {
    comments: Docs,
    args: Vec<Taken>,
    contexts: Vec<Taken>,
}

impl Marks {
    pub(super) fn take(attributes: &mut Vec<Attribute>) -> Self {
        Self {
            comments: Docs::take(attributes),
            args: attributes::take(attributes, "arg"),
            contexts: attributes::take(attributes, "context"),
        }
    }

    pub(super) fn first_option(&self) -> Option<&syn::Meta> {
        self.args.iter().chain(&self.contexts).next().map(|taken| &taken.meta)
    }
}

/// `enabled` has the `cfg` predicates of the tool.
pub(super) fn parse(
    typed: &mut PatType,
    enabled: &[TokenStream],
    implemented: Option<&Path>,
    errors: &mut Errors,
) -> Parameter {
    let marks = Marks::take(&mut typed.attrs);
    let binding = match &*typed.pat {
        Pat::Ident(pattern) => Some(pattern.ident.clone()),
        _ => None,
    };
    let source = if marks.contexts.is_empty() && !context::is_tool_context(&typed.ty) {
        argument(typed, binding.as_ref(), &marks, implemented, errors)
    } else {
        from_host(&typed.ty, &marks, implemented, errors)
    };
    // The usual condition is the one that also turns `#[tool]` on, and so holds whenever this runs.
    for Taken { meta, condition } in marks.args.iter().chain(&marks.contexts) {
        if let Some(condition) = condition {
            let message = "this would apply although its condition is false: write the parameter twice, each under its own `#[cfg(..)]`";
            errors.add_unless(&quote!(any(#condition, not(all(#(#enabled),*)))), meta, message);
        }
    }
    let source = errors.keep(source).unwrap_or(Source::Refused);
    Parameter { binding, conditions: attributes::conditions(&typed.attrs), source }
}

fn from_host(
    ty: &Type,
    marks: &Marks,
    implemented: Option<&Path>,
    errors: &mut Errors,
) -> syn::Result<Source> {
    for taken in &marks.args {
        errors.add(
            &taken.meta,
            "the model never sees this parameter, so `#[arg]` does nothing here: remove it",
        );
    }
    for taken in marks.contexts.iter().filter(|taken| taken.meta.require_path_only().is_err()) {
        errors.add(&taken.meta, "`#[context]` takes no options: the value is found by its type");
    }
    context::source(ty, implemented)
}

fn argument(
    typed: &PatType,
    binding: Option<&Ident>,
    marks: &Marks,
    implemented: Option<&Path>,
    errors: &mut Errors,
) -> syn::Result<Source> {
    let lists: Vec<TokenStream> =
        marks.args.iter().filter_map(|taken| errors.keep(taken.options())).collect();
    let lists = lists.into_iter().filter(|list| !list.is_empty()).map(without_trailing_comma);
    let mut options = arg::parse(quote!(#(#lists),*), errors);

    let presence = marks.comments.presence();
    if let (Some(text), Some(presence)) = (&options.description, &presence) {
        let message = "this parameter is described twice: keep its doc comment or this `description`";
        errors.add_unless(&quote!(not(#presence)), text, message);
    }
    let comment =
        presence.map(|presence| Description::Comment { text: marks.comments.expression(), presence });
    let description =
        options.description.take().map(|text| Description::Verbatim(Box::new(text))).or(comment);

    let shape = types::shape(&typed.ty, implemented)?;
    if let Some(schema) = &mut options.schema {
        *schema = types::standalone(schema, implemented)?;
    }
    constraints::check(&mut options, &shape, errors);
    if options.target.is_some() && is_never_typed(options.schema.as_ref().unwrap_or(&shape.inner)) {
        let message = "a `target` is compared with the text that a user typed, and a value of this type names \
                       nobody: mark the parameter that says whom or what the call goes to";
        errors.add(options.target.take(), message);
    }
    let name = match (&options.name, binding) {
        _ if options.flatten.is_some() && constraints::is_no_struct(&shape) => {
            let message = "only a struct with named fields can be flattened: remove `flatten`";
            return Err(syn::Error::new_spanned(&typed.ty, message));
        }
        // No binding can be called this.
        _ if options.flatten.is_some() => {
            format!("..{}", shape.inner.to_token_stream().to_string().replace(' ', ""))
        }
        (Some(name), _) if name.value().trim().is_empty() => {
            return Err(syn::Error::new(
                name.span(),
                "a parameter's name cannot be empty: write one, or remove `name`",
            ));
        }
        (Some(name), _) => name.value(),
        (None, Some(binding)) => binding.unraw().to_string(),
        (None, None) if types::is_named(&typed.ty, "Parameters") => {
            let message =
                "to make the struct's fields the tool's own parameters, as in rmcp, add `#[arg(flatten)]`";
            return Err(syn::Error::new_spanned(&typed.pat, message));
        }
        (None, None) => {
            let message = "the model needs a name for this parameter: add `#[arg(name = \"..\")]`";
            return Err(syn::Error::new_spanned(&typed.pat, message));
        }
    };
    Ok(Source::Model(Box::new(Argument { name, description, shape, options })))
}

/// These are `Display`, which is all that a trait can ask of a target.
fn is_never_typed(ty: &Type) -> bool {
    match (types::peeled(ty), types::inside(ty, "Option").or_else(|| types::inside(ty, "Vec"))) {
        (Type::Slice(slice), _) => is_never_typed(&slice.elem),
        (_, Some(inner)) => is_never_typed(inner),
        _ => ["bool", "f32", "f64"].iter().any(|name| types::is_named(ty, name)),
    }
}

fn without_trailing_comma(list: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = list.into_iter().collect();
    tokens.pop_if(|last| last.to_string() == ",");
    tokens.into_iter().collect()
}
