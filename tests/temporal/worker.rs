//! `temporal-worker ADDRESS QUEUE LEDGER`: serves the agent that the queue is named after.

#[path = "../durable/plan.rs"]
mod plan;

use std::io::Write;

use agent_core::agent::Limits;
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::tool::Values;
use agent_core::{Agent, BoxFuture, ToolContext, tool, tools};
use agent_temporal::{Worker, connect};

use self::plan::Plan;

struct Payer(String);
struct Ledger(String);

#[tool]
impl Ledger {
    /// Pay an invoice. Paying twice pays twice.
    #[tool]
    async fn pay(&self, #[context] payer: &Payer, invoice: u32) -> u32 {
        self.write(format!("pay {invoice} {}", payer.0));
        invoice
    }

    /// Pay a large invoice.
    #[tool(confirmation)]
    async fn pay_large(&self, #[context] payer: &Payer, invoice: u32) -> u32 {
        self.pay(payer, invoice).await
    }

    /// Pay, and never hear back from the bank.
    #[tool]
    async fn pay_and_hang(&self) {
        self.write(format!("hang {}", std::process::id()));
        std::future::pending().await
    }

    /// Reserve money. The first attempt never ends.
    #[tool(idempotent)]
    async fn reserve(&self, ctx: &ToolContext) {
        let is_first = !std::fs::read_to_string(&self.0).unwrap().contains("reserve");
        self.write(format!("reserve {} {}", ctx.idempotency_key(), std::process::id()));
        if is_first {
            std::future::pending().await
        }
    }

    /// Take long enough for a call made beside this one to be reported first.
    #[tool(read_only)]
    async fn linger() {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }

    /// Give a long page.
    #[tool(read_only)]
    async fn page(number: u32) -> String {
        format!("{number} {}", "x".repeat(60_000))
    }

    fn write(&self, line: String) {
        std::fs::File::options()
            .append(true)
            .open(&self.0)
            .unwrap()
            .write_all((line + "\n").as_bytes())
            .unwrap();
    }
}

/// Reads 60 pages, three at a time.
struct Reader;

impl Model for Reader {
    fn name(&self) -> &str {
        "reader"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let last: u32 = match request.messages.last() {
            Some(Message::ToolResults(results)) => {
                results[2].text.split(' ').next().unwrap().parse().unwrap()
            }
            _ => 0,
        };
        let page = |number| Part::ToolCall(ToolCall::new("", "page", format!(r#"{{"number":{number}}}"#)));
        let parts = if last < 60 {
            (last + 1..=last + 3).map(page).collect()
        } else {
            vec![Part::Text("done".into())]
        };
        Box::pin(async { Ok(Reply::new(parts)) })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, address, queue, ledger] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("wrong usage".into());
    };
    let catalog = tools![Ledger = Ledger(ledger.clone())];
    let clerk = Agent::builder(Plan(&[
        &[("pay", r#"{"invoice":2}"#), ("linger", "{}")],
        &[("pay_large", r#"{"invoice":3}"#)],
    ]));
    let clerk = clerk.name("clerk").description("Pays.").tools(&catalog).build()?;
    let agent = match queue.as_str() {
        "crash" => Agent::builder(Plan(&[
            &[("pay", r#"{"invoice":1}"#)],
            &[("reserve", "{}")],
            &[("pay_and_hang", "{}")],
            &[("pay", r#"{"invoice":2}"#), ("pay", r#"{"invoice":"three"}"#)],
        ])),
        "approval" => Agent::builder(Plan(&[&[
            ("pay_large", r#"{"invoice":"1"}"#),
            ("ask_clerk", r#"{"prompt":"Pay."}"#),
        ]])),
        "stop" => Agent::builder(Plan(&[&[("pay_large", r#"{"invoice":1}"#)], &[("pay_and_hang", "{}")]])),
        _ => Agent::builder(Reader).limits(Limits::new().cycles(21)),
    };
    let worker = Worker::new(agent.tools(catalog).tools(clerk).build()?);
    let worker = worker.values(|owner| async move {
        Ok(Values::new().with(Payer(format!("card_of_{}", owner.unwrap_or_default()))))
    });
    Ok(worker.serve(connect(address).await?, queue, std::future::pending::<()>()).await?)
}
