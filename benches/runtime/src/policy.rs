//! What `allow_if`, `one_of` and the guard add to a cycle.

use agent_core::{Agent, Catalog, tool, tools};
use bench_ours::Scripted;
use bench_work::Contender;
use bench_work::script::{PROMPT, Script};

use crate::race::{Race, cell, heading, rounded, row};

struct User {
    is_clerk: bool,
    departments: [&'static str; 3],
}

const USER: User = User { is_clerk: true, departments: ["sales", "stock", "travel"] };

/// Makes a module whose `catalog` has `add` and 19 more tools, all with these options.
macro_rules! variant {
    ($name:ident, [$($of_tool:tt)*], [$($of_parameter:tt)*]) => {
        mod $name {
            use super::*;

            /// Add two integers.
            #[tool(read_only, $($of_tool)*)]
            async fn add(a: i64, b: i64) -> i64 {
                a + b
            }

            /// Search the records of one department, newest first.
            #[tool(read_only, $($of_tool)*)]
            async fn search(#[arg($($of_parameter)*)] department: &str) -> usize {
                department.len()
            }

            pub fn catalog() -> Catalog {
                let spare = (1..Script::USUAL.tools).map(|n| tools![search].prefixed(&format!("d{n}")));
                spare.fold(tools![add], |all, one| one.and_then(|one| all.merge(one)).expect("the names differ"))
            }
        }
    };
}

variant!(plain, [], [length(min = 1)]);
variant!(allowed, [allow_if = |user: &User| user.is_clerk], [length(min = 1)]);
variant!(listed, [], [one_of = |user: &User| user.departments]);

fn contender(name: &'static str, catalog: Catalog) -> Contender {
    let agent = Agent::builder(Scripted(Script::USUAL)).tools(catalog).build().expect("the agent is sound");
    let work = async move || agent.run(PROMPT).with(USER).await.expect("the run succeeds").output;
    Contender::new(name, work, |text| text)
}

pub async fn table() {
    let contenders = [
        contender("Plain", plain::catalog()),
        contender("All with `allow_if`", allowed::catalog()),
        contender("19 with a `one_of` of 3", listed::catalog()),
        contender("Guarded", plain::catalog().guarded().expect("any catalog can be guarded")),
    ];
    let race = Race::run(&contenders, Script::USUAL.cycles).await;
    heading(&["20 tools", "µs a cycle", "Times plain"]);
    for name in contenders.iter().map(|contender| contender.name) {
        let times = race.ratio_to(name).map_or(f64::NAN, |ratio| ratio.median.recip());
        row(name, [cell(race.time(name)), rounded(times)]);
    }
}
