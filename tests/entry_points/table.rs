use agent_core::Agent;
use agent_core::message::ToolResult;
use agent_core::testing::ScriptedModel;
use serde_json::Value;

use agent_tests::cases::{Seen, cases, check, check_cut};
use agent_tests::harbour::{Pilot, catalog};
use agent_tests::program::Program;

#[test]
fn direct_calls() {
    let catalog = catalog();
    let call = |tool: &str, arguments: &str| -> Seen {
        match catalog.call(tool, arguments).with(Pilot("test")).wait() {
            Ok(output) if output.is_json() => Ok(output.decode().unwrap()),
            Ok(output) => Ok(output.as_str().into()),
            Err(error) => Err((error.kind().to_string(), format!("{error} {error:?}"))),
        }
    };
    for (tool, arguments, expected) in cases() {
        check(tool, &arguments, &expected, &call(tool, &arguments));
    }
    check_cut(&call("manifest", "{}"));
}

fn seen_by_model(result: &ToolResult) -> Seen {
    let value =
        if result.is_json { serde_json::from_str(&result.text).unwrap() } else { Value::from(&*result.text) };
    let field = |name: &str| value[name].as_str().unwrap().to_owned();
    if result.is_error { Err((field("kind"), field("error"))) } else { Ok(value) }
}

/// All in one turn, so that each failure happens beside healthy calls.
#[test]
fn the_loop() {
    let cases = cases();
    let calls =
        cases.iter().map(|(tool, arguments, _)| (*tool, arguments.as_str())).chain([("manifest", "{}")]);
    let model = ScriptedModel::new().calls(calls).call("tide_now", "{}").text("done");
    let agent = Agent::builder(model.clone()).tools(catalog()).build().unwrap();
    let result = agent.run("go").with(Pilot("test")).wait().unwrap();

    let requests = model.requests();
    assert_eq!(requests[1].results().len(), cases.len() + 1);
    for ((tool, arguments, expected), result) in cases.iter().zip(requests[1].results()) {
        check(tool, arguments, expected, &seen_by_model(result));
    }
    check_cut(&seen_by_model(&requests[1].results()[cases.len()]));
    assert_eq!((requests[2].results()[0].text.as_str(), result.output.as_str()), ("high", "done"));
    let ledger = result.tool_calls.iter().find(|call| call.name == "ledger").unwrap();
    let cause = ledger.outcome.as_ref().unwrap_err().cause().unwrap();
    assert_eq!(cause, "opening the ledger: ledger-db refused login for svc_marker");
}

#[test]
fn the_command_line() {
    let call = |tool: &str, arguments: &str| -> Seen {
        let ran = Program::new(["call", tool, arguments]).run();
        let report = ran.json();
        let field = |name: &str| report["error"][name].as_str().unwrap().to_owned();
        match (report["status"].as_str().unwrap(), ran.code) {
            ("success", 0) => Ok(report["output"].clone()),
            ("error", 1) if report["error"]["retryable"].is_boolean() && !field("reference").is_empty() => {
                Err((field("kind"), field("message")))
            }
            _ => panic!("{ran:?}"),
        }
    };
    for (tool, arguments, expected) in cases() {
        check(tool, &arguments, &expected, &call(tool, &arguments));
    }
    check_cut(&call("manifest", "{}"));
}
