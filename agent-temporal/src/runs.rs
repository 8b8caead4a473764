//! Starts runs, looks at them and decides about their calls.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use agent_core::__remote::{DecisionUpdate, Machine, ResultUpdate};
use agent_core::BoxFuture;
use agent_core::agent::{Conversation, Limits, RunResult, Stop};
use agent_core::message::{Content, Media};
use agent_core::store::Store;
use agent_core::tool::{Decision, ToolError, ToolOutput};
use futures::TryStreamExt;
use serde_json::json;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowQueryError, WorkflowUpdateError,
};
use temporalio_client::{Client, WorkflowHandle, WorkflowStartOptions};

use crate::Error;
use crate::large_payloads::Pieces;
use crate::workflow::{AgentRun, RunPayload};

const DEFAULT_HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_POLL_PAUSE: Duration = Duration::from_secs(2);
/// Of every task queue, since they may share the store.
const OPEN_RUNS: &str = "WorkflowType = 'AgentRun' AND ExecutionStatus = 'Running'";
/// A run's first payload is stored a little before the run starts, and by another clock.
const CLOCK_MARGIN: Duration = Duration::from_mins(10);

/// The runs of one task queue, for one owner or for none. A cheap clone.
///
/// ```no_run
/// use agent_core::tool::Decision;
/// use agent_temporal::{Runs, connect};
/// # async fn example() -> Result<(), agent_temporal::Error> {
///
/// let runs = Runs::new(connect("http://127.0.0.1:7233").await?, "support").owned_by("ada");
/// let run_id = runs.start("Refund 40 euros on order 1001").await?;
/// for call in runs.wait(&run_id).await?.pending {
///     runs.decide(&run_id, &call.id, Decision::approve().by("support")).await?;
/// }
/// println!("{}", runs.wait(&run_id).await?.output);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Runs {
    client: Client,
    task_queue: String,
    owner: Option<String>,
    pieces: Option<Pieces>,
}

/// A run from [`Runs::start`]. Add what it needs, then await it for the run's id.
///
/// # Errors
///
/// Awaiting it gives:
///
/// - [`Error::Refused`] if there is nothing to answer, or the prompt with its history is larger than 1.5 MB.
///   With a [store](Runs::store) the limit is 64 MB.
/// - [`Error::Temporal`] if the workflow cannot be started.
#[must_use = "a run does not start until this is awaited"]
#[derive(Debug)]
pub struct Start<'a> {
    runs: &'a Runs,
    prompt: Vec<Content>,
    is_prompt_untrusted: bool,
    history: Conversation,
    system: String,
    limits: Option<Limits>,
    heartbeat_timeout: Duration,
}

impl Runs {
    /// The runs without an owner that the workers of `task_queue` serve.
    pub fn new(client: Client, task_queue: impl Into<String>) -> Self {
        Self { client, task_queue: task_queue.into(), owner: None, pieces: None }
    }

    /// Keeps payloads that are too large for Temporal in `store`, which [the workers](crate::Worker::store) share.
    #[must_use]
    pub fn store(mut self, store: impl Store) -> Self {
        let pieces = Pieces(Arc::new(store));
        pieces.attach_to(&mut self.client);
        Self { pieces: Some(pieces), ..self }
    }

    /// Erases from the store, for all owners, what no run has sent for `age`. Gives the number of pieces.
    /// A run that has ended cannot be read without its pieces.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if these runs have no [store](Self::store), or if a run of the namespace has been open
    /// for about `age` or longer, and so may still need such pieces. [`Error::Temporal`] if Temporal or the store fails.
    pub async fn prune_store(&self, age: Duration) -> Result<usize, Error> {
        let pieces = self.pieces.as_ref().ok_or_else(|| Error::Refused("these runs have no store".into()))?;
        let mut open = self.client.list_workflows(OPEN_RUNS, Default::default());
        while let Some(run) = open.try_next().await.map_err(Error::temporal)? {
            let open_for = run.start_time().and_then(|start| start.elapsed().ok()).unwrap_or_default();
            if open_for + CLOCK_MARGIN > age {
                return Err(Error::Refused(format!(
                    "the workflow {} is still open, and may need what this would erase: give an age above {} s, \
                     or end that run",
                    run.id(),
                    (open_for + CLOCK_MARGIN).as_secs() + 1
                )));
            }
        }
        pieces.prune(age).await.map_err(|error| Error::Temporal(format!("the store failed: {error}")))
    }

