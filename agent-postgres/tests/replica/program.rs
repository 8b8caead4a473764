//! One replica, for the tests. With `LEDGER` set to a file, `replica faults URL` is the subject of the fault tests,
//! and any other arguments are those of the command line.

mod faults;
#[path = "../../../tests/support/plan.rs"]
#[expect(unreachable_pub, reason = "it is shared with a library")]
mod plan;

use std::io::Write;
use std::process::ExitCode;

use agent_core::{Catalog, ToolContext, tool, tools};

use self::faults::point;
use self::plan::Plan;

/// Pay an invoice. Paying twice pays twice.
#[tool]
fn pay(ctx: &ToolContext, invoice: u32) -> std::io::Result<u32> {
    let ledger = std::env::var_os("LEDGER").unwrap_or_default();
    let line = format!("{} {invoice}\n", ctx.run_id().unwrap_or_default());
    point();
    std::fs::File::options().create(true).append(true).open(ledger)?.write_all(line.as_bytes())?;
    point();
    Ok(invoice)
}

/// Pay a large invoice.
#[tool(confirmation)]
fn pay_large(ctx: &ToolContext, invoice: u32) -> std::io::Result<u32> {
    pay(ctx, invoice)
}

/// Add a line to the run's notes, and count them.
#[tool]
fn note(ctx: &ToolContext) -> std::io::Result<usize> {
    let file = ctx.run_folder()?.unwrap_or_default().join("notes");
    std::fs::File::options().create(true).append(true).open(&file)?.write_all(b"noted\n")?;
    Ok(std::fs::read_to_string(file)?.lines().count())
}

fn catalog() -> Catalog {
    tools![pay, pay_large, note]
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    if let [_, mode, url] = &std::env::args().collect::<Vec<_>>()[..]
        && mode == "faults"
    {
        faults::serve(url).await;
        return ExitCode::SUCCESS;
    }
    let plan = || Plan(&[&[("note", "{}")], &[("pay_large", r#"{"invoice":1}"#)], &[("note", "{}")]]);
    agent_tools::cli::run(catalog()).agent(move |agent| agent.model(plan())).await
}
