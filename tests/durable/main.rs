//! Runs that wait for people and survive crashes.

mod approvals;
mod cli;
mod conversations;
mod crashes;
mod files;
mod growth;
mod remote;
mod stalls;
mod support;
