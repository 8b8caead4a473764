//! One call, from JSON text to JSON text.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Duration;

use bench_work::Contender;
use bench_work::calls::{self, CODE_PATTERN, Call, Order, Shape};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::ours;
use crate::race::{Race, cell, heading, row, verdict};

const FLOOR: &str = "floor";
const TIMED: &str = "timed";
const PEERS: [&str; 3] = ["llm-tool", "rig", "rmcp"];

/// What a program does with serde_json and no framework. It checks nothing but the pattern.
pub fn by_hand(tool: &str, arguments: &str) -> String {
    #[derive(Deserialize)]
    struct Add {
        a: i64,
        b: i64,
    }
    #[derive(Deserialize)]
    struct Quote {
        order: Order,
    }
    #[derive(Deserialize)]
    struct MeasureCode {
        code: String,
    }
    #[derive(Deserialize)]
    struct Area {
        shapes: Vec<Shape>,
    }
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(CODE_PATTERN).expect("the pattern is valid"));

    fn serve<'a, A: Deserialize<'a>, R: Serialize>(arguments: &'a str, body: impl FnOnce(A) -> R) -> String {
        let result = body(serde_json::from_str(arguments).expect("the arguments are valid"));
        serde_json::to_string(&result).expect("the result serialises")
    }
    match tool {
        "add" => serve(arguments, |Add { a, b }| a + b),
        "quote" => serve(arguments, |Quote { order }| calls::quote(&order)),
        "measure_code" => serve(arguments, |MeasureCode { code }| CODE.is_match(&code).then_some(code.len())),
        "area" => serve(arguments, |Area { shapes }| calls::area(&shapes)),
        unknown => panic!("there is no tool {unknown}"),
    }
}

fn sizes() -> [(&'static str, Call); 3] {
    [
        ("2 scalars", Call::SCALARS),
        ("nested, 1 KB", Call::order(1_000)),
        ("nested, 100 KB", Call::order(100_000)),
    ]
}

pub async fn table() {
    heading(&[
        "µs a call",
        "agent-core",
        "floor",
        "ratio",
        "llm-tool",
        "rig",
        "rmcp",
        "Near the floor",
        "Ahead",
    ]);
    let reported = [("a pattern", Call::PATTERN), ("9 tagged enums", Call::shapes())];
    for (position, (title, call)) in sizes().into_iter().chain(reported).enumerate() {
        let floor =
            Contender::new(FLOOR, async move || by_hand(call.tool, black_box(call.arguments)), |text| text);
        let contenders = [ours::caller(call), floor].into_iter();
        #[cfg(feature = "peers")]
        let contenders = contenders.chain(bench_peers::callers(call));
        let race = Race::run(&Vec::from_iter(contenders), 1).await;

        let is_near = race.time(FLOOR).map(|floor| race.ours().median <= 1.25 * floor.median + 0.2);
        let ratios: Option<Vec<_>> = PEERS.iter().map(|peer| race.ratio_to(peer)).collect();
        let is_ahead = ratios.map(|ratios| ratios.iter().all(|ratio| ratio.median < 1.0));
        let figures = [Some(race.ours()), race.time(FLOOR), race.ratio_to(FLOOR)];
        let figures = figures.into_iter().chain(PEERS.map(|peer| race.time(peer))).map(cell);
        let goals = [is_near.filter(|_| position < 3), is_ahead.filter(|_| position < 2)];
        row(title, figures.chain(goals.map(verdict)));
    }
}

pub async fn pool_table() {
    heading(&[
        "µs a call, sync tool",
        "agent-core",
        "bare `spawn_blocking`",
        "ratio",
        "the same under a timeout",
        "Goal",
    ]);
    for (title, call) in sizes() {
        let spawn = move || tokio::task::spawn_blocking(move || by_hand(call.tool, call.arguments));
        let bare = Contender::new(FLOOR, async move || spawn().await, |text| text.expect("the body returns"));
        let timed = async move || tokio::time::timeout(Duration::from_secs(60), spawn()).await;
        let timed =
            Contender::new(TIMED, timed, |text| text.expect("it is in time").expect("the body returns"));
        let race = Race::run(&[ours::pooled_caller(call), bare, timed], 1).await;
        let figures = [Some(race.ours()), race.time(FLOOR), race.ratio_to(FLOOR), race.time(TIMED)].map(cell);
        row(
            title,
            figures.into_iter().chain([verdict(race.ratio_to(FLOOR).map(|ratio| ratio.median <= 1.2))]),
        );
    }
}
