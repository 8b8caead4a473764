//! `coder` and `analyst`, with a scripted model and their real tools.

use agent_core::Agent;
use agent_core::testing::ScriptedModel;
use agent_examples::{analyst, coder};
use serde_json::json;

#[test]
#[ignore = "needs Python"]
fn the_coder_makes_a_failing_test_pass() {
    let folder = coder::create().unwrap();
    let test = json!({"command": "python3 -B -m unittest"});
    let model = ScriptedModel::new()
        .call("shell", &test)
        .call("file_read", json!({"path": "shapes.py"}))
        .call("file_edit", json!({"path": "shapes.py", "old": "width + height", "new": "width * height"}))
        .call("shell", &test)
        .text("Fixed.");
    let agent =
        Agent::builder(model.clone()).system(coder::SYSTEM).tools(coder::tools(folder.path()).unwrap());
    agent.build().unwrap().run(coder::TASK).approve(|_| async { true }).wait().unwrap();
    let expected = ["7 != 12", "return width + height", "+    return width * height", "\"exit_code\":0"];
    for (cycle, words) in expected.iter().enumerate() {
        let result = model.requests()[cycle + 1].results()[0].text.clone();
        assert!(result.contains(words), "{result}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_analyst_sums_a_column() {
    let code = "import csv\nprint(sum(int(row['units']) for row in csv.DictReader(open('sales.csv'))))";
    let model = ScriptedModel::new()
        .call("sandbox_execute_code", json!({"language": "python", "code": code}))
        .text("");
    let agent = Agent::builder(model.clone()).system(analyst::system()).tools(analyst::tools().unwrap());
    agent.build().unwrap().run(analyst::QUESTION).wait().unwrap();
    assert_eq!(model.requests()[1].results()[0].text, r#"{"stdout":"490\n","stderr":"","exit_code":0}"#);
}
