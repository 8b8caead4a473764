mod tools;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    agent_tools::cli::run(tools::catalog()).with(tools::Pilot("pilot-7")).await
}
