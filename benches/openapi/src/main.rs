//! Loads OpenAPI documents beside FastMCP, each time in a new process, or all those of a folder.

#[path = "../../../agent-tools/tests/openapi/survey.rs"]
mod survey;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use agent_tools::openapi::OpenApi;

const ROUNDS: usize = 3;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        [_, "load", document] => load(document),
        [this, "compare", python, script, documents @ ..] => {
            println!(
                "| Document | Tools | agent-tools (ms) | FastMCP (ms) | Times as quick | Memory (MB) | FastMCP's (MB) |"
            );
            println!("|---|---|---|---|---|---|---|");
            documents.iter().for_each(|document| compare([[this, "load"], [python, script]], document));
        }
        [_, "directory", folder] => directory(Path::new(folder)),
        _ => panic!("give `load DOCUMENT`, `compare PYTHON SCRIPT DOCUMENT..` or `directory FOLDER`"),
    }
}

/// Prints the tools, the seconds and the peak memory in KiB, as the script for FastMCP does.
fn load(document: &str) {
    let began = Instant::now();
    let catalog = OpenApi::load(document).unwrap().base_url("http://127.0.0.1:9").catalog().unwrap();
    let tools = catalog.specs().count();
    let seconds = began.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{tools} {seconds} {}", peak.trim_end_matches("kB").trim());
}

fn compare(commands: [[&str; 2]; 2], document: &str) {
    let rounds = [(); ROUNDS].map(|()| commands.map(|command| measured(command, document)));
    let [ours, theirs] = [0, 1].map(|side| {
        [0, 1, 2].map(|figure| {
            let mut values = rounds.map(|round| round[side][figure]);
            values.sort_by(f64::total_cmp);
            values[ROUNDS / 2]
        })
    });
    assert_eq!(ours[0], theirs[0], "the two have made different numbers of tools");
    println!(
        "| {} | {} | {:.0} | {:.0} | {:.0} | {:.0} | {:.0} |",
        Path::new(document).file_name().unwrap().display(),
        ours[0],
        ours[1] * 1e3,
        theirs[1] * 1e3,
        theirs[1] / ours[1],
        ours[2] * 1024e-6,
        theirs[2] * 1024e-6
    );
}

fn measured([program, argument]: [&str; 2], document: &str) -> [f64; 3] {
    let output = Command::new(program).args([argument, document]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    printed.split_whitespace().map(|figure| figure.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
}

fn directory(folder: &Path) {
    let documents = survey::documents(folder);
    let mut served = 0;
    for document in &documents {
        let (count, faults) = survey::survey(document);
        served += count;
        faults.iter().for_each(|fault| eprintln!("{fault}"));
    }
    println!(
        "{served} operations of {} documents load, and can be declared in every dialect.",
        documents.len()
    );
}
