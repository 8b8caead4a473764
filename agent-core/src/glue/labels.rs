//! What the compiler can check of `target` and `trusted_output`.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fmt::Display;
use std::path::PathBuf;

use super::restriction::{AsText, Within};
use super::returns::Probe;
use crate::message::Media;

/// `Way` only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "a `target` of type `{Self}` cannot be compared with the text that a user typed",
    label = "a target is text, a path or an integer, or an `Option` or a list of those",
    note = "a type of your own that is sent as one of them shows that by being `Display`"
)]
pub trait Target<Way> {}

#[diagnostic::do_not_recommend]
impl<T: Display> Target<AsText> for T {}

#[diagnostic::do_not_recommend]
impl Target<()> for PathBuf {}

macro_rules! holders {
    ($($holder:ty $(, $length:ident)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Target<Way>, Way $(, const $length: usize)?> Target<Within<Way>> for $holder {}
    )*};
}

holders! {
    Option<T>;
    Vec<T>;
    VecDeque<T>;
    BTreeSet<T>;
    HashSet<T>;
    [T; N], N;
}

pub fn require_target<T: Target<Way>, Way>() {}

pub struct File;
pub struct NoFile;

/// Tells a result that is a file from any other, by the method lookup that `returns` explains.
pub trait IsFile {
    fn file(&self) -> File {
        File
    }
}

impl IsFile for &Probe<Media> {}
impl IsFile for &Probe<Vec<Media>> {}
impl IsFile for &Probe<Option<Media>> {}

pub trait IsNoFile {
    fn file(&self) -> NoFile {
        NoFile
    }
}

impl<T> IsNoFile for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "a tool that returns a file cannot have `trusted_output`",
    label = "remove this: a model can read instructions in any image or document"
)]
pub trait Trustable {}

#[diagnostic::do_not_recommend]
impl Trustable for NoFile {}

pub fn require_trustable(_: impl Trustable) {}
