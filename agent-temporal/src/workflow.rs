//! The workflow. Like the tokio driver it decides nothing, and only moves steps out and facts in.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::future::{pending, poll_fn};
use std::task::Poll;
use std::time::{Duration, SystemTime};

use agent_core::__remote::{DecisionUpdate, Facts, Job, Machine, Next, Page, ResultUpdate};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, CancellableFuture,
    ContinueAsNewOptions, SyncWorkflowContext, WorkflowCancellationToken, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};
use temporalio_workflow::RetryPolicy;

use crate::activities::{ASK_ATTEMPTS, AgentActivities};

/// For a worker's own delays, beyond the time that the step itself may take.
const SLACK: Duration = Duration::from_secs(30);
/// After this a run that waits wakes, finds nothing to do, and waits again.
const LONGEST_WAIT: Duration = Duration::from_hours(365 * 24);

type StepOutcome = Result<Facts, ActivityExecutionError>;

/// Something about one run, with what every worker has to know of that run.
#[derive(Serialize, Deserialize)]
pub struct RunPayload<T> {
    pub(crate) owner: Option<String>,
    /// A worker that is silent for this long is taken for dead.
    #[serde(rename = "patience")]
    pub(crate) heartbeat_timeout: Duration,
    pub(crate) content: T,
}

#[workflow]
pub struct AgentRun {
    run: RunPayload<Machine>,
    /// Counts the updates, so that the workflow can wait for the next.
    updates: usize,
}

#[workflow_methods]
impl AgentRun {
    #[init]
    pub fn new(_ctx: &WorkflowContextView, run: RunPayload<Machine>) -> Self {
        Self { run, updates: 0 }
    }

    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<Machine> {
        drive(ctx).await
    }

    #[query]
    pub fn view(&self, _ctx: &WorkflowContextView) -> Machine {
        self.run.content.view()
    }

    #[query]
    pub fn page(&self, _ctx: &WorkflowContextView, start: usize) -> Page {
        self.run.content.page(start)
    }

    /// Gives the reason if the decision does not fit.
    #[update]
    pub fn decide(&mut self, ctx: &mut SyncWorkflowContext<Self>, update: DecisionUpdate) -> Option<String> {
        self.updates += 1;
        let now = ctx.workflow_time().unwrap_or(SystemTime::UNIX_EPOCH);
        self.run.content.decide(update, now).err()
    }

    /// Gives the reason if the result does not fit.
    #[update]
    pub fn complete(&mut self, ctx: &mut SyncWorkflowContext<Self>, update: ResultUpdate) -> Option<String> {
        self.updates += 1;
        let now = ctx.workflow_time().unwrap_or(SystemTime::UNIX_EPOCH);
        self.run.content.complete(update, now).err()
    }
}

async fn drive(ctx: &WorkflowContext<AgentRun>) -> WorkflowResult<Machine> {
    let mut calls = Vec::new();
    let mut has_asked = false;
    loop {
        let now = ctx.workflow_time().unwrap_or(SystemTime::UNIX_EPOCH);
        let is_cancelled = ctx.cancellation_token().is_cancelled();
        match ctx.state_mut(|state| state.run.content.next(now, is_cancelled)) {
            Next::TooLarge(machine, reason) if ctx.patched(&format!("too-large-{}", machine.cycles())) => {
                ctx.state_mut(|state| state.run.content.fail(reason));
            }
            // What is too large gets this far only in the replay of a history of version 1, which dropped messages.
            // Every request carries the history, so Temporal's own history grows fast. Nothing is open now.
            Next::Ask(machine) | Next::TooLarge(machine, _)
                if has_asked && ctx.continue_as_new_suggested() =>
            {
                ctx.continue_as_new(payload(ctx, *machine), ContinueAsNewOptions::default())?;
            }
            Next::Ask(machine) | Next::TooLarge(machine, _) => {
                has_asked = true;
                ask(ctx, *machine).await?;
            }
            Next::Call(job) => calls.push(call(ctx, *job).boxed_local()),
            Next::Wait(until) => {
                let time = until.map(|until| until.duration_since(now).unwrap_or_default());
                let facts = wait(ctx, &mut calls, time, is_cancelled).await?;
                ctx.state_mut(|state| state.run.content.apply(facts));
            }
            Next::Done => break,
        }
    }
    let ended = ctx.state(|state| state.run.content.view());
    let tidying = ActivityOptions::with_start_to_close_timeout(SLACK).retry_policy(attempts(3));
    let tidying = tidying.heartbeat_timeout(ctx.state(|state| state.run.heartbeat_timeout));
    let tidying = tidying.cancellation_token(WorkflowCancellationToken::new()).build();
    // Files that stay behind are no reason to withhold the result.
    let _ = ctx.execute_activity(AgentActivities::remove_files, ended.run_id(), tidying).await;
    Ok(ended)
}

