//! Keeps the memory that a reply takes in proportion to its size, by refusing it before it is built.

use serde_json::Value;

use crate::provider::wire::{Failure, Nesting, Raw, bad_response, parse};

/// What any reply may take, so that a short one is never judged by its proportions.
const FREE: usize = 4 << 20;

/// What each byte that is received adds. Its buffers take up to two more.
const PER_BYTE: usize = 7;

/// Text is held while it is unescaped, in its block, for a listener and in a native part.
const TEXT_COPIES: usize = 4;

// The most bytes that each takes, with the spare room of the list that it is in.
pub(super) const BLOCK: usize = 640;
pub(super) const NOTE: usize = 1024;
pub(super) const CITATION: usize = 512;
const OBJECT: usize = 512;
const LIST: usize = 320;
const MEMBER: usize = 256;

pub(crate) struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(FREE)
    }
}

impl Allowance {
    pub(super) fn earn(&mut self, received: usize) {
        self.0 = self.0.saturating_add(received.saturating_mul(PER_BYTE));
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(too_fine)?;
        Ok(())
    }

    pub(super) fn spend_on_text(&mut self, bytes: usize) -> Result<(), Failure> {
        self.spend(bytes.saturating_mul(TEXT_COPIES))
    }

    pub(crate) fn spend_on_tree(&mut self, json: &str) -> Result<(), Failure> {
        self.spend(size_as_tree(json))
    }

    /// A tree that stays in the reply.
    pub(crate) fn keep(&mut self, json: Raw<'_>) -> Result<Value, Failure> {
        self.spend_on_tree(json.json())?;
        if json.is_set() { parse(json.json()) } else { Ok(Value::Null) }
    }

    /// A tree that is dropped at once.
    pub(crate) fn glance(&self, json: &str) -> Result<Value, Failure> {
        if size_as_tree(json) > self.0 { Err(too_fine()) } else { parse(json) }
    }
}

fn size_as_tree(json: &str) -> usize {
    let mut nesting = Nesting::default();
    let size = |byte| match (nesting.push(byte), byte) {
        (true, b'{') => OBJECT,
        (true, b'[') => LIST,
        (true, b',') => MEMBER,
        _ => 2,
    };
    json.bytes().map(size).fold(MEMBER, usize::saturating_add)
}

fn too_fine() -> Failure {
    bad_response("the reply has so many small values that it would take ten times its size in memory")
}
