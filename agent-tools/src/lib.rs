//! What is built on the tool contract of `agent-core`. Each module is a feature of the same name.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod mcp_declaration;
