//! What a running tool can ask about its call.

use std::fmt;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::select;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::spec::DEFAULT_TIMEOUT;
use super::{Asking, Cancel, Opaque, Scope, ToolError, Values};
use crate::id::Id;

/// A deadline that moves with the clock may be only a moment ahead, however long a person takes.
const SHORTEST_SLEEP: Duration = Duration::from_millis(50);

/// The call that a tool is serving. Take it as a `&ToolContext` parameter, which the model never
/// sees. `ToolContext::default()` suits calling the function yourself.
///
/// ```
/// use agent_core::{ToolContext, tool, tools};
///
/// /// Say who is calling.
/// #[tool(read_only)]
/// fn whoami(ctx: &ToolContext) -> String {
///     ctx.progress("Looking the caller up");
///     ctx.owner().unwrap_or("nobody").to_owned()
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// assert_eq!(tools![whoami].call("whoami", "{}").owned_by("ada").await?.as_str(), "ada");
/// assert_eq!(whoami(&ToolContext::default()), "nobody");
/// # Ok(()) }
/// ```
pub struct ToolContext {
    pub(crate) scope: Option<Arc<Scope>>,
    pub(crate) call_id: Option<Arc<str>>,
    pub(crate) key: Id,
    /// The hooks that the call is made under, and its run. A plain call has none.
    pub(crate) link: Option<Opaque>,
    /// `None` where nobody can be asked.
    pub(crate) asking: Option<Arc<Asking>>,
    began: Instant,
    timeout: Duration,
    /// Made on first use, since a call that finishes at once has nothing to share.
    live: OnceLock<Arc<Live>>,
}

#[derive(Default)]
struct Live {
    ended: Cancel,
    stage: Mutex<Stage>,
    /// Held here so that a sync body that outlives its timeout still counts as running.
    permit: OnceLock<OwnedSemaphorePermit>,
    /// The calls that this attempt has made of other tools.
    inner_calls: AtomicUsize,
    /// The tool has no review of its own.
    is_review_open: AtomicBool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    /// For a lock, a thread or a business check. The body has certainly not begun.
    Waiting,
    #[default]
    Running,
    /// Nobody waits for it any more.
    Ended { had_begun: bool },
}

/// How far a call has come.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// What the tool is doing.
    pub message: String,
    /// The steps done, and the steps in all.
    pub steps: Option<(u64, u64)>,
}

impl Progress {
    /// Adds how many steps are done, out of how many.
    #[must_use]
    pub fn at(mut self, done: u64, total: u64) -> Self {
        self.steps = Some((done, total));
        self
    }
}

impl From<String> for Progress {
    fn from(message: String) -> Self {
        Self { message, steps: None }
    }
}

impl From<&str> for Progress {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl ToolContext {
    #[inline]
    pub(crate) fn new(
        scope: Option<Arc<Scope>>,
        call_id: Option<Arc<str>>,
        key: Id,
        timeout: Duration,
    ) -> Self {
        Self {
            scope,
            call_id,
            key,
            link: None,
            asking: None,
            began: Instant::now(),
            timeout,
            live: OnceLock::new(),
        }
    }

    /// The id of the run. `None` for a direct call.
    pub fn run_id(&self) -> Option<&str> {
        self.scope().run_id.as_deref()
    }

    /// Whose the run or the call is, if the host said so with `owned_by`.
    pub fn owner(&self) -> Option<&str> {
        self.scope().values.owner()
    }

    /// The model's id for the call. `None` for a direct call.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The same for every attempt at this call, and different for every other call.
    pub fn idempotency_key(&self) -> String {
        self.key.to_string()
    }

    /// When this attempt times out. A wait for a [form](Self::ask) moves it.
    pub fn deadline(&self) -> std::time::Instant {
        (self.began + self.allowed_time()).into_std()
    }

    fn allowed_time(&self) -> Duration {
        self.timeout + self.asking.as_ref().map(|asking| asking.waited()).unwrap_or_default()
    }

    /// Whether nobody waits for the result any more. A long sync body should ask now and then,
    /// because its thread cannot be stopped from outside.
    pub fn is_cancelled(&self) -> bool {
        self.live.get().is_some_and(|live| live.ended.is_cancelled())
            || self.is_called_off()
            || self.began.elapsed() >= self.allowed_time()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled) is true.
    pub async fn cancelled(&self) {
        select(pin!(self.live().ended.cancelled()), pin!(self.out_of_time())).await;
    }

