//! Against the Temporal server at `TEMPORAL_ADDRESS`, which `.ci/checks/temporal` starts.

use std::time::Duration;

use agent_core::agent::{Limits, RunResult, Stop};
use agent_core::message::Message;
use agent_core::store::{MemoryStore, SqliteStore};
use agent_core::tool::Decision;
use agent_temporal::{Error, Runs, connect};
use tokio::process::{Child, Command};

const PATIENCE: Duration = Duration::from_secs(5);

struct Site {
    address: String,
    queue: &'static str,
    ledger: tempfile::NamedTempFile,
    _folder: tempfile::TempDir,
    workers: Vec<Child>,
    runs: Runs,
}

impl Site {
    async fn with_two_workers(queue: &'static str) -> Self {
        let address = format!("http://{}", std::env::var("TEMPORAL_ADDRESS").unwrap());
        let runs = Runs::new(connect(&address).await.unwrap(), queue).owned_by("ann");
        let folder = tempfile::tempdir().unwrap();
        let mut site = Self {
            address,
            queue,
            ledger: tempfile::NamedTempFile::new_in(&folder).unwrap(),
            _folder: folder,
            workers: Vec::new(),
            runs,
        };
        site.add_worker();
        site.add_worker();
        site
    }

    fn add_worker(&mut self) {
        let mut worker = Command::new(env!("CARGO_BIN_EXE_temporal-worker"));
        self.workers.push(
            worker
                .args([&self.address, self.queue])
                .arg(self.ledger.path())
                .kill_on_drop(true)
                .spawn()
                .unwrap(),
        );
    }

    async fn restart_workers(&mut self) {
        for mut worker in std::mem::take(&mut self.workers) {
            worker.kill().await.unwrap();
            self.add_worker();
        }
    }

    fn lines(&self) -> Vec<String> {
        std::fs::read_to_string(&self.ledger).unwrap().lines().map(str::to_owned).collect()
    }

