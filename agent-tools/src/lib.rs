//! What is built on the tool contract of `agent-core`. Each module is a feature of the same name.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "serve")]
pub mod serve;

#[cfg(feature = "aws")]
pub mod aws;
#[cfg(feature = "calculator")]
pub mod calculator;
#[cfg(feature = "code_mode")]
pub mod code_mode;
#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "memory")]
pub mod memory;
#[cfg(feature = "openapi")]
pub mod openapi;
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "time")]
pub mod time;
#[cfg(feature = "web")]
pub mod web;

mod support;

#[cfg(feature = "mcp")]
use self::support::mcp_declaration;
