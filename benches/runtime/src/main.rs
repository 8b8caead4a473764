//! Prints the tables that its arguments name, or all of them.

mod calls;
mod crowd;
mod cycles;
mod mock;
mod policy;
#[cfg(feature = "peers")]
mod python;
mod race;

use std::process::{Command, ExitCode};

const TABLES: [&str; 8] = ["calls", "kinds", "pool", "cycles", "policy", "http", "growth", "crowd"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let named: Vec<&str> = arguments.iter().map(String::as_str).collect();
    for table in if named.is_empty() { &TABLES[..] } else { &named } {
        match *table {
            "calls" => calls::table().await,
            "kinds" => calls::kinds_table().await,
            "pool" => calls::pool_table().await,
            "cycles" => cycles::scripted_table().await,
            "policy" => policy::table().await,
            "http" => cycles::http_table().await,
            "growth" => cycles::growth_table().await,
            "crowd" => crowd::table(),
            mock::ROLE => mock::serve().await,
            crowd::OUR_ROLE => crowd::ours().await,
            #[cfg(feature = "peers")]
            crowd::RIG_ROLE => crowd::rig().await,
            unknown => {
                eprintln!("there is no table {unknown:?}: choose among {}", TABLES.join(", "));
                return ExitCode::from(2);
            }
        }
    }
    ExitCode::SUCCESS
}

/// This program again, for work whose time or memory has to be kept apart.
fn ourselves_as(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the program has a path"));
    command.arg(role);
    command
}
