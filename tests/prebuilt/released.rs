//! A stored run that waits on a tool cannot be resumed once that tool has had a breaking change.

use agent_core::snapshot::Snapshot;
use agent_core::tools;
use agent_tools::aws::Aws;
use agent_tools::calculator::calculator;
use agent_tools::code_mode::CodeMode;
use agent_tools::files::Files;
use agent_tools::memory::Memory;
use agent_tools::sandbox::Sandbox;
use agent_tools::shell::Shell;
use agent_tools::time::current_time;
use agent_tools::web::Web;

use crate::sandbox::Watched;

#[test]
fn no_tool_breaks_the_contract_that_it_was_released_with() {
    let all = tools![
        Files = Files::new(".").unwrap(),
        Shell = Shell::new("."),
        Web = Web::allow(["example.com"]),
        Sandbox = Sandbox::with_backend(Watched::default()),
        Memory = Memory::new(),
        Aws = Aws::allow(["s3:ListBuckets"]).unwrap(),
        current_time,
        calculator,
    ];
    let all = all.merge(CodeMode::new(tools![current_time])).unwrap();
    // Not `assert_compatible`, which a variable can tell to rewrite the file.
    let released: Snapshot = include_str!("../fixtures/stored/snapshot-v1-prebuilt.json").parse().unwrap();
    let report = all.snapshot().changes_since(&released);
    assert!(!report.is_breaking(), "{report}");
}
