//! What the network remembers of recent conversations.

use std::collections::VecDeque;

use crate::Context;

const MAX_CONVERSATIONS: usize = 4;
/// Over all conversations. A token of the default model takes 56 KiB.
const MAX_TOKENS: usize = 16_384;

/// A network's state after it has read some tokens.
pub(crate) trait Memory {
    fn tokens(&self) -> &[u32];
    fn prefix(&self, tokens: usize) -> Self;
}

impl Memory for Context {
    fn tokens(&self) -> &[u32] {
        self.tokens()
    }

    fn prefix(&self, tokens: usize) -> Self {
        self.prefix(tokens)
    }
}

struct Conversation<M> {
    memory: M,
    /// How many of its tokens came before the last reply, which the next prompt may spell otherwise.
    prompt: usize,
}

/// The most recent conversation is last.
pub(crate) struct Conversations<M>(VecDeque<Conversation<M>>);

impl<M: Memory> Conversations<M> {
    pub(crate) fn new() -> Self {
        Self(VecDeque::new())
    }

    /// The longest start of `tokens` that has been read before. A conversation that they continue is
    /// forgotten, and one that only starts alike, as with the same system prompt and tools, is kept.
    pub(crate) fn resume(&mut self, tokens: &[u32]) -> Option<M> {
        let shared = |kept: &Conversation<M>| {
            kept.memory.tokens().iter().zip(tokens).take_while(|(kept, new)| kept == new).count()
        };
        let (shared, index) = self.0.iter().map(shared).zip(0..).max()?;
        if shared < self.0[index].prompt {
            return Some(self.0[index].memory.prefix(shared));
        }
        let Conversation { memory, .. } = self.0.remove(index)?;
        Some(if shared == memory.tokens().len() { memory } else { memory.prefix(shared) })
    }

    /// Keeps a conversation, at the cost of the oldest ones.
    pub(crate) fn keep(&mut self, memory: M, prompt: usize) {
        self.0.push_back(Conversation { memory, prompt });
        while self.0.len() > MAX_CONVERSATIONS || (self.0.len() > 1 && self.tokens() > MAX_TOKENS) {
            self.0.pop_front();
        }
    }

    fn tokens(&self) -> usize {
        self.0.iter().map(|kept| kept.memory.tokens().len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Memory for Vec<u32> {
        fn tokens(&self) -> &[u32] {
            self
        }

        fn prefix(&self, tokens: usize) -> Self {
            self[..tokens].to_vec()
        }
    }

    /// Conversations whose prompts have at most two tokens.
    fn keeping(conversations: &[&[u32]]) -> Conversations<Vec<u32>> {
        let mut kept = Conversations::new();
        conversations.iter().for_each(|tokens| kept.keep(tokens.to_vec(), tokens.len().min(2)));
        kept
    }

    fn resumed(kept: &mut Conversations<Vec<u32>>, tokens: &[u32]) -> usize {
        kept.resume(tokens).map_or(0, |memory| memory.len())
    }

    #[test]
    fn the_longest_shared_start_is_resumed_and_only_a_continued_conversation_is_forgotten() {
        for (tokens, reused, left) in
            [(&[1, 2, 3, 4, 5][..], 4, 0), (&[1, 2, 3, 9], 3, 0), (&[1, 9], 1, 4), (&[9, 1, 2], 0, 4)]
        {
            let mut kept = keeping(&[&[1, 2, 3, 4], &[7]]);
            assert_eq!(resumed(&mut kept, tokens), reused);
            assert_eq!(resumed(&mut kept, &[1, 2, 3, 4]), left);
            assert_eq!(resumed(&mut kept, &[7, 8]), 1);
        }
    }

    #[test]
    fn the_oldest_conversations_make_room() {
        let mut kept = keeping(&[&[1], &[2], &[3], &[4], &[5]]);
        assert_eq!([1, 2].map(|token| resumed(&mut kept, &[token])), [0, 1]);

        let long = vec![2; MAX_TOKENS + 1];
        let mut kept = keeping(&[&[1], &long]);
        assert_eq!([resumed(&mut kept, &[1]), resumed(&mut kept, &long)], [0, long.len()]);
    }
}
