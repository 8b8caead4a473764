//! A report for a person to read. The figures come last, where a terminal leaves them in view.

use std::fmt::{self, Display, Formatter};

use agent_text::terminal::one_line;

use super::baseline::{Change, Comparison};
use super::report::{CaseReport, ConfusionCount, Report};
use super::score::Call;
use crate::model::Usage;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|case| write_failures(f, case))?;
        write_confusions(f, &self.confusions)?;
        self.baseline.iter().try_for_each(|comparison| write_comparison(f, comparison))?;

        let share = self.share();
        if share.total() < self.total {
            writeln!(f, "UNFINISHED: {} of {} runs were not scored", self.total - share.total(), self.total)?;
        }
        self.error.iter().try_for_each(|error| writeln!(f, "error   {}", one_line(error, 1000)))?;
        let (low, high) = share.interval();
        writeln!(f, "model   {}", name(&self.model))?;
        writeln!(f, "passed  {share}, 95% interval {:.1}% to {:.1}%", 100.0 * low, 100.0 * high)?;
        writeln!(f, "tokens  {}", tokens(self.usage))?;
        write!(f, "cost    {}", cost(self.usage))?;
        if self.skipped_writes > 0 {
            write!(f, "\nwrites  {} not run, and answered as done", self.skipped_writes)?;
        }
        if self.failed_calls > 0 {
            write!(f, "\ncalls   {} ran and failed, which does not itself fail a case", self.failed_calls)?;
        }
        if self.resumed > 0 {
            write!(f, "\nresumed {} of {} runs from an interrupted evaluation", self.resumed, self.total)?;
        }
        Ok(())
    }
}

fn write_failures(f: &mut Formatter<'_>, case: &CaseReport) -> fmt::Result {
    let Some(first) = case.failures.first() else { return Ok(()) };
    writeln!(f, "FAILED {} of {}: {}", case.tally.failed, case.tally.scored(), name(&case.name))?;
    let mut faults: Vec<&String> = case.failures.iter().flat_map(|failure| &failure.faults).collect();
    faults.sort();
    faults.dedup();
    for fault in faults {
        writeln!(f, "  - {}", one_line(fault, 1000))?;
    }
    if !first.calls.is_empty() {
        let calls: Vec<String> = first.calls.iter().map(Call::shown).collect();
        writeln!(f, "  It called: {}", one_line(&calls.join(", "), 1000))?;
    }
    if !first.answer.is_empty() {
        writeln!(f, "  It answered: {}", one_line(&first.answer, 200))?;
    }
    writeln!(f)
}

fn write_confusions(f: &mut Formatter<'_>, confusions: &[ConfusionCount]) -> fmt::Result {
    if confusions.is_empty() {
        return Ok(());
    }
    writeln!(f, "Confused tools")?;
    for ConfusionCount { confusion, count } in confusions {
        let called = confusion.called.as_deref().unwrap_or("nothing");
        writeln!(f, "  {count} x expected {}, called {}", name(&confusion.expected), name(called))?;
    }
    writeln!(f)
}

fn write_comparison(f: &mut Formatter<'_>, comparison: &Comparison) -> fmt::Result {
    let Comparison { model, tally, usage, worse, better, added, removed } = comparison;
    writeln!(f, "Against the baseline, in which {} passed {}", name(model), tally.share())?;
    writeln!(f, "  Its tokens were {}, and its cost {}.", tokens(*usage), cost(*usage))?;
    for (word, changes) in [("worse", worse), ("better", better)] {
        for change in changes {
            let Change { name: case, before, now } = change;
            writeln!(f, "  {word}, from {} to {}: {}", before.share(), now.share(), name(case))?;
        }
    }
    for (word, cases) in [("added", added), ("removed", removed)] {
        cases.iter().try_for_each(|case| writeln!(f, "  {word}: {}", name(case)))?;
    }
    if worse.is_empty() && better.is_empty() {
        writeln!(f, "  No case has become worse or better.")?;
    }
    writeln!(f)
}

fn name(text: &str) -> impl Display {
    one_line(text, 100)
}

fn tokens(usage: Usage) -> String {
    format!("{} in, {} out", usage.input_tokens, usage.output_tokens)
}

fn cost(usage: Usage) -> String {
    usage.cost.map_or_else(|| "unknown".into(), |cost| cost.to_string())
}
