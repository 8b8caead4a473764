//! What two replicas can count on, in each of the three stores.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use agent_core::Agent;
use agent_core::agent::{Limits, RunErrorKind, Stop};
use agent_core::store::StoreErrorKind;
use agent_core::testing::{ScriptedModel, StoreReport, check_store};
use agent_core::tool::{Cancel, Decision, ToolErrorKind};

use crate::chat::*;
use crate::support::*;

macro_rules! in_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn memory() {
                in_time($test(Backend::memory())).await;
            }

            #[tokio::test]
            async fn sqlite() {
                in_time($test(Backend::sqlite())).await;
            }

            #[tokio::test]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                in_time($test(Backend::postgres())).await;
            }
        }
    )*};
}

in_every_store![
    the_suite_passes,
    another_replica_reads_and_cancels_a_run_that_is_driven,
    a_worker_takes_over_a_run_that_lost_its_driver,
    workers_resume_each_decided_run_once_as_its_owner,
    a_request_expires_with_nobody_there,
    a_decision_inside_another_agent_wakes_the_run,
    a_second_decision_waits_for_the_worker_that_acts_on_the_first,
    any_replica_approves_and_reloads_a_turn,
    any_replica_stops_and_deletes_a_turn,
    a_worker_beside_the_chat_repeats_no_approved_call,
];

async fn the_suite_passes(backend: Backend) {
    let store = backend.store().await;
    assert_eq!(check_store(&*store, &*backend.store().await).await, StoreReport::default());
    assert_eq!(store.list("").await.unwrap(), []);
}

async fn another_replica_reads_and_cancels_a_run_that_is_driven(backend: Backend) {
    let here = backend.runs().await;
    let there = backend.runs().await;
    let desk = Desk::default();
    let agent = desk.calling(&["pay", "wait"]);
    let hosts_own = Cancel::new();
    let run = agent.run("Go.").saved_in(&here).in_conversation("chat").cancel_on(&hosts_own);
    let run = tokio::spawn(run.into_future());
    desk.has_done("wait").await;

    let id = only_run(&there).await;
    let seen = there.get(&id).await.unwrap();
    assert_eq!((seen.stop, seen.in_flight[0].name.as_str()), (Stop::Unfinished, "wait"));
    assert_eq!(there.conversation("chat").await.unwrap(), seen.conversation);
    let refusal = agent.resume(&there, &id).await.unwrap_err();
    assert_eq!(*refusal.kind(), RunErrorKind::Store(StoreErrorKind::Busy));
    assert_eq!(there.owned_by("eve").cancel(&id).await.unwrap_err().kind(), StoreErrorKind::NotFound);

    there.cancel(&id).await.unwrap();
    assert_eq!(desk.done(), ["pay", "wait", "stopped waiting"]);
    assert_eq!(there.get(&id).await.unwrap().stop, Stop::Cancelled);
    let next = agent.run("And now?").saved_in(&there).in_conversation("chat").await.unwrap();
    assert_eq!(next.output, "Done.");
    assert_eq!(run.await.unwrap().unwrap().stop, Stop::Cancelled);
    assert!(!hosts_own.is_cancelled());
}

async fn a_worker_takes_over_a_run_that_lost_its_driver(backend: Backend) {
    let runs = backend.runs().await;
    let desk = Desk::default();
    let agent = desk.calling(&["pay", "wait"]);
    let _worker = work(&backend.runs().await, &agent);
    let run = tokio::spawn(agent.run("Go.").saved_in(&runs).in_conversation("chat").into_future());
    desk.has_done("wait").await;
    run.abort();

    let ended = stopped(&runs, &only_run(&runs).await, Stop::Finished).await;
    assert_eq!(ended.tool_calls[1].outcome.as_ref().unwrap_err().kind(), ToolErrorKind::Interrupted);
    assert_eq!(desk.done(), ["pay", "wait", "stopped waiting"]);
}

