//! What an evaluation found.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::baseline::{Baseline, Comparison, ReportVersion, Tally};
use super::score::{Call, Confusion};
use super::share::Share;
use super::trial::Trial;
use crate::model::Usage;
use crate::version::is_default;

/// What an [`Evaluation`](super::Evaluation) found. It displays as text that is safe to print, and serialises
/// as the JSON of `eval --json`.
#[derive(Clone, Debug, Serialize)]
#[must_use = "a report can say that cases have failed"]
pub struct Report {
    version: ReportVersion,
    pub(super) model: String,
    #[serde(flatten)]
    pub(super) tally: Tally,
    /// The runs that were asked for, of which an evaluation that stopped has scored fewer.
    pub(super) total: usize,
    interval: (f64, f64),
    pub(super) usage: Usage,
    pub(super) skipped_writes: usize,
    /// A case can pass although its calls failed, which the reader has to know.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) failed_calls: usize,
    /// The runs that an interrupted evaluation had scored already.
    pub(super) resumed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    pub(super) confusions: Vec<ConfusionCount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) baseline: Option<Comparison>,
    pub(super) cases: Vec<CaseReport>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct CaseReport {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) tally: Tally,
    pub(super) failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Failure {
    pub(super) faults: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) answer: String,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ConfusionCount {
    #[serde(flatten)]
    pub(super) confusion: Confusion,
    pub(super) count: usize,
}

/// A report in the making. It keeps only the runs that failed.
pub(super) struct Scoreboard {
    pub(super) report: Report,
    confusions: BTreeMap<Confusion, usize>,
}

impl Scoreboard {
    pub(super) fn new(model: &str, names: Vec<String>, repeats: usize) -> Self {
        let tally = Tally { passed: 0, failed: 0 };
        let report = Report {
            version: ReportVersion::default(),
            model: model.to_owned(),
            tally,
            total: names.len() * repeats,
            interval: (0.0, 1.0),
            usage: Usage::default(),
            skipped_writes: 0,
            failed_calls: 0,
            resumed: 0,
            error: None,
            confusions: Vec::new(),
            baseline: None,
            cases: names.into_iter().map(|name| CaseReport { name, tally, failures: Vec::new() }).collect(),
        };
        Self { report, confusions: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, case: usize, trial: Trial) {
        let Trial { faults, calls, answer, usage, confusions, skipped_writes, failed_calls } = trial;
        let report = &mut self.report;
        let case = &mut report.cases[case];
        for tally in [&mut report.tally, &mut case.tally] {
            tally.passed += usize::from(faults.is_empty());
            tally.failed += usize::from(!faults.is_empty());
        }
        if !faults.is_empty() {
            case.failures.push(Failure { faults, calls, answer });
        }
        report.usage += usage;
        report.skipped_writes += skipped_writes;
        report.failed_calls += failed_calls;
        for confusion in confusions {
            *self.confusions.entry(confusion).or_default() += 1;
        }
    }

    pub(super) fn finish(self, baseline: Option<Baseline>) -> Report {
        let mut report = self.report;
        report.interval = report.share().interval();
        report.confusions = self
            .confusions
            .into_iter()
            .map(|(confusion, count)| ConfusionCount { confusion, count })
            .collect();
        report.confusions.sort_by_key(|confusion| Reverse(confusion.count));
        let cases = report.cases.iter().map(|case| (&*case.name, case.tally));
        report.baseline = baseline.map(|baseline| baseline.compare(cases));
        report
    }
}

impl Report {
    /// The runs that passed, of those that were scored. Its interval counts each case once, however often it ran.
    pub fn share(&self) -> Share {
        self.tally.share().over_cases(self.cases.iter().filter(|case| case.tally.scored() > 0).count())
    }

    /// Whether every run of every case passed.
    pub fn has_passed(&self) -> bool {
        self.tally.passed == self.total && self.error.is_none()
    }

    /// What kept some runs from being scored, or the report from being saved.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// The tokens of all scored runs, and their cost if that is known.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Fails a test unless every run passed.
    ///
    /// # Panics
    ///
    /// If a run failed or was not scored. The message is the report.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.has_passed(), "{self}");
    }

    /// Fails a test unless this `fraction` of the runs passed, as in `0.9`. That suits a model that is not always right.
    ///
    /// # Panics
    ///
    /// If fewer passed, or a run was not scored. The message is the report.
    #[track_caller]
    pub fn assert_at_least(&self, fraction: f64) {
        let is_enough = self.error.is_none() && self.share().fraction() >= fraction;
        assert!(is_enough, "every run had to be scored, and {:.1}% had to pass:\n{self}", 100.0 * fraction);
    }
}
