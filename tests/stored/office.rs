//! The tools that the stored runs were made with. A run only resumes on tools that still fit, so these
//! keep their names, parameters and effects.

use std::sync::{Arc, Mutex};

use agent_core::agent::AgentBuilder;
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, Catalog, Shared, tool, tools};

/// What the bodies did, in order.
#[derive(Clone, Default)]
pub struct Done(Arc<Mutex<Vec<String>>>);

impl Done {
    fn add(&self, deed: String) {
        self.0.lock().unwrap().push(deed);
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// Locked state, so version 1 ordered its calls.
struct Books(Done);

#[tool]
impl Books {
    /// Pay an invoice.
    #[tool]
    async fn pay(&mut self, invoice: u32) -> u32 {
        self.0.add(format!("pay {invoice}"));
        invoice
    }

    /// Pay a large invoice.
    #[tool(confirmation)]
    async fn pay_large(&mut self, invoice: u32) -> u32 {
        self.0.add(format!("pay_large {invoice}"));
        invoice
    }

    /// Give the balance.
    #[tool(read_only)]
    async fn balance(&self) -> u32 {
        90
    }
}

/// State with no lock, so version 1 ran its calls at once.
struct Post(Done);

#[tool]
impl Post {
    /// Send a letter. A slow one never arrives.
    #[tool]
    async fn send(&self, text: &str) -> &'static str {
        self.0.add(format!("send {text}"));
        if text == "slow" { std::future::pending().await } else { "sent" }
    }

    /// Send a parcel.
    #[tool(confirmation)]
    async fn ship(&self, kilos: u32) -> u32 {
        self.0.add(format!("ship {kilos}"));
        kilos
    }
}

pub fn catalog(done: &Done) -> Catalog {
    tools![Books = Shared::new(Books(done.clone())), Post = Post(done.clone())]
}

/// An agent with these tools, and a clerk with tools of its own to ask.
pub fn office(model: &ScriptedModel, clerks_model: &ScriptedModel, done: &Done) -> AgentBuilder {
    let clerk = Agent::builder(clerks_model.clone()).name("clerk").description("Pays.").tools(catalog(done));
    Agent::builder(model.clone()).tools(catalog(done)).tools(clerk.build().unwrap())
}
