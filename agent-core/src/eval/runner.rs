//! Runs the cases that are still to be scored, a few at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::baseline::Baseline;
use super::case::Case;
use super::error::EvalError;
use super::progress::Progress;
use super::report::{Report, Scoreboard};
use super::share::Share;
use super::stand_in::{Allowed, StandIn, Watch};
use super::tools::Tools;
use super::trial::{Trial, Unscored, run_trial};
use crate::agent::{Agent, Run};
use crate::files;
use crate::id::digest;
use crate::tool::{Cancel, Values};

const DEFAULT_CONCURRENCY: usize = 4;
/// For both the repeats and the concurrency.
const LARGEST_NUMBER: usize = 1000;
const MOST_RUNS: usize = 1_000_000;
/// Each has had its retries, so by then the provider is taken to be down.
const MOST_OUTAGES_IN_A_ROW: usize = 3;

pub(super) struct Runner {
    agent: Agent,
    tools: Arc<Tools>,
    cases: Vec<Arc<Case>>,
    pub(super) repeats: usize,
    pub(super) concurrency: usize,
    pub(super) allowed: Allowed,
    pub(super) values: Values,
    pub(super) system: Vec<String>,
    pub(super) baseline: Option<PathBuf>,
    pub(super) saved_in: Option<PathBuf>,
    pub(super) progress_beside: Option<PathBuf>,
    pub(super) cancel: Cancel,
    pub(super) listener: Arc<dyn Fn(Share, usize) + Send + Sync>,
}

/// A run that is to be made.
struct Job {
    case: usize,
    /// Changes with the case, so that an edited case is run again.
    key: String,
}

impl Runner {
    pub(super) fn new(agent: &Agent, tools: Tools, cases: Vec<Case>) -> Self {
        Self {
            agent: agent.clone(),
            tools: Arc::new(tools),
            cases: cases.into_iter().map(Arc::new).collect(),
            repeats: 1,
            concurrency: DEFAULT_CONCURRENCY,
            allowed: Allowed::default(),
            values: Values::new(),
            system: Vec::new(),
            baseline: None,
            saved_in: None,
            progress_beside: None,
            cancel: Cancel::new(),
            listener: Arc::new(|_, _| {}),
        }
    }

    pub(super) async fn run(mut self) -> Result<Report, EvalError> {
        self.check()?;
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        self.agent = self.agent.to_builder().hook(StandIn).build().map_err(EvalError::new)?;

        let names = self.names();
        let mut jobs = self.jobs(&names);
        let mut board = Scoreboard::new(self.agent.model_name(), names, self.repeats);
        let mut progress = self.open_progress();
        jobs.retain(|job| {
            let Some(trial) = progress.as_mut().and_then(|progress| progress.take(&job.key)) else {
                return true;
            };
            board.add(job.case, trial);
            board.report.resumed += 1;
            false
        });
        board.report.error = self.work_through(&jobs, &mut board, &mut progress).await;

        let mut report = board.finish(baseline);
        if report.error.is_none() {
            report.error = self.saved_in.as_deref().and_then(|path| save(&report, path).err());
        }
        if let Some(progress) = progress.filter(|_| report.error.is_none() || report.tally.scored() == 0) {
            // A file that stayed would have the next evaluation repeat this one's results.
            let kept =
                progress.discard().err().map(|error| format!("cannot remove the progress file: {error}"));
            report.error = report.error.or(kept);
        }
        Ok(report)
    }

    fn check(&self) -> Result<(), EvalError> {
        for (what, number) in [("number of repeats", self.repeats), ("concurrency", self.concurrency)] {
            if !(1..=LARGEST_NUMBER).contains(&number) {
                return Err(EvalError::new(format!("the {what} has to be from 1 to {LARGEST_NUMBER}")));
            }
        }
        if self.cases.len() * self.repeats > MOST_RUNS {
            return Err(EvalError::new(format!("an evaluation can make at most {MOST_RUNS} runs")));
        }
        self.allowed.tools.iter().try_for_each(|name| self.tools.check_name(name)).map_err(EvalError::new)?;
        match self.saved_in.as_deref().filter(|path| path.metadata().is_ok_and(|file| file.len() > 0)) {
            Some(path) => Baseline::read(path)
                .map(drop)
                .map_err(|error| EvalError::new(format!("{error}. Save the report in another file"))),
            None => Ok(()),
        }
    }

