//! A repository with one bug and 5,000 tests, and the tools to fix it.

mod console;

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use agent_core::{Catalog, tools};
use agent_tools::files::Files;
use agent_tools::shell::Shell;
use tempfile::TempDir;

pub use self::console::Console;

pub const SYSTEM: &str = "You fix code with the tools. Read a file before you edit it. \
When a command's output is cut, search it with shell_output, and do not run it again.";
pub const TASK: &str = "One test fails in `python3 -B check.py`. Find it, fix the code, and run them again.";

const SHIPPING: &str = "\
def parcels(grams: int) -> int:
    \"\"\"How many parcels an order needs, when one holds up to 2,500 g.\"\"\"
    if grams < 2500:
        return 1
    return 2
";
const CHECK: &str = "\
import sys

from shipping import parcels

failures = 0
for grams in range(1, 5001):
    expected = -(-grams // 2500)
    verdict = \"ok\" if parcels(grams) == expected else f\"FAILED: expected {expected}\"
    failures += verdict != \"ok\"
    print(f\"test_order_of_{grams}_grams ... {verdict}\")
sys.exit(1 if failures else 0)
";

pub fn create() -> io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("shipping.py"), SHIPPING)?;
    fs::write(folder.path().join("check.py"), CHECK)?;
    for arguments in [["init", "--quiet"], ["add", "."]] {
        // A variable such as `GIT_DIR` would lead it to another repository.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut git = Command::new("git");
        if !git.args(arguments).current_dir(&folder).env_clear().env("PATH", path).status()?.success() {
            return Err(io::Error::other("git could not make the repository"));
        }
    }
    Ok(folder)
}

pub fn tools(folder: &Path) -> anyhow::Result<Catalog> {
    let all = tools![Files = Files::new(folder)?, Shell = Shell::new(folder)];
    Ok(all.with_confirmation(|tool| tool.is_destructive())?)
}
