//! Looks ahead for the one branch of a union that an object can meet. The object is then checked against all of that
//! branch, so a wrong guess only makes the pass give up.

use std::borrow::Cow;

use super::Reader;
use super::cursor::Cursor;
use crate::arguments::watched::Watched;
use crate::schema::guide::Branches;
use crate::schema::node::{Node, NodeId};

/// By byte. One load is quicker than five comparisons.
static IS_COMMA_OR_BRACKET: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b',' | b'{' | b'}' | b'[' | b']');
        byte += 1;
    }
    table
};

impl<'s> Reader<'s, '_> {
    /// The cursor is at the opening brace, and stays there.
    pub(super) fn branch_of(&mut self, union: &Node) -> Result<&'s Node, Watched> {
        let inside = Cursor { at: self.cursor.at + 1, ..self.cursor };
        inside.branch_of(union).map(|branch| &self.pass.nodes[branch]).ok_or_else(|| self.give_up())
    }
}

impl<'de> Cursor<'de> {
    fn branch_of(mut self, union: &Node) -> Option<NodeId> {
        let Some(tagged) = &union.tagged else { return self.choose(&union.named.as_ref()?.objects) };
        if let Some(value) = self.value_among_flat_members(&tagged.key) {
            return value.choose(&tagged.variants);
        }
        loop {
            let is_tag = self.next_string()? == tagged.key;
            self.eat(b':').then_some(())?;
            if is_tag {
                return self.choose(&tagged.variants);
            }
            self.pass_over()?;
            self.eat(b',').then_some(())?;
        }
    }

    /// Where the value of `key` is, if that comes before any bracket. It goes from comma to comma, which is quicker
    /// than reading each member. A comma inside a string can at worst lead to a wrong guess.
    #[inline]
    fn value_among_flat_members(mut self, key: &str) -> Option<Self> {
        loop {
            self.peek();
            if self.eat_string(key).is_some() && self.eat(b':') {
                return Some(self);
            }
            self.at += self.rest().iter().position(|byte| IS_COMMA_OR_BRACKET[usize::from(*byte)])?;
            self.eat(b',').then_some(())?;
        }
    }

    /// The branch that the next string names.
    fn choose(mut self, branches: &Branches) -> Option<NodeId> {
        self.peek();
        let spelt = branches.first_few().find(|(name, _)| self.eat_string(name).is_some());
        spelt.map(|(_, branch)| branch).or_else(|| branches.find(&self.next_string()?))
    }

    /// Steps over a value without judging it, which the reading that follows does.
    fn pass_over(&mut self) -> Option<()> {
        match self.peek() {
            b'"' => self.string().map(drop),
            b'[' | b'{' => self.skip().map(drop),
            _ => self
                .rest()
                .iter()
                .position(|byte| matches!(byte, b',' | b'}'))
                .map(|length| self.at += length),
        }
    }

    #[inline]
    fn next_string(&mut self) -> Option<Cow<'de, str>> {
        if self.peek() == b'"' { self.string() } else { None }
    }
}
