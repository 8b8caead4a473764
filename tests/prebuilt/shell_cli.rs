//! The command line of a shell, and of a sandbox that already has a workspace.

use agent_core::{BoxFuture, ToolError, tools};
use agent_tools::sandbox::{Backend, Job, Output, Sandbox};
use agent_tools::shell::Shell;

struct NoCode;

impl Backend for NoCode {
    fn execute<'a>(&'a self, _: Job<'a>) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async { Err(ToolError::not_available("No code runs here.")) })
    }
}

#[tokio::main]
async fn main() -> Result<std::process::ExitCode, ToolError> {
    let catalog = tools![Shell::{unattended} = Shell::new("."), Sandbox = Sandbox::with_backend(NoCode)];
    catalog.call("sandbox_list_files", "{}").await?;
    Ok(agent_tools::cli::run(catalog).await)
}
