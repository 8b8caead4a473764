//! `payer FOLDER KILL_AT`: begins or resumes a run that pays into FOLDER/ledger, and stops dead at the
//! KILL_AT-th point that it passes, for the test to kill it. Points lie on both sides of every write
//! to the store and to the ledger.

mod intercepted;
mod plan;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

use agent_core::store::{Log, Runs, SqliteStore};
use agent_core::{Agent, ToolContext, tool, tools};

use self::intercepted::{Written, intercepted};
use self::plan::Plan;

static POINTS_LEFT: AtomicI64 = AtomicI64::new(0);

fn point() {
    if POINTS_LEFT.fetch_sub(1, Ordering::SeqCst) == 1 {
        // Other threads go on until the signal comes, so it also falls in the middle of their work.
        println!("kill me");
        loop {
            std::thread::park();
        }
    }
}

struct Ledger(PathBuf);

#[tool]
impl Ledger {
    /// Pay an invoice. Paying twice pays twice.
    #[tool]
    fn pay(&self, invoice: u32) -> u32 {
        self.write(format!("pay {invoice}\n"));
        invoice
    }

    /// Pay a large invoice.
    #[tool(confirmation)]
    fn pay_large(&self, invoice: u32) -> u32 {
        self.pay(invoice)
    }

    /// Reserve money, under a key that the bank would deduplicate by.
    #[tool(idempotent)]
    fn reserve(&self, ctx: &ToolContext, invoice: u32) -> u32 {
        self.write(format!("reserve {invoice} {}\n", ctx.idempotency_key()));
        invoice
    }

    fn write(&self, line: String) {
        point();
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.0)
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
        point();
    }
}

fn append_between_points(log: &dyn Log, record: String) -> Written<'_> {
    Box::pin(async move {
        let (written, ()) = tokio::join!(log.append(record.clone()), async { point() });
        if written.is_ok() {
            println!("recorded {record}");
        }
        point();
        written
    })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let folder = Path::new(&arguments[1]);
    POINTS_LEFT.store(arguments[2].parse()?, Ordering::SeqCst);

    let catalog = tools![Ledger = Ledger(folder.join("ledger"))];
    let clerk = Plan(&[&[("pay", r#"{"invoice":6}"#)], &[("pay_large", r#"{"invoice":7}"#)]]);
    let clerk = Agent::builder(clerk).name("clerk").description("Pays.").tools(&catalog).build()?;
    let plan = Plan(&[
        &[("pay", r#"{"invoice":1}"#)],
        &[("pay", r#"{"invoice":2}"#), ("reserve", r#"{"invoice":3}"#), ("pay_large", r#"{"invoice":4}"#)],
        &[("ask_clerk", r#"{"prompt":"Pay."}"#), ("pay", r#"{"invoice":5}"#)],
    ]);
    let agent = Agent::builder(plan).tools(catalog).tools(clerk).build()?;
    let runs = Runs::new(intercepted(SqliteStore::open(folder.join("runs.db"))?, append_between_points));
    let run = match runs.list().await?.first() {
        Some(begun) => agent.resume(&runs, &begun.run_id),
        None => agent.run("Pay the invoices.").saved_in(&runs).in_conversation("books"),
    };
    println!("ended {:?}", run.approve(|_| async { true }).await?.stop);
    Ok(())
}
