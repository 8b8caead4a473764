//! `allow_if` and `one_of`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fmt::Display;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::parameter::json_of;
use crate::BoxFuture;
use crate::arguments::not_among;
use crate::tool::{Check, Choices, Permission, ToolContext, ToolError};

/// Within what OpenAI's strict mode takes in one `enum`, which is the least that a provider states.
const MOST_SHOWN: usize = 250;
const MOST_SHOWN_BYTES: usize = 15_000;

pub(super) type Checking<S> = for<'a> fn(&'a S, &'a ToolContext) -> BoxFuture<'a, Permission>;

pub(super) struct Checker<S> {
    pub(super) state: S,
    pub(super) check: Checking<S>,
}

impl<S: Send + Sync> Check for Checker<S> {
    fn permission<'a>(&'a self, ctx: &'a ToolContext) -> BoxFuture<'a, Permission> {
        (self.check)(&self.state, ctx)
    }
}

/// Runs the body of a closure, which may give away a borrow of what it was lent.
#[inline]
pub fn once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// For a body that finds its `allow_if` false, which it was not when the tool was offered.
#[cold]
pub fn withdrawn() -> ToolError {
    ToolError::not_found("This tool is no longer offered, so the call did not run.")
}

/// How a value is sent: as serde writes it, or as the text that `from_str` reads.
pub trait Spelling<How> {
    fn spelt(&self) -> Option<Value>;
}

pub struct AsJson;
pub struct AsText;

impl<T: Serialize + ?Sized> Spelling<AsJson> for T {
    fn spelt(&self) -> Option<Value> {
        let value = serde_json::to_value(self).ok()?;
        // An `f32` has been widened, and shows digits that nobody wrote.
        if value.is_f64() { json_of(&self) } else { Some(value) }
    }
}

impl<T: Display + ?Sized> Spelling<AsText> for T {
    fn spelt(&self) -> Option<Value> {
        Some(self.to_string().into())
    }
}

/// A value that a parameter of type `P` can have, or hold. `Way` only keeps the implementations apart.
pub trait Choice<P, How, Way> {
    /// How many lists `P` has around it.
    const DEPTH: usize = 0;

    fn json(&self) -> Option<Value>;

    /// Adds those parts of an argument that have to be among the choices.
    fn given(argument: &P, parts: &mut Vec<Option<Value>>);
}

pub struct Same;
pub struct Lent;
pub struct Within<Way>(PhantomData<Way>);

impl<T: Spelling<How>, How> Choice<T, How, Same> for T {
    fn json(&self) -> Option<Value> {
        self.spelt()
    }

    fn given(argument: &T, parts: &mut Vec<Option<Value>>) {
        parts.push(argument.spelt());
    }
}

impl<T: Spelling<How>, How> Choice<T, How, Lent> for &T {
    fn json(&self) -> Option<Value> {
        T::spelt(self)
    }

    fn given(argument: &T, parts: &mut Vec<Option<Value>>) {
        parts.push(argument.spelt());
    }
}

macro_rules! texts {
    ($parameter:ty: $($text:ty),*) => {$(
        impl<How> Choice<$parameter, How, ()> for $text {
            fn json(&self) -> Option<Value> {
                serde_json::to_value(self).ok()
            }

            fn given(argument: &$parameter, parts: &mut Vec<Option<Value>>) {
                parts.push(serde_json::to_value(argument).ok());
            }
        }
    )*};
}

texts!(String: &str, &&str, Cow<'_, str>, &Cow<'_, str>, Box<str>, &Box<str>, Arc<str>, &Arc<str>);
texts!(PathBuf: &Path, &&Path, &str, &&str, String, &String);

macro_rules! holders {
    ($($holder:ty, $lists:literal $(, $generics:ident)?;)*) => {$(
        impl<T, How, Way, C: Choice<T, How, Way> $(, const $generics: usize)?> Choice<$holder, How, Within<Way>> for C {
            const DEPTH: usize = <C as Choice<T, How, Way>>::DEPTH + $lists;

            fn json(&self) -> Option<Value> {
                <C as Choice<T, How, Way>>::json(self)
            }

            fn given(argument: &$holder, parts: &mut Vec<Option<Value>>) {
                argument.iter().for_each(|item| <C as Choice<T, How, Way>>::given(item, parts));
            }
        }
    )*};
}

holders! {
    Option<T>, 0;
    Vec<T>, 1;
    VecDeque<T>, 1;
    BTreeSet<T>, 1;
    HashSet<T>, 1;
    [T; N], 1, N;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of choices for a parameter of type `{P}`",
    label = "`one_of` gives an iterable of the parameter's type, or of its items",
    note = "a model is shown them, so that type has to be `Serialize`, or `Display` under `from_str`"
)]
pub trait ChoicesFor<P, How, Way> {
    fn listed<'a>(self) -> List<'a, P>
    where
        Self: 'a;
}

#[diagnostic::do_not_recommend]
impl<P, How, Way, L: IntoIterator<Item: Choice<P, How, Way>>> ChoicesFor<P, How, Way> for L {
    fn listed<'a>(self) -> List<'a, P>
    where
        Self: 'a,
    {
        let json: fn(L::Item) -> Option<Value> = |choice| Choice::<P, How, Way>::json(&choice);
        List {
            values: Box::new(self.into_iter().filter_map(json)),
            depth: <L::Item as Choice<P, How, Way>>::DEPTH,
            given: <L::Item as Choice<P, How, Way>>::given,
        }
    }
}

/// What a `one_of` has given.
pub struct List<'a, P> {
    values: Box<dyn Iterator<Item = Value> + 'a>,
    depth: usize,
    given: fn(&P, &mut Vec<Option<Value>>),
}

/// The one place where an unfit list is reported.
pub fn one_of<'a, P, How, Way>(list: impl ChoicesFor<P, How, Way> + 'a) -> List<'a, P> {
    list.listed()
}

impl<P> List<'_, P> {
    /// Reads no more of a long list than it takes to know that it is one.
    pub fn shown(self, parameter: &'static str) -> Choices {
        let mut seen = HashSet::new();
        let values: Vec<Value> =
            self.values.filter(|it| seen.insert(it.clone())).take(MOST_SHOWN + 1).collect();
        let bytes = |value: &Value| value.as_str().map_or_else(|| value.to_string().len(), str::len);
        let fits = values.len() <= MOST_SHOWN && values.iter().map(bytes).sum::<usize>() <= MOST_SHOWN_BYTES;
        Choices { parameter, depth: self.depth, values: fits.then_some(values) }
    }

    pub fn check(self, parameter: &str, argument: &P) -> Result<(), ToolError> {
        let mut given = Vec::new();
        (self.given)(argument, &mut given);
        let values: Vec<Value> = self.values.collect();
        let allowed: HashSet<&Value> = values.iter().collect();
        match given.into_iter().find(|part| !part.as_ref().is_some_and(|part| allowed.contains(part))) {
            Some(stranger) => Err(not_among(parameter, &stranger.unwrap_or_default(), &values).into()),
            None => Ok(()),
        }
    }
}
