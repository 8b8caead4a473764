//! A process that does the work of runs.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use agent_core::__remote::StepExecutor;
use agent_core::agent::AgentBuilder;
use agent_core::store::Store;
use agent_core::tool::Values;
use agent_core::{Agent, ToolError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use temporalio_client::Client;
use temporalio_sdk::{Runtime, WorkerOptions};

use crate::Error;
use crate::activities::AgentActivities;
use crate::large_payloads::Pieces;
use crate::workflow::AgentRun;

/// Serves the runs of one agent from one task queue. Start as many as you like, on any machines.
///
/// ```no_run
/// use agent_core::tool::Values;
/// use agent_temporal::{Worker, connect};
/// # async fn example(agent: agent_core::Agent) -> Result<(), agent_temporal::Error> {
/// # let shutdown = std::future::pending::<()>();
///
/// struct Customer(Option<String>);
///
/// let worker = Worker::new(agent).values(|owner| async { Ok(Values::new().with(Customer(owner))) });
/// worker.serve(connect("http://127.0.0.1:7233").await?, "support", shutdown).await?;
/// # Ok(()) }
/// ```
#[must_use = "a worker does nothing until it is served"]
pub struct Worker {
    activities: AgentActivities,
    pieces: Option<Pieces>,
}

impl Worker {
    /// A worker for `agent`, with no trusted values.
    pub fn new(agent: Agent) -> Self {
        let values_of = Box::new(|_| Box::pin(async { Ok(Values::new()) }) as _);
        let activities = AgentActivities { executor: StepExecutor::new(agent), values_of, agent_for: None };
        Self { activities, pieces: None }
    }

    /// Gives the `#[context]` values for a run's owner. It is asked before every step, since such
    /// values never go to Temporal.
    pub fn values<F, Fut>(mut self, of_owner: F) -> Self
    where
        F: Fn(Option<String>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Values, ToolError>> + Send + 'static,
    {
        self.activities.values_of = Box::new(move |owner| Box::pin(of_owner(owner)));
        self
    }

    /// Changes the agent for a run's owner, such as by that owner's tools, model or settings. It is asked before
    /// every step, since those never go to Temporal either.
    pub fn agent_for<F, Fut>(mut self, change: F) -> Self
    where
        F: Fn(Option<String>, AgentBuilder) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<AgentBuilder, ToolError>> + Send + 'static,
    {
        self.activities.agent_for = Some(Box::new(move |owner, agent| Box::pin(change(owner, agent))));
        self
    }

    /// Asks every run for an answer of type `T`. A result's `output` is then its JSON.
    pub fn output<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.activities.executor.output::<T>();
        self
    }

    /// Where runs keep their files. Tools that use a run's folder need one that all workers share.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.activities.executor.folder = Some(folder.into());
        self
    }

    /// Where payloads that are too large for Temporal are kept. All workers and [clients](crate::Runs::store)
    /// of a task queue have to share it.
    pub fn store(mut self, store: impl Store) -> Self {
        self.activities.executor.has_store = true;
        Self { pieces: Some(Pieces(Arc::new(store))), ..self }
    }

    /// Works until `shutdown` completes and the steps under way have ended.
    ///
    /// # Errors
    ///
    /// [`Error::Temporal`] if Temporal's worker cannot be set up, or stops with a fault. A run that fails
    /// does not end the worker.
    pub async fn serve(
        self,
        mut client: Client,
        task_queue: &str,
        shutdown: impl Future,
    ) -> Result<(), Error> {
        if let Some(pieces) = &self.pieces {
            pieces.attach_to(&mut client);
        }
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::temporal)?;
        let options =
            WorkerOptions::new(task_queue).register_workflow::<AgentRun>().map_err(Error::temporal)?;
        let options = options.register_activities(self.activities).build();
        let mut worker = temporalio_sdk::Worker::new(&runtime, client, options).map_err(Error::temporal)?;
        let stop = worker.shutdown_handle();
        let stopping = async {
            shutdown.await;
            stop();
            std::future::pending().await
        };
        tokio::select! {
            ended = worker.run() => ended.map_err(Error::temporal),
            never = stopping => never,
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}
