//! Gathers doc comments, and checks them against the signature.

use agent_text::doc;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Lit, Meta};

use super::list::Entry;
use super::literal::literal;
use crate::errors::{Errors, suggestion};
use crate::tool::model::{Parameter, Source, Tool};

pub(super) struct Docs<'a>(Vec<(&'a Attribute, &'a Expr)>);

pub(super) fn is_doc_comment(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, Meta::NameValue(meta) if meta.path.is_ident("doc"))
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

impl<'a> Docs<'a> {
    pub(super) fn of(attributes: &'a [Attribute]) -> Self {
        let comments = attributes.iter().filter(|attribute| is_doc_comment(attribute));
        Self(
            comments
                .filter_map(|attribute| Some((attribute, &attribute.meta.require_name_value().ok()?.value)))
                .collect(),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An expression for all the text. rustc expands any `include_str!` in it.
    pub(super) fn expression(&self) -> TokenStream {
        if self.is_literal() {
            return self.literal_text().to_token_stream();
        }
        let lines = self
            .0
            .iter()
            .map(|(_, value)| text_of(value).map_or(value.to_token_stream(), |text| quote!(#text)));
        quote!(::core::concat!(#(#lines, "\n"),*))
    }

    fn is_literal(&self) -> bool {
        self.0.iter().all(|(_, value)| text_of(value).is_some())
    }

    fn literal_text(&self) -> String {
        self.0.iter().map(|(_, value)| text_of(value).unwrap_or_default()).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn check(&self, tool: &Tool, errors: &mut Errors) {
        let parsed = doc::of_tool(&self.literal_text());
        if parsed.description.is_empty() && self.is_literal() && tool.options.description.is_none() {
            let message = "this tool has no description, so a model cannot know when to call it: \
                           add a `///` comment that says what it does";
            errors.add(&tool.ident, message);
        }
        let mut unread = self.0.as_slice();
        let mut described = Vec::new();
        for entry in &parsed.entries {
            let holds_it =
                |(_, value): &(_, &Expr)| text_of(value).is_some_and(|text| text.contains(&entry.first_line));
            let at = unread.iter().position(holds_it);
            let place = at.map_or_else(|| tool.ident.to_token_stream(), |at| unread[at].0.to_token_stream());
            unread = &unread[at.map_or(0, |at| at + 1)..];

            let name = &entry.name;
            let Some(position) =
                tool.parameters.iter().position(|parameter| parameter.names().contains(name))
            else {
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
            let has_own = matches!(&tool.parameters[position].source, Source::Model(argument) if argument.doc.is_some());
            if has_own || described.contains(&position) {
                errors.add(
                    place,
                    format!("`{name}` is described twice: keep this entry or the other description"),
                );
            }
            described.push(position);
        }
    }
}

impl Parameter {
    /// Its name on the wire, and in the signature.
    pub(in crate::tool) fn names(&self) -> Vec<String> {
        let on_wire = match &self.source {
            Source::Model(argument) => Some(argument.name.clone()),
            _ => None,
        };
        on_wire.into_iter().chain(self.binding.iter().map(|binding| binding.unraw().to_string())).collect()
    }
}
