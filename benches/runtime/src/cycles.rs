//! One cycle of the loop: a request, a reply and a call.

use bench_ours as ours;
use bench_work::Contender;
use bench_work::floor::by_hand;
use bench_work::script::{self, PROMPT, Say, Script};

use crate::mock::Mock;
use crate::race::{Race, cell, heading, rounded, row};

const BARE: &str = "bare";

/// A loop with no framework, which keeps a history and nothing else.
fn bare_loop(script: Script) -> String {
    let mut history = vec![(String::new(), String::new(), PROMPT.to_owned())];
    loop {
        match script.after(history.last().and_then(|(.., text)| text.parse().ok()).unwrap_or(0)) {
            Say::Add { id, a } => {
                let arguments = script::arguments(a);
                let result = by_hand("add", &arguments);
                history.push((id, arguments, result));
            }
            Say::Answer(text) => return text,
        }
    }
}

fn on_script(script: Script) -> Vec<Contender> {
    Vec::from([
        ours::scripted(script),
        #[cfg(feature = "peers")]
        bench_peers::rig_runs::scripted(script),
    ])
}

pub async fn scripted_table() {
    let script = Script::USUAL;
    let mut contenders = on_script(script);
    #[cfg(feature = "peers")]
    contenders.extend(crate::python::contenders(script));
    contenders.push(Contender::new(BARE, async move || bare_loop(script), |text| text));
    let race = Race::run(&contenders, script.cycles).await;

    heading(&["Scripted model", "µs a cycle", "Times ours"]);
    for name in contenders.iter().map(|contender| contender.name) {
        let times = race.ratio_to(name).map_or(f64::NAN, |ratio| ratio.median.recip());
        row(name, [cell(race.time(name)), rounded(times)]);
    }
}

pub async fn http_table() {
    let script = Script::USUAL;
    let mock = Mock::start();
    heading(&["µs a cycle, over HTTP", "agent-core", "rig", "ratio", "bare reqwest"]);
    for (title, is_streamed) in [("whole replies", false), ("streamed", true)] {
        let contenders = [
            mock.our_client(script, is_streamed),
            #[cfg(feature = "peers")]
            bench_peers::rig_runs::over_http(script, &mock.base_url, is_streamed),
            mock.bare_client(BARE, script, is_streamed),
        ];
        let race = Race::run(&contenders, script.cycles).await;
        let figures = [Some(race.ours()), race.time("rig"), race.ratio_to("rig"), race.time(BARE)].map(cell);
        row(title, figures);
    }
}

pub async fn growth_table() {
    let mock = Mock::start();
    heading(&[
        "µs a cycle",
        "agent-core, scripted",
        "rig, scripted",
        "agent-core, HTTP",
        "bare reqwest",
        "ratio",
    ]);
    let longer = [10, 100, 1000].map(|cycles| Script { cycles, ..Script::USUAL });
    let wider = [10, 100, 1000].map(|tools| Script { tools, ..Script::USUAL });
    for script in longer.into_iter().chain(wider) {
        let race = Race::run(&on_script(script), script.cycles).await;
        let senders = [mock.our_client(script, false), mock.bare_client(BARE, script, false)];
        let sent = Race::run(&senders, script.cycles).await;
        let figures =
            [Some(race.ours()), race.time("rig"), Some(sent.ours()), sent.time(BARE), sent.ratio_to(BARE)];
        row(&format!("{} cycles, {} tools", script.cycles, script.tools), figures.map(cell));
    }
}
