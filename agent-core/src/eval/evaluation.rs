//! An evaluation, as the host sets it up.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::case::Case;
use super::checking::checked;
use super::error::EvalError;
use super::file::read_cases;
use super::report::Report;
use super::runner::Runner;
use super::share::Share;
use super::tools::Tools;
use crate::agent::Agent;
use crate::tool::{Cancel, Values};
use crate::{BoxFuture, blocking};

/// Cases that have been checked against an agent's tools. Add what they need, then await it or
/// [`wait`](Self::wait) for its [`Report`].
///
/// ```no_run
/// use agent_core::Agent;
/// use agent_core::eval::Evaluation;
///
/// # let catalog = agent_core::Catalog::new();
/// let agent = Agent::builder("openai/gpt-6-luna").tools(catalog).build()?;
/// let report = Evaluation::from_file(&agent, "tests/cases.jsonl")?.repeat(5).wait()?;
/// report.assert_at_least(0.9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// Awaiting it fails before the first request if a number is out of range, an allowed tool does not exist, the
/// baseline is not a report, or saving would overwrite a file that is not one. What goes wrong later is in
/// [`Report::error`], so that the runs that were scored are not lost.
#[must_use = "an evaluation does nothing until it is awaited"]
pub struct Evaluation {
    runner: Runner,
    file: Option<PathBuf>,
}

impl Evaluation {
    /// Takes cases that were made in code.
    ///
    /// # Errors
    ///
    /// If there are none, or a case has an empty prompt, repeats an id, contradicts itself, or names a tool, a
    /// parameter or a value that the agent's tools do not take. Each fault says which case, counted from 1.
    pub fn new(agent: &Agent, cases: impl IntoIterator<Item = Case>) -> Result<Self, EvalError> {
        let tools = Tools::of(agent);
        let found = cases.into_iter().zip(1..).map(|(case, number)| (format!("case {number}"), Ok(case)));
        let cases = checked(&tools, found).map_err(EvalError::new)?;
        if cases.is_empty() {
            return Err(EvalError::new("there are no cases"));
        }
        Ok(Self { runner: Runner::new(agent, tools, cases), file: None })
    }

    /// Reads a file that has one case on each line, as JSON.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new) does, with the line of each fault. Also if the file cannot be read, is not
    /// UTF-8 or is over 64 MiB, or a line is not a case.
    pub fn from_file(agent: &Agent, path: impl AsRef<Path>) -> Result<Self, EvalError> {
        let tools = Tools::of(agent);
        let cases = read_cases(path.as_ref(), &tools)?;
        Ok(Self { runner: Runner::new(agent, tools, cases), file: Some(path.as_ref().into()) })
    }

    /// Runs each case this many times, from 1 to 1,000. The default is 1.
    pub fn repeat(mut self, times: usize) -> Self {
        self.runner.repeats = times;
        self
    }

    /// Has at most this many runs under way at once, from 1 to 1,000. The default is 4.
    pub fn concurrency(mut self, runs: usize) -> Self {
        self.runner.concurrency = runs;
        self
    }

    /// Lets every tool that may write run for real, unless the case gives the call's result.
    pub fn allow_writes(mut self) -> Self {
        self.runner.allowed.all_writes = true;
        self
    }

    /// The same for one tool.
    pub fn allow_tool(mut self, name: impl Into<String>) -> Self {
        self.runner.allowed.tools.insert(name.into());
        self
    }

    /// Approves the calls that run for real and need approval. They are denied otherwise.
    pub fn approve_all(mut self) -> Self {
        self.runner.allowed.approval = true;
        self
    }

    /// Supplies the `#[context]` value of type `T` to every run.
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.runner.values.insert(value);
        self
    }

    /// Supplies several `#[context]` values, and their owner.
    pub fn with_values(mut self, values: &Values) -> Self {
        self.runner.values.extend(values);
        self
    }

    /// Adds a paragraph to the agent's system prompt.
    pub fn system(mut self, paragraph: impl Into<String>) -> Self {
        self.runner.system.push(paragraph.into());
        self
    }

    /// Has the report say what changed since the one that was saved in this file.
    pub fn baseline(mut self, path: impl Into<PathBuf>) -> Self {
        self.runner.baseline = Some(path.into());
        self
    }

    /// Saves the report in this file once every run has been scored, to be a later evaluation's baseline.
    pub fn save(mut self, path: impl Into<PathBuf>) -> Self {
        self.runner.saved_in = Some(path.into());
        self
    }

    /// Keeps each scored run in a file beside the [file of cases](Self::from_file), so that the same program
    /// can go on after an interruption. That file is removed when the last run has been scored. Cases that
    /// were made in code have no such file.
    pub fn resumable(mut self) -> Self {
        self.runner.progress_beside.clone_from(&self.file);
        self
    }

    /// Stops when `cancel` is thrown, with a report of the runs that had been scored.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.runner.cancel = cancel.clone();
        self
    }

    /// Tells `listener` the share that has passed so far and how many runs there are in all, at the start and after each run.
    pub fn on_progress(mut self, listener: impl Fn(Share, usize) + Send + Sync + 'static) -> Self {
        self.runner.listener = Arc::new(listener);
        self
    }

    /// Blocks this thread until the evaluation ends, for tests without an async runtime.
    ///
    /// # Errors
    ///
    /// As [awaiting it](Self#errors) does, and if no runtime can be started.
    pub fn wait(self) -> Result<Report, EvalError> {
        blocking::wait(blocking::runtime().map_err(EvalError::new)?, self.into_future())
    }
}

impl IntoFuture for Evaluation {
    type Output = Result<Report, EvalError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.runner.run())
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluation").field("file", &self.file).finish_non_exhaustive()
    }
}
