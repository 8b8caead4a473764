//! Prints the tables about the store. Each time is set against another of the same run.

use std::time::{Duration, Instant};

use agent_core::agent::{Conversation, History, Stop};
use agent_core::message::{Media, Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::store::{Runs, SqliteStore};
use agent_core::{Agent, BoxFuture, tool, tools};
use bench_work::cpu_time;
use tempfile::TempDir;
use tokio::task::JoinSet;

const ROUNDS: usize = 3;

/// Calls `look` once if it is offered, and then answers.
struct Talker {
    latency: Duration,
}

impl Model for Talker {
    fn name(&self) -> &str {
        "talker"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let calls = !request.tools.is_empty() && matches!(request.messages.last(), Some(Message::User(_)));
        let part = if calls {
            Part::ToolCall(ToolCall::new("", "look", "{}"))
        } else {
            Part::Text("word ".repeat(100))
        };
        Box::pin(async move {
            if !self.latency.is_zero() {
                tokio::time::sleep(self.latency).await;
            }
            Ok(Reply::new(vec![part]))
        })
    }
}

/// Look around.
#[tool]
async fn look() {}

fn talker(history: History) -> Agent {
    Agent::builder(Talker { latency: Duration::ZERO }).history(history).build().expect("the agent is valid")
}

/// Under `target`, since the temporary directory may be in memory, where a sync is free.
fn new_store() -> (TempDir, Runs) {
    let program = std::env::current_exe().expect("the program has a path");
    let folder = TempDir::new_in(program.parent().expect("it is in a folder")).expect("a folder can be made");
    let store = SqliteStore::open(folder.path().join("runs.db")).expect("the store opens");
    (folder, Runs::new(store))
}

/// The round whose second figure is the median multiple of its first.
async fn median_pair(measure: impl AsyncFn() -> [Duration; 2]) -> String {
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        pairs.push(measure().await.map(|time| time.as_secs_f64()));
    }
    pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    let [first, second] = pairs[ROUNDS / 2];
    format!("{first:.3} | {second:.3} | {:.2}", second / first)
}

async fn cpu_of_turns(history: History, turns: usize) -> Duration {
    let (_folder, runs) = new_store();
    let agent = talker(history);
    let began = cpu_time();
    for _ in 0..turns {
        agent.run("word ".repeat(40)).saved_in(&runs).in_conversation("chat").await.expect("the turn ends");
    }
    let time = cpu_time() - began;
    assert_eq!(runs.conversation("chat").await.expect("it can be read").messages().len(), 2 * turns);
    time
}

async fn megabytes_of_images(history: History, is_named: bool) -> f64 {
    let (folder, runs) = new_store();
    let agent = talker(history);
    let mut conversation = Conversation::new();
    for turn in 0..30 {
        let run = agent.run("Look.").attach(Media::new("image/png", vec![turn; 1_000_000])).saved_in(&runs);
        let run = if is_named { run.in_conversation("chat") } else { run.continuing(&mut conversation) };
        run.await.expect("the turn ends");
    }
    let files = std::fs::read_dir(folder.path()).expect("the folder is there").flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>() as f64 / 1e6
}

/// Gives the wall time, and the id of each run.
async fn crowd(size: usize, latency: Duration, runs: Option<&Runs>) -> (Duration, Vec<String>) {
    let agent = Agent::builder(Talker { latency }).tools(tools![look]).build().expect("the agent is valid");
    let began = Instant::now();
    let mut tasks = JoinSet::new();
    for _ in 0..size {
        let run = agent.run("Look.");
        tasks.spawn(if let Some(runs) = runs { run.saved_in(runs) } else { run }.into_future());
    }
    let results: Vec<_> =
        tasks.join_all().await.into_iter().map(|ended| ended.expect("the run ends")).collect();
    let time = began.elapsed();
    assert!(results.iter().all(|result| result.stop == Stop::Finished && result.tool_calls.len() == 1));
    (time, results.into_iter().map(|result| result.run_id).collect())
}

async fn time_of_deleting_100(among: usize) -> Duration {
    let (_folder, runs) = new_store();
    let (_, ids) = crowd(among, Duration::ZERO, Some(&runs)).await;
    let began = Instant::now();
    for id in ids.iter().step_by(among / 100) {
        runs.delete(id).await.expect("the run is deleted");
    }
    began.elapsed()
}

#[tokio::main]
async fn main() {
    println!(
        "\n| Saved turns | 100 (CPU s) | 1,000 (CPU s) | Ratio | 30 images (MB) | With `continuing` (MB) |"
    );
    println!("|---|---|---|---|---|---|");
    for history in [History::Fit, History::Whole, History::Window(40), History::Summary(40)] {
        let times =
            median_pair(async || [cpu_of_turns(history, 100).await, cpu_of_turns(history, 1000).await]).await;
        let named = megabytes_of_images(history, true).await;
        let lent = megabytes_of_images(history, false).await;
        println!("| `{history:?}` | {times} | {named:.0} | {lent:.0} |");
    }

    println!("\n| Wall seconds | The first | The second | Ratio |\n|---|---|---|---|");
    let latency = Duration::from_secs(2);
    let crowds = median_pair(async || {
        let (_folder, runs) = new_store();
        [crowd(2000, latency, None).await.0, crowd(2000, latency, Some(&runs)).await.0]
    });
    println!("| 2,000 runs at once, unsaved and saved | {} |", crowds.await);
    let deletions =
        median_pair(async || [time_of_deleting_100(1000).await, time_of_deleting_100(10_000).await]);
    println!("| 100 deletions, among 1,000 runs and among 10,000 | {} |", deletions.await);
}
