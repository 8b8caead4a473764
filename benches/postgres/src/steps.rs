//! Saved steps a second, beside bare inserts of their size and beside LangGraph doing the same runs.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_core::store::{Runs, Store};
use tokio::task::JoinSet;
use tokio_postgres::{Client, NoTls};

use crate::{agent, median, store, url};

const CALLS: usize = 10;
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(2);

/// How often a second the workers between them finish their work, each again and again.
async fn rate<F: Future<Output = ()> + Send>(workers: Vec<impl Fn() -> F + Send + 'static>) -> f64 {
    let began = Instant::now();
    let tasks = JoinSet::from_iter(workers.into_iter().map(|work| async move {
        let mut times = 0;
        while began.elapsed() < ROUND {
            work().await;
            times += 1;
        }
        times
    }));
    f64::from(tasks.join_all().await.into_iter().sum::<u32>()) / began.elapsed().as_secs_f64()
}

async fn connect() -> Arc<Client> {
    let (client, connection) = tokio_postgres::connect(&url(), NoTls).await.expect("the server is there");
    tokio::spawn(connection);
    Arc::new(client)
}

/// Each writer has a connection and a prepared statement of its own.
async fn bare_inserts(at_once: usize, bytes: usize) -> f64 {
    let mut writers = Vec::new();
    for _ in 0..at_once {
        let client = connect().await;
        let insert = client.prepare("INSERT INTO bare (body) VALUES ($1)").await.expect("it is prepared");
        writers.push(move || {
            let client = client.clone();
            let insert = insert.clone();
            async move { assert_eq!(client.execute(&insert, &[&"x".repeat(bytes)]).await.ok(), Some(1)) }
        });
    }
    rate(writers).await
}

async fn our_runs(runs: &Runs, at_once: usize) -> f64 {
    let agent = agent("look", CALLS);
    let runs = runs.clone();
    let work = move || {
        let run = agent.run("Look.").saved_in(&runs).into_future();
        async move { assert_eq!(run.await.expect("the run ends").tool_calls.len(), CALLS) }
    };
    rate(vec![work; at_once]).await
}

fn langgraph_runs(at_once: usize) -> f64 {
    let mut python = Command::new(std::env::var_os("BENCH_PYTHON").expect("BENCH_PYTHON is set"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/with_langgraph.py")).arg(url());
    let ran =
        python.args([at_once, CALLS, ROUND.as_secs() as usize].map(|number| number.to_string())).output();
    let ran = ran.expect("Python starts");
    let rate = String::from_utf8_lossy(&ran.stdout).trim().parse();
    rate.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&ran.stderr)))
}

pub(crate) async fn print() {
    let table = "CREATE TABLE bare (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text NOT NULL)";
    connect().await.batch_execute(table).await.expect("the table is made");
    let store = store("steps").await;
    let runs = Runs::new(store.clone());
    let sample = agent("look", CALLS).run("Look.").saved_in(&runs).await.expect("the run ends");
    let records = store.read(&format!("run/null/{}", sample.run_id)).await.expect("it can be read");
    let bytes = records.concat().len() / records.len();
    let steps = records.len() as f64;
    // The model and the tool in turn, and the input, which is saved too.
    let their_steps = (2 * CALLS + 3) as f64;

    println!("\nA run is {steps} steps of {bytes} bytes here, and {their_steps} steps in LangGraph.\n");
    println!(
        "| Runs at once | Steps/s | Bare inserts/s | Ratio | LangGraph steps/s | Ratio | Ratio of runs/s |"
    );
    println!("|---|---|---|---|---|---|---|");
    for at_once in [1, 8, 64] {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let ours = our_runs(&runs, at_once).await;
            let bare = bare_inserts(at_once, bytes).await;
            let theirs = langgraph_runs(at_once);
            let rates = [ours * steps, bare, theirs * their_steps];
            rounds.push([rates[0], bare, rates[0] / bare, rates[2], rates[0] / rates[2], ours / theirs]);
        }
        let [ours, bare, to_bare, theirs, to_theirs, of_runs] =
            std::array::from_fn(|column| median(rounds.iter().map(|round| round[column]).collect()));
        println!(
            "| {at_once} | {ours:.0} | {bare:.0} | {to_bare:.2} | {theirs:.0} | {to_theirs:.1} | {of_runs:.1} |"
        );
    }
}
