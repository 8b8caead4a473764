//! A tool as the macro understands it, whether function or method. Everything here can be expanded.

use std::time::Duration;

use proc_macro2::{Ident, TokenStream};
use syn::{Expr, ExprClosure, LitStr, Path, ReturnType, Type, WherePredicate};

use crate::named_trait::NamedTrait;

pub(super) struct Block {
    pub(super) options: Options,
    pub(super) tools: Vec<Tool>,
}

pub(super) struct Tool {
    pub(super) ident: Ident,
    /// The name that the model calls.
    pub(super) name: String,
    /// The predicates of its `#[cfg]` attributes, which a macro sees unevaluated.
    pub(super) conditions: Vec<TokenStream>,
    /// The `cfg` predicates under which it is deprecated, or allowed to use what is.
    pub(super) deprecations: Vec<TokenStream>,
    /// An expression for the whole doc comment.
    pub(super) doc: TokenStream,
    /// Its description is only what macros such as `include_str!` give, which this one cannot read.
    pub(super) has_unread_doc: bool,
    pub(super) options: Options,
    pub(super) receiver: Receiver,
    pub(super) parameters: Vec<Parameter>,
    /// Every `allow_if` before any `one_of`.
    pub(super) restrictions: Vec<Restriction>,
    /// The host values that only those take.
    pub(super) closure_values: Vec<Parameter>,
    /// Its `where` bounds on types, which the generated block needs as well.
    pub(super) bounds: Vec<WherePredicate>,
    pub(super) output: ReturnType,
    pub(super) is_async: bool,
    /// False when the signature was refused. The tool is then only a name, to keep its uses quiet.
    pub(super) callable: bool,
}

impl Tool {
    /// With the values of its closures, each at the position that names its variable.
    pub(super) fn all_parameters(&self) -> impl Iterator<Item = (usize, &Parameter)> {
        self.parameters.iter().chain(&self.closure_values).enumerate()
    }
}

/// An `allow_if` or a `one_of`.
pub(super) struct Restriction {
    pub(super) closure: ExprClosure,
    /// For each of its inputs, a position among [all the parameters](Tool::all_parameters), or `None` for the
    /// `ToolContext`.
    pub(super) values: Vec<Option<usize>>,
    pub(super) reads_self: bool,
    /// The position of the parameter that a `one_of` is on.
    pub(super) parameter: Option<usize>,
}

impl Restriction {
    pub(super) fn takes(&self, position: usize) -> bool {
        self.values.contains(&Some(position))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Receiver {
    None,
    Reads,
    Writes,
    Arc,
}

/// Each flag keeps its token, for errors to point at.
#[derive(Default)]
pub(super) struct Options {
    pub(super) name: Option<LitStr>,
    pub(super) title: Option<Expr>,
    pub(super) description: Option<Expr>,
    pub(super) read_only: Option<Ident>,
    pub(super) idempotent: Option<Ident>,
    pub(super) destructive: Option<Ident>,
    pub(super) open_world: Option<Ident>,
    pub(super) concurrent: Option<Ident>,
    pub(super) trusted_output: Option<Ident>,
    pub(super) private_output: Option<Ident>,
    pub(super) publishes: Option<Ident>,
    pub(super) allow_if: Option<ExprClosure>,
    pub(super) confirmation: Option<Confirmation>,
    pub(super) validate: Option<Expr>,
    pub(super) preview: Option<Expr>,
    pub(super) map_err: Option<Expr>,
    pub(super) after: Option<After>,
    pub(super) timeout: Option<Duration>,
    pub(super) retries: Option<(Ident, u32)>,
    pub(super) max_input: Option<usize>,
    pub(super) max_result: Option<usize>,
    pub(super) max_concurrent: Option<usize>,
    pub(super) rate: Option<(usize, Duration)>,
    pub(super) inline: Option<Ident>,
    pub(super) show_errors: Option<Ident>,
    pub(super) register: Option<Ident>,
    pub(super) group: Option<Ident>,
    pub(super) krate: Option<Path>,
}

/// The tool that has to succeed first.
pub(super) enum After {
    Function(Path),
    /// Of a type, or of `Self`.
    Method(Path, Ident),
    OfTrait(Box<NamedTrait>, Ident),
}

pub(super) enum Confirmation {
    Always,
    When(Box<ExprClosure>),
}

pub(super) struct Parameter {
    /// The name in the signature, unless it is a pattern.
    pub(super) binding: Option<Ident>,
    pub(super) conditions: Vec<TokenStream>,
    pub(super) source: Source,
}

/// Where a parameter's value comes from.
pub(super) enum Source {
    Model(Box<Argument>),
    Context,
    /// `#[context]`.
    Host(Box<Supplied>),
    /// It was refused, so nothing more is said about it.
    Refused,
}

pub(super) struct Supplied {
    /// The type behind the reference.
    pub(super) referent: Type,
    pub(super) is_optional: bool,
    pub(super) is_mutable: bool,
}

pub(super) struct Argument {
    pub(super) name: String,
    pub(super) description: Option<Description>,
    pub(super) shape: Shape,
    pub(super) options: ArgOptions,
}

/// What a parameter says about itself.
pub(super) enum Description {
    /// An expression for its doc comment, and the `cfg` predicate under which it has one.
    Comment { text: TokenStream, presence: TokenStream },
    /// The value of `description = ..`.
    Verbatim(Box<Expr>),
}

/// A parameter's type, and how an owned value becomes one.
pub(super) struct Shape {
    /// The type as written, less any `&` and any `Option` around that `&`.
    pub(super) inner: Type,
    pub(super) lent: Option<Lent>,
}

#[derive(Clone, Copy)]
pub(super) struct Lent {
    pub(super) kind: Borrowed,
    /// `Option<&T>`.
    pub(super) optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Borrowed {
    Str,
    Path,
    Slice,
    Sized,
}

#[derive(Default)]
pub(super) struct ArgOptions {
    pub(super) name: Option<LitStr>,
    pub(super) description: Option<Expr>,
    /// The keyword, and its value unless it is `Default::default()`.
    pub(super) default: Option<(Ident, Option<Expr>)>,
    pub(super) examples: Vec<Expr>,
    pub(super) range: Option<Bounds>,
    pub(super) length: Option<Bounds>,
    pub(super) pattern: Option<(Ident, LitStr)>,
    pub(super) flatten: Option<Ident>,
    pub(super) schema: Option<Type>,
    pub(super) from_str: Option<Ident>,
    pub(super) one_of: Option<ExprClosure>,
    pub(super) target: Option<Ident>,
}

pub(super) struct Bounds {
    pub(super) keyword: Ident,
    pub(super) lower: Option<Bound>,
    pub(super) upper: Option<Bound>,
}

pub(super) struct Bound {
    pub(super) value: Expr,
    pub(super) exclusive: bool,
}
