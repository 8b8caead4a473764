//! A hook that puts a SQLite transaction around each call of a catalog.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use agent_core::agent::{Body, Hook, RunInfo};
use agent_core::{Catalog, ToolError, ToolOutput, tool, tools};
use rusqlite::Connection;

/// The connection of one call. Closing it rolls back whatever was not committed, so a call that is
/// cancelled or times out leaves nothing behind.
#[derive(Clone)]
pub struct Transaction(Arc<Mutex<Connection>>);

impl Transaction {
    fn run<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, ToolError> {
        query(&self.0.lock().unwrap_or_else(PoisonError::into_inner)).map_err(ToolError::internal)
    }

    /// SQLite may wait for another writer or for the disk, which must not hold up the runtime.
    async fn execute(&self, statement: &'static str) -> Result<(), ToolError> {
        let transaction = self.clone();
        let execute = move || transaction.run(|connection| connection.execute_batch(statement));
        tokio::task::spawn_blocking(execute).await.map_err(ToolError::internal)?
    }
}

struct Transactional(PathBuf);

impl Hook for Transactional {
    async fn around_tool(&self, body: Body<'_>, run: &RunInfo<'_>) -> Result<ToolOutput, ToolError> {
        // A call that another tool makes is part of that tool's transaction.
        if run.get::<Transaction>().is_some() {
            return body.await;
        }
        let connection = Connection::open(&self.0).map_err(ToolError::internal)?;
        let transaction = Transaction(Arc::new(Mutex::new(connection)));
        let only_reads = run.tool().is_some_and(|tool| tool.is_read_only());
        transaction.execute(if only_reads { "BEGIN" } else { "BEGIN IMMEDIATE" }).await?;
        let outcome = body.with(transaction.clone()).await;
        transaction.execute(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }).await?;
        outcome
    }
}

/// Move money from one account to another.
#[tool]
fn transfer(
    #[context] transaction: &Transaction,
    from: &str,
    to: &str,
    #[arg(range(min = 1))] euros: i32,
) -> Result<String, ToolError> {
    add(transaction, from, -euros)?;
    add(transaction, to, euros)?;
    Ok(format!("Moved {euros} euros from {from} to {to}."))
}

fn add(transaction: &Transaction, account: &str, euros: i32) -> Result<(), ToolError> {
    let update = "UPDATE accounts SET euros = euros + ?2 WHERE name = ?1 AND euros + ?2 >= 0";
    match transaction.run(|connection| connection.execute(update, (account, euros)))? {
        0 => Err(ToolError::conflict(format!("{account} has no account, or too little in it."))),
        _ => Ok(()),
    }
}

/// List every account with its balance in euros.
#[tool(read_only)]
fn balances(#[context] transaction: &Transaction) -> Result<Vec<(String, i64)>, ToolError> {
    transaction.run(|connection| {
        let mut query = connection.prepare("SELECT name, euros FROM accounts ORDER BY name")?;
        query.query_map((), |row| row.try_into())?.collect()
    })
}

/// Makes a database of two accounts in `file`, and gives the tools that work on it.
pub fn bank(file: &Path) -> rusqlite::Result<Catalog> {
    Connection::open(file)?.execute_batch(
        "CREATE TABLE accounts (name TEXT PRIMARY KEY, euros INTEGER NOT NULL);
         INSERT INTO accounts VALUES ('ada', 100), ('bo', 0);",
    )?;
    Ok(tools![transfer, balances].hook(Transactional(file.to_owned())))
}
