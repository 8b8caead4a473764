//! The key-value caches of recent conversations.

use std::collections::VecDeque;

const MAX_CONVERSATIONS: usize = 4;
/// Over all snapshots. A token of the default model takes 56 KiB.
const MAX_TOKENS: usize = 16_384;

/// The network's state after it has read `tokens`. candle can extend one, but not shorten it.
#[derive(Clone)]
pub(super) struct Snapshot<State> {
    pub(super) tokens: Vec<u32>,
    pub(super) state: State,
}

/// A few snapshots of each conversation, with the most recent conversation last.
pub(super) struct Conversations<State>(VecDeque<Vec<Snapshot<State>>>);

impl<State> Conversations<State> {
    pub(super) fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Takes the longest snapshot that `tokens` start with, and forgets the rest of its conversation.
    pub(super) fn resume(&mut self, tokens: &[u32]) -> Option<Snapshot<State>> {
        let (_, conversation, snapshot) = (self.0.iter().enumerate())
            .flat_map(|(conversation, snapshots)| {
                let usable =
                    snapshots.iter().enumerate().filter(|(_, kept)| tokens.starts_with(&kept.tokens));
                usable.map(move |(snapshot, kept)| (kept.tokens.len(), conversation, snapshot))
            })
            .max()?;
        Some(self.0.remove(conversation)?.swap_remove(snapshot))
    }

    /// Keeps a conversation, at the cost of the oldest ones.
    pub(super) fn keep(&mut self, snapshots: Vec<Snapshot<State>>) {
        self.0.push_back(snapshots);
        while self.0.len() > MAX_CONVERSATIONS || (self.0.len() > 1 && self.tokens() > MAX_TOKENS) {
            self.0.pop_front();
        }
    }

    fn tokens(&self) -> usize {
        self.0.iter().flatten().map(|snapshot| snapshot.tokens.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keeping(conversations: &[&[&[u32]]]) -> Conversations<()> {
        let mut kept = Conversations::new();
        for snapshots in conversations {
            kept.keep(
                snapshots.iter().map(|tokens| Snapshot { tokens: tokens.to_vec(), state: () }).collect(),
            );
        }
        kept
    }

    fn resumed(kept: &mut Conversations<()>, tokens: &[u32]) -> usize {
        kept.resume(tokens).map_or(0, |snapshot| snapshot.tokens.len())
    }

    #[test]
    fn the_longest_whole_prefix_is_resumed() {
        for (tokens, reused) in [(&[1, 2, 3, 4, 5][..], 4), (&[1, 2, 3, 9], 2), (&[1], 0), (&[9, 1, 2], 0)] {
            let mut kept = keeping(&[&[&[1, 2], &[1, 2, 3, 4]], &[&[7]]]);
            assert_eq!(resumed(&mut kept, tokens), reused);
            assert_eq!(resumed(&mut kept, &[7, 8]), 1);
        }
    }

    #[test]
    fn the_oldest_conversations_make_room() {
        let mut kept = keeping(&[&[&[1]], &[&[2]], &[&[3]], &[&[4]], &[&[5]]]);
        assert_eq!([1, 2].map(|token| resumed(&mut kept, &[token])), [0, 1]);

        let long = vec![2; MAX_TOKENS + 1];
        let mut kept = keeping(&[&[&[1]], &[&long]]);
        assert_eq!([resumed(&mut kept, &[1]), resumed(&mut kept, &long)], [0, long.len()]);
    }
}
