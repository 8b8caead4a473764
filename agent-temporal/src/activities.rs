//! The activities. A worker can only register names that it knows when it is compiled, so one
//! activity makes the calls of every tool.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::sync::Arc;
use std::time::Duration;

use agent_core::__remote::{Facts, Job, Machine, Performer};
use agent_core::tool::{Cancel, Values};
use agent_core::{BoxFuture, ToolError};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::workflow::Addressed;

/// With Temporal's default backoff, these span about two minutes of an outage.
pub(crate) const ASK_ATTEMPTS: u32 = 8;

pub(crate) type ValuesOf =
    Box<dyn Fn(Option<String>) -> BoxFuture<'static, Result<Values, ToolError>> + Send + Sync>;

pub struct AgentActivities {
    pub(crate) performer: Performer,
    pub(crate) values_of: ValuesOf,
}

#[activities]
impl AgentActivities {
    #[activity]
    pub async fn ask_model(
        self: Arc<Self>,
        ctx: ActivityContext,
        run: Addressed<Machine>,
    ) -> Result<Facts, ActivityError> {
        let cancel = Cancel::new();
        let asking = async {
            Ok(self.performer.ask(&run.content, (self.values_of)(run.owner).await?, cancel.clone()).await)
        };
        // Only the safe message of an error goes into Temporal's history.
        let facts = attended(&ctx, run.patience, &cancel, asking)
            .await
            .map_err(|error: ToolError| failure(error.to_string()))?;
        match facts.passing_failure() {
            Some(error) if ctx.info().attempt < ASK_ATTEMPTS => Err(failure(error)),
            _ => Ok(facts),
        }
    }

    #[activity]
    pub async fn call_tool(
        self: Arc<Self>,
        ctx: ActivityContext,
        job: Addressed<Job>,
    ) -> Result<Facts, ActivityError> {
        let (cancel, is_repeat) = (Cancel::new(), ctx.info().attempt > 1);
        let calling = async {
            self.performer
                .call(job.content, (self.values_of)(job.owner).await, cancel.clone(), is_repeat)
                .await
        };
        Ok(attended(&ctx, job.patience, &cancel, calling).await)
    }

    #[activity]
    pub async fn remove_files(
        self: Arc<Self>,
        _ctx: ActivityContext,
        run_id: String,
    ) -> Result<(), ActivityError> {
        self.performer.tidy(&run_id);
        Ok(())
    }
}

/// Awaits `work`, telling Temporal that this worker lives. That is also how a cancellation reaches it.
async fn attended<T>(
    ctx: &ActivityContext,
    patience: Duration,
    cancel: &Cancel,
    work: impl Future<Output = T>,
) -> T {
    let beating = async {
        loop {
            let _ = ctx.record_heartbeat(()).await;
            tokio::select! {
                () = ctx.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                () = tokio::time::sleep(patience / 5) => {}
            }
        }
    };
    tokio::select! {
        done = work => done,
        never = beating => never,
    }
}

fn failure(message: String) -> ActivityError {
    ApplicationFailure::new(message).into()
}
