//! The programs whose output a model can come back to.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use agent_core::tool::Cancel;
use agent_core::{ToolContext, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Output;
use super::paging::Page;
use super::printed::Printed;

/// Of the programs that have ended. Each can hold two descriptors.
const MAX_RECORDS: usize = 100;
const MAX_BYTES: u64 = 256 << 20;

/// An owner, and a run if the output is that run's alone.
pub(crate) type Whose = (Option<String>, Option<String>);

/// The oldest comes first.
#[derive(Default)]
pub(crate) struct History(Mutex<Vec<Arc<Record>>>);

pub(crate) struct Record {
    /// Random, since a saved conversation can outlive the process, and must not name another's program.
    pub(crate) id: String,
    whose: Whose,
    printed: Arc<Printed>,
    /// Without what it printed.
    ending: OnceLock<Output>,
    pub(crate) ended: Cancel,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Query {
    /// From the result. Without it, the latest that had one.
    pub(crate) id: Option<String>,
    /// A regular expression. Gives only the lines that match, each after its offset.
    #[schemars(length(max = 2000))]
    pattern: Option<String>,
    /// The byte to begin at, such as the last next_offset.
    #[serde(default)]
    stdout_offset: u64,
    #[serde(default)]
    stderr_offset: u64,
}

/// More of what a program printed.
#[derive(Debug, JsonSchema, Serialize)]
pub struct Reading {
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    /// Why it was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    stdout: Page,
    stderr: Page,
}

impl History {
    pub(crate) fn add(&self, whose: Whose, printed: Arc<Printed>) -> Arc<Record> {
        let id = format!("{:08x}", fastrand::u32(..));
        let record = Arc::new(Record { id, whose, printed, ending: OnceLock::new(), ended: Cancel::new() });
        let mut records = self.records();
        let mut count = 0;
        let mut bytes = 0;
        for nth in (0..records.len()).rev() {
            if records[nth].ended.is_cancelled() {
                count += 1;
                bytes += records[nth].printed.size();
                if count >= MAX_RECORDS || bytes > MAX_BYTES {
                    records.remove(nth);
                }
            }
        }
        records.push(record.clone());
        record
    }

    /// If `output` was cut, keeps the whole, and tells the model how to read that.
    pub(crate) fn keep_if_cut(&self, whose: Whose, mut output: Output) -> Output {
        if let Some(printed) = output.whole.take() {
            let record = self.add(whose, printed);
            record.end(&output);
            output.id = Some(record.id.clone());
        }
        output
    }

    /// With no `id`, the latest. To a caller, anyone else's do not exist.
    pub(crate) fn find(&self, whose: &Whose, id: Option<&str>) -> Result<Arc<Record>, ToolError> {
        let records = self.records();
        let mut own = records.iter().rev().filter(|record| record.whose == *whose);
        own.find(|record| id.is_none_or(|id| id == record.id)).cloned().ok_or_else(|| {
            ToolError::not_found(
                "No such output is kept. Give the id of one of the latest results that have one.",
            )
        })
    }

    fn records(&self) -> MutexGuard<'_, Vec<Arc<Record>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Record {
    pub(crate) fn end(&self, output: &Output) {
        let _ = self.ending.set(Output {
            exit_code: output.exit_code,
            stopped: output.stopped.clone(),
            note: output.note.clone(),
            ..Output::default()
        });
        self.ended.cancel();
    }

    pub(crate) async fn read(self: Arc<Self>, ctx: &ToolContext, query: Query) -> Result<Reading, ToolError> {
        let ctx = ctx.clone();
        let read = move || {
            // Asked first, so that a program that is said to have ended has no more to print.
            let ending = self.ending.get().cloned();
            let running = ending.is_none();
            let offsets = [query.stdout_offset, query.stderr_offset];
            let [stdout, stderr] = self.printed.pages(&ctx, offsets, query.pattern.as_deref(), !running)?;
            let Output { exit_code, stopped, note, .. } = ending.unwrap_or_default();
            Ok(Reading { running, exit_code, stopped, note, stdout, stderr })
        };
        tokio::task::spawn_blocking(read).await.map_err(ToolError::internal)?
    }
}
