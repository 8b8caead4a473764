//! The loop, driven by scripted models.

mod agentdojo;
mod conversations;
mod cost;
mod cycle;
mod hooks;
mod inner_calls;
mod interruptions;
mod large_catalogs;
mod limits;
mod streaming;
mod support;
mod teams;
mod typed;
mod windows;
