//! The options of `#[tool(..)]`.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, LitInt, LitStr, Token};

use super::list::{self, Entry, Known};
use super::{arg, units};
use crate::errors::Errors;
use crate::named_trait::NamedTrait;
use crate::names::split_method;
use crate::tool::model::{After, Confirmation, Options};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Function,
    Method,
    Block,
    Trait,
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
const ANYWHERE: &[Place] = &[Place::Function, Place::Method, Place::Block, Place::Trait];

keys! {
    Name "name" ANY_TOOL,
    Title "title" ANY_TOOL,
    Description "description" ANY_TOOL,
    ReadOnly "read_only" ANY_TOOL,
    Idempotent "idempotent" ANY_TOOL,
    Destructive "destructive" ANY_TOOL,
    OpenWorld "open_world" ANY_TOOL,
    Concurrent "concurrent" ANY_TOOL,
    TrustedOutput "trusted_output" ANY_TOOL,
    PrivateOutput "private_output" ANY_TOOL,
    Publishes "publishes" ANY_TOOL,
    AllowIf "allow_if" ANYWHERE,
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
    MapErr "map_err" ANYWHERE,
    Register "register" &[Place::Function],
    Group "group" &[Place::Block],
    Crate "crate" &[Place::Function, Place::Block, Place::Trait],
}

impl Key {
    fn named(name: &str) -> Option<Self> {
        KEYS.iter().find(|(_, known, _)| *known == name).map(|(key, ..)| *key)
    }
}

pub(super) fn is_of_any_tool(name: &str) -> bool {
    KEYS.iter().any(|(_, known, places)| *known == name && places.contains(&Place::Method))
}

/// What to say about a name that is no option in this place, if it is one in another.
fn misplaced(name: &str, place: Place) -> Option<String> {
    match Key::named(name) {
        Some(Key::Group) if place == Place::Trait => Some(
            "a trait is one block, so it has no `group`: choose its methods as `dyn Trait::{a, b}`".into(),
        ),
        Some(Key::Group | Key::Crate) => {
            Some(format!("`{name}` belongs on the `#[tool]` of an `impl` block"))
        }
        Some(Key::Register) => {
            Some("only a free function can be registered: list this type in `tools![..]` instead".into())
        }
        Some(_) => Some(format!("`{name}` belongs on the `#[tool]` of each method")),
        None if name == "annotations" => Some(
            "each annotation is an option of its own: write `read_only`, `idempotent`, `destructive`, `open_world` or `title = \"..\"`"
                .into(),
        ),
        None if name == "guarded" => {
            Some("a whole catalog is guarded, and not one tool: write `tools![guarded; ..]`".into())
        }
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
    list::read(
        tokens,
        &Known { names: &names, misplaced: &|name| misplaced(name, place) },
        errors,
        |name, entry, _| options.set(Key::named(name).expect("only a known name is applied"), entry),
    );
    options.refuse_contradictions(errors);
    options
}

impl Options {
    fn set(&mut self, key: Key, entry: &Entry<'_>) -> syn::Result<()> {
        match key {
            Key::Name => self.name = Some(entry.value("\"look_up\"")?),
            Key::Title => self.title = Some(entry.value("\"Look up an order\"")?),
            Key::Description => {
                // A bad one still counts as given, or its absence would be reported too.
                self.description = Some(syn::parse_quote!(""));
                self.description = Some(super::docs::description(entry)?);
            }
            Key::ReadOnly => self.read_only = entry.flag()?,
            Key::Idempotent => self.idempotent = entry.flag()?,
            Key::Destructive => self.destructive = entry.flag()?,
            Key::OpenWorld => self.open_world = entry.flag()?,
            Key::Concurrent => self.concurrent = entry.flag()?,
            Key::TrustedOutput => self.trusted_output = entry.flag()?,
            Key::PrivateOutput => self.private_output = entry.flag()?,
            Key::Publishes => self.publishes = entry.flag()?,
            Key::AllowIf => {
                self.allow_if = Some(super::restriction::closure(entry, "|user: &User| user.is_clerk")?)
            }
            Key::Confirmation if entry.has_value() => {
                self.confirmation = Some(Confirmation::When(entry.value("|amount| *amount > 100.0")?));
            }
            Key::Confirmation => self.confirmation = Some(Confirmation::Always),
            Key::Validate => self.validate = Some(syn::Expr::Path(entry.value("Self::check")?)),
            Key::Preview => self.preview = Some(syn::Expr::Path(entry.value("Self::diff")?)),
            Key::MapErr => {
                let function: Expr = entry.value("to_tool_error")?;
                if matches!(function, Expr::Lit(_) | Expr::Call(_)) {
                    let message =
                        "`map_err` takes a function or a closure: write it like `map_err = to_tool_error`";
                    return Err(syn::Error::new_spanned(function, message));
                }
                self.map_err = Some(function);
            }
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

/// A path, `<dyn Trait>::method` or `<impl Trait>::method`. The last two may go without their brackets.
impl Parse for After {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let is_bracketed = input.parse::<Option<Token![<]>>()?.is_some();
        if !(is_bracketed || input.peek(Token![dyn]) || input.peek(Token![impl])) {
            let path = input.parse()?;
            return Ok(split_method(&path)
                .map_or(Self::Function(path), |(owner, method)| Self::Method(owner, method)));
        }
        let (named, mut method) = NamedTrait::of(&input.parse()?).ok_or_else(|| input.error(""))?;
        if is_bracketed {
            input.parse::<Token![>]>()?;
            input.parse::<Token![::]>()?;
            method = Some(input.parse()?);
        }
        Ok(Self::OfTrait(Box::new(named), method.ok_or_else(|| input.error(""))?))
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
