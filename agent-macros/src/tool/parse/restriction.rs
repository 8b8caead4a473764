//! The closures of `allow_if` and `one_of`, and the host values that they take.

use quote::ToTokens;
use syn::{Expr, ExprClosure, Pat, Path};

use super::confirmation::asked_for;
use super::context;
use super::list::Entry;
use super::own_state::lend_receiver;
use crate::errors::Errors;
use crate::tool::model::{Parameter, Restriction, Source, Supplied, Tool};

pub(super) fn closure(entry: &Entry<'_>, example: &str) -> syn::Result<ExprClosure> {
    let option = &entry.key;
    let (written, advice) = match entry.value(example)? {
        Expr::Closure(closure) => return Ok(closure),
        written @ Expr::Path(_) => {
            (written, format!("write it like `{option} = {example}`, and use this in its body"))
        }
        written => (written, "if it needs no value from the host, put `||` before this".into()),
    };
    Err(syn::Error::new_spanned(written, format!("`{option}` takes a closure: {advice}")))
}

/// `of_block` is the `allow_if` of the `impl` block or the trait.
pub(super) fn gather(
    tool: &mut Tool,
    of_block: Option<&ExprClosure>,
    implemented: Option<&Path>,
    errors: &mut Errors,
) {
    let allow_if = of_block.cloned().into_iter().chain(tool.options.allow_if.take());
    let mut closures: Vec<_> = allow_if.map(|closure| (closure, None)).collect();
    for (position, parameter) in tool.parameters.iter_mut().enumerate() {
        if let Source::Model(argument) = &mut parameter.source {
            closures.extend(argument.options.one_of.take().map(|closure| (closure, Some(position))));
        }
    }
    for (closure, parameter) in closures {
        let restriction = read(tool, closure, parameter, implemented, errors);
        tool.restrictions.extend(restriction);
    }
}

fn read(
    tool: &mut Tool,
    mut closure: ExprClosure,
    parameter: Option<usize>,
    implemented: Option<&Path>,
    errors: &mut Errors,
) -> Option<Restriction> {
    let option = if parameter.is_some() { "one_of" } else { "allow_if" };
    if let Some(keyword) = &closure.asyncness {
        let message = format!(
            "the `{option}` closure cannot be async: look the answer up before the run, and supply it with `.with(value)`"
        );
        errors.add(keyword, message);
        return None;
    }
    let mut values = Vec::new();
    for input in &closure.inputs {
        let position = match source_of(input, option, implemented) {
            Ok(Source::Host(supplied)) if is_an_argument(tool, input, &supplied) => {
                let message = format!(
                    "`{option}` is asked before there are any arguments, so it takes only values from the host: \
                     check an argument with `validate`"
                );
                Err(syn::Error::new_spanned(input, message))
            }
            Ok(Source::Host(supplied)) => place(tool, *supplied, parameter).map(Some),
            other => other.map(|_| None),
        };
        values.push(errors.keep(position));
    }
    let reads_self = errors.keep(lend_receiver(&mut closure, tool.receiver))?;
    Some(Restriction { closure, values: values.into_iter().collect::<Option<_>>()?, reads_self, parameter })
}

fn source_of(input: &Pat, option: &str, implemented: Option<&Path>) -> syn::Result<Source> {
    let message = match (input, asked_for(input).as_deref()) {
        (_, Some("self")) => "the closure does not take `self`: remove it, and use `self` in the body".into(),
        (Pat::Type(typed), _) => return context::source(&typed.ty, implemented),
        (_, name) => format!(
            "`{option}` takes values from the host, which are found by their types: write `{}: &Type`",
            name.unwrap_or("value")
        ),
    };
    Err(syn::Error::new_spanned(input, message))
}

/// Whether it has the name and the type of a parameter that the model sends, as an input of `confirmation` has.
fn is_an_argument(tool: &Tool, input: &Pat, wanted: &Supplied) -> bool {
    let name = asked_for(input).unwrap_or_default();
    tool.parameters.iter().any(|parameter| match &parameter.source {
        Source::Model(argument) if parameter.names().contains(&name) => {
            argument.shape.inner.to_token_stream().to_string()
                == wanted.referent.to_token_stream().to_string()
        }
        _ => false,
    })
}

/// The position of a value among the tool's. One that the tool locks anyway is lent from that lock.
fn place(tool: &mut Tool, wanted: Supplied, parameter: Option<usize>) -> syn::Result<usize> {
    let name = |supplied: &Supplied| supplied.referent.to_token_stream().to_string();
    for (position, known) in tool.all_parameters().filter(|(_, known)| known.conditions.is_empty()) {
        let Source::Host(known) = &known.source else { continue };
        if name(known) != name(&wanted) {
            continue;
        }
        if known.is_optional == wanted.is_optional && (known.is_mutable || !wanted.is_mutable) {
            return Ok(position);
        }
        if known.is_mutable || wanted.is_mutable {
            let message =
                "the host has one value of this type, and the tool takes it in another way: write both alike";
            return Err(syn::Error::new_spanned(&wanted.referent, message));
        }
    }
    let conditions = parameter.map(|at| tool.parameters[at].conditions.clone()).unwrap_or_default();
    tool.closure_values.push(Parameter { binding: None, conditions, source: Source::Host(Box::new(wanted)) });
    Ok(tool.parameters.len() + tool.closure_values.len() - 1)
}