async fn ask(ctx: &WorkflowContext<AgentRun>, machine: Machine) -> WorkflowResult<()> {
    let options = options(ctx, machine.time_left(), ASK_ATTEMPTS, "model");
    let asked = ctx.execute_activity(AgentActivities::ask_model, payload(ctx, machine), options).await;
    let asked = readable(asked)?;
    let is_cancelled = ctx.cancellation_token().is_cancelled();
    ctx.state_mut(|state| match asked {
        Ok(facts) => state.run.content.apply(facts),
        Err(_) if is_cancelled => {}
        Err(error) => state.run.content.fail(format!("no worker could ask the model: {error}")),
    });
    Ok(())
}

fn call(ctx: &WorkflowContext<AgentRun>, job: Job) -> impl Future<Output = WorkflowResult<Facts>> {
    let lost = job.lost();
    let options = options(ctx, job.time_limit, job.attempts, job.tool());
    ctx.execute_activity(AgentActivities::call_tool, payload(ctx, job), options)
        .map(|made| Ok(readable(made)?.unwrap_or(lost)))
}

/// Facts that a later release wrote are no failure of their step. Their error makes the SDK give up
/// only this task of the workflow, which Temporal offers again until a worker can read them.
fn readable(outcome: StepOutcome) -> WorkflowResult<StepOutcome> {
    match outcome {
        Err(error @ ActivityExecutionError::Serialization(_)) => Err(error.into()),
        outcome => Ok(outcome),
    }
}

/// Waits for a call to end, a decision, `time` to pass or the run to be cancelled.
async fn wait(
    ctx: &WorkflowContext<AgentRun>,
    calls: &mut Vec<LocalBoxFuture<'_, WorkflowResult<Facts>>>,
    time: Option<Duration>,
    is_cancelled: bool,
) -> WorkflowResult<Facts> {
    let updates = ctx.state(|state| state.updates);
    // Once the run is cancelled a condition is over at once, and only its calls are left to wait for.
    let mut news = match is_cancelled {
        true => pending().boxed_local(),
        false => ctx.wait_condition(move |state| state.updates != updates).map(drop).boxed_local(),
    };
    // Even with nothing to time there is a timer, so that each of Temporal's tasks leaves a command.
    // A replay joins a task that left none to the next, and would then take a decision before the
    // result that asked for it.
    let time = time.unwrap_or(LONGEST_WAIT).max(Duration::from_millis(1));
    let mut timer = (!is_cancelled).then(|| Box::pin(ctx.timer(time)));
    // Always polled in the same order, so that a replay takes the same turns.
    let facts = poll_fn(|cx| {
        for position in 0..calls.len() {
            if let Poll::Ready(facts) = calls[position].poll_unpin(cx) {
                drop(calls.remove(position));
                return Poll::Ready(facts);
            }
        }
        let has_rung = timer.take_if(|timer| timer.poll_unpin(cx).is_ready()).is_some();
        if has_rung || news.poll_unpin(cx).is_ready() {
            Poll::Ready(Ok(Facts::default()))
        } else {
            Poll::Pending
        }
    })
    .await;
    timer.iter().for_each(|timer| timer.cancel());
    facts
}

fn payload<T>(ctx: &WorkflowContext<AgentRun>, content: T) -> RunPayload<T> {
    ctx.state(|state| RunPayload {
        owner: state.run.owner.clone(),
        heartbeat_timeout: state.run.heartbeat_timeout,
        content,
    })
}

fn options(
    ctx: &WorkflowContext<AgentRun>,
    time: Duration,
    most_attempts: u32,
    summary: &str,
) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(time + SLACK)
        .heartbeat_timeout(ctx.state(|state| state.run.heartbeat_timeout))
        .retry_policy(attempts(most_attempts))
        // A call that is cancelled still says whether it may have taken effect.
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .summary(summary.chars().take(64).collect::<String>())
        .build()
}

fn attempts(most: u32) -> RetryPolicy {
    RetryPolicy::builder().maximum_attempts(most).build()
}
