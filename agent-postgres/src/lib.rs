//! Keeps agent-core's runs and conversations in Postgres, so that any number of replicas can share them.
//!
//! ```no_run
//! use agent_core::store::{Runs, Worker};
//! use agent_postgres::PostgresStore;
//! # async fn example(agent: agent_core::Agent) -> Result<(), Box<dyn std::error::Error>> {
//!
//! let runs = Runs::new(PostgresStore::connect("postgres://app@db.example.com/app").await?);
//! Worker::new(&runs).serve(move |due| agent.resume(&due.runs, &due.run_id)).await;
//! # Ok(()) }
//! ```

mod database;
mod keeper;
mod keys;
mod lease;
mod queries;
mod schema;
mod settings;
mod store;
mod thread;
mod tls;
mod writer;

pub use self::store::PostgresStore;

#[cfg(doctest)]
#[doc = include_str!("../../docs/postgres.md")]
mod manual {}
