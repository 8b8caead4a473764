//! `bench-local CURRENCY WEIGHTS SERVER..`: `local` beside builds of llama.cpp, in interleaved rounds.
//! `benches/parts/local` builds them and runs this.

mod baseline;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use agent_core::Agent;
use agent_core::model::{Model, Settings, Usage};
use agent_core::provider::{HttpModel, IntoModel};
use anyhow::{Result, bail, ensure};

use self::baseline::Baseline;

const SERVED_MODEL: &str = "openai-chat/granite";
const ROUNDS: usize = 5;
const WRITTEN: u32 = 64;
/// Each with whether more is better.
const MEASURES: [(&str, bool); 3] = [
    ("Prompt tokens a second", true),
    ("Generated tokens a second", true),
    ("The `currency` run (s)", false),
];

struct Contender {
    name: String,
    model: Arc<dyn Model>,
    /// What makes `currency` use the same model.
    variables: Vec<(&'static str, String)>,
    /// For each of the [`MEASURES`], its value in each round.
    measured: [Vec<f64>; 3],
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [currency, weights, servers @ ..] = &arguments[..] else { bail!("name CURRENCY WEIGHTS SERVER..") };
    ensure!(!servers.is_empty(), "name at least one llama-server");
    let baselines =
        servers.iter().map(|server| Baseline::start(server, weights)).collect::<Result<Vec<_>>>()?;
    let mut ours = Contender::local()?;
    let mut theirs = baselines.iter().map(Contender::served).collect::<Result<Vec<_>>>()?;

    for contender in theirs.iter().chain([&ours]) {
        contender.ask("Hello.", 1).await?;
    }
    for round in 0..ROUNDS {
        let expected = ours.measure(round, currency).await?;
        for contender in &mut theirs {
            let output = contender.measure(round, currency).await?;
            ensure!(output == expected, "{} wrote\n{output}\n\nand we wrote\n{expected}", contender.name);
        }
    }
    print_table(&ours, &theirs);
    Ok(())
}

impl Contender {
    fn local() -> Result<Self> {
        Ok(Self {
            name: "`local`".into(),
            model: "local".into_model()?,
            variables: vec![("AGENT_MODEL", "local".into())],
            measured: Default::default(),
        })
    }

    fn served(baseline: &Baseline) -> Result<Self> {
        let model = HttpModel::builder(SERVED_MODEL).base_url(&baseline.url).api_key("none").build()?;
        Ok(Self {
            name: format!("llama.cpp, {}", baseline.name),
            model: Arc::new(model),
            variables: vec![
                ("AGENT_MODEL", SERVED_MODEL.into()),
                ("OPENAI_BASE_URL", baseline.url.clone()),
                ("OPENAI_API_KEY", "none".into()),
            ],
            measured: Default::default(),
        })
    }

    /// Takes the [`MEASURES`] once, and gives all that the model wrote.
    async fn measure(&mut self, round: usize, currency: &Path) -> Result<String> {
        let name = &self.name;
        // Its first word is new, so that no cache has it. Copying leaves few near ties for 8 bits to tip.
        let log: String =
            (1..=40).map(|berth| format!("The ship at berth {berth} has sailed for Oslo.\n")).collect();
        let prompt = format!("{round}. Here is a log:\n{log}\nCopy the whole log, word for word.");
        let (reading, read, _) = self.ask(&prompt, 1).await?;
        let (writing, written, text) = self.ask(&prompt, WRITTEN).await?;
        ensure!(read.cached_tokens < 40, "{name} did not read the prompt: {read:?}");
        ensure!(
            written.cached_tokens + 1 == written.input_tokens,
            "{name} read the prompt again: {written:?}"
        );
        ensure!(written.output_tokens == u64::from(WRITTEN), "{name} stopped early: {text}");

        let began = Instant::now();
        let run = Command::new(currency).envs(self.variables.clone()).output()?;
        let whole_run = began.elapsed().as_secs_f64();
        let printed = String::from_utf8(run.stdout)?;
        ensure!(run.status.success() && printed.contains("37375"), "currency failed on {name}: {printed}");
        // Only the calls: at 8 bits the closing sentence is worded otherwise. A grammar can change their spacing.
        let calls = printed.split("\n\n").take(1).flat_map(str::split_whitespace).collect::<String>();

        self.measured[0].push((read.input_tokens - read.cached_tokens) as f64 / reading);
        self.measured[1].push(f64::from(WRITTEN) / writing);
        self.measured[2].push(whole_run);
        // Whether a line break or a space follows a sentence is one such tie, and as much work either way.
        let words = text.replace('\n', " ");
        Ok(format!("{} tokens\n{words}\n{calls}", read.input_tokens))
    }

    /// The seconds that a reply took, its usage and its text.
    async fn ask(&self, prompt: &str, max_tokens: u32) -> Result<(f64, Usage, String)> {
        let settings = Settings::new().max_tokens(max_tokens);
        let agent = Agent::builder(self.model.clone()).settings(settings).build()?;
        let began = Instant::now();
        let result = agent.run(prompt).await?;
        Ok((began.elapsed().as_secs_f64(), result.metrics.usage, result.output))
    }
}

/// Each row compares us with the build that is fastest at that work.
fn print_table(ours: &Contender, theirs: &[Contender]) {
    let all = || [ours].into_iter().chain(theirs);
    let names: String = all().map(|contender| format!(" {} |", contender.name)).collect();
    println!("| |{names} Our speed over the fastest |\n|---|{}---|", "---|".repeat(all().count()));
    for (index, (work, more_is_better)) in MEASURES.into_iter().enumerate() {
        let speed = |value: f64| if more_is_better { value } else { 1.0 / value };
        let rivals = theirs.iter().map(|contender| &contender.measured[index]);
        let Some(fastest) = rivals.max_by(|a, b| speed(median(a)).total_cmp(&speed(median(b)))) else {
            return;
        };
        let rounds = ours.measured[index].iter().zip(fastest);
        let ratios: Vec<_> = rounds.map(|(ours, theirs)| speed(*ours) / speed(*theirs)).collect();
        let cells: String = all().map(|it| format!(" {} |", spread(&it.measured[index], 1))).collect();
        println!("| {work} |{cells} {} |", spread(&ratios, 2));
    }
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values
}

fn median(values: &[f64]) -> f64 {
    sorted(values)[ROUNDS / 2]
}

/// The median, then the least and the most.
fn spread(values: &[f64], digits: usize) -> String {
    let values = sorted(values);
    format!("{:.digits$} ({:.digits$}–{:.digits$})", median(&values), values[0], values[ROUNDS - 1])
}
