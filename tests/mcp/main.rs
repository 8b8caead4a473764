//! MCP both ways.

mod beside;
mod client;
mod config;
mod forms;
#[cfg(unix)]
mod hang_ups;
mod http;
#[cfg(target_os = "linux")]
mod lifecycle;
#[cfg(target_os = "linux")]
mod limits;
mod owners;
mod peers;
mod replies;
mod results;
mod secrets;
mod shutdown;
mod stdio;
mod support;
mod visitor;
