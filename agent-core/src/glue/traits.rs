//! The entries `dyn Trait = state` and `impl Trait = state`.
//!
//! A trait cannot hold constants and stay `dyn`-compatible. So `#[tool]` puts a constant of the trait's name
//! beside it, which every `use` of the trait brings along, and whose methods give its tools.

use std::sync::Arc;

use super::layout::{Access, Listed, Make, MakeMethod, Meta, Node, Selection};
use super::returns::Probe;
use super::state::{Chosen, No};
use super::text::equal;
use crate::tool::Shared;
use crate::tool::state::Lock;

/// For each tool of a trait, the name of its method and its own.
pub type Names = &'static [(&'static str, &'static str)];

/// Takes the place of that constant for a trait that has no `#[tool]`.
pub struct Unmarked;

impl Unmarked {
    pub const fn names(self) -> Names {
        &[]
    }

    pub const fn tools(self) -> &'static [Listed] {
        &[]
    }

    pub fn make<S: ?Sized>(self) -> Option<MakeMethod<S>> {
        None
    }
}

const fn position(names: Names, method: &str) -> Option<usize> {
    let mut at = 0;
    while at < names.len() {
        if equal(names[at].0.as_bytes(), method.as_bytes()) {
            return Some(at);
        }
        at += 1;
    }
    None
}

pub const fn declares(names: Names, method: &str) -> bool {
    position(names, method).is_some()
}

/// The name of a method's tool, or else `otherwise`.
pub const fn name_of(names: Names, method: &str, otherwise: &'static str) -> &'static str {
    match position(names, method) {
        Some(at) => names[at].1,
        None => otherwise,
    }
}

/// One method of a trait, or all of them.
pub const fn declared(
    names: Names,
    tools: &'static [Listed],
    method: Option<&str>,
    fault: &'static str,
) -> Node {
    let Some(method) = method else {
        return if tools.is_empty() { Node::Fault(fault) } else { Node::Set(tools) };
    };
    match position(names, method) {
        Some(at) => tools[at].node,
        None => Node::Fault(fault),
    }
}

impl Node {
    pub const fn takes(self, access: Access) -> bool {
        match self {
            Self::Tool(Meta { make: Make::Method(_, own), .. }) => *own as u8 == access as u8,
            Self::Set(mut rest) => {
                let mut is_taken = false;
                while let [next, more @ ..] = rest {
                    is_taken |= next.node.takes(access);
                    rest = more;
                }
                is_taken
            }
            _ => false,
        }
    }

    pub const fn unless_fault(self) -> Self {
        if matches!(self, Self::Fault(_)) { Self::Set(&[]) } else { self }
    }
}

impl<S: ?Sized, const WRITES: bool, const OWNS: bool> Selection<S, WRITES, OWNS> {
    /// A choice from `impl dyn Trait`, which is a fault only if the trait itself has no such tool either.
    pub const fn beside(self, declared: Node) -> Self {
        match (self.node, declared) {
            (Node::Fault(_), Node::Fault(_)) => Self { node: declared, ..self },
            (own, _) => Self { node: own.unless_fault(), ..self },
        }
    }
}

/// Finds the implementor in a state, by the method lookup that `returns` explains.
pub trait Holds<X> {
    type Implementor: ?Sized;
    type Holder;
    /// What Rust can coerce to a trait object.
    type Pointer;

    fn nothing_chosen(&self) -> Chosen<Self::Implementor, No, No> {
        Chosen::NOTHING
    }

    fn opened(&self, state: X) -> (Self::Holder, Self::Pointer);
}

pub struct OfBox;
pub struct OfArc;
pub struct OfShared;
pub struct OfSharedBox;

impl<T> Holds<T> for Probe<T> {
    type Implementor = T;
    type Holder = OfBox;
    type Pointer = Box<T>;

    fn opened(&self, state: T) -> (OfBox, Box<T>) {
        (OfBox, Box::new(state))
    }
}

impl<T: ?Sized> Holds<Box<T>> for &Probe<Box<T>> {
    type Implementor = T;
    type Holder = OfBox;
    type Pointer = Box<T>;

    fn opened(&self, state: Box<T>) -> (OfBox, Box<T>) {
        (OfBox, state)
    }
}

impl<T: ?Sized> Holds<Arc<T>> for &Probe<Arc<T>> {
    type Implementor = T;
    type Holder = OfArc;
    type Pointer = Arc<T>;

    fn opened(&self, state: Arc<T>) -> (OfArc, Arc<T>) {
        (OfArc, state)
    }
}

impl<T: ?Sized> Holds<Shared<T>> for &Probe<Shared<T>> {
    type Implementor = T;
    type Holder = OfShared;
    type Pointer = Lock<T>;

    fn opened(&self, state: Shared<T>) -> (OfShared, Lock<T>) {
        (OfShared, state.0)
    }
}

impl<T: ?Sized> Holds<Shared<Box<T>>> for &&Probe<Shared<Box<T>>> {
    type Implementor = T;
    type Holder = OfSharedBox;
    type Pointer = Shared<Box<T>>;

    fn opened(&self, state: Shared<Box<T>>) -> (OfSharedBox, Shared<Box<T>>) {
        (OfSharedBox, state)
    }
}

// Each is called with the trait object as `D`, so that its argument is coerced.

impl OfBox {
    pub fn closed<D: ?Sized>(self, pointer: Box<D>) -> Box<D> {
        pointer
    }
}

impl OfArc {
    pub fn closed<D: ?Sized>(self, pointer: Arc<D>) -> Arc<D> {
        pointer
    }
}

impl OfShared {
    pub fn closed<D: ?Sized>(self, pointer: Lock<D>) -> Shared<D> {
        Shared(pointer)
    }
}

impl OfSharedBox {
    pub fn closed<D: ?Sized>(self, pointer: Shared<Box<D>>) -> Shared<Box<D>> {
        pointer
    }
}
