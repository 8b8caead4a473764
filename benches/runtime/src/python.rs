//! The Python frameworks. Each waits in its own process, and takes its laps in turn with the others.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use bench_work::script::Script;
use bench_work::{Contender, Lap};

pub fn contenders(script: Script) -> [Contender; 3] {
    [("Agent Framework", "agent_framework"), ("Strands", "strands"), ("Pydantic AI", "pydantic_ai")]
        .map(|(name, module)| contender(name, module, script))
}

#[expect(clippy::zombie_processes, reason = "it ends with its input, when this program does")]
fn contender(name: &'static str, module: &str, script: Script) -> Contender {
    let python = std::env::var("BENCH_PYTHON").expect("`benches/run` sets BENCH_PYTHON");
    let mut process = Command::new(python)
        .args(["-B", &format!("{}/../python/with_{module}.py", env!("CARGO_MANIFEST_DIR"))])
        .args([script.cycles.to_string(), script.tools.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("Python starts");
    let laps = BufReader::new(process.stdout.take().expect("it is piped")).lines();
    let pipes = RefCell::new((process.stdin.take().expect("it is piped"), laps));
    Contender::timing_itself(name, async move |times| {
        let (orders, laps) = &mut *pipes.borrow_mut();
        writeln!(orders, "{times}").expect("Python is listening");
        let lap = laps.next().and_then(Result::ok).expect("Python answers");
        let (seconds, output) = serde_json::from_str(&lap).expect("a time and an output");
        Lap { time: Duration::from_secs_f64(seconds), output }
    })
}
