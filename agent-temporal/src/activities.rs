//! The activities. A worker can only register names that it knows when it is compiled, so one
//! activity makes the calls of every tool.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use agent_core::__remote::{Facts, Job, Machine, StepExecutor};
use agent_core::agent::AgentBuilder;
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

pub(crate) type AgentFor = Box<
    dyn Fn(Option<String>, AgentBuilder) -> BoxFuture<'static, Result<AgentBuilder, ToolError>> + Send + Sync,
>;

pub struct AgentActivities {
    pub(crate) executor: StepExecutor,
    pub(crate) values_of: ValuesOf,
    pub(crate) agent_for: Option<AgentFor>,
}

impl AgentActivities {
    async fn executor(&self, owner: Option<String>) -> Result<Cow<'_, StepExecutor>, ToolError> {
        let mut executor = Cow::Borrowed(&self.executor);
        if let Some(change) = &self.agent_for {
            let built = change(owner, self.executor.agent.to_builder()).await?.build();
            executor.to_mut().agent = built.map_err(|error| ToolError::failed(error.to_string()))?;
        }
        Ok(executor)
    }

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
            let executor = self.executor(run.owner.clone()).await?;
            Ok(executor.ask(&run.content, self.values(run.owner).await?, cancel.clone()).await)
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
            let (executor, values) = match self.executor(job.owner.clone()).await {
                Ok(executor) => (executor, self.values(job.owner).await),
                Err(error) => (Cow::Borrowed(&self.executor), Err(error)),
            };
            executor.call(job.content, values, cancel.clone(), is_repeat).await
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
