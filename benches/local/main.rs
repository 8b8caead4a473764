//! `local` beside llama.cpp, in interleaved rounds. `benches/parts/local` starts the server and runs this.

use std::process::Command;
use std::time::Instant;

use agent_core::Agent;
use agent_core::model::{Settings, Usage};
use anyhow::{Result, ensure};

const MODELS: [&str; 2] = ["local", "openai-chat/granite"];
const ROUNDS: usize = 5;
const WRITTEN: u32 = 64;
/// Each with whether more is better.
const MEASURES: [(&str, bool); 3] = [
    ("Prompt tokens a second", true),
    ("Generated tokens a second", true),
    ("The `currency` run, in seconds", false),
];

#[tokio::main]
async fn main() -> Result<()> {
    for model in MODELS {
        ask(model, "Hello.", 1).await?;
    }
    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        let (ours, our_output) = measure(MODELS[0], round).await?;
        let (theirs, their_output) = measure(MODELS[1], round).await?;
        ensure!(our_output == their_output, "the outputs differ:\n{our_output}\n\n{their_output}");
        rounds.push([ours, theirs]);
    }
    println!("| Work | `local` | llama.cpp | Our speed as a multiple of theirs |\n|---|---|---|---|");
    for (index, (name, more_is_better)) in MEASURES.into_iter().enumerate() {
        let pairs = || rounds.iter().map(|[ours, theirs]| (ours[index], theirs[index]));
        let ratios = pairs().map(|(ours, theirs)| if more_is_better { ours / theirs } else { theirs / ours });
        let [ours, theirs] = [spread(pairs().map(|pair| pair.0), 1), spread(pairs().map(|pair| pair.1), 1)];
        println!("| {name} | {ours} | {theirs} | {} |", spread(ratios, 2));
    }
    Ok(())
}

/// The [`MEASURES`], and all that the model wrote.
async fn measure(model: &str, round: usize) -> Result<([f64; 3], String)> {
    // Its first word is new, so that no cache has it. Copying leaves no near tie for 8 bits to tip.
    let log: String =
        (1..=40).map(|berth| format!("The ship at berth {berth} has sailed for Oslo.\n")).collect();
    let prompt = format!("{round}. Here is a log:\n{log}\nCopy the whole log, word for word.");
    let (reading, read, _) = ask(model, &prompt, 1).await?;
    let (writing, written, text) = ask(model, &prompt, WRITTEN).await?;
    ensure!(read.cached_tokens < 40, "{model} did not read the prompt: {read:?}");
    ensure!(written.cached_tokens + 1 == written.input_tokens, "{model} read the prompt again: {written:?}");
    ensure!(written.output_tokens == u64::from(WRITTEN), "{model} stopped early: {text}");

    let began = Instant::now();
    let run = Command::new(std::env::current_exe()?.with_file_name("currency"))
        .env("AGENT_MODEL", model)
        .output()?;
    let whole_run = began.elapsed().as_secs_f64();
    let printed = String::from_utf8(run.stdout)?;
    ensure!(run.status.success() && printed.contains("37375"), "currency failed on {model}: {printed}");
    // Only the calls: at 8 bits the closing sentence is worded otherwise. A grammar can change their spacing.
    let calls = printed.split("\n\n").take(1).flat_map(str::split_whitespace).collect::<String>();

    let rates = [(read.input_tokens - read.cached_tokens) as f64 / reading, f64::from(WRITTEN) / writing];
    Ok(([rates[0], rates[1], whole_run], format!("{} tokens\n{text}\n{calls}", read.input_tokens)))
}

/// The seconds that a reply took, its usage and its text.
async fn ask(model: &str, prompt: &str, max_tokens: u32) -> Result<(f64, Usage, String)> {
    let agent = Agent::builder(model).settings(Settings::new().max_tokens(max_tokens)).build()?;
    let began = Instant::now();
    let result = agent.run(prompt).await?;
    Ok((began.elapsed().as_secs_f64(), result.metrics.usage, result.output))
}

/// The median, then the least and the most.
fn spread(values: impl Iterator<Item = f64>, digits: usize) -> String {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    format!("{:.digits$} ({:.digits$} to {:.digits$})", values[ROUNDS / 2], values[0], values[ROUNDS - 1])
}
