use std::sync::Arc;

use agent_core::agent::{AgentBuilder, Flow, Hook, RunInfo};
use agent_core::message::{Content, Media, Message, Part, ToolCall};
use agent_core::model::{Delta, Model, ModelError, ModelErrorKind, Reply, Request, Usage};
use agent_core::provider::Priced;
use agent_core::tool::{DynamicTool, Form, Progress, ToolSpec};
use agent_core::{Agent, BoxFuture, Catalog, ToolContext, ToolError, ToolOutput, people, tool, tools};
use serde_json::{Value, json};

use crate::desk::Ledger;

/// Does what the last prompt says. Each line of `call NAME JSON` is a call, and the answer repeats their results.
struct Obedient(Ledger);

fn text_in(prompt: &[Content]) -> String {
    let piece = |content: &Content| match content {
        Content::Text(text) => text.clone(),
        Content::Media(media) => format!("[{} of {} bytes]", media.media_type(), media.bytes().len()),
        _ => String::new(),
    };
    prompt.iter().map(piece).collect()
}

impl Model for Obedient {
    fn name(&self) -> &str {
        "obedient"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let mut reply = Reply::new(self.parts(request).await?);
            reply.usage = Usage::new(100, 10);
            Ok(reply)
        })
    }
}

impl Obedient {
    async fn parts(&self, request: Request<'_>) -> Result<Vec<Part>, ModelError> {
        let prompt = match request.messages.last().unwrap() {
            Message::User(prompt) => text_in(prompt),
            Message::Assistant(_) => "say I went on.".into(),
            last => {
                format!("say {}", last.results().iter().map(|it| &*it.text).collect::<Vec<_>>().join(" | "))
            }
        };
        let mut said = String::new();
        let mut say = async |text: &str| {
            said += text;
            if let Some(sink) = request.deltas {
                sink.send(Delta::Text(text.into())).await;
            }
        };
        match prompt.split_once(' ').unwrap_or((&prompt, "")) {
            ("call", _) => {
                let calls = prompt.lines().filter_map(|line| line.strip_prefix("call ")?.split_once(' '));
                // The same id each time, as some servers give.
                return Ok(calls
                    .map(|(name, json)| Part::ToolCall(ToolCall::new("c", name, json)))
                    .collect());
            }
            ("think", thought) => {
                return Ok(vec![Part::Reasoning(thought.into()), Part::Text("Thought.".into())]);
            }
            ("fail", _) if !self.0.has("recovered") => {
                return Err(ModelError::new(
                    ModelErrorKind::RateLimit,
                    "organisation org-7 is over its quota",
                ));
            }
            ("wait", until) => {
                say("One moment").await;
                self.0.until(until).await;
                say(", done.").await;
            }
            ("count", words) => {
                let (count, width) = words.split_once(' ').unwrap_or((words, "0"));
                say("Counting:").await;
                self.0.until("count").await;
                for number in 0..count.parse().unwrap() {
                    say(&format!(" {number:0$}", width.parse().unwrap())).await;
                    tokio::task::yield_now().await;
                }
                self.0.note("counted");
            }
            ("recite", _) => {
                let tools: Vec<_> = request.tools.iter().map(|tool| tool.name()).collect();
                say(&format!("{} {tools:?} {:?}", request.system, request.messages)).await;
            }
            ("say", text) => say(text).await,
            _ => say(&format!("You said: {prompt}")).await,
        }
        Ok(vec![Part::Text(said)])
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Address {
    city: String,
    #[schemars(range(max = 9))]
    floor: u8,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Speed {
    Slow,
    Express,
}

struct Office(Ledger);

#[tool]
impl Office {
    /// Add two numbers.
    #[tool(read_only)]
    fn add(a: i64, #[arg(range(max = 100))] b: i64) -> i64 {
        a + b
    }

    /// Pay an amount out of the account.
    #[tool(confirmation, destructive, preview = Self::balance_after)]
    async fn pay(&self, euros: u64, #[arg(default = false)] slowly: bool) -> String {
        self.0.note(format!("paid {euros}"));
        if slowly {
            self.0.until("go").await;
        }
        format!("Paid {euros}.")
    }

    fn balance_after(&self, euros: &u64, _: &bool) -> String {
        format!("@@ balance @@\n-100\n+{}", 100u64.saturating_sub(*euros))
    }

    /// Ship the order, to an address that the user is asked for.
    #[tool]
    async fn ship(ctx: &ToolContext) -> Result<String, ToolError> {
        let to: Address = ctx.ask(Form::new("Where should it go?").before_any_effect()).await?;
        Ok(format!("Sent to floor {} in {}.", to.floor, to.city))
    }

    /// Price a parcel.
    #[tool(read_only)]
    fn quote(to: Address, speed: Speed, insured: Option<bool>, weights: Vec<f64>) -> String {
        format!("{} {} {} {insured:?} {weights:?}", to.city, to.floor, matches!(speed, Speed::Express))
    }

    /// Import the records, and report how it goes.
    #[tool(idempotent)]
    async fn import(&self, ctx: &ToolContext) -> &'static str {
        ctx.progress(Progress::from("Reading").at(1, 2));
        self.0.until("go").await;
        "Imported."
    }

    /// Give <b>text</b> back, with an image.
    #[tool(read_only)]
    fn echo(text: String) -> ToolOutput {
        ToolOutput::text(text).with_media(Media::new("image/gif", *b"GIF89a"))
    }

    /// Say who is calling.
    #[tool(read_only)]
    fn whoami(ctx: &ToolContext) -> String {
        ctx.owner().unwrap_or("nobody").to_owned()
    }
}

fn model(ledger: &Ledger) -> Priced {
    Priced::new(Obedient(ledger.clone()), |usage| usage.total_tokens() as f64 / 1e5).unwrap()
}

pub fn catalog(ledger: &Ledger) -> Catalog {
    let office = tools![Office = Arc::new(Office(ledger.clone()))];
    let clerk = Agent::builder(model(ledger)).name("clerk").description("Pays for you.").tools(&office);
    let in_browser = |name| {
        let schema = json!({ "properties": { "zoom": { "type": "integer" } } });
        let spec = ToolSpec::new(name, "Ask the browser.", schema).external();
        DynamicTool::new(spec, |_: Value, _| async { Err(ToolError::failed("This never runs.")) })
    };
    let all = office.merge(vec![in_browser("locate"), in_browser("photograph"), people::ask_user()]).unwrap();
    all.merge(clerk.build().unwrap()).unwrap().with_confirmation(|spec| spec.name() == "photograph").unwrap()
}

/// Refuses a reply that has the word `secret`.
struct Censor;

impl Hook for Censor {
    async fn after_model(&self, reply: &mut Reply, _: &RunInfo<'_>) -> Flow {
        if reply.text().contains("secret") {
            Flow::Deny("Say nothing of that.".into())
        } else {
            Flow::Continue
        }
    }
}

/// A censor holds replies back, so there is one only if the ledger says so.
pub fn configure(agent: AgentBuilder, ledger: &Ledger) -> AgentBuilder {
    let agent = agent.model(model(ledger)).system("Be brief.");
    if ledger.has("censor") { agent.hook(Censor) } else { agent }
}
