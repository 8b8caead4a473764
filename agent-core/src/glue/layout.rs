//! What is known about tools at compile time, and the names that a catalog gives them.

use std::sync::Arc;

use super::text::{Text, equal, hash, shared_start};
use crate::tool::Tool;
use crate::tool::state::Handle;

#[derive(Clone, Copy)]
pub enum Node {
    Tool(&'static Meta),
    Set(&'static [Listed]),
    /// Something was named that is not a tool. The text says so.
    Fault(&'static str),
}

pub struct Meta {
    pub name: &'static str,
    pub after: Option<After>,
    pub read_only: bool,
    pub make: Make,
}

#[derive(Clone, Copy)]
pub struct After {
    pub name: &'static str,
    /// `Self::method`, which means that method on the same state.
    pub own: bool,
}

#[derive(Clone, Copy)]
pub enum Make {
    Function(fn() -> Arc<dyn Tool>),
    /// The index that its block's `make` knows it by.
    Method(usize, Access),
}

#[derive(Clone, Copy)]
pub enum Access {
    Reads,
    Writes,
    /// `self: Arc<Self>`.
    Owns,
}

pub type MakeMethod<S> = fn(usize, &Handle<S>) -> Arc<dyn Tool>;

/// A method, a group or a block of `S`. The flags say what its tools need of their state.
pub struct Selection<S: ?Sized, const WRITES: bool, const OWNS: bool> {
    pub node: Node,
    pub make: Option<MakeMethod<S>>,
}

impl<S: ?Sized> Selection<S, false, false> {
    pub const fn of(list: &'static [Listed]) -> Self {
        Self { node: Node::Set(list), make: None }
    }

    pub const fn fault(message: &'static str) -> Self {
        Self { node: Node::Fault(message), make: None }
    }
}

impl Selection<(), false, false> {
    /// An entry that `cfg` has turned off.
    pub const NOTHING: Self = Self::of(&[]);

    pub const fn stateless(node: Node) -> Self {
        Self { node, make: None }
    }
}

impl<S: ?Sized, const WRITES: bool, const OWNS: bool> Clone for Selection<S, WRITES, OWNS> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: ?Sized, const WRITES: bool, const OWNS: bool> Copy for Selection<S, WRITES, OWNS> {}

/// One thing in a list of tools, at which an error can point.
#[derive(Clone, Copy)]
pub struct Listed {
    pub node: Node,
    /// Empty, or with its `_`.
    pub prefix: &'static str,
    /// Which `Type = state` it belongs to.
    pub state: Option<usize>,
}

/// Twice the longest legal name, so that an error can still spell one that is too long.
pub(super) type Name = Text<{ 2 * agent_text::MAX_NAME_LENGTH + 2 }>;

/// A tool under the name that its prefixes give it.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub(super) meta: &'static Meta,
    pub(super) prefix: Name,
    pub(super) name: Name,
    /// The position of its [`Listed`].
    pub(super) listed: usize,
}

impl Placed {
    pub(super) const VACANT: Self = Self {
        meta: &Meta { name: "", after: None, read_only: true, make: Make::Method(0, Access::Reads) },
        prefix: Name::EMPTY,
        name: Name::EMPTY,
        listed: 0,
    };
}

impl Listed {
    pub const fn plain(node: Node) -> Self {
        Self { node, prefix: "", state: None }
    }

    pub(super) const fn count(mut list: &[Self]) -> usize {
        let mut count = 0;
        while let [listed, rest @ ..] = list {
            count += match listed.node {
                Node::Tool(_) => 1,
                Node::Set(inner) => Self::count(inner),
                Node::Fault(_) => 0,
            };
            list = rest;
        }
        count
    }

    /// Writes its tools into `tools` from `next` on, and returns the position after them.
    pub(super) const fn place(
        &self,
        mut prefix: Name,
        listed: usize,
        tools: &mut [Placed],
        mut next: usize,
    ) -> usize {
        if !self.prefix.is_empty() {
            prefix.push(self.prefix);
        }
        match self.node {
            Node::Fault(_) => {}
            Node::Tool(meta) => {
                tools[next] = Placed { meta, prefix, name: prefix, listed };
                tools[next].name.push(meta.name);
                next += 1;
            }
            Node::Set(mut list) => {
                while let [inner, rest @ ..] = list {
                    next = inner.place(prefix, listed, tools, next);
                    list = rest;
                }
            }
        }
        next
    }
}

/// Finds tools by name. Comparing pairs would exhaust the compiler's patience at 400 tools.
pub(super) struct Index<'a> {
    pub(super) tools: &'a [Placed],
    /// Open addressing, with more slots than tools.
    pub(super) slots: &'a mut [Option<usize>],
}

impl Index<'_> {
    const fn slot(&self, name: &[u8]) -> usize {
        let mut slot = hash(name) % self.slots.len();
        while let Some(tool) = self.slots[slot] {
            if equal(self.tools[tool].name.as_bytes(), name) {
                break;
            }
            slot = (slot + 1) % self.slots.len();
        }
        slot
    }

    /// Returns false if the name was taken.
    pub(super) const fn insert(&mut self, tool: usize) -> bool {
        let slot = self.slot(self.tools[tool].name.as_bytes());
        self.slots[slot].replace(tool).is_none()
    }

    /// The tool that `after` means: the one under the same prefix or, unless it is a method of the
    /// same state, the only one whose prefix is nearest.
    pub(super) const fn resolve(&self, prefix: &Name, after: After) -> Option<usize> {
        let mut name = *prefix;
        name.push(after.name);
        let beside = self.slots[self.slot(name.as_bytes())];
        if beside.is_some() || after.own {
            return beside;
        }
        let mut nearest = None;
        let mut best = 0;
        let mut tool = 0;
        while tool < self.tools.len() {
            let other = &self.tools[tool];
            if equal(other.meta.name.as_bytes(), after.name.as_bytes()) {
                let shared = shared_start(other.prefix.as_bytes(), prefix.as_bytes());
                // A prefix that encloses ours beats one that merely starts alike.
                let score = if shared == other.prefix.length { 2 + shared } else { 1 };
                if score >= best {
                    nearest = if score > best { Some(tool) } else { None };
                    best = score;
                }
            }
            tool += 1;
        }
        nearest
    }
}
