//! The rules that span a signature, its options or a whole block.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{FnArg, GenericParam, ImplItem, ReceiverKind, ReturnType, Safety, Signature, Type};

use super::item::{Container, Member};
use super::{constraints, types};
use crate::errors::Errors;
use crate::tool::model::{After, Block, Receiver, Source, Tool};

pub(super) const UNSEEN_IN_MACRO: &str = "`#[tool]` cannot see the methods that a macro call writes: have the macro write the whole `#[tool] impl` block";

pub(super) fn receiver(signature: &Signature) -> syn::Result<Receiver> {
    let Some(receiver) = signature.receiver() else { return Ok(Receiver::None) };
    let of_reference = |is_mutable: bool| if is_mutable { Receiver::Writes } else { Receiver::Reads };
    let kind = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => Some(of_reference(mutability.is_some())),
        ReceiverKind::Typed(_, ty) if types::is_named(ty, "Arc") => Some(Receiver::Arc),
        ReceiverKind::Typed(_, ty) => types::reference(ty)
            .filter(|reference| !types::is_named(&reference.elem, "Arc"))
            .map(|reference| of_reference(reference.mutability.is_some())),
        _ => None,
    };
    let message = "a tool is called many times on one state: take `&self`, `&mut self` or `self: Arc<Self>`";
    kind.ok_or_else(|| syn::Error::new_spanned(receiver, message))
}

pub(super) fn is_callable(signature: &Signature, errors: &mut Errors) -> bool {
    let mut callable = true;
    if let Safety::Unsafe(keyword) = &signature.safety {
        let message =
            "a model cannot uphold a safety contract: make the tool safe, with an `unsafe` block inside";
        errors.add(keyword, message);
        callable = false;
    }
    for generic in
        signature.generics.params.iter().filter(|generic| !matches!(generic, GenericParam::Lifetime(_)))
    {
        let message = "a tool cannot be generic, because its schema needs one type: \
                       name that type, or move the parameter to the `impl` block";
        errors.add(generic, message);
        callable = false;
    }
    // `impl Trait` is reported with its parameter.
    callable && !signature.inputs.iter().any(|input| matches!(input, FnArg::Typed(typed) if types::mentions(typed.ty.to_token_stream(), &["impl"])))
}

pub(super) fn of_tool(tool: &mut Tool, errors: &mut Errors) {
    if let Some(fault) = agent_text::name_fault(&tool.name) {
        let message = format!("providers refuse the name {:?}, because {fault}", tool.name);
        match &tool.options.name {
            Some(name) => errors.add(name, message),
            None => {
                errors.add(&tool.ident, format!("{message}: choose another with `#[tool(name = \"..\")]`"))
            }
        }
        // A legal stand-in, so that no catalog complains again.
        tool.name = format!("{:.24}", tool.ident.unraw().to_string().replace(|c: char| !c.is_ascii(), "_"));
    }
    if let (Some(read_only), Receiver::Writes) = (&tool.options.read_only, tool.receiver) {
        errors.add(
            read_only,
            "a `read_only` tool cannot take `&mut self`: take `&self`, or remove `read_only`",
        );
    }
    if let Some(inline) = tool.options.inline.as_ref().filter(|_| tool.is_async) {
        errors.add(inline, "an async tool never leaves the runtime's threads: remove `inline`");
    }
    if let Some(function) = tool.options.map_err.take_if(|_| cannot_fail(&tool.output)) {
        errors.add(function, "this tool returns no `Result`, so it has no error to map: remove `map_err`");
    }
    refuse_repeated_names(tool, errors);
    super::context::refuse_second_borrows(tool, errors);
    super::confirmation::check(tool, errors);
}

/// Any other name may be an alias of a `Result`.
fn cannot_fail(output: &ReturnType) -> bool {
    let ReturnType::Type(_, ty) = output else { return true };
    constraints::is_standard(ty)
        || types::is_named(ty, "Option")
        || matches!(types::peeled(ty), Type::Tuple(_) | Type::Reference(_))
}

fn refuse_repeated_names(tool: &Tool, errors: &mut Errors) {
    let mut seen = Vec::new();
    // Two parameters under different `cfg`s may well share a name.
    for parameter in tool.parameters.iter().filter(|parameter| parameter.conditions.is_empty()) {
        let Source::Model(argument) = &parameter.source else { continue };
        if seen.contains(&&argument.name) && argument.options.flatten.is_some() {
            errors.add(
                &argument.options.flatten,
                "this type is flattened twice, so its fields would collide: remove one `flatten`",
            );
        } else if seen.contains(&&argument.name) {
            let place = argument
                .options
                .name
                .as_ref()
                .map_or(parameter.binding.to_token_stream(), ToTokens::to_token_stream);
            errors.add(
                place,
                format!("two parameters are named `{}` for the model: rename one", argument.name),
            );
        }
        seen.push(&argument.name);
    }
}

pub(super) fn of_block(parsed: &mut Block, block: &Container, errors: &mut Errors) {
    let header = &block.header;
    if parsed.tools.is_empty() {
        let macro_call = block.members.iter().find_map(|member| match member {
            Member::Other(item) if matches!(**item, ImplItem::Macro(_)) => Some(item),
            _ => None,
        });
        match macro_call {
            Some(call) => errors.add(call, format!("this block has no tools, since {UNSEEN_IN_MACRO}")),
            None => errors.add(
                header.subject(),
                "this block has no tools: put `#[tool]` above each method that a model may call",
            ),
        }
    }
    for lifetime in header.generics().lifetimes() {
        errors.add(
            lifetime,
            "a catalog owns its state, so the state cannot borrow: use owned fields or an `Arc`",
        );
        parsed.tools.iter_mut().for_each(|tool| tool.callable = false);
    }
    if let Some(group) =
        parsed.options.group.take_if(|group| parsed.tools.iter().any(|tool| tool.ident == *group))
    {
        errors.add(
            &group,
            format!("`Type::{{{group}}}` would mean both this group and the method: rename one"),
        );
    }
    let marked: Vec<_> = parsed.tools.iter().map(|tool| tool.ident.clone()).collect();
    let is_unmarked = |name: &syn::Ident| {
        let declares = |member: &Member| matches!(member, Member::Function(function) if function.signature.ident == *name);
        !marked.contains(name) && block.members.iter().any(declares)
    };
    let mut names = std::collections::HashSet::new();
    for tool in &mut parsed.tools {
        if tool.conditions.is_empty() && !names.insert(tool.name.clone()) {
            let place =
                tool.options.name.as_ref().map_or(tool.ident.to_token_stream(), ToTokens::to_token_stream);
            errors.add(place, format!("two tools in this block are named `{}`: rename one", tool.name));
            tool.name = format!("repeated_{}", names.len());
            names.insert(tool.name.clone());
        }
        if let Some(After::Method(owner, method)) = &tool.options.after
            && owner.is_ident("Self")
            && is_unmarked(method)
        {
            errors.add(
                method,
                format!("`{method}` is not a tool, so no model can call it first: put `#[tool]` above it"),
            );
            tool.options.after = None;
        }
    }
}
