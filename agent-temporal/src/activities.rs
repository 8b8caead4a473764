//! The activities. A worker can only register names that it knows when it is compiled, so one
//! activity makes the calls of every tool.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::sync::Arc;
use std::time::Duration;

use agent_core::__remote::{Facts, Job, Machine, StepExecutor};
use agent_core::tool::{Cancel, Values};
use agent_core::{BoxFuture, ToolError};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::workflow::RunPayload;

/// With Temporal's default backoff, these span about two minutes of an outage.
pub(crate) const ASK_ATTEMPTS: u32 = 8;

pub(crate) type ValuesOf =
    Box<dyn Fn(Option<String>) -> BoxFuture<'static, Result<Values, ToolError>> + Send + Sync>;

pub struct AgentActivities {
    pub(crate) executor: StepExecutor,
    pub(crate) values_of: ValuesOf,
}

impl AgentActivities {
    async fn values(&self, owner: Option<String>) -> Result<Values, ToolError> {
        let values = (self.values_of)(owner.clone()).await?;
        Ok(match owner {
            Some(owner) => values.owned_by(owner),
            None => values,
        })
    }
}

#[activities]
impl AgentActivities {
    #[activity]
    pub async fn ask_model(
        self: Arc<Self>,
        ctx: ActivityContext,
        run: RunPayload<Machine>,
    ) -> Result<Facts, ActivityError> {
        let cancel = Cancel::new();
        let asking = async {
            Ok(self.executor.ask(&run.content, self.values(run.owner).await?, cancel.clone()).await)
        };
        // Only the safe message of an error goes into Temporal's history.
        let facts = with_heartbeat(&ctx, run.heartbeat_timeout, &cancel, asking)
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
        job: RunPayload<Job>,
    ) -> Result<Facts, ActivityError> {
        let cancel = Cancel::new();
        let is_repeat = ctx.info().attempt > 1;
        let calling = async {
            self.executor.call(job.content, self.values(job.owner).await, cancel.clone(), is_repeat).await
        };
        Ok(with_heartbeat(&ctx, job.heartbeat_timeout, &cancel, calling).await)
    }

    #[activity]
    pub async fn remove_files(
        self: Arc<Self>,
        _ctx: ActivityContext,
        run_id: String,
    ) -> Result<(), ActivityError> {
        self.executor.tidy(&run_id);
        Ok(())
    }
}

/// Awaits `work`, telling Temporal that this worker lives. That is also how a cancellation reaches it.
async fn with_heartbeat<T>(
    ctx: &ActivityContext,
    heartbeat_timeout: Duration,
    cancel: &Cancel,
    work: impl Future<Output = T>,
) -> T {
    let beating = async {
        loop {
            let _ = ctx.record_heartbeat(()).await;
            tokio::select! {
                () = ctx.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                () = tokio::time::sleep(heartbeat_timeout / 5) => {}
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
