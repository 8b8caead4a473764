//! `runs work`: a worker for the saved runs of this program.

use agent_core::agent::RunError;
use agent_core::store::{DueRun, Runs, Worker};
use agent_core::tool::Cancel;

use super::arguments::AgentOptions;
use super::output::{fail, note};
use super::process::interruptible;
use super::{Cli, terminal};

impl Cli {
    pub(super) async fn work(&self, runs: &Runs, model: String) -> u8 {
        let agent = match self.build_agent(&AgentOptions { model, system: None, yes: false }) {
            Ok(agent) => agent,
            Err(error) => return fail(error),
        };
        let values = self.values.clone();
        let resume = move |due: DueRun| {
            let run = agent.resume(&due.runs, &due.run_id).with_values(&values).on_event(terminal::show);
            async move {
                let result = run.await?;
                note(format_args!("Run {} stopped because {}.", result.run_id, result.stop));
                Ok::<_, RunError>(())
            }
        };
        let stop = Cancel::new();
        note("Waiting for runs. Ctrl-C ends this, once those that have begun have stopped.");
        interruptible(&stop, Worker::new(runs).until(&stop).serve(resume)).await;
        0
    }
}
