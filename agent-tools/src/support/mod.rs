//! What several of the public modules share.

#[cfg(any(feature = "calculator", feature = "code_mode", feature = "web"))]
pub(crate) mod deep_stack;
#[cfg(any(feature = "files", feature = "sandbox"))]
pub(crate) mod folder;
#[cfg(any(feature = "cli", feature = "mcp"))]
pub(crate) mod mcp_declaration;
#[cfg(any(feature = "aws", feature = "sandbox", feature = "shell"))]
pub(crate) mod process;
