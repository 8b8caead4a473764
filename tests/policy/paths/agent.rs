use std::sync::{Arc, Mutex};

use agent_core::agent::Stop;
use agent_core::message::{Content, Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::store::{MemoryStore, Runs};
use agent_core::tool::Cancel;
use agent_core::{Agent, BoxFuture};
use agent_tests::desk::{self, Ledger, Policy};
use agent_tools::code_mode::CodeMode;
use serde_json::json;

use super::{Call, Path, Seen, script};

/// What stands between the model that is run and the desk's tools.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    Searched,
    Script,
    SubAgent,
    Handoff,
}

#[derive(Clone, Copy)]
pub enum Driver {
    Callback,
    Stream,
    Resumed,
}

/// What the hook is attached to.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Catalog,
    Agent,
}

/// Makes the call that its prompt names, in the way of its shape, and answers with the result.
struct Obedient {
    shape: Shape,
    sent: Arc<Mutex<String>>,
}

impl Model for Obedient {
    fn name(&self) -> &str {
        "obedient"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let tools: Vec<_> = request.tools.iter().map(|tool| (tool.name(), tool.description())).collect();
        *self.sent.lock().unwrap() += &format!("{tools:?} {:?}", request.messages);
        let Message::User(prompt) = &request.messages[0] else { panic!("no prompt") };
        let Content::Text(prompt) = &prompt[0] else { panic!("no text") };
        let (tool, arguments) = prompt.split_once(' ').unwrap();
        let last = match request.messages.last() {
            Some(Message::ToolResults(results)) => results.first(),
            _ => None,
        };
        let call = |name: &str, arguments: String| Part::ToolCall(ToolCall::new("", name, arguments));
        let part = match (last, self.shape) {
            (Some(last), _) if !["transfer_to_clerk", "search_tools"].contains(&last.name.as_str()) => {
                Part::Text(last.text.clone())
            }
            (None, Shape::Searched) => {
                call("search_tools", json!({ "query": format!("{tool} money") }).to_string())
            }
            (_, Shape::Script) => call("run_code", script(tool, arguments)),
            (_, Shape::SubAgent) => call("ask_clerk", json!({ "prompt": prompt }).to_string()),
            (_, Shape::Handoff) => call("transfer_to_clerk", "{}".into()),
            _ => call(tool, arguments.into()),
        };
        Box::pin(async { Ok(Reply::new(vec![part])) })
    }
}

pub struct Team {
    pub agent: Agent,
    sent: Arc<Mutex<String>>,
}

impl Team {
    pub fn new(ledger: Ledger, shape: Shape, place: Place) -> Self {
        let sent = Arc::<Mutex<String>>::default();
        let builder = |shape| Agent::builder(Obedient { shape, sent: sent.clone() });
        let mut catalog = desk::catalog(&ledger);
        if place == Place::Catalog {
            catalog = catalog.hook(Policy(ledger.clone()));
        }
        let clerk = builder(Shape::Plain).name("clerk").description("Works at the desk.").tools(&catalog);
        let mut outer = match shape {
            Shape::Plain => builder(shape).tools(catalog),
            Shape::Searched => builder(shape).tools(catalog).search_above(1),
            Shape::Script => builder(shape).tools(CodeMode::new(catalog)),
            Shape::SubAgent => builder(shape).tools(clerk.build().unwrap()),
            Shape::Handoff => builder(shape).handoff(clerk.build().unwrap()),
        };
        if place == Place::Agent {
            outer = outer.hook(Policy(ledger));
        }
        Self { agent: outer.build().unwrap(), sent }
    }

    /// What the models have been sent since this was last called.
    pub fn take_sent(&self) -> String {
        std::mem::take(&mut self.sent.lock().unwrap())
    }
}

/// What a model is told on its way to a call that it may not make.
pub async fn listing_of(path: &impl Path) -> String {
    path.call(Call { tool: "ship", arguments: "{}", approves: false, cancel: Cancel::new() }).await.all
}

pub struct Loop(Team, Driver);

pub fn open(shape: Shape, driver: Driver, place: Place) -> impl AsyncFnOnce(Ledger) -> Loop {
    async move |ledger| Loop(Team::new(ledger, shape, place), driver)
}

impl Path for Loop {
    async fn listing(&self) -> String {
        listing_of(self).await
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let Self(team, driver) = self;
        let run = team.agent.run(format!("{tool} {arguments}")).cancel_on(&cancel);
        let mut events = String::new();
        let result = match driver {
            Driver::Callback => run.approve(move |_| async move { approves }).await.unwrap(),
            Driver::Stream => {
                let mut stream = run.approve(move |_| async move { approves }).stream();
                while let Some(event) = stream.next().await {
                    events += &json!(event).to_string();
                }
                stream.finish().await.unwrap()
            }
            Driver::Resumed => {
                let runs = Runs::new(MemoryStore::new());
                let mut result = run.saved_in(&runs).await.unwrap();
                if result.stop == Stop::Suspended {
                    runs.decide(&result.run_id, &result.pending[0].id, approves).await.unwrap();
                    result = team.agent.resume(&runs, &result.run_id).await.unwrap();
                }
                result
            }
        };
        Seen { all: format!("{} {events} {result:?}", team.take_sent()), text: result.output }
    }
}
