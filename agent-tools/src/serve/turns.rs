//! The turns that are under way in this process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::Cancel;
use axum::http::StatusCode;

use super::feed::Feed;
use super::item::Ending;
use super::refusal::Refusal;
use crate::support::lock;

/// A turn that another replica drives is seen to end a little after it has.
const HANDOVER: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Key {
    pub(super) owner: Option<String>,
    pub(super) conversation: String,
}

#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<Option<String>, HashMap<String, Turn>>>);

#[derive(Clone, Default)]
pub(super) struct Turn {
    pub(super) feed: Feed,
    pub(super) stop: Cancel,
    pub(super) ended: Cancel,
}

/// The sole right to drive a conversation's turn here. However it goes, the turn's readers get an ending.
pub(super) struct Claim {
    turns: Arc<Turns>,
    key: Key,
    pub(super) turn: Turn,
    ending: Option<Ending>,
}

impl Turns {
    pub(super) fn find(&self, key: &Key) -> Option<Turn> {
        lock(&self.0).get(&key.owner)?.get(&key.conversation).cloned()
    }

    pub(super) async fn claim_soon(self: &Arc<Self>, key: &Key, most: usize) -> Result<Claim, Refusal> {
        if let Some(last) = self.find(key) {
            let _ = tokio::time::timeout(HANDOVER, last.ended.cancelled()).await;
        }
        self.claim(key, most)?.map_err(|_| Refusal::busy())
    }

    /// Gives the turn that is under way, if there is one.
    pub(super) fn claim(self: &Arc<Self>, key: &Key, most: usize) -> Result<Result<Claim, Turn>, Refusal> {
        let mut owners = lock(&self.0);
        let own = owners.get(&key.owner);
        if let Some(turn) = own.and_then(|own| own.get(&key.conversation)) {
            return Ok(Err(turn.clone()));
        }
        if own.map_or(0, HashMap::len) >= most {
            let message = format!("You have the limit of {most} turns under way. Wait for one, or stop it.");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let turn = Turn::default();
        owners.entry(key.owner.clone()).or_default().insert(key.conversation.clone(), turn.clone());
        Ok(Ok(Claim { turns: self.clone(), key: key.clone(), turn, ending: None }))
    }

    pub(super) async fn until_idle(&self) {
        let any = || lock(&self.0).values().flat_map(HashMap::values).next().cloned();
        while let Some(turn) = any() {
            turn.ended.cancelled().await;
        }
    }
}

impl Claim {
    pub(super) fn end(mut self, ending: Ending) {
        self.ending = Some(ending);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // First, so that a client which has read the ending can begin the next turn at once.
        let mut owners = lock(&self.turns.0);
        if let Some(own) = owners.get_mut(&self.key.owner) {
            own.remove(&self.key.conversation);
            if own.is_empty() {
                owners.remove(&self.key.owner);
            }
        }
        drop(owners);
        let ending =
            self.ending.take().unwrap_or_else(|| Ending::failure("The turn broke off on the server."));
        self.turn.feed.end(ending);
        self.turn.ended.cancel();
    }
}
