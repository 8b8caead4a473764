//! Awkward tools, which every entry path has to treat alike. No body fails with `invalid_input`, so
//! that kind shows that the body did not run.

use std::time::Duration;

use agent_core::message::Media;
use agent_core::tool::{Progress, ToolOutput};
use agent_core::{Catalog, ToolContext, ToolError, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub struct Pilot(pub &'static str);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Crate {
    #[schemars(range(max = 90))]
    pallets: u32,
}

/// Take integers of several widths.
#[tool(read_only)]
fn widths(small: u8, size: Option<usize>, large: Option<u64>) -> Value {
    json!([small, size, large])
}

/// Tell the tide.
#[tool(read_only)]
async fn tide_now() -> &'static str {
    "high"
}

/// Load a ship.
#[tool]
fn load(pallets: u32, extra: Option<Crate>, crates: Option<Vec<Crate>>, ports: Option<Vec<String>>) -> Value {
    json!({ "pallets": pallets, "extra": extra, "crates": crates, "ports": ports })
}

/// List berths.
#[tool(read_only)]
fn berths(limit: Option<u32>, #[arg(default = 3)] page: u32, zone: Option<&str>) -> Value {
    json!([limit, page, zone])
}

/// Purge the register.
#[tool(destructive)]
fn purge(dry_run: Option<bool>) -> bool {
    dry_run.unwrap_or(false)
}

/// Panic on the blocking pool.
#[tool(show_errors)]
fn panic_sync() {
    panic!("panic_marker");
}

/// Panic after an await.
#[tool]
async fn panic_async() {
    tokio::task::yield_now().await;
    panic!("panic_marker");
}

/// Fail with text that only the host may read.
#[tool]
fn ledger() -> anyhow::Result<()> {
    Err(anyhow::anyhow!("ledger-db refused login for svc_marker").context("opening the ledger"))
}

/// Fail with text for the model.
#[tool]
fn moor() -> Result<(), ToolError> {
    Err(ToolError::conflict("berth is occupied"))
}

/// Return many short lines.
#[tool(read_only, max_result = "1000B")]
fn manifest() -> String {
    "港湾\n".repeat(5000)
}

/// Release a lot.
#[tool(confirmation)]
fn release(lot: u32, #[context] pilot: &Pilot) -> String {
    format!("lot {lot} released by {}", pilot.0)
}

/// Never return.
#[tool(timeout = "100ms")]
fn hang() {
    std::thread::sleep(Duration::from_secs(3600));
}

/// Wait until cancelled.
#[tool(read_only)]
async fn wait(ctx: &ToolContext) {
    ctx.progress(Progress::from("waiting").at(1, 2));
    std::future::pending().await
}

/// Repeat text.
#[tool(read_only, max_input = "1KiB")]
fn echo(text: String) -> String {
    if text == "stray" {
        print!("a line,\nand half of one");
    }
    text
}

/// Draw the harbour.
#[tool(read_only)]
fn chart() -> ToolOutput {
    ToolOutput::text("the harbour").with_media(Media::new("image/png", *b"\x89PNG"))
}

/// Divide two numbers.
#[tool(read_only, inline)]
fn ratio(a: f64, b: f64) -> Vec<Option<f64>> {
    vec![None, Some(a / b)]
}

pub fn catalog() -> Catalog {
    tools![
        widths,
        tide_now,
        load,
        berths,
        purge,
        panic_sync,
        panic_async,
        ledger,
        moor,
        manifest,
        release,
        hang,
        wait,
        echo,
        chart,
        ratio
    ]
}
