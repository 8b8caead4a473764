//! What is built on the tool contract of `agent-core`. Each module is a feature of the same name.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod mcp_declaration;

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
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "time")]
pub mod time;
#[cfg(feature = "web")]
pub mod web;

#[cfg(any(feature = "calculator", feature = "code_mode", feature = "web"))]
mod deep_stack;
#[cfg(any(feature = "files", feature = "sandbox"))]
mod folder;
#[cfg(any(feature = "aws", feature = "sandbox", feature = "shell"))]
mod process;
