//! The Postgres store, and what replicas do on any store. The tests that need a server are ignored, and
//! `.ci/checks/postgres` runs them. Each starts a server of its own.
#![cfg(unix)]

mod chat;
mod command_line;
mod connecting;
mod copying;
mod every_store;
mod faults;
mod leases;
mod servers;
mod support;
mod tables;
mod workers;
