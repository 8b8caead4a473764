//! Gathers doc comments, and checks them against the signature.

use agent_text::doc;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Lit, Meta, MetaNameValue};

use super::attributes::{self, Taken};
use super::list::Entry;
use super::literal::literal;
use crate::errors::{Errors, suggestion};
use crate::tool::model::{Description, Parameter, Source, Tool};

pub(super) struct Docs(Vec<Comment>);

/// One `///` line, block or `doc = ..`.
struct Comment {
    meta: MetaNameValue,
    /// The predicate of the `cfg_attr` that held it.
    condition: Option<TokenStream>,
}

impl Comment {
    /// Its text, if that is the same in every build and the macro can read it.
    fn text(&self) -> Option<String> {
        text_of(&self.meta.value).filter(|_| self.condition.is_none())
    }

    /// Its text and a line break, for `concat!`.
    fn line(&self) -> TokenStream {
        let value = &self.meta.value;
        let text = text_of(value).map_or(value.to_token_stream(), |text| quote!(#text));
        let line = quote!(#text, "\n");
        let Some(condition) = &self.condition else { return line };
        quote!(::core::cfg_select! { #condition => { ::core::concat!(#line) } _ => { "" } })
    }
}

/// The value of `description = ..`: a string, or a constant or macro that gives one.
pub(super) fn description(entry: &Entry<'_>) -> syn::Result<Expr> {
    let value: Expr = entry.value("\"What it is for.\"")?;
    if text_of(&value).is_some_and(|text| text.trim().is_empty()) {
        return Err(syn::Error::new_spanned(
            value,
            "this description is empty: say what the model needs to know",
        ));
    }
    Ok(value)
}

fn text_of(value: &Expr) -> Option<String> {
    let Lit::Str(text) = literal(value)? else { return None };
    Some(doc::fragment(&text.value()))
}

impl Docs {
    /// Removes the doc comments from `attributes`, also from inside `cfg_attr`.
    pub(super) fn take(attributes: &mut Vec<Attribute>) -> Self {
        let is_doc = |meta: &Meta| matches!(meta, Meta::NameValue(meta) if meta.path.is_ident("doc"));
        let comments =
            attributes::take_if(attributes, &is_doc).into_iter().filter_map(|Taken { meta, condition }| {
                Some(Comment { meta: meta.require_name_value().ok()?.clone(), condition })
            });
        Self(comments.collect())
    }

    /// The `cfg` predicate under which there is a comment, unless there never is.
    pub(super) fn presence(&self) -> Option<TokenStream> {
        let conditions = self.0.iter().map(|comment| comment.condition.clone().unwrap_or(quote!(true)));
        (!self.0.is_empty()).then(|| quote!(any(#(#conditions),*)))
    }

    /// An expression for all the text. rustc expands any `include_str!` in it, and decides each condition.
    pub(super) fn expression(&self) -> TokenStream {
        if self.0.iter().all(|comment| comment.text().is_some()) {
            return self.literal_text().to_token_stream();
        }
        let lines = self.0.iter().map(Comment::line);
        quote!(::core::concat!(#(#lines),*))
    }

    /// Whether all of it comes from macros, in every build.
    pub(super) fn is_only_unread(&self) -> bool {
        !self.0.is_empty()
            && self.0.iter().all(|comment| comment.condition.is_none() && comment.text().is_none())
    }

    fn literal_text(&self) -> String {
        let certain = self.0.iter().filter(|comment| comment.condition.is_none());
        certain.map(|comment| comment.text().unwrap_or_default()).collect::<Vec<_>>().join("\n")
    }

    fn require_description(&self, tool: &Tool, errors: &mut Errors) {
        let message = "this tool has no description, so a model cannot know when to call it: \
                       add a `///` comment that says what it does";
        let unread = self.0.iter().filter(|comment| comment.text().is_none());
        let conditions: Option<Vec<_>> = unread.map(|comment| comment.condition.as_ref()).collect();
        let enabled = &tool.conditions;
        match conditions.as_deref() {
            // Text from a macro is checked when the catalog is built.
            None => {}
            Some([]) => errors.add(&tool.ident, message),
            Some(conditions) => {
                errors.add_unless(
                    &quote!(any(#(#conditions,)* not(all(#(#enabled),*)))),
                    &tool.ident,
                    message,
                );
            }
        }
    }

    pub(super) fn check(&self, tool: &Tool, errors: &mut Errors) {
        let parsed = doc::of_tool(&self.literal_text());
        if parsed.description.is_empty() && tool.options.description.is_none() {
            self.require_description(tool, errors);
        }
        let mut unread = self.0.as_slice();
        let mut described = Vec::new();
        for entry in &parsed.entries {
            let holds_it =
                |comment: &Comment| comment.text().is_some_and(|text| text.contains(&entry.first_line));
            let at = unread.iter().position(holds_it);
            let place =
                at.map_or_else(|| tool.ident.to_token_stream(), |at| unread[at].meta.to_token_stream());
            unread = &unread[at.map_or(0, |at| at + 1)..];

            let name = &entry.name;
            let Some(position) =
                tool.parameters.iter().position(|parameter| parameter.names().contains(name))
            else {
                // It may be a field, which only the catalog can tell.
                if tool.parameters.iter().any(Parameter::is_flattened) {
                    continue;
                }
                let names: Vec<String> =
                    tool.parameters.iter().filter_map(|parameter| parameter.names().pop()).collect();
                let names: Vec<&str> = names.iter().map(String::as_str).collect();
                let advice = if names.is_empty() {
                    "remove this entry".into()
                } else {
                    suggestion(name, &names, "parameters")
                };
                errors.add(place, format!("there is no parameter `{name}`: {advice}"));
                continue;
            };
            let message = format!("`{name}` is described twice: keep this entry or the other description");
            if described.contains(&position) {
                errors.add(place, message);
            } else if let Source::Model(argument) = &tool.parameters[position].source {
                match &argument.description {
                    Some(Description::Comment { presence, .. }) => {
                        errors.add_unless(&quote!(not(#presence)), place, &message);
                    }
                    Some(Description::Verbatim(_)) => errors.add(place, message),
                    None => {}
                }
            }
            described.push(position);
        }
    }
}

impl Parameter {
    pub(in crate::tool) fn is_flattened(&self) -> bool {
        matches!(&self.source, Source::Model(argument) if argument.options.flatten.is_some())
    }

    /// Its name on the wire, and in the signature.
    pub(in crate::tool) fn names(&self) -> Vec<String> {
        let on_wire = match &self.source {
            Source::Model(argument) if !self.is_flattened() => Some(argument.name.clone()),
            _ => None,
        };
        on_wire.into_iter().chain(self.binding.iter().map(|binding| binding.unraw().to_string())).collect()
    }
}