    /// The process that wrote the first line to begin with `word`, once there is one.
    async fn writer_of(&self, word: &str) -> u32 {
        for _ in 0..2400 {
            if let Some(line) = self.lines().iter().find(|line| line.starts_with(word)) {
                return line.rsplit(' ').next().unwrap().parse().unwrap();
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("nobody wrote {word}: {:?}", self.lines());
    }

    async fn kill_writer_of(&mut self, word: &str) {
        let id = self.writer_of(word).await;
        self.workers.iter_mut().find(|worker| worker.id() == Some(id)).unwrap().kill().await.unwrap();
    }

    async fn wait(&self, run: &str) -> RunResult {
        tokio::time::timeout(Duration::from_secs(240), self.runs.wait(run)).await.unwrap().unwrap()
    }

    /// What the `temporal` command prints about a run.
    async fn temporal(&self, arguments: &[&str]) -> String {
        String::from_utf8(Command::new("temporal").args(arguments).output().await.unwrap().stdout).unwrap()
    }
}

fn outcomes(result: &RunResult) -> Vec<String> {
    let outcomes = result.tool_calls.iter().map(|call| call.outcome.as_ref());
    outcomes
        .map(|outcome| outcome.map_or_else(|error| error.kind().to_string(), ToString::to_string))
        .collect()
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_run_outlives_its_workers_and_each_write_is_done_once() {
    let mut site = Site::with_two_workers("crash").await;
    let run = site.runs.start("Pay.").worker_timeout(PATIENCE).await.unwrap();
    site.kill_writer_of("reserve").await;
    site.writer_of("hang").await;
    site.add_worker();
    site.kill_writer_of("hang").await;

    let result = site.wait(&run).await;
    assert_eq!((result.stop, result.output.as_str()), (Stop::Finished, "done"));
    assert_eq!(outcomes(&result), ["1", "null", "interrupted", "2", "invalid_input"]);
    let [first, reserved, again, hung, second] = &site.lines()[..] else { panic!("{:?}", site.lines()) };
    assert_eq!([first, second], ["pay 1 card_of_ann", "pay 2 card_of_ann"]);
    assert!(
        hung.starts_with("hang")
            && reserved != again
            && reserved.split(' ').nth(1) == again.split(' ').nth(1)
    );
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn approvals_outlive_a_restart_of_both_workers() {
    let mut site = Site::with_two_workers("approval").await;
    let run = site.runs.start("Pay.").worker_timeout(PATIENCE).await.unwrap();
    let pending = site.wait(&run).await.pending;
    assert!(pending.iter().map(|call| &call.arguments).eq([r#"{"invoice":1}"#, r#"{"invoice":3}"#]));
    site.restart_workers().await;
    assert_eq!(site.wait(&run).await.pending, pending);

    // The first decision goes to a worker that has to replay the whole run.
    site.restart_workers().await;
    assert_eq!(
        site.runs.owned_by("bo").decide(&run, &pending[0].id, true).await,
        Err(Error::NotFound(run.clone()))
    );
    site.runs.decide(&run, &pending[1].id, Decision::approve().by("cy")).await.unwrap();
    assert!(matches!(site.runs.decide(&run, &pending[1].id, true).await, Err(Error::Refused(_))));
    site.runs.decide(&run, &pending[0].id, Decision::deny("wait for high tide")).await.unwrap();
    let result = site.wait(&run).await;
    assert_eq!(outcomes(&result), ["forbidden", "done"]);
    assert!(
        format!("{:?}", result.conversation).contains("high tide")
            && !format!("{result:?}").contains("card_of")
    );
    assert_eq!(site.lines(), ["pay 2 card_of_ann", "pay 3 card_of_ann"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_request_expires_and_a_cancelled_run_gives_its_result() {
    let site = Site::with_two_workers("stop").await;
    let limits = Limits::new().decision_time(Duration::from_secs(1));
    let run = site.runs.start("Pay.").limits(limits).worker_timeout(PATIENCE).await.unwrap();
    site.writer_of("hang").await;
    site.runs.cancel(&run).await.unwrap();
    let result = site.wait(&run).await;
    assert_eq!(
        (result.stop, outcomes(&result)),
        (Stop::Cancelled, vec!["forbidden".into(), "interrupted".into()])
    );
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_cut_result_can_be_read_on() {
    let site = Site::with_two_workers("cut").await;
    let run = site.runs.start("Read.").await.unwrap();
    assert!(outcomes(&site.wait(&run).await)[1].ends_with("the end"));
}

fn whole_pages(result: &RunResult) -> usize {
    let results = result.conversation.messages().iter().flat_map(Message::results);
    results.filter(|result| result.text.len() > 60_000).count()
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn without_a_store_a_run_that_outgrows_a_payload_fails_with_all_its_history() {
    let site = Site::with_two_workers("long").await;
    assert!(matches!(site.runs.start("x".repeat(3 << 20)).await, Err(Error::Refused(_))));
    let run = site.runs.start("Read.").await.unwrap();
    for result in [site.wait(&run).await, site.runs.get(&run).await.unwrap()] {
        assert!(result.stop == Stop::Failed && result.reason.as_ref().unwrap().contains("`store`"));
        assert_eq!((whole_pages(&result), result.metrics.tool_usage["page"].successes), (27, 27));
        assert_eq!(result.conversation.messages()[0], Message::user("Read."));
    }
    let id = format!("agent/\"ann\"/{run}");
    let described = site.temporal(&["workflow", "show", "--output", "json", "--workflow-id", &id]).await;
    assert!(described.contains("continuedExecutionRunId"));
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn the_store_is_not_pruned_of_what_an_open_run_may_need() {
    let site = Site::with_two_workers("pruned").await;
    let runs = site.runs.clone().store(MemoryStore::new());
    let run = site.runs.start("Pay.").await.unwrap();
    assert_eq!(site.wait(&run).await.stop, Stop::Suspended);
    // Temporal lists a workflow a moment after it has started.
    let refused = async {
        loop {
            match runs.prune_store(Duration::from_secs(60)).await {
                Ok(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                Err(error) => return error,
            }
        }
    };
    let error = tokio::time::timeout(Duration::from_secs(60), refused).await.unwrap();
    assert!(matches!(&error, Error::Refused(why) if why.contains("still open")), "{error}");
    assert_eq!(runs.prune_store(Duration::from_hours(24)).await, Ok(0));
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn with_a_store_a_long_run_keeps_every_message() {
    let mut site = Site::with_two_workers("stored").await;
    let file = format!("{}.db", site.ledger.path().display());
    site.runs = site.runs.clone().store(SqliteStore::open(&file).unwrap());
    let run = site.runs.start("Read.").await.unwrap();
    let result = site.wait(&run).await;
    assert_eq!((whole_pages(&result), whole_pages(&site.runs.get(&run).await.unwrap())), (60, 60));
    let next =
        site.runs.start("More?").continuing(result.conversation.clone()).limits(Limits::new().cycles(1));
    assert_eq!(whole_pages(&site.wait(&next.await.unwrap()).await), 63);
    assert_eq!(
        (result.stop, result.metrics.total_cycles, result.metrics.tool_usage["page"].successes),
        (Stop::Finished, 21, 60)
    );
}