    /// Cases that have one prompt and no ids are told apart by a number.
    fn names(&self) -> Vec<String> {
        let mut counts = HashMap::<&str, usize>::new();
        let names = self.cases.iter().map(|case| {
            let name = case.id.as_deref().unwrap_or(&case.prompt);
            let count = counts.entry(name).or_default();
            *count += 1;
            if *count == 1 { name.to_owned() } else { format!("{name} #{count}") }
        });
        names.collect()
    }

    /// The repeats of a case are next to one another, where they can share a provider's prompt cache.
    fn jobs(&self, names: &[String]) -> Vec<Job> {
        let each_repeat = |(position, (case, name)): (usize, (&Arc<Case>, &String))| {
            let content = digest(&serde_json::to_string(&(name, case)).unwrap_or_default(), 12);
            (0..self.repeats).map(move |repeat| Job { case: position, key: format!("{content}/{repeat}") })
        };
        self.cases.iter().zip(names).enumerate().flat_map(each_repeat).collect()
    }

    /// The cases may be in a folder that cannot be written to, which is no reason not to run them.
    fn open_progress(&self) -> Option<Progress> {
        let agent = &self.agent;
        let setup = (agent.model_name(), agent.system(), &self.system, &self.allowed, self.values.owner());
        Progress::open(self.progress_beside.as_deref()?, &format!("{setup:?}"), &self.tools.declarations())
            .inspect_err(|error| tracing::warn!(%error, "this evaluation cannot be resumed"))
            .ok()
    }

    /// Gives the reason, if some of the jobs were not scored.
    async fn work_through(
        &self,
        jobs: &[Job],
        board: &mut Scoreboard,
        progress: &mut Option<Progress>,
    ) -> Option<String> {
        let mut waiting = jobs.iter();
        let mut running = FuturesUnordered::new();
        let mut outages = 0;
        let mut has_stopped = false;
        let mut error = None;
        loop {
            (self.listener)(board.report.tally.share(), board.report.total);
            // After a stop, the runs under way are still waited for, since they have been paid for.
            let room = if has_stopped { 0 } else { self.concurrency - running.len() };
            for job in waiting.by_ref().take(room) {
                running.push(self.attempt(job));
            }
            let Some((job, outcome)) = running.next().await else { return error };
            match outcome {
                Ok(trial) => {
                    if let Some(Err(error)) =
                        progress.as_mut().map(|progress| progress.keep(&job.key, &trial))
                    {
                        tracing::warn!(%error, "a run could not be kept for resuming");
                    }
                    board.add(job.case, trial);
                    outages = 0;
                }
                Err(Unscored::Outage(cause)) => {
                    outages += 1;
                    has_stopped |= outages == MOST_OUTAGES_IN_A_ROW;
                    error.get_or_insert_with(|| cause.to_string());
                }
                Err(Unscored::Fatal(cause)) => {
                    has_stopped = true;
                    error = Some(cause.to_string());
                }
                Err(Unscored::Cancelled) => {
                    has_stopped = true;
                    error.get_or_insert_with(|| "the evaluation was cancelled".into());
                }
            }
        }
    }

    async fn attempt<'a>(&self, job: &'a Job) -> (&'a Job, Result<Trial, Unscored>) {
        let case = &self.cases[job.case];
        let run = self.agent.run(&case.prompt).with_values(&self.values).cancel_on(&self.cancel);
        let run = self.system.iter().fold(run, Run::system);
        let watch = Watch::new(case.clone(), self.tools.clone(), self.allowed.clone());
        (job, run_trial(run, Arc::new(watch)).await)
    }
}

fn save(report: &Report, path: &Path) -> Result<(), String> {
    let json = serde_json::to_string_pretty(report).map_err(|error| error.to_string())?;
    files::replace(path, &(json + "\n")).map_err(|error| format!("cannot save {}: {error}", path.display()))
}
