use std::time::Duration;

use agent_core::Agent;
use agent_core::agent::{RunResult, Stop};
use agent_core::tool::Cancel;
use agent_temporal::{Runs, Worker, connect};
use agent_tests::desk::Ledger;

use super::agent::{Place, Shape, Team, listing_of};
use super::{Call, Path, Seen};

/// A worker on a queue of its own, at the server that `.ci/checks/temporal` starts.
pub struct Served {
    pub runs: Runs,
    stop: Cancel,
}

impl Served {
    pub async fn new(agent: Agent) -> Self {
        Self::by(Worker::new(agent)).await
    }

    pub async fn by(worker: Worker) -> Self {
        let address = format!("http://{}", std::env::var("TEMPORAL_ADDRESS").unwrap());
        let queue = format!("policy-{}", fastrand::u64(..));
        let served = Self { runs: Runs::new(connect(&address).await.unwrap(), &queue), stop: Cancel::new() };
        let stop = served.stop.clone();
        // A worker's future cannot move between threads.
        std::thread::spawn(move || {
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                worker.serve(connect(&address).await.unwrap(), &queue, stop.cancelled()).await.unwrap();
            });
        });
        served
    }

    pub async fn wait(&self, run: &str) -> RunResult {
        self.runs.wait(run).await.unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

pub struct Temporal(Team, Served);

pub fn open(shape: Shape, place: Place) -> impl AsyncFnOnce(Ledger) -> Temporal {
    async move |ledger| {
        let team = Team::new(ledger, shape, place);
        let served = Served::new(team.agent.clone()).await;
        Temporal(team, served)
    }
}

impl Path for Temporal {
    async fn listing(&self) -> String {
        listing_of(self).await
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let Self(team, served) = self;
        // A cancellation reaches a worker with its heartbeat.
        let start = served.runs.start(format!("{tool} {arguments}")).worker_timeout(Duration::from_secs(10));
        let run = start.await.unwrap();
        let mut result = tokio::select! {
            result = served.wait(&run) => result,
            () = cancel.cancelled() => {
                served.runs.cancel(&run).await.unwrap();
                served.wait(&run).await
            }
        };
        if result.stop == Stop::Suspended {
            served.runs.decide(&run, &result.pending[0].id, approves).await.unwrap();
            result = served.wait(&run).await;
        }
        Seen { all: format!("{} {result:?}", team.take_sent()), text: result.output }
    }
}
