//! Turns the pieces of one reply into events, and remembers what a stream has had of it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::event::{Event, Events};
use crate::BoxFuture;
use crate::message::Part;
use crate::model::{Delta, DeltaSink, Model, Reply, Settings, Usage};
use crate::run::Fact;

/// The text and the tokens of the reply that is under way. It outlives the request, which a cancellation drops.
#[derive(Default)]
pub(super) struct Partial(Mutex<(String, Usage)>);

impl Partial {
    pub(super) fn has_text(&self) -> bool {
        !self.so_far().0.is_empty()
    }

    /// What the run has to be told if the reply ends here.
    pub(super) fn fact(&self, model: &dyn Model, settings: &Settings) -> Option<Fact> {
        let (text, usage) = &*self.so_far();
        (!text.is_empty() || *usage != Usage::default())
            .then(|| Fact::BrokeOff { text: text.clone(), usage: usage.priced(model, settings) })
    }

    pub(super) fn clear(&self) {
        *self.so_far() = Default::default();
    }

    fn so_far(&self) -> MutexGuard<'_, (String, Usage)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Deltas<'a> {
    events: &'a Events,
    partial: &'a Partial,
    pub(super) is_held: bool,
    has_sent: AtomicBool,
}

impl Events {
    /// `is_held` keeps the reply back until it is [released](Deltas::release).
    pub(super) fn deltas<'a>(&'a self, is_held: bool, partial: &'a Partial) -> Option<Deltas<'a>> {
        self.is_streamed().then(|| Deltas {
            events: self,
            partial,
            is_held,
            has_sent: AtomicBool::new(false),
        })
    }
}

impl Deltas<'_> {
    /// Sends the whole of a reply that was held, or whose model does not stream.
    pub(super) async fn release(&self, reply: &Reply) {
        if self.has_sent.load(Ordering::Relaxed) {
            return;
        }
        for part in &reply.parts {
            match part {
                Part::Text(text) => self.say(Event::Text(text.clone())).await,
                Part::Reasoning(text) => self.say(Event::Reasoning(text.clone())).await,
                _ => {}
            }
        }
    }

    async fn say(&self, event: Event) {
        if !self.events.is_muted {
            if let Event::Text(text) = &event {
                self.partial.so_far().0 += text;
            }
            self.events.send(|| event).await;
        }
    }
}

impl DeltaSink for Deltas<'_> {
    fn report_usage(&self, usage: Usage) {
        self.partial.so_far().1 = usage;
    }

    fn send(&self, delta: Delta) -> BoxFuture<'_, ()> {
        if self.is_held {
            return Box::pin(async {});
        }
        self.has_sent.store(true, Ordering::Relaxed);
        Box::pin(self.say(match delta {
            Delta::Text(text) => Event::Text(text),
            Delta::Reasoning(text) => Event::Reasoning(text),
        }))
    }
}
