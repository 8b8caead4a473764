//! `eval`.

use std::error::Error;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::path::PathBuf;

use agent_core::eval::{Evaluation, Report, Share};
use agent_core::tool::Cancel;
use clap::Args;
use serde_json::json;

use super::Cli;
use super::arguments::AgentOptions;
use super::output::{Diversion, fail, note, put, put_json};
use super::process::{expect_abandoned_calls, interruptible};

/// Goes back to the start of the line, and erases it.
const ERASE_LINE: &str = "\r\u{1b}[K";

#[derive(Args)]
pub(super) struct EvalOptions {
    /// The cases, one JSON object on each line.
    file: PathBuf,
    #[command(flatten)]
    agent: AgentOptions,
    /// How often to run each case.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// How many runs may be under way at once.
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=1000))]
    concurrency: u16,
    /// Let every tool that may write run for real.
    #[arg(long)]
    allow_writes: bool,
    /// Let this tool run for real. It can be given several times.
    #[arg(long, value_name = "NAME")]
    allow_tool: Vec<String>,
    /// Say what has changed since this saved report.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Save the report, to be a later baseline.
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The user on whose behalf the tools are called.
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

impl Cli {
    pub(super) async fn eval(&self, options: &EvalOptions) -> u8 {
        let report = match self.evaluate(options).await {
            Ok(report) => report,
            Err(error) => {
                if options.json {
                    put_json(&json!({ "passed": 0, "total": 0, "error": error.to_string() }));
                }
                return fail(error);
            }
        };
        if options.json {
            put_json(&report);
        } else {
            put(&format!("{report}\n"));
        }
        if let Some(error) = report.error() {
            // At a terminal, the report has just shown it.
            if options.json || !stdout().is_terminal() {
                fail(error);
            }
            if report.share().total() > 0 {
                note("Run the same command again to go on from here.");
            }
        }
        u8::from(!report.has_passed())
    }

    async fn evaluate(&self, options: &EvalOptions) -> Result<Report, Box<dyn Error + Send + Sync>> {
        let values = options.owner.iter().fold(self.values.clone(), |values, owner| values.owned_by(owner));
        let cancel = Cancel::new();
        let mut evaluation = Evaluation::from_file(&self.build_agent(&options.agent)?, &options.file)?
            .repeat(options.repeat.into())
            .concurrency(options.concurrency.into())
            .with_values(&values)
            .cancel_on(&cancel)
            .on_progress(|share, total| draw(&progress_line(share, total)))
            .resumable();
        evaluation = options.agent.system.iter().fold(evaluation, Evaluation::system);
        evaluation = options.allow_tool.iter().fold(evaluation, Evaluation::allow_tool);
        evaluation = options.baseline.iter().fold(evaluation, Evaluation::baseline);
        evaluation = options.save.iter().fold(evaluation, Evaluation::save);
        if options.allow_writes {
            evaluation = evaluation.allow_writes();
        }
        if options.agent.yes {
            evaluation = evaluation.approve_all();
        }
        expect_abandoned_calls();
        let _diversion = Diversion::begin();
        let report = interruptible(&cancel, evaluation).await;
        draw("");
        Ok(report?)
    }
}

fn progress_line(share: Share, total: usize) -> String {
    let failed = share.total() - share.count();
    format!("{} of {total} runs: {} passed, {failed} failed", share.total(), share.count())
}

/// Replaces the line of progress, which only a terminal gets.
fn draw(line: &str) {
    if stderr().is_terminal() {
        // The cursor goes back, so that a warning is written over the line and not joined to it.
        let _ = write!(stderr(), "{ERASE_LINE}{line}\r");
    }
}
