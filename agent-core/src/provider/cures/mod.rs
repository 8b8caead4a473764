//! Heals a refusal that names its own cure, since any list of what each model takes goes stale.
//!
//! A cure is tried once for a request, and remembered for the model if the request then succeeds.

mod history;
mod media;
mod table;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) use self::media::MediaLimits;
pub(super) use self::table::Cure;
use super::wire::{Effort, Failure};
use crate::message::Message;
use crate::model::{Caching, Reasoning, Request, Settings, ToolChoice};

/// The least that a Gemini which cannot stop thinking takes.
const SMALLEST_BUDGET: u32 = 128;

/// How many refused parts are remembered. One that is forgotten only costs another refusal.
const MOST_REFUSED: usize = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cures(u32);

impl Cures {
    pub(super) fn has(self, cure: Cure) -> bool {
        self.0 & 1 << cure as u32 != 0
    }

    pub(super) fn with_if(self, cure: Cure, is_needed: bool) -> Self {
        Self(self.0 | u32::from(is_needed) << cure as u32)
    }

    fn with(self, cure: Cure) -> Self {
        self.with_if(cure, true)
    }
}

/// The settings that a refusal can depend on. A model that refuses a temperature while it thinks
/// still gets one when it does not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Circumstances {
    is_thinking: Option<bool>,
    has_both_samplings: bool,
    has_hosted_tools: bool,
}

/// What one model has been found to need.
#[derive(Default)]
pub(super) struct Memory(Mutex<Learned>);

#[derive(Default)]
struct Learned {
    cures: HashMap<Circumstances, Cures>,
    /// Digests of the parts that it refused. Those that are made later are still sent.
    refused: Arc<HashSet<u64>>,
    /// The cures that have been warned of.
    announced: Cures,
}

/// The changes to one request.
#[derive(Clone)]
pub(super) struct Treatment<'a> {
    request: Request<'a>,
    circumstances: Circumstances,
    cures: Cures,
    /// Those of them that a refusal of this request led to.
    tried: Cures,
    refused: Arc<HashSet<u64>>,
}

/// What is sent in place of the request's own.
pub(super) struct Treated<'a> {
    pub(super) messages: Cow<'a, [Message]>,
    pub(super) settings: Cow<'a, Settings>,
    pub(super) tool_choice: &'a ToolChoice,
    pub(super) cures: Cures,
}

