//! MCP both ways.

mod client;
mod config;
mod http;
#[cfg(target_os = "linux")]
mod lifecycle;
mod peers;
mod stdio;
mod support;
