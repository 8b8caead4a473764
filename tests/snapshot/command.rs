//! `check FILE [--update]`.

use std::fs;
use std::process::Command;

#[test]
fn check_exits_1_only_on_a_breaking_change_or_an_unusable_file() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("tools.json");
    let check = |flags: &[&str]| {
        let output =
            Command::new(env!("CARGO_BIN_EXE_harbour")).arg("check").arg(&path).args(flags).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(check(&[]), (1, String::new()));
    assert_eq!(check(&["--update"]).0, 0);
    assert_eq!(check(&[]), (0, "No changes.\n".into()));

    let saved = fs::read_to_string(&path).unwrap();
    fs::write(&path, saved.replace("Tell the tide.", "Say the tide.")).unwrap();
    let (code, report) = check(&[]);
    assert!(code == 0 && report.starts_with("prompt      tide_now: the description changed\n"), "{report}");

    fs::write(&path, saved.replace("tide_now", "tide")).unwrap();
    let (code, report) = check(&[]);
    assert!(
        code == 1 && report.starts_with("breaking    tide: the tool was renamed to `tide_now`\n"),
        "{report}"
    );
    assert_eq!(check(&["--update"]), (0, report));
    assert_eq!(fs::read_to_string(&path).unwrap(), saved);
}
