//! What is built on the tool contract of `agent-core`. Each module is a feature of the same name.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod mcp_declaration;