    /// The runs of `owner`, from whose name workers get their trusted values. Nobody else's exist for it.
    #[must_use]
    pub fn owned_by(&self, owner: impl Into<String>) -> Self {
        Self { owner: Some(owner.into()), ..self.clone() }
    }

    /// Begins a run that answers `prompt`.
    pub fn start(&self, prompt: impl Into<String>) -> Start<'_> {
        let prompt =
            Vec::from_iter(Some(prompt.into()).filter(|text| !text.trim().is_empty()).map(Content::Text));
        Start {
            runs: self,
            prompt,
            is_prompt_untrusted: false,
            history: Conversation::new(),
            system: String::new(),
            limits: None,
            heartbeat_timeout: DEFAULT_HEARTBEAT_TIMEOUT,
        }
    }

    /// What a run has done so far, and what it waits for. A worker has to be up to say.
    ///
    /// # Errors
    ///
    /// - [`Error::NotFound`] if this owner has no such run.
    /// - [`Error::Temporal`] if Temporal fails, or no worker answers.
    pub async fn get(&self, run_id: &str) -> Result<RunResult, Error> {
        let view = self.handle(run_id).query(AgentRun::view, (), Default::default()).await;
        self.result(run_id, queried(run_id, view)?).await
    }

    async fn result(&self, run_id: &str, view: Machine) -> Result<RunResult, Error> {
        if !view.is_paged {
            return Ok(view.result());
        }
        let mut json = String::new();
        let mut digest = String::new();
        loop {
            let page = self.handle(run_id).query(AgentRun::page, json.len(), Default::default()).await;
            let page = queried(run_id, page)?;
            if json.is_empty() {
                digest = page.digest;
            } else if page.digest != digest {
                // The run has moved on.
                json.clear();
                continue;
            }
            if page.text.is_empty() {
                return serde_json::from_str(&json).map(Machine::result).map_err(Error::temporal);
            }
            json += &page.text;
        }
    }

    /// Waits until the run has ended, or waits for a person itself.
    ///
    /// # Errors
    ///
    /// - [`Error::NotFound`] if this owner has no such run.
    /// - [`Error::Temporal`] if Temporal fails, or the workflow ended with no result, as when it was
    ///   terminated.
    ///
    /// A run that failed is not an error here. Its result has [`Stop::Failed`], and the cause in `reason`.
    pub async fn wait(&self, run_id: &str) -> Result<RunResult, Error> {
        let handle = self.handle(run_id);
        let mut pause = Duration::from_millis(100);
        let suspended = async {
            loop {
                match self.get(run_id).await {
                    Ok(result) if result.stop == Stop::Suspended => return Ok(result),
                    Err(missing @ Error::NotFound(_)) => return Err(missing),
                    // The workers may be restarting.
                    _ => tokio::time::sleep(pause).await,
                }
                pause = LONGEST_POLL_PAUSE.min(pause * 2);
            }
        };
        tokio::select! {
            ended = handle.get_result(Default::default()) => match ended {
                Ok(view) => self.result(run_id, view).await,
                Err(WorkflowGetResultError::NotFound(_)) => Err(Error::NotFound(run_id.to_owned())),
                Err(error) => Err(Error::temporal(error)),
            },
            waiting = suspended => waiting,
        }
    }

    /// Records a decision about a pending call, upon which the run goes on.
    ///
    /// # Errors
    ///
    /// - [`Error::NotFound`] if this owner has no such run, or its workflow has ended.
    /// - [`Error::Refused`] if the call is not waiting, its request has expired, or the decision does not fit
    ///   it.
    /// - [`Error::Temporal`] if Temporal fails.
    pub async fn decide(
        &self,
        run_id: &str,
        call_id: &str,
        decision: impl Into<Decision>,
    ) -> Result<(), Error> {
        let update = DecisionUpdate::new(call_id, decision.into());
        updated(
            run_id,
            self.handle(run_id).execute_update(AgentRun::decide, update, Default::default()).await,
        )
    }

    /// Gives the result of a pending call of an external tool, upon which the run goes on.
    ///
    /// # Errors
    ///
    /// - [`Error::NotFound`] if this owner has no such run, or its workflow has ended.
    /// - [`Error::Refused`] if the call does not wait for a result, its request has expired, or the result is
    ///   too large.
    /// - [`Error::Temporal`] if Temporal fails.
    pub async fn complete(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), Error> {
        let update = ResultUpdate::new(call_id, outcome, self.pieces.is_some()).map_err(Error::Refused)?;
        updated(
            run_id,
            self.handle(run_id).execute_update(AgentRun::complete, update, Default::default()).await,
        )
    }

    /// Stops a run. It still gives its result.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if this owner has no such run, and [`Error::Temporal`] if Temporal fails.
    pub async fn cancel(&self, run_id: &str) -> Result<(), Error> {
        self.handle(run_id).cancel(Default::default()).await.map_err(|error| match error {
            WorkflowInteractionError::NotFound(_) => Error::NotFound(run_id.to_owned()),
            error => Error::temporal(error),
        })
    }

    fn handle(&self, run_id: &str) -> WorkflowHandle<Client, AgentRun> {
        self.client.get_workflow_handle(self.workflow_id(run_id))
    }

    // An owner is written as JSON, so that no owner's ids begin like another's.
    fn workflow_id(&self, run_id: &str) -> String {
        format!("agent/{}/{run_id}", json!(self.owner))
    }
}

