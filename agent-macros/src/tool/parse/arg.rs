//! The options of `#[arg(..)]`.

use proc_macro2::TokenStream;
use syn::LitStr;

use super::list::{self, Entry, Known};
use crate::errors::Errors;
use crate::tool::model::{ArgOptions, Bound, Bounds};

pub(super) const NAMES: [&str; 12] = [
    "name",
    "description",
    "default",
    "example",
    "range",
    "length",
    "pattern",
    "flatten",
    "schema",
    "from_str",
    "one_of",
    "target",
];
const OF_RANGE: [&str; 4] = ["min", "max", "exclusive_min", "exclusive_max"];

pub(super) fn parse(tokens: TokenStream, errors: &mut Errors) -> ArgOptions {
    let misplaced = |name: &str| {
        if OF_RANGE.contains(&name) {
            return Some(format!(
                "`{name}` goes inside `range(..)` for a number, or `length(..)` for text and lists"
            ));
        }
        super::options::is_of_any_tool(name).then(|| format!("`{name}` belongs in `#[tool(..)]`"))
    };
    let mut options = ArgOptions::default();
    // Those that describe one value, which a flattened parameter is not.
    let mut of_one_value = Vec::new();
    list::read(tokens, &Known { names: &NAMES, misplaced: &misplaced }, errors, |name, entry, errors| {
        if !matches!(name, "description" | "flatten" | "schema") {
            of_one_value.push(entry.key.clone());
        }
        match name {
            "flatten" => options.flatten = entry.flag()?,
            "schema" => {
                // A bad one still counts as given, or the type's lack of a schema would be reported too.
                options.schema = Some(syn::parse_quote!(::std::string::String));
                options.schema = Some(entry.value("String")?);
            }
            "from_str" => options.from_str = entry.flag()?,
            "one_of" => {
                options.one_of = Some(super::restriction::closure(entry, "|user: &User| &user.projects")?)
            }
            "target" => options.target = entry.flag()?,
            "name" => options.name = Some(entry.value("\"from\"")?),
            "description" => options.description = Some(super::docs::description(entry)?),
            "default" => {
                options.default =
                    Some((entry.key.clone(), entry.has_value().then(|| entry.value("5")).transpose()?));
            }
            "example" => options.examples.push(entry.value("\"USD\"")?),
            "range" => options.range = Some(bounds(entry, &OF_RANGE, errors)?),
            "length" => options.length = Some(bounds(entry, &OF_RANGE[..2], errors)?),
            _ => options.pattern = Some((entry.key.clone(), pattern(entry.value("\"^[A-Z]{3}$\"")?)?)),
        }
        Ok(())
    });
    if options.flatten.is_some() {
        for key in of_one_value {
            let advice = "remove it, or put `#[serde(..)]` or `#[schemars(..)]` on a field";
            errors.add(
                &key,
                format!(
                    "a flattened parameter is only its fields, so `{key}` has nothing to apply to: {advice}"
                ),
            );
        }
        let ArgOptions { description, flatten, schema, .. } = options;
        return ArgOptions { description, flatten, schema, ..ArgOptions::default() };
    }
    if let Some(schema) = options.schema.take_if(|_| options.from_str.is_some()) {
        errors.add(schema, "a `from_str` parameter is always a string: remove `schema`, and describe the text with `pattern`");
    }
    options
}

fn bounds(outer: &Entry<'_>, names: &[&str], errors: &mut Errors) -> syn::Result<Bounds> {
    let mut bounds = Bounds { keyword: outer.key.clone(), lower: None, upper: None };
    list::read(
        outer.nested("min = 1, max = 50")?,
        &Known { names, misplaced: &|_| None },
        errors,
        |name, entry, _| {
            let (side, bound) =
                if name.ends_with("min") { ("min", &mut bounds.lower) } else { ("max", &mut bounds.upper) };
            if bound.is_some() {
                return Err(
                    entry.error(format!("`{side}` and `exclusive_{side}` set the same bound: keep one"))
                );
            }
            *bound = Some(Bound { value: entry.value("1")?, exclusive: name != side });
            Ok(())
        },
    );
    Ok(bounds)
}

fn pattern(literal: LitStr) -> syn::Result<LitStr> {
    let reason = match regex_syntax::parse(&literal.value()) {
        Ok(_) => return Ok(literal),
        Err(regex_syntax::Error::Parse(error)) => {
            format!("{} at column {}", error.kind(), error.span().start.column)
        }
        Err(regex_syntax::Error::Translate(error)) => {
            format!("{} at column {}", error.kind(), error.span().start.column)
        }
        Err(error) => error.to_string(),
    };
    Err(syn::Error::new(literal.span(), format!("this is not a valid regular expression: {reason}")))
}
