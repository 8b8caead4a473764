//! MCP both ways.

#[path = "../paths/cases.rs"]
mod cases;
mod client;
mod config;
#[path = "../harbour/tools.rs"]
mod harbour;
mod http;
#[cfg(target_os = "linux")]
mod lifecycle;
mod peers;
mod stdio;
mod support;
