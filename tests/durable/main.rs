//! Runs that wait for people and survive crashes.

mod approvals;
mod cli;
mod conversations;
mod crashes;
mod files;
mod intercepted;
#[path = "../paths/mock_model.rs"]
mod mock_model;
#[allow(dead_code)]
#[path = "../paths/program.rs"]
mod program;
mod support;
