//! What the host supplies to the calls of one run, or to one direct call.

use std::any::{Any, TypeId, type_name};
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};

use super::{Approver, Cancel, Progress};

/// Receives the id of a call and its progress.
pub(crate) type ProgressSink = Arc<dyn Fn(&str, Progress) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) run_id: Option<String>,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) approver: Option<Approver>,
    pub(crate) progress: Option<ProgressSink>,
    values: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
}

/// The type of a `#[context]` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    id: TypeId,
    name: &'static str,
}

impl Need {
    pub(crate) fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>() }
    }

    pub(crate) fn unmet_for(self, tool: &str) -> String {
        format!(
            "the tool `{tool}` needs a `#[context]` value of type `{}`: supply one with `.with(value)`",
            self.name
        )
    }
}

impl Scope {
    pub(crate) fn supply<T: Send + Sync + 'static>(&mut self, value: T) {
        self.values.retain(|(id, _)| *id != TypeId::of::<T>());
        self.values.push((TypeId::of::<T>(), Arc::new(value)));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.values.iter().find_map(|(_, value)| value.downcast_ref())
    }

    pub(crate) fn meets(&self, need: Need) -> bool {
        self.values.iter().any(|(id, _)| *id == need.id)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    pub(crate) async fn cancelled(&self) {
        match &self.cancel {
            Some(cancel) => cancel.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// The outcome of `work`, unless the scope is cancelled first. Cancellation wins a tie.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(self.cancelled()), pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((outcome, _)) => Some(outcome),
        }
    }
}
