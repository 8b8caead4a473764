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

/// Makes [`Key`], so that an option is spelt in one place, and one that `set` forgets does not compile.
macro_rules! keys {
    ($($key:ident $name:literal $places:expr,)*) => {
        #[derive(Clone, Copy)]
        enum Key {
            $($key,)*
        }

        const KEYS: &[(Key, &str, &[Place])] = &[$((Key::$key, $name, $places),)*];
    };
}

const ANY_TOOL: &[Place] = &[Place::Function, Place::Method];

keys! {
    Name "name" ANY_TOOL,
    Description "description" ANY_TOOL,
    ReadOnly "read_only" ANY_TOOL,
    Idempotent "idempotent" ANY_TOOL,
    Destructive "destructive" ANY_TOOL,
    Concurrent "concurrent" ANY_TOOL,
    Confirmation "confirmation" ANY_TOOL,
    Validate "validate" ANY_TOOL,
    Preview "preview" ANY_TOOL,
    After "after" ANY_TOOL,
    Timeout "timeout" ANY_TOOL,
    Retries "retries" ANY_TOOL,
    MaxInput "max_input" ANY_TOOL,
    MaxResult "max_result" ANY_TOOL,
    MaxConcurrent "max_concurrent" ANY_TOOL,
    Rate "rate" ANY_TOOL,
    Inline "inline" ANY_TOOL,
    ShowErrors "show_errors" ANY_TOOL,
    Register "register" &[Place::Function],
    Group "group" &[Place::Block],
    Crate "crate" &[Place::Function, Place::Block],
}

impl Key {
    fn named(name: &str) -> Option<Self> {
        KEYS.iter().find(|(_, known, _)| *known == name).map(|(key, ..)| *key)
    }
}

pub(super) fn is_of_any_tool(name: &str) -> bool {
    KEYS.iter().any(|(_, known, places)| *known == name && *places == ANY_TOOL)
}

/// What to say about a name that is no option in this place, if it is one in another.
fn misplaced(name: &str) -> Option<String> {
    match Key::named(name) {
        Some(Key::Group | Key::Crate) => {
            Some(format!("`{name}` belongs on the `#[tool]` of an `impl` block"))
        }
        Some(Key::Register) => {
            Some("only a free function can be registered: list this type in `tools![..]` instead".into())
        }
        Some(_) => Some(format!("`{name}` belongs on the `#[tool]` of each method")),
        None if name.contains("approv") => {
            Some("to have a person approve each call, write `confirmation`".into())
        }
        None => {
            arg::NAMES.contains(&name).then(|| format!("`{name}` belongs in `#[arg(..)]` on a parameter"))
        }
    }
}

pub(super) fn parse(tokens: TokenStream, place: Place, errors: &mut Errors) -> Options {
    let here = KEYS.iter().filter(|(_, _, places)| places.contains(&place));
    let names: Vec<&str> = here.map(|(_, name, _)| *name).collect();
    let mut options = Options::default();
    list::read(tokens, &Known { names: &names, misplaced: &misplaced }, errors, |name, entry, _| {
        options.set(Key::named(name).expect("only a known name is applied"), entry)
    });
    options.refuse_contradictions(errors);
    options
}

impl Options {
    fn set(&mut self, key: Key, entry: &Entry<'_>) -> syn::Result<()> {
        match key {
            Key::Name => self.name = Some(entry.value("\"look_up\"")?),
            Key::Description => {
                // A bad one still counts as given, or its absence would be reported too.
                self.description = Some(syn::parse_quote!(""));
                self.description = Some(super::docs::description(entry)?);
            }
            Key::ReadOnly => self.read_only = entry.flag()?,
            Key::Idempotent => self.idempotent = entry.flag()?,
            Key::Destructive => self.destructive = entry.flag()?,
            Key::Concurrent => self.concurrent = entry.flag()?,
            Key::Confirmation if entry.has_value() => {
                self.confirmation = Some(Confirmation::When(entry.value("|amount| *amount > 100.0")?));
            }
            Key::Confirmation => self.confirmation = Some(Confirmation::Always),
            Key::Validate => self.validate = Some(syn::Expr::Path(entry.value("Self::check")?)),
            Key::Preview => self.preview = Some(syn::Expr::Path(entry.value("Self::diff")?)),
            Key::After => self.after = Some(entry.value("other_tool")?),
            Key::Timeout => self.timeout = Some(units::duration(&entry.value("\"5s\"")?)?),
            Key::Retries => self.retries = Some((entry.key.clone(), count(entry, 0, 100)?)),
            Key::MaxInput => self.max_input = Some(units::size(&entry.value("\"64KiB\"")?)?),
            Key::MaxResult => self.max_result = Some(result_size(&entry.value("\"32KiB\"")?)?),
            Key::MaxConcurrent => self.max_concurrent = Some(count(entry, 1, 1_000_000)? as usize),
            Key::Rate => self.rate = Some(units::rate(&entry.value("\"10/s\"")?)?),
            Key::Inline => self.inline = entry.flag()?,
            Key::ShowErrors => self.show_errors = entry.flag()?,
            Key::Register => self.register = entry.flag()?,
            Key::Group => self.group = Some(entry.value("admin")?),
            Key::Crate => self.krate = Some(entry.value("my_agent_core")?),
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
    let size = units::size(literal)?;
    let least = agent_text::SMALLEST_RESULT_LIMIT;
    if size < least {
        return Err(syn::Error::new(
            literal.span(),
            format!("a cut result needs room for its marker: allow at least \"{least}B\""),
        ));
    }
    Ok(size)
}
