//! The options of `#[tool(..)]`.

use proc_macro2::TokenStream;
use syn::{LitInt, LitStr};

use super::list::{self, Entry, Known};
use super::{arg, units};
use crate::errors::Errors;
use crate::tool::model::{Confirmation, Options};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Function,
    Method,
    Block,
}

pub(super) const OF_ANY_TOOL: [&str; 16] = [
    "name",
    "description",
    "read_only",
    "idempotent",
    "destructive",
    "confirmation",
    "validate",
    "after",
    "timeout",
    "retries",
    "max_input",
    "max_result",
    "max_concurrent",
    "rate",
    "inline",
    "show_errors",
];

pub(super) fn parse(tokens: TokenStream, place: Place, errors: &mut Errors) -> Options {
    let names = match place {
        Place::Function => [OF_ANY_TOOL.as_slice(), &["register", "crate"]].concat(),
        Place::Method => OF_ANY_TOOL.to_vec(),
        Place::Block => vec!["group", "crate"],
    };
    let misplaced = |name: &str| match name {
        "group" | "crate" => Some(format!("`{name}` belongs on the `#[tool]` of an `impl` block")),
        "register" => {
            Some("only a free function can be registered: list this type in `tools![..]` instead".into())
        }
        _ if name.contains("approv") => {
            Some("to have a person approve each call, write `confirmation`".into())
        }
        _ if OF_ANY_TOOL.contains(&name) => Some(format!("`{name}` belongs on the `#[tool]` of each method")),
        _ if arg::NAMES.contains(&name) => Some(format!("`{name}` belongs in `#[arg(..)]` on a parameter")),
        _ => None,
    };
    let mut options = Options::default();
    list::read(tokens, &Known { names: &names, misplaced: &misplaced }, errors, |name, entry, _| {
        options.set(name, entry)
    });
    options.refuse_contradictions(errors);
    options
}

impl Options {
    fn set(&mut self, name: &str, entry: &Entry<'_>) -> syn::Result<()> {
        match name {
            "name" => self.name = Some(entry.value("\"look_up\"")?),
            "description" => {
                // A bad one still counts as given, or its absence would be reported too.
                self.description = Some(syn::parse_quote!(""));
                self.description = Some(super::docs::description(entry)?);
            }
            "read_only" => self.read_only = entry.flag()?,
            "idempotent" => self.idempotent = entry.flag()?,
            "destructive" => self.destructive = entry.flag()?,
            "confirmation" if entry.has_value() => {
                self.confirmation = Some(Confirmation::When(entry.value("|amount| *amount > 100.0")?));
            }
            "confirmation" => self.confirmation = Some(Confirmation::Always),
            "validate" => self.validate = Some(syn::Expr::Path(entry.value("Self::check")?)),
            "after" => self.after = Some(entry.value("other_tool")?),
            "timeout" => self.timeout = Some(units::duration(&entry.value("\"5s\"")?)?),
            "retries" => self.retries = Some((entry.key.clone(), count(entry, 0, 100)?)),
            "max_input" => self.max_input = Some(units::size(&entry.value("\"64KiB\"")?)?),
            "max_result" => self.max_result = Some(result_size(&entry.value("\"32KiB\"")?)?),
            "max_concurrent" => self.max_concurrent = Some(count(entry, 1, 1_000_000)? as usize),
            "rate" => self.rate = Some(units::rate(&entry.value("\"10/s\"")?)?),
            "inline" => self.inline = entry.flag()?,
            "show_errors" => self.show_errors = entry.flag()?,
            "register" => self.register = entry.flag()?,
            "group" => self.group = Some(entry.value("admin")?),
            _ => self.krate = Some(entry.value("my_agent_core")?),
        }
        Ok(())
    }

    fn refuse_contradictions(&mut self, errors: &mut Errors) {
        if let (Some(_), Some(destructive)) = (&self.read_only, &self.destructive) {
            errors.add(destructive, "a `read_only` tool cannot be `destructive`: remove one of the two");
        }
        if let (Some((retries, 1..)), None, None) = (&self.retries, &self.read_only, &self.idempotent) {
            let message = "a tool is only retried if it is safe to repeat: add `read_only` or `idempotent`, or remove `retries`";
            errors.add(retries, message);
        }
    }
}

fn count(entry: &Entry<'_>, least: u32, most: u32) -> syn::Result<u32> {
    let literal: LitInt = entry.value("2")?;
    let count = literal.base10_parse().ok().filter(|count| (least..=most).contains(count));
    count.ok_or_else(|| {
        syn::Error::new(literal.span(), format!("`{}` must be from {least} to {most}", entry.key))
    })
}

fn result_size(literal: &LitStr) -> syn::Result<usize> {
    let (size, least) = (units::size(literal)?, agent_text::SMALLEST_RESULT_LIMIT);
    if size < least {
        return Err(syn::Error::new(
            literal.span(),
            format!("a cut result needs room for its marker: allow at least \"{least}B\""),
        ));
    }
    Ok(size)
}