fn queried<T>(run_id: &str, reply: Result<T, WorkflowQueryError>) -> Result<T, Error> {
    reply.map_err(|error| match error {
        WorkflowQueryError::NotFound(_) => Error::NotFound(run_id.to_owned()),
        error => Error::temporal(error),
    })
}

fn updated(run_id: &str, reply: Result<Option<String>, WorkflowUpdateError>) -> Result<(), Error> {
    match reply {
        Ok(fault) => fault.map_or(Ok(()), |fault| Err(Error::Refused(fault))),
        Err(WorkflowUpdateError::NotFound(_)) => Err(Error::NotFound(run_id.to_owned())),
        Err(error) => Err(Error::temporal(error)),
    }
}

impl Start<'_> {
    /// Adds an image or a document to the prompt.
    pub fn attach(mut self, media: Media) -> Self {
        self.prompt.push(Content::Media(media));
        self
    }

    /// Says that the user did not type the prompt. A guarded run then takes it for an untrusted result.
    pub fn untrusted_prompt(self) -> Self {
        Self { is_prompt_untrusted: true, ..self }
    }

    /// Continues a conversation, such as that of an earlier run's result.
    pub fn continuing(self, history: Conversation) -> Self {
        Self { history, ..self }
    }

    /// Adds to the agent's system prompt, for this run.
    pub fn system(self, system: impl Into<String>) -> Self {
        Self { system: system.into(), ..self }
    }

    /// Replaces the agent's limits, for this run.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// How long a worker may be silent before it is taken for dead. The default is 20 s, and the least 1 s.
    pub fn worker_timeout(self, timeout: Duration) -> Self {
        Self { heartbeat_timeout: timeout.clamp(Duration::from_secs(1), Duration::from_hours(24)), ..self }
    }
}

impl<'a> IntoFuture for Start<'a> {
    type Output = Result<String, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { runs, prompt, is_prompt_untrusted, history, system, limits, heartbeat_timeout } = self;
        Box::pin(async move {
            let mut machine = Machine::new(history, prompt, system, limits, runs.pieces.is_some())
                .map_err(Error::Refused)?;
            if is_prompt_untrusted {
                machine.distrust_prompt();
            }
            let run_id = machine.run_id();
            let options = WorkflowStartOptions::new(&runs.task_queue, runs.workflow_id(&run_id)).build();
            let run = RunPayload { owner: runs.owner.clone(), heartbeat_timeout, content: machine };
            runs.client.start_workflow(AgentRun::run, run, options).await.map_err(Error::temporal)?;
            Ok(run_id)
        })
    }
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs")
            .field("task_queue", &self.task_queue)
            .field("owner", &self.owner)
            .finish_non_exhaustive()
    }
}