async fn workers_resume_each_decided_run_once_as_its_owner(backend: Backend) {
    let desk = Desk::default();
    let handed = Arc::new(Mutex::new(Vec::new()));
    let stop = Cancel::new();
    let mut workers = tokio::task::JoinSet::new();
    for _ in 0..3 {
        let desk = desk.clone();
        let handed = handed.clone();
        workers.spawn(worker(&backend.runs().await).concurrency(2).until(&stop).serve(move |due| {
            handed.lock().unwrap().push(due.owner.clone().unwrap());
            desk.calling(&[]).resume(&due.runs, &due.run_id)
        }));
    }
    let runs = backend.runs().await;
    let undecided = desk.calling(&["refund"]).run("Go.").saved_in(&runs).await.unwrap();
    let owners: Vec<_> = (0..10).map(|number| format!("team/\"{number}\"")).collect();
    for owner in &owners {
        let runs = runs.owned_by(owner);
        let waiting = desk.calling(&["refund"]).run("Go.").saved_in(&runs).await.unwrap();
        runs.decide(&waiting.run_id, "call_1", Decision::approve()).await.unwrap();
    }
    for runs in owners.iter().map(|owner| runs.owned_by(owner)) {
        stopped(&runs, &only_run(&runs).await, Stop::Finished).await;
    }
    stop.cancel();
    workers.join_all().await;

    let mut handed = handed.lock().unwrap().clone();
    let mut done = desk.done();
    handed.sort();
    done.sort();
    assert_eq!(done, owners.iter().map(|owner| format!("refund for {owner}")).collect::<Vec<_>>());
    assert_eq!(handed, owners);
    assert_eq!(runs.get(&undecided.run_id).await.unwrap().stop, Stop::Suspended);
    let much_later = SystemTime::now() + Duration::from_hours(1000);
    assert_eq!(backend.store().await.due("", much_later, 100).await.unwrap(), Some(Vec::new()));
}

async fn a_request_expires_with_nobody_there(backend: Backend) {
    let runs = backend.runs().await;
    let desk = Desk::default();
    let agent = desk.calling(&["refund"]);
    let limits = Limits::new().decision_time(Duration::from_millis(300));
    let waiting = agent.run("Go.").limits(limits).saved_in(&runs).await.unwrap();
    let _worker = work(&backend.runs().await, &agent);
    let ended = stopped(&runs, &waiting.run_id, Stop::Finished).await;
    assert!(ended.tool_calls[0].outcome.is_err() && desk.done().is_empty());
    assert!(waiting.pending.iter().all(|call| call.expires_at.unwrap() <= SystemTime::now()));
}

async fn a_decision_inside_another_agent_wakes_the_run(backend: Backend) {
    let runs = backend.runs().await;
    let desk = Desk::default();
    let clerk = Agent::builder(ScriptedModel::new().call("refund", "{}").text("Refunded."));
    let clerk = clerk.name("clerk").description("Refunds.").tools(agent_core::tools![Desk = desk.clone()]);
    let model = ScriptedModel::new().call("ask_clerk", r#"{"prompt": "Refund."}"#).text("Done.");
    let agent = Agent::builder(model).tools(clerk.build().unwrap()).build().unwrap();
    let _worker = work(&backend.runs().await, &agent);
    let waiting = agent.run("Go.").saved_in(&runs).await.unwrap();
    runs.decide(&waiting.run_id, &waiting.pending[0].id, Decision::approve()).await.unwrap();
    stopped(&runs, &waiting.run_id, Stop::Finished).await;
    assert_eq!(desk.done(), ["refund for nobody"]);
}

async fn a_second_decision_waits_for_the_worker_that_acts_on_the_first(backend: Backend) {
    let runs = backend.runs().await;
    let desk = Desk::default();
    let agent =
        desk.agent(ScriptedModel::new().calls([("wait_if_allowed", "{}"), ("refund", "{}")]).text("Done."));
    let _worker = work(&backend.runs().await, &agent);
    let id = agent.run("Go.").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&id, "call_1", Decision::approve()).await.unwrap();
    desk.has_done("wait").await;

    let refusal = runs.decide(&id, "call_9", Decision::approve()).await.unwrap_err();
    assert_eq!(refusal.kind(), StoreErrorKind::Busy);
    let (decided, ()) = tokio::join!(runs.decide(&id, "call_2", Decision::approve()), async {
        // By the answer to this read, the decision has met the lock.
        runs.get(&id).await.unwrap();
        desk.gate.cancel();
    });
    decided.unwrap();
    stopped(&runs, &id, Stop::Finished).await;
    assert_eq!(desk.done(), ["wait", "stopped waiting", "refund for nobody"]);
}
