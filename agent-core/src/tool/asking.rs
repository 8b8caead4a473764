//! A body's wait for the answer to a form.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, select};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{Cancel, Decided, Decision, Form, PendingCall, ToolContext, ToolError};
use crate::arguments::whole::{Whole, Wrapped};
use crate::arguments::{Input, Refusal};
use crate::schema::{Origin, Schema, prepare};

const MOST_TRIES: usize = 3;
/// The clock stands still while a person is asked, so only this bounds a tool that goes on asking.
const MOST_FORMS: usize = 100;

/// The forms of one call of a run, over all its attempts.
pub(crate) struct Forms {
    can_suspend: bool,
    decision_time: Option<Duration>,
    /// Each by the identity of its form. The first `recorded` are those that the run has already.
    answers: Mutex<Vec<(String, Decided)>>,
    recorded: usize,
    wanted: OnceLock<PendingCall>,
    is_wanted: Cancel,
}

/// What one attempt needs to ask anything.
pub(crate) struct Asking {
    call: PendingCall,
    /// Whether the body can be dropped at any form, and begun again.
    is_repeatable: bool,
    forms: Option<Arc<Forms>>,
    progress: Mutex<Asked>,
}

#[derive(Default)]
struct Asked {
    identities: Vec<String>,
    waited: Duration,
    open: usize,
    open_since: Option<Instant>,
    has_ended_before_any_effect: bool,
}

/// Stops the attempt's clock until it is dropped.
struct Pause<'a>(&'a Asking);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Forms {
    pub(crate) fn new(
        can_suspend: bool,
        decision_time: Option<Duration>,
        answers: Vec<(String, Decided)>,
    ) -> Self {
        let recorded = answers.len();
        let answers = Mutex::new(answers);
        Self {
            can_suspend,
            decision_time,
            answers,
            recorded,
            wanted: OnceLock::new(),
            is_wanted: Cancel::new(),
        }
    }

    /// Drops `work` if its body asks for a form that the run is to wait for.
    pub(crate) async fn unless_wanted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Box<PendingCall>> {
        let wanted = async {
            self.is_wanted.cancelled().await;
            match self.wanted.get() {
                Some(call) => Box::new(call.clone()),
                None => std::future::pending().await,
            }
        };
        match select(pin!(work), pin!(wanted)).await {
            Either::Left((outcome, _)) => Ok(outcome),
            Either::Right((call, _)) => Err(call),
        }
    }

    /// Those that a callback gave while the body waited.
    pub(crate) fn new_answers(&self) -> Vec<(String, Decided)> {
        lock(&self.answers)[self.recorded..].to_vec()
    }
}

impl Asking {
    pub(crate) fn new(call: PendingCall, is_repeatable: bool, forms: Option<Arc<Forms>>) -> Self {
        Self { call, is_repeatable, forms, progress: Mutex::default() }
    }

    /// The time that does not count against the timeout.
    pub(super) fn waited(&self) -> Duration {
        let asked = lock(&self.progress);
        asked.waited + asked.open_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    pub(super) fn has_ended_before_any_effect(&self) -> bool {
        lock(&self.progress).has_ended_before_any_effect
    }

    fn pause(&self) -> Pause<'_> {
        let mut asked = lock(&self.progress);
        asked.open += 1;
        asked.open_since.get_or_insert_with(Instant::now);
        Pause(self)
    }

    /// Counts the form as asked, and gives the answer that it got when an earlier attempt came this far.
    fn earlier_answer(&self, identity: &str) -> Result<Option<Decision>, ToolError> {
        let asked = &mut lock(&self.progress).identities;
        let answers = self.forms.as_ref().map(|forms| lock(&forms.answers));
        if asked.len().max(answers.as_ref().map_or(0, |all| all.len().saturating_sub(1))) >= MOST_FORMS {
            return Err(ToolError::failed(format!("The tool asked the user more than {MOST_FORMS} times.")));
        }
        let times = asked.iter().filter(|known| *known == identity).count();
        asked.push(identity.to_owned());
        let mut same = answers.iter().flat_map(|all| all.iter()).filter(|(known, _)| known == identity);
        Ok(same.nth(times).map(|(_, decided)| decided.decision.clone()))
    }

