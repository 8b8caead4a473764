//! From syntax to the model, noting every mistake.

mod arg;
pub(crate) mod attributes;
pub(super) mod confirmation;
pub(super) mod constraints;
mod context;
mod docs;
pub(super) mod item;
mod list;
pub(super) mod literal;
mod options;
mod own_state;
mod parameter;
mod pattern;
mod restriction;
mod rules;
mod traits;
pub(crate) mod types;
mod units;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{FnArg, ImplItem, Path, Signature};

use self::docs::Docs;
use self::item::{Container, Function, Header, Member};
use self::options::Place;
use self::parameter::Marks;
use super::model::{Block, Options, Tool};
use crate::errors::Errors;

pub(super) fn free_function(
    options: TokenStream,
    function: &mut Function,
    errors: &mut Errors,
) -> Option<Tool> {
    let signature = &function.signature;
    let is_declaration = function.body.to_string() == ";";
    if is_declaration
        || signature.receiver().is_some()
        || types::mentions(signature.to_token_stream(), &["Self"])
    {
        let message = if is_declaration {
            "no `#[tool]` trait saw this method: put `#[tool]` above its trait as well"
        } else {
            // Nothing that a macro is given tells the two causes apart.
            "no `#[tool] impl` block saw this method\n\
             if its `impl` or its trait is not marked, put `#[tool]` above that as well\n\
             if a macro writes the method, have it write the whole `#[tool] impl` block: \
             the block cannot see into a macro call"
        };
        errors.add(&signature.ident, message);
        take_marks(&mut function.signature);
        return None;
    }
    for repeated in attributes::take(&mut function.attributes, "tool") {
        errors.add(repeated.meta, "`#[tool]` is given twice: put all the options in one");
    }
    let options = options::parse(options, Place::Function, errors);
    let mut tool = tool(options, None, function, None, errors);
    restriction::gather(&mut tool, None, None, errors);
    Some(tool)
}

pub(super) fn block(options: TokenStream, block: &mut Container, errors: &mut Errors) -> Block {
    let (place, implemented) = match &block.header {
        Header::Impl(header) => (Place::Block, header.trait_.as_ref().map(|(path, _)| path)),
        Header::Trait(_) => (Place::Trait, None),
    };
    let options = options::parse(options, place, errors);
    let mut tools = Vec::new();
    for member in &mut block.members {
        match member {
            Member::Function(function) => {
                let Some(mut tool) = method(function, implemented, errors) else { continue };
                if let Header::Trait(header) = &block.header {
                    tool.callable &= traits::is_sendable(header, &function.signature, errors);
                }
                restriction::gather(&mut tool, options.allow_if.as_ref(), implemented, errors);
                tools.push(tool);
            }
            Member::Other(item) => refuse_on_other_item(item, errors),
        }
    }
    for tool in &mut tools {
        tool.deprecations.extend(attributes::deprecations(block.header.attributes()));
        tool.deprecations.extend(attributes::deprecations(&block.inner_attributes));
    }
    let mut parsed = Block { options, tools };
    rules::of_block(&mut parsed, block, errors);
    traits::resolve_after(&mut parsed, &block.header, errors);
    parsed
}

fn method(function: &mut Function, implemented: Option<&Path>, errors: &mut Errors) -> Option<Tool> {
    let mut marks = attributes::take(&mut function.attributes, "tool").into_iter();
    let Some(mark) = marks.next() else {
        let mut signature = function.signature.clone();
        if let Some(option) = take_marks(&mut signature).iter().find_map(Marks::first_option) {
            errors.add(option, format!("`{}` is not a tool: put `#[tool]` above it", signature.ident));
            function.signature = signature;
        }
        return None;
    };
    for repeated in marks {
        errors.add(repeated.meta, "`#[tool]` is given twice: put all the options in one");
    }
    let options = options::parse(errors.keep(mark.options()).unwrap_or_default(), Place::Method, errors);
    Some(tool(options, mark.condition, function, implemented, errors))
}

fn refuse_on_other_item(item: &mut ImplItem, errors: &mut Errors) {
    let other = "only a method or an associated function can be a tool";
    let (attributes, message) = match item {
        ImplItem::Const(item) => (&mut item.attrs, other),
        ImplItem::Type(item) => (&mut item.attrs, other),
        ImplItem::Macro(item) => (&mut item.attrs, rules::UNSEEN_IN_MACRO),
        _ => return,
    };
    for mark in attributes::take(attributes, "tool") {
        errors.add(mark.meta, message);
    }
}

fn take_marks(signature: &mut Signature) -> Vec<Marks> {
    let attributes = signature.inputs.iter_mut().map(|input| match input {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    });
    attributes.map(Marks::take).collect()
}

/// `condition` is that of a `cfg_attr` around the `#[tool]`.
fn tool(
    options: Options,
    condition: Option<TokenStream>,
    function: &mut Function,
    implemented: Option<&Path>,
    errors: &mut Errors,
) -> Tool {
    let mut attributes = [function.attributes.clone(), function.inner_attributes()].concat();
    let conditions: Vec<_> = attributes::conditions(&attributes).into_iter().chain(condition).collect();
    let signature = &mut function.signature;
    let mut deprecations = attributes::deprecations(&attributes);
    for input in &signature.inputs {
        if let FnArg::Typed(typed) = input {
            deprecations.extend(attributes::deprecations(&typed.attrs));
        }
    }
    let parameters = signature.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(parameter::parse(typed, &conditions, implemented, errors)),
        FnArg::Receiver(_) => None,
    });
    let parameters = parameters.collect();
    take_marks(signature);
    let receiver = errors.keep(rules::receiver(signature));
    let docs = Docs::take(&mut attributes);
    let mut tool = Tool {
        ident: signature.ident.clone(),
        name: options.name.as_ref().map_or_else(|| signature.ident.unraw().to_string(), syn::LitStr::value),
        conditions,
        deprecations,
        doc: docs.expression(),
        has_unread_doc: docs.is_only_unread(),
        options,
        receiver: receiver.unwrap_or(super::model::Receiver::Reads),
        parameters,
        restrictions: Vec::new(),
        closure_values: Vec::new(),
        bounds: types::outer_bounds(&signature.generics),
        output: signature.output.clone(),
        is_async: signature.asyncness.is_some() || types::is_future(&signature.output),
        callable: rules::is_callable(signature, errors) && receiver.is_some(),
    };
    docs.check(&tool, errors);
    rules::of_tool(&mut tool, errors);
    tool
}
