mod tools;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let cli = agent_tools::cli::run(tools::catalog());
    if std::env::var_os("NO_PILOT").is_some() { cli } else { cli.with(tools::Pilot("pilot-7")) }.await
}