impl Memory {
    /// Begins with what is remembered, and what is `foreseen`.
    pub(super) fn treatment<'a>(&self, request: Request<'a>, foreseen: Cures) -> Treatment<'a> {
        let settings = request.settings;
        let circumstances = Circumstances {
            is_thinking: settings.reasoning.map(|reasoning| reasoning.budget() > 0),
            has_both_samplings: settings.temperature.is_some() && settings.top_p.is_some(),
            has_hosted_tools: !settings.hosted_tools.is_empty(),
        };
        let learned = self.learned();
        let known = Cures(foreseen.0 | learned.cures.get(&circumstances).map_or(0, |cures| cures.0));
        let refused = learned.refused.clone();
        drop(learned);

        let mut cures = Cures::default();
        for &(cure, change, _) in
            table::TABLE.iter().filter(|(cure, ..)| known.has(*cure) && suits(*cure, &request))
        {
            cures = cures.with(cure);
            if self.announce(cure) {
                tracing::warn!(cure = change, "this model does not take the request as it is");
            } else {
                tracing::debug!(cure = change, "this model does not take the request as it is");
            }
        }
        Treatment { request, circumstances, cures, tried: Cures::default(), refused }
    }

    /// Keeps what it took for a request to succeed.
    pub(super) fn keep(&self, treatment: &Treatment<'_>) {
        if treatment.tried == Cures::default() {
            return;
        }
        let mut learned = self.learned();
        // What was done to the history is remembered part by part.
        let of_history = history::CURES.into_iter().fold(Cures::default(), Cures::with);
        learned.cures.entry(treatment.circumstances).or_default().0 |= treatment.tried.0 & !of_history.0;
        learned.announced.0 |= treatment.tried.0;
        if learned.refused.len() > MOST_REFUSED {
            learned.refused = Arc::default();
        } else if treatment.tried.0 & of_history.0 != 0 {
            Arc::make_mut(&mut learned.refused).extend(treatment.refused.iter());
        }
    }

    /// Says whether this is the first time.
    fn announce(&self, cure: Cure) -> bool {
        let mut learned = self.learned();
        let is_first = !learned.announced.has(cure);
        learned.announced = learned.announced.with(cure);
        is_first
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a cure has anything to change, and may. Strict mode or reasoning that the host asked
/// for is never taken away.
fn suits(cure: Cure, request: &Request<'_>) -> bool {
    use Cure::*;
    let settings = request.settings;
    match cure {
        NoStrictMode => settings.strict_tools.is_none() && !request.tools.is_empty(),
        NoForcedCall => matches!(request.tool_choice, ToolChoice::Required | ToolChoice::Tool(_)),
        NoTopP => settings.top_p.is_some(),
        NoTemperature => settings.temperature.is_some(),
        NoCaching => settings.caching.is_some(),
        ShortCaching => settings.caching == Some(Caching::Long),
        ReasoningOff => settings.reasoning.is_none() && !request.tools.is_empty(),
        MinimalReasoning | SmallestBudget | LowReasoning | MediumReasoning | HighReasoning
        | NoReasoningSetting => settings.reasoning.is_some_and(|reasoning| reasoning.budget() == 0),
        NoStreamOptions => request.deltas.is_some(),
        NoOldReasoning | NoOldNatives | NoNewMedia | NoOldMedia => true,
        ReasoningInEveryTurn | NoStoreField | NewTokenLimit => true,
    }
}

impl<'a> Treatment<'a> {
    /// This treatment with one more cure, for each that `failure` asks for, and what that cure does.
    pub(super) fn next(&self, failure: &Failure) -> impl Iterator<Item = (Self, &'static str)> {
        let untried = |cure: &Cure| !self.cures.has(*cure) && suits(*cure, &self.request);
        table::asked_for(failure).filter(untried).map(|cure| {
            let mut next =
                Self { cures: self.cures.with(cure), tried: self.tried.with(cure), ..self.clone() };
            if history::CURES.contains(&cure) {
                history::refuse(cure, self.request.messages, Arc::make_mut(&mut next.refused));
            }
            (next, table::TABLE[cure as usize].1)
        })
    }

    /// Whether what was refused in the end is tools beside reasoning, which only Responses takes.
    pub(super) fn needs_responses(&self, failure: &Failure) -> bool {
        table::asked_for(failure).any(|cure| {
            cure == Cure::ReasoningOff
                || self.cures.has(Cure::ReasoningOff)
                    && (Cure::MinimalReasoning as u8..=Cure::HighReasoning as u8).contains(&(cure as u8))
        })
    }

    pub(super) fn apply(&self, limits: MediaLimits) -> Treated<'a> {
        let Request { settings, mut tool_choice, .. } = self.request;
        let mut settings = Cow::Borrowed(settings);
        for (cure, ..) in table::TABLE.iter().filter(|(cure, ..)| self.cures.has(*cure)) {
            match cure {
                Cure::NoStrictMode => settings.to_mut().strict_tools = Some(false),
                Cure::NoForcedCall => tool_choice = &ToolChoice::Auto,
                Cure::NoTopP => settings.to_mut().top_p = None,
                Cure::NoTemperature => settings.to_mut().temperature = None,
                Cure::NoCaching => settings.to_mut().caching = None,
                Cure::ShortCaching => settings.to_mut().caching = settings.caching.map(|_| Caching::Short),
                Cure::ReasoningOff => settings.to_mut().reasoning = Some(Reasoning::Off),
                Cure::SmallestBudget => {
                    settings.to_mut().reasoning = Some(Reasoning::Budget(SMALLEST_BUDGET))
                }
                Cure::LowReasoning => settings.to_mut().reasoning = Some(Reasoning::Low),
                Cure::MediumReasoning => settings.to_mut().reasoning = Some(Reasoning::Medium),
                Cure::HighReasoning => settings.to_mut().reasoning = Some(Reasoning::High),
                Cure::NoReasoningSetting => settings.to_mut().reasoning = None,
                // The others are for the history, or for an encoder.
                _ => {}
            }
        }
        let messages = history::mend(&self.request, limits, &self.refused);
        Treated { messages, settings, tool_choice, cures: self.cures }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_has_each_cure_at_its_own_number() {
        for (position, (cure, ..)) in super::table::TABLE.into_iter().enumerate() {
            assert_eq!(cure as usize, position);
        }
    }
}