    /// Tells the host how the call is going. It never waits, and the model does not see it.
    pub fn progress(&self, progress: impl Into<Progress>) {
        if let Some(sink) = self.scope().progress.as_ref().filter(|_| !self.is_cancelled()) {
            sink(self.call_id().unwrap_or_default(), progress.into());
        }
    }

    /// A private folder for the files of this run, shared by all its tools. It outlives a suspension, and is
    /// removed when the run ends or is deleted. `None` for a direct call.
    ///
    /// # Errors
    ///
    /// The system's error if the folder cannot be made. It is also an error if a saved run made its folder on
    /// another machine, or has lost it. A tool that returns that error tells the model so, as
    /// `not_available`.
    pub fn run_folder(&self) -> std::io::Result<Option<std::path::PathBuf>> {
        self.scope().folder.as_ref().map(|folder| folder.make()).transpose()
    }

    /// The value of type `T` that the host supplied with `.with(value)`.
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.scope().values.get()
    }

    /// The same attempt, with more values.
    pub(crate) fn with_values(mut self, values: &Values) -> Self {
        Arc::make_mut(self.scope.get_or_insert_default()).values.extend(values);
        self
    }

    /// Counts `calls` more calls of other tools, and gives the count.
    pub(crate) fn count_inner_calls(&self, calls: usize) -> usize {
        self.live().inner_calls.fetch_add(calls, Ordering::Relaxed) + calls
    }

    pub(crate) fn leave_review_open(&self) {
        self.live().is_review_open.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_review_open(&self) -> bool {
        self.live.get().is_some_and(|live| live.is_review_open.load(Ordering::Relaxed))
    }

    /// Whether the host has cancelled the call, or its run.
    #[inline]
    pub(crate) fn is_called_off(&self) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.is_cancelled())
    }

    pub(crate) fn scope(&self) -> &Scope {
        Scope::or_empty(self.scope.as_deref())
    }

    pub(crate) async fn out_of_time(&self) {
        let mut deadline = Instant::from_std(self.deadline());
        while self.scope().unless_cancelled(sleep_until(deadline)).await.is_some()
            && self.began.elapsed() < self.allowed_time()
        {
            deadline = Instant::from_std(self.deadline()).max(deadline + SHORTEST_SLEEP);
        }
    }

    pub(crate) fn hold(&self, permit: OwnedSemaphorePermit) {
        let _ = self.live().permit.set(permit);
    }

    /// Marks the time until [`begin`](Self::begin) as spent before the body.
    pub(crate) fn wait(&self) {
        let mut stage = self.live().stage();
        if *stage == Stage::Running {
            *stage = Stage::Waiting;
        }
    }

    /// Lets the body begin, unless its caller has already been told that it did not.
    #[inline]
    pub(crate) fn begin(&self) -> Result<(), ToolError> {
        let Some(live) = self.live.get() else { return Ok(()) };
        let mut stage = live.stage();
        if matches!(*stage, Stage::Ended { .. }) || self.is_cancelled() {
            return Err(ToolError::cancelled("The call was given up before it began."));
        }
        *stage = Stage::Running;
        Ok(())
    }

    /// Gives the call up, and returns how far it had come.
    pub(crate) fn end(&self) -> Stage {
        let Some(live) = self.live.get() else { return Stage::Running };
        let had_begun = {
            let mut stage = live.stage();
            let had_begun = matches!(*stage, Stage::Running | Stage::Ended { had_begun: true });
            *stage = Stage::Ended { had_begun };
            had_begun
        };
        live.ended.cancel();
        if had_begun { Stage::Running } else { Stage::Waiting }
    }

    fn live(&self) -> &Arc<Live> {
        self.live.get_or_init(Arc::default)
    }
}

impl Live {
    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for ToolContext {
    fn clone(&self) -> Self {
        Self {
            scope: self.scope.clone(),
            call_id: self.call_id.clone(),
            link: self.link.clone(),
            asking: self.asking.clone(),
            live: self.live().clone().into(),
            ..*self
        }
    }
}

impl Default for ToolContext {
    fn default() -> Self {
        Self::new(None, None, Id::random(), DEFAULT_TIMEOUT)
    }
}

// Trusted values may be secrets, so they are left out.
impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext")
            .field("run_id", &self.run_id())
            .field("call_id", &self.call_id())
            .finish_non_exhaustive()
    }
}