    async fn decision(
        &self,
        form: &Form,
        reason: Option<String>,
        ctx: &ToolContext,
    ) -> Result<Decision, ToolError> {
        let identity = form.identity();
        if let Some(decision) = self.earlier_answer(&identity)? {
            return Ok(decision);
        }
        let is_question = form.fields().next().is_some();
        // With no fields it is an approval, and an approver looks for its words here.
        let reason = reason.or_else(|| (!is_question).then(|| form.message.clone()));
        let call = PendingCall { is_question, reason, form: Some(form.clone()), ..self.call.clone() };
        let call = call.within(self.forms.as_ref().and_then(|forms| forms.decision_time));
        let given_up = || ToolError::cancelled("The call was given up while it waited for the user.");
        let may_start_again = self.is_repeatable || form.may_start_again;
        if let Some(forms) = self.forms.as_ref().filter(|forms| forms.can_suspend && may_start_again) {
            // Nothing is half done, so even a `&mut self` body may be dropped.
            ctx.wait();
            lock(&self.progress).has_ended_before_any_effect = form.may_start_again;
            forms.wanted.get_or_init(|| call);
            forms.is_wanted.cancel();
            ctx.cancelled().await;
            return Err(given_up());
        }
        let approver = ctx.scope().approver.as_ref().ok_or_else(nobody)?;
        let _pause = self.pause();
        let decision = match select(pin!(approver.ask(call)), pin!(ctx.cancelled())).await {
            Either::Left((decision, _)) if decision.is_deferral() => return Err(nobody()),
            Either::Left((decision, _)) => decision,
            Either::Right(_) => return Err(given_up()),
        };
        if let Some(forms) = &self.forms {
            lock(&forms.answers)
                .push((identity, Decided { decision: decision.clone(), at: SystemTime::now() }));
        }
        Ok(decision)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut asked = lock(&self.0.progress);
        asked.open -= 1;
        if asked.open == 0 {
            let waited = asked.open_since.take().map(|since| since.elapsed());
            asked.waited += waited.unwrap_or_default();
        }
    }
}

fn nobody() -> ToolError {
    ToolError::not_available("The tool has a question for the user, and there is nobody to ask.")
        .with_retryable(false)
        .with_source("a form needs an `.approve(..)` callback, or a saved run and `Form::before_any_effect`")
}

impl ToolContext {
    /// Asks the user for a value, which is checked as arguments are. An answer that does not fit is asked for
    /// again, twice at most.
    ///
    /// The body waits here for the callback or the MCP client, and that time does not count against its
    /// timeout. A saved run is suspended only where [that repeats nothing](Form::before_any_effect).
    ///
    /// # Errors
    ///
    /// - `Forbidden` if the user declines, or the request expires.
    /// - `NotAvailable` if there is nobody to ask, or the callback defers.
    /// - `Failed` after three answers that do not fit, or once the call has asked 100 times.
    /// - `Cancelled` if the call is given up while it waits.
    /// - `Internal` if `T`, or the form's own schema, cannot be enforced.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(&self, form: impl Into<Form>) -> Result<T, ToolError> {
        let mut form = form.into();
        let asking = self.asking.as_ref().ok_or_else(nobody)?;
        let is_given = !form.schema.is_null();
        let (schema, is_wrapped) =
            compile::<T>(&mut form).map_err(|why| ToolError::hidden(format!("a form: {why}")))?;
        let mut reason = None;
        for _ in 0..MOST_TRIES {
            let decision = asking.decision(&form, reason.take(), self).await?;
            if let Some(why) = decision.denial_reason() {
                return Err(ToolError::forbidden(
                    format!("The user did not fill in the form. {why}").trim_end(),
                ));
            }
            let value = form.filled_in(&decision, &schema, is_given).and_then(|text| {
                let input = Input::checked(&text, &schema);
                let value =
                    if is_wrapped { input.decode().map(|Wrapped { answer }| answer) } else { input.decode() };
                value.map_err(Refusal::into_faults)
            });
            match value {
                Ok(value) => return Ok(value),
                Err(faults) => reason = Some(format!("That answer is not valid. {faults}")),
            }
        }
        // The faults quote what the user typed, which is for the tool and not for the model.
        Err(ToolError::failed(format!("The user gave no valid answer to the form in {MOST_TRIES} tries.")))
    }
}

/// Gives `form` the schema of `T` unless it has one, and says whether `T` is wrapped in it.
fn compile<T: DeserializeOwned + JsonSchema>(form: &mut Form) -> Result<(Schema, bool), String> {
    if !form.schema.is_null() {
        return Ok((prepare(form.schema.clone(), Origin::RunTime)?.1, false));
    }
    let Whole { schema, is_wrapped, has_unproven_keys } = Whole::of::<T>()?;
    let (published, schema) = prepare(schema, Origin::Rust)?;
    form.schema = published;
    Ok((Schema { is_typed: true, has_unproven_keys, ..schema }, is_wrapped))
}
