//! Counts the instructions of a call and of a cycle under valgrind, which a busy machine does not disturb.
//!
//! Each count is divided by that of bare serde_json, so that it moves little with the compiler. It fails if a ratio
//! is more than a tenth above `baseline.txt`. `--update` writes that file.

use std::hint::black_box;
use std::process::{Command, ExitCode};

use bench_work::Contender;
use bench_work::calls::Call;
use bench_work::floor::by_hand;
use bench_work::script::Script;

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/baseline.txt");
const MOST_GROWTH: f64 = 1.1;
const REPETITIONS: usize = 1000;

/// Our work, the floor that it is set against, and how many units one repetition of ours has.
const ROWS: [(&str, &str, usize); 3] = [
    ("small-call", "small-floor", 1),
    ("1-kb-call", "1-kb-floor", 1),
    ("cycle", "small-floor", Script::USUAL.cycles),
];

fn contender(work: &str) -> Contender {
    let floor = |call: Call| {
        Contender::new("floor", async move || by_hand(call.tool, black_box(call.arguments)), |text| text)
    };
    match work {
        "small-call" => bench_ours::caller(Call::SCALARS),
        "small-floor" => floor(Call::SCALARS),
        "1-kb-call" => bench_ours::caller(Call::order(1_000)),
        "1-kb-floor" => floor(Call::order(1_000)),
        "cycle" => bench_ours::scripted(Script::USUAL),
        unknown => panic!("there is no work {unknown}"),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [work, times] = &arguments[..] {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.expect("a runtime starts").block_on(contender(work).repeat(times.parse().expect("a count")));
        return ExitCode::SUCCESS;
    }
    let ratios = ROWS.map(|(work, floor, units)| {
        let ours = instructions(work) / units as f64;
        let bare = instructions(floor);
        println!("{work}: {ours:.0} instructions, {:.2} times the {bare:.0} of serde_json", ours / bare);
        (work, ours / bare)
    });
    if arguments == ["--update"] {
        let lines = ratios.map(|(work, ratio)| format!("{work} {ratio:.2}\n"));
        std::fs::write(BASELINE, lines.concat()).expect("the baseline is written");
    }
    let baseline = std::fs::read_to_string(BASELINE).expect("the baseline is there");
    let mut outcome = ExitCode::SUCCESS;
    for (work, ratio) in ratios {
        let known = baseline.lines().find_map(|line| line.strip_prefix(work)?.trim().parse::<f64>().ok());
        let known = known.unwrap_or_else(|| panic!("the baseline lacks {work}"));
        if ratio > known * MOST_GROWTH {
            eprintln!(
                "{work} has risen from {known} to {ratio:.2}. If that is meant, run .ci/checks/instructions --update"
            );
            outcome = ExitCode::FAILURE;
        }
    }
    outcome
}

/// Of one repetition. The difference of two runs leaves out what is done once.
fn instructions(work: &str) -> f64 {
    (total(work, 2 * REPETITIONS) - total(work, REPETITIONS)) / REPETITIONS as f64
}

fn total(work: &str, times: usize) -> f64 {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--callgrind-out-file=/dev/null"]);
    valgrind.arg(std::env::current_exe().expect("the program has a path")).args([work, &times.to_string()]);
    let ran = valgrind.output().expect("valgrind is installed");
    let said = String::from_utf8_lossy(&ran.stderr);
    let count = said.lines().find_map(|line| line.split_once("Collected :")?.1.trim().parse().ok());
    count.filter(|_| ran.status.success()).unwrap_or_else(|| panic!("{said}"))
}
