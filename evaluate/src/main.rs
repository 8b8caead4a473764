//! Runs cases in BFCL's format on a model, and scores its calls. See `docs/leaderboard.md`.

mod cases;
mod lines;
mod report;
mod results;
mod score;
#[cfg(test)]
mod tests;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use agent_core::model::Model;
use agent_core::provider::IntoModel;
use anyhow::Context;
use clap::Parser;

use self::report::Report;
use self::results::{Results, Setup};

/// Scores a model's calls: as it sent them, after coercion, and after one retry of what was refused.
#[derive(Parser)]
struct Options {
    /// The cases, one JSON object a line.
    cases: PathBuf,
    /// Where each case's result is appended. Cases that it already has are not run again.
    #[arg(long, value_name = "FILE")]
    results: PathBuf,
    /// A model string. The default is AGENT_MODEL, or else `local`.
    #[arg(long, default_value_t = default_model(), hide_default_value = true)]
    model: String,
    /// How many cases to draw. A larger sample with the same seed starts with the smaller one.
    #[arg(long, default_value_t = 150, value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    /// Decides which cases are drawn.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The most output tokens of one reply.
    #[arg(long, default_value_t = 384, value_parser = clap::value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// Takes the first replies from these earlier results, so that only the retries are asked for.
    #[arg(long, value_name = "FILE")]
    first_replies: Option<PathBuf>,
}

fn default_model() -> String {
    std::env::var("AGENT_MODEL").ok().filter(|model| !model.is_empty()).unwrap_or_else(|| "local".into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    let report = async { evaluate(&options, options.model.as_str().into_model()?).await };
    match report.await {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn evaluate(options: &Options, model: Arc<dyn Model>) -> anyhow::Result<Report> {
    let mut cases = cases::read(&options.cases)?;
    fastrand::Rng::with_seed(options.seed).shuffle(&mut cases);
    cases.truncate(options.sample as usize);

    let setup = Setup { model: options.model.clone(), max_tokens: options.max_tokens };
    let earlier = options.first_replies.as_ref().map(|path| results::read(path, &setup)).transpose()?;
    let mut results = Results::open(&options.results, setup)?;
    let mut report = Report::default();
    for (case, number) in cases.iter().zip(1..) {
        if !results.outcomes.contains_key(&case.id) {
            let saved = earlier.as_ref().and_then(|earlier| earlier.get(&case.id));
            let outcome = trial::run(case, &model, options.max_tokens, saved.map(|saved| &saved.first.reply));
            let outcome = outcome.await.with_context(|| format!("stopped at the case {:?}", case.id))?;
            eprintln!("{number}/{} {:?}: {}", cases.len(), case.id, outcome.summary());
            results.append(&case.id, outcome)?;
        }
        report.add(&results.outcomes[&case.id]);
    }
    Ok(report)
}
