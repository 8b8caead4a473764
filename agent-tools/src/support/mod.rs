//! What several of the public modules share.

#[cfg(any(feature = "code_mode", feature = "files", feature = "sandbox"))]
pub(crate) mod allowance;
#[cfg(any(feature = "calculator", feature = "code_mode", feature = "web"))]
pub(crate) mod deep_stack;
#[cfg(any(feature = "files", feature = "sandbox"))]
pub(crate) mod folder;
#[cfg(any(feature = "openapi", feature = "web"))]
pub(crate) mod http_client;
#[cfg(any(feature = "mcp", feature = "serve"))]
pub(crate) mod http_server;
#[cfg(any(feature = "cli", feature = "mcp"))]
pub(crate) mod mcp_declaration;
#[cfg(any(feature = "files", feature = "sandbox", feature = "shell"))]
pub(crate) mod pattern;
#[cfg(any(feature = "aws", feature = "sandbox", feature = "shell"))]
pub(crate) mod process;

#[cfg(any(feature = "mcp", feature = "serve"))]
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// For a long loop in a sync body, whose thread cannot be stopped from outside.
#[cfg(any(
    feature = "calculator",
    feature = "code_mode",
    feature = "files",
    feature = "sandbox",
    feature = "shell",
    feature = "web"
))]
pub(crate) fn still_wanted(ctx: &agent_core::ToolContext) -> Result<(), agent_core::ToolError> {
    if ctx.is_cancelled() { Err(agent_core::ToolError::cancelled("The call was given up.")) } else { Ok(()) }
}
