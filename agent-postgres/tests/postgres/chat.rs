//! The chat backend behind a load balancer: each request goes to another replica than the last.

use agent_core::Agent;
use agent_core::store::Runs;
use agent_core::testing::ScriptedModel;
use agent_tests::chat::{Client, Events, catalog, configure, of_type, text_of, user, verdict};
use agent_tests::desk::Ledger;
use agent_tools::serve::Chat;
use reqwest::Method;
use tempfile::TempDir;

use crate::support::*;

struct Office {
    backend: Backend,
    ledger: Ledger,
    _folder: TempDir,
}

impl Office {
    fn on(backend: Backend) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { backend, ledger: Ledger(folder.path().join("ledger")), _folder: folder }
    }

    fn agent(&self) -> Agent {
        let agent = Agent::builder(ScriptedModel::new()).tools(catalog(&self.ledger));
        configure(agent, &self.ledger).build().unwrap()
    }

    async fn replica(&self) -> (Client, Runs) {
        let runs = self.backend.runs().await;
        (Client::mounting(&Chat::new(self.agent(), &runs)).await, runs)
    }

    async fn replicas(&self) -> [Client; 3] {
        [self.replica().await.0, self.replica().await.0, self.replica().await.0]
    }

    fn payments(&self) -> usize {
        self.ledger.lines().iter().filter(|line| line.starts_with("paid")).count()
    }
}

pub(crate) async fn any_replica_approves_and_reloads_a_turn(backend: Backend) {
    let office = Office::on(backend);
    let [first, second, third] = office.replicas().await;
    let asked = first.say("1", "u1", r#"call pay {"euros": 5, "slowly": true}"#).await;
    let approval = verdict(of_type(&asked, "tool-approval-request"), true);
    let approved = Events::of(second.answer("1", approval).await);
    office.ledger.until("paid 5").await;

    // A message that is being refused does not hide the turn from a reload.
    let (refused, reloaded) = tokio::join!(third.submit("1", user("u2", "Hello?")), third.pick_up("1"));
    assert_eq!(refused.status(), 409);
    let mut reloaded = Events::of(reloaded);
    reloaded.until("tool-input-available").await;
    office.ledger.note("go");
    for events in [approved.all().await, reloaded.all().await] {
        assert_eq!(text_of(&events), "Paid 5.");
        assert_eq!(of_type(&events, "finish")["finishReason"], "stop");
    }
    assert_eq!(office.payments(), 1);
    assert_eq!(text_of(&first.say("1", "u2", "say Welcome.").await), "Welcome.");
    assert_eq!(third.history("1").await.as_array().unwrap().len(), 4);
}

pub(crate) async fn any_replica_stops_and_deletes_a_turn(backend: Backend) {
    let office = Office::on(backend);
    let [first, second, third] = office.replicas().await;
    let mut events = first.begin("1", "u1", "wait for-ever").await;
    events.until("text-delta").await;
    let mut reloaded = Events::of(second.pick_up("1").await);
    assert_eq!(third.send(Method::POST, "api/chat/1/stop").await.status(), 204);
    events.until("abort").await;
    reloaded.until("abort").await;
    assert!(second.history("1").await.to_string().contains("One moment"));

    let mut events = second.begin("1", "u2", "wait for-ever").await;
    events.until("text-delta").await;
    assert_eq!(first.send(Method::DELETE, "api/chat/1").await.status(), 204);
    events.until("abort").await;
    assert_eq!(third.send(Method::GET, "api/chat/1").await.status(), 404);
}

pub(crate) async fn a_worker_beside_the_chat_repeats_no_approved_call(backend: Backend) {
    let office = Office::on(backend);
    let (first, _) = office.replica().await;
    let (second, runs) = office.replica().await;
    let _worker = work(&runs, &office.agent());
    for turn in 1..=20 {
        let asked = first.say("1", &format!("u{turn}"), r#"call pay {"euros": 5}"#).await;
        let approval = verdict(of_type(&asked, "tool-approval-request"), true);
        let events = Events::of(second.answer("1", approval).await).all().await;
        assert_eq!(text_of(&events), "Paid 5.");
        assert_eq!(office.payments(), turn);
    }
}
