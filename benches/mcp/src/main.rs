//! Drives MCP servers and prints a table. Takes `stdio` or `http`, and then `NAME COMMAND..` for each
//! server, ours first, with `--` between them.

mod http;
mod session;

use std::time::{Duration, Instant};

use self::http::Endpoint;
use self::session::{Result, Session};

const ROUNDS: usize = 9;
const WARM_UP: Duration = Duration::from_millis(100);
const SAMPLE: Duration = Duration::from_millis(500);
const STDIO_ROWS: [(&str, usize); 3] = [
    ("Start-up to first list (ms)", 1),
    ("Calls a second, one at a time", 0),
    ("Calls a second, 32 in flight", 0),
];
const HTTP_ROWS: [(&str, usize); 4] = [
    ("Calls a second in a session, one at a time", 0),
    ("Calls a second in a session, 32 in flight", 0),
    ("Calls a second with no session, one at a time", 0),
    ("Calls a second with no session, 32 in flight", 0),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(2).collect();
    let is_http = std::env::args().nth(1).is_some_and(|transport| transport == "http");
    let rows: &[_] = if is_http { &HTTP_ROWS } else { &STDIO_ROWS };
    let servers: Vec<_> = arguments.split(|word| word == "--").filter_map(<[_]>::split_first).collect();
    let mut samples = vec![Vec::new(); servers.len()];
    for _ in 0..ROUNDS {
        for ((_, command), samples) in servers.iter().zip(&mut samples) {
            samples.push(if is_http { over_http(command)? } else { over_stdio(command)? });
        }
    }

    let names = servers.iter().map(|(name, _)| name.to_string());
    let ratios = servers.iter().skip(1).map(|(name, _)| format!("Ours over {name}"));
    let titles: Vec<String> = names.chain(ratios).collect();
    println!("| | {} |\n{}|", titles.join(" | "), "|---".repeat(titles.len() + 1));
    for (row, (title, digits)) in rows.iter().copied().enumerate() {
        let mut cells = Vec::new();
        let mut medians = Vec::new();
        for samples in &mut samples {
            samples.sort_by(|a, b| a[row].total_cmp(&b[row]));
            let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|at| samples[at][row]);
            cells.push(format!("{median:.digits$} ({least:.digits$}–{most:.digits$})"));
            medians.push(median);
        }
        cells.extend(medians[1..].iter().map(|peer| format!("{:.3}", medians[0] / peer)));
        println!("| {title} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// One figure for each of [`STDIO_ROWS`], from a new process.
fn over_stdio(command: &[String]) -> Result<Vec<f64>> {
    let began = Instant::now();
    let mut session = Session::start(command)?;
    let start_up = began.elapsed().as_secs_f64() * 1000.0;
    session.rate(1, WARM_UP)?;
    Ok(vec![start_up, session.rate(1, SAMPLE)?, session.rate(32, SAMPLE)?])
}

/// The same for [`HTTP_ROWS`].
fn over_http(command: &[String]) -> Result<Vec<f64>> {
    let mut figures = Vec::new();
    for has_session in [true, false] {
        let endpoint = Endpoint::start(command, has_session)?;
        endpoint.rate(1, WARM_UP)?;
        figures.extend([endpoint.rate(1, SAMPLE)?, endpoint.rate(32, SAMPLE)?]);
    }
    Ok(figures)
}
