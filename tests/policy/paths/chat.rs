use agent_core::store::{MemoryStore, Runs};
use agent_tests::chat::{Client, Events, Served, text_of, verdict};
use agent_tests::desk::Ledger;
use agent_tools::serve::Chat;
use reqwest::Method;
use serde_json::json;

use super::agent::{Place, Shape, Team, listing_of};
use super::{Call, Path, Seen};

pub struct Backend(Team, Client);

pub fn open(shape: Shape) -> impl AsyncFnOnce(Ledger) -> Backend {
    async move |ledger| {
        let team = Team::new(ledger, shape, Place::Agent);
        let client = Client::mounting(&Chat::new(team.agent.clone(), &Runs::new(MemoryStore::new()))).await;
        Backend(team, client)
    }
}

impl Path for Backend {
    async fn listing(&self) -> String {
        listing_of(self).await
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let Self(team, client) = self;
        let id = fastrand::u64(..).to_string();
        let prompt = format!("{tool} {arguments}");
        let mut events = tokio::select! {
            events = client.say(&id, "u1", &prompt) => events,
            () = cancel.cancelled() => return Seen::default(),
        };
        if let Some(request) = events.iter().find(|event| event["type"] == "tool-approval-request") {
            let more = client.answer(&id, verdict(request, approves)).await;
            events.extend(Events::of(more).all().await);
        }
        let all = format!("{} {} {}", team.take_sent(), json!(events), client.history(&id).await);
        Seen { text: text_of(&events), all }
    }
}

pub struct Page(Served);

pub async fn page(ledger: Ledger) -> Page {
    Page(Served::start(super::cli::command(&ledger).arg("serve")).await)
}

impl Path for Page {
    async fn listing(&self) -> String {
        self.0.client.send(Method::GET, "api/tools").await.text().await.unwrap()
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let client = &self.0.client;
        let mut events =
            Events::of(client.post(&format!("api/tools/{tool}"), &arguments.parse().unwrap()).await);
        let mut seen = Seen::default();
        loop {
            let event = tokio::select! {
                event = events.next() => event,
                () = cancel.cancelled() => None,
            };
            let Some(event) = event else { return seen };
            seen.all += &event.to_string();
            seen.text = event["text"].as_str().map_or_else(|| event.to_string(), str::to_owned);
            if let Some(id) = event["id"].as_str() {
                client.post(&format!("api/decisions/{id}"), &json!({ "approved": approves })).await;
            }
        }
    }
}
