//! One call, from JSON text to JSON text.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Duration;

use bench_ours as ours;
use bench_work::Contender;
use bench_work::calls::{CODE_PATTERN, Call};
use bench_work::floor::{by_hand, serve};
use bench_work::other_calls;
use regex::Regex;
use serde::Deserialize;

use crate::race::{Race, cell, heading, row};

const FLOOR: &str = "floor";
const TIMED: &str = "timed";

/// It checks nothing but the pattern.
fn floor(call: Call) -> Contender {
    #[derive(Deserialize)]
    struct MeasureCode {
        code: String,
    }
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(CODE_PATTERN).expect("the pattern is valid"));
    let work = async move || match (call.tool, black_box(call.arguments)) {
        ("measure_code", arguments) => {
            serve(arguments, |MeasureCode { code }| CODE.is_match(&code).then_some(code.len()))
        }
        (tool, arguments) => by_hand(tool, arguments),
    };
    Contender::new(FLOOR, work, |text| text)
}

fn sizes() -> [(&'static str, Call); 3] {
    [
        ("2 scalars", Call::SCALARS),
        ("nested, 1 KB", Call::order(1_000)),
        ("nested, 100 KB", Call::order(100_000)),
    ]
}

pub async fn table() {
    heading(&["µs a call", "agent-core", "llm-tool", "ratio", "rig", "rmcp", "floor", "ratio"]);
    for (title, call) in
        sizes().into_iter().chain([("a pattern", Call::PATTERN), ("9 tagged enums", Call::shapes())])
    {
        let contenders = [ours::caller(call), floor(call)].into_iter();
        #[cfg(feature = "peers")]
        let contenders = contenders.chain(bench_peers::callers(call));
        let race = Race::run(&Vec::from_iter(contenders), 1).await;
        let peers = [race.time("llm-tool"), race.ratio_to("llm-tool"), race.time("rig"), race.time("rmcp")];
        let figures =
            [Some(race.ours())].into_iter().chain(peers).chain([race.time(FLOOR), race.ratio_to(FLOOR)]);
        row(title, figures.map(cell));
    }
}

pub async fn kinds_table() {
    heading(&["µs a call, 2 KB", "agent-core", "floor", "ratio"]);
    for (title, call) in other_calls::all() {
        let race = Race::run(&[ours::caller(call), floor(call)], 1).await;
        row(title, [Some(race.ours()), race.time(FLOOR), race.ratio_to(FLOOR)].map(cell));
    }
}

pub async fn pool_table() {
    heading(&[
        "µs a call, sync tool",
        "agent-core",
        "bare `spawn_blocking`",
        "ratio",
        "the same under a timeout",
    ]);
    for (title, call) in sizes() {
        let spawn = move || tokio::task::spawn_blocking(move || by_hand(call.tool, call.arguments));
        let bare = Contender::new(FLOOR, async move || spawn().await, |text| text.expect("the body returns"));
        let timed = async move || tokio::time::timeout(Duration::from_secs(60), spawn()).await;
        let timed =
            Contender::new(TIMED, timed, |text| text.expect("it is in time").expect("the body returns"));
        let race = Race::run(&[ours::pooled_caller(call), bare, timed], 1).await;
        let figures = [Some(race.ours()), race.time(FLOOR), race.ratio_to(FLOOR), race.time(TIMED)].map(cell);
        row(title, figures);
    }
}
