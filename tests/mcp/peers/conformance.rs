//! The official conformance suite. It exits 0 for a scenario that it skips, so the checks are counted.

use serde_json::Value;
use tokio::process::Command;

use super::variable;
use crate::support::{FIXTURE, listening};

const OLD: &str = "2025-11-25";
const NEW: &str = "2026-07-28";

/// Runs one scenario, and gives what is wrong with it. `excused` names the checks that may fail.
async fn faults(side: [&str; 3], revision: &str, scenario: &str, excused: &[&str]) -> Vec<String> {
    let results = tempfile::tempdir().unwrap();
    let mut suite = Command::new(variable("MCP_CONFORMANCE"));
    suite
        .args(side)
        .args(["--scenario", scenario, "--spec-version", revision, "--output-dir"])
        .arg(results.path());
    let output = suite.output().await.unwrap();
    let saved = std::fs::read_dir(&results)
        .unwrap()
        .next()
        .and_then(|run| std::fs::read(run.ok()?.path().join("checks.json")).ok());
    let checks: Vec<Value> = saved.map(|json| serde_json::from_slice(&json).unwrap()).unwrap_or_default();
    let passed = checks.iter().filter(|check| check["status"] == "SUCCESS").count();
    println!("{} {revision} {scenario}: {passed} checks passed", side[0]);

    let failed = checks.iter().filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING");
    let (known, unknown): (Vec<_>, Vec<_>) =
        failed.partition(|check| excused.iter().any(|id| check["id"] == *id));
    let mut faults: Vec<_> = unknown.iter().map(|check| format!("{revision} {scenario}: {check}")).collect();
    if passed == 0 || (faults.is_empty() && known.is_empty() && !output.status.success()) {
        faults.push(format!("{revision} {scenario}: {output:?}"));
    }
    faults
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn as_a_server() {
    let both = [
        "tools-list",
        "tools-call-simple-text",
        "tools-call-image",
        "tools-call-audio",
        "tools-call-embedded-resource",
        "tools-call-mixed-content",
        "tools-call-error",
        "tools-call-with-progress",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let own = [
        (OLD, "server-initialize"),
        (OLD, "server-session-lifecycle"),
        (OLD, "ping"),
        (OLD, "tools-call-elicitation"),
        (OLD, "elicitation-sep1034-defaults"),
        (OLD, "elicitation-sep1330-enums"),
        (NEW, "server-stateless"),
        (NEW, "input-required-result-basic-elicitation"),
        (NEW, "input-required-result-request-state"),
        (NEW, "input-required-result-multi-round"),
        (NEW, "input-required-result-ignore-extra-params"),
        (NEW, "http-header-validation"),
        (NEW, "input-required-result-result-type"),
        (NEW, "input-required-result-missing-input-response"),
        (NEW, "input-required-result-validate-input"),
        (NEW, "input-required-result-unsupported-methods"),
        (NEW, "input-required-result-tampered-state"),
    ];
    // These need a tool that asks the client for sampling.
    let excused = ["sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"];
    let (_server, url) = listening(FIXTURE, None).await;
    let mut all = Vec::new();
    for (revision, scenario) in own.into_iter().chain(both.into_iter().flat_map(|it| [(OLD, it), (NEW, it)]))
    {
        all.extend(faults(["server", "--url", &url], revision, scenario, &excused).await);
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[tokio::test]
#[ignore = "needs the conformance suite, which binds every interface"]
async fn as_a_client() {
    let scenarios = [
        (OLD, "initialize"),
        (OLD, "tools_call"),
        (OLD, "sse-retry"),
        (OLD, "elicitation-sep1034-client-defaults"),
        (NEW, "sep-2322-client-request-state"),
        (NEW, "tools_call"),
        (NEW, "request-metadata"),
        (NEW, "http-standard-headers"),
        (NEW, "http-custom-headers"),
        (NEW, "http-invalid-tool-headers"),
        (NEW, "json-schema-ref-no-deref"),
    ];
    let mut all = Vec::new();
    for (revision, scenario) in scenarios {
        all.extend(
            faults(["client", "--command", &format!("{FIXTURE} client")], revision, scenario, &[]).await,
        );
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}
