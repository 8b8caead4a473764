//! The memory of many runs at once. Each contender has a process to itself, since memory is seldom given back.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bench_ours as ours;
use bench_work::script::{Say, Script};
use tokio::task::JoinSet;

use crate::race::{heading, rounded, row};

pub const OUR_ROLE: &str = "crowd-agent-core";
#[cfg(feature = "peers")]
pub const RIG_ROLE: &str = "crowd-rig";

const RUNS: usize = 10_000;
const SCRIPT: Script = Script { latency: Duration::from_millis(50), ..Script::USUAL };

pub fn table() {
    let ours = peaks_of(OUR_ROLE);
    #[cfg(feature = "peers")]
    let rig = Some(peaks_of(RIG_ROLE)[0]);
    #[cfg(not(feature = "peers"))]
    let rig = None::<f64>;
    let first = ours[0];
    let last = ours[ours.len() - 1];
    heading(&["10,000 runs at once", "agent-core", "after 10 rounds", "rig", "ratio"]);
    let figures = [Some(first), Some(last), rig, rig.map(|rig| first / rig)];
    row("KiB a run", figures.map(|figure| figure.map_or("-".into(), rounded)));
}

fn peaks_of(role: &str) -> Vec<f64> {
    let output = crate::ourselves_as(role).stderr(Stdio::inherit()).output().expect("the process starts");
    assert!(output.status.success(), "{role} failed");
    String::from_utf8_lossy(&output.stdout).lines().map(|line| line.parse().expect("a number")).collect()
}

pub async fn ours() {
    let agent = Arc::new(ours::scripted_agent(SCRIPT));
    let run = |agent: Arc<_>| async move { ours::run(&agent).await };
    print_peaks(10, || run(agent.clone())).await;
}

#[cfg(feature = "peers")]
pub async fn rig() {
    let agent = Arc::new(bench_peers::rig_runs::scripted_agent(SCRIPT));
    let run = |agent: Arc<_>| async move { bench_peers::rig_runs::run(&agent).await };
    print_peaks(1, || run(agent.clone())).await;
}

/// After each round, how far the process's peak has risen, in KiB a run.
async fn print_peaks<F: Future<Output = String> + Send + 'static>(rounds: usize, run: impl Fn() -> F) {
    let Say::Answer(expected) = SCRIPT.after(SCRIPT.cycles - 1) else { panic!("the script has no end") };
    assert_eq!(run().await, expected);
    let before = peak_kib();
    for _ in 0..rounds {
        let outputs = (0..RUNS).map(|_| run()).collect::<JoinSet<_>>().join_all().await;
        assert_eq!(outputs.iter().filter(|output| **output == expected).count(), RUNS);
        println!("{}", (peak_kib() - before) / RUNS as f64);
    }
}

fn peak_kib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this part needs Linux");
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    peak.expect("the status has the peak")
}
