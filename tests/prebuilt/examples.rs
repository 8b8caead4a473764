//! `analyst`, with a scripted model and its real tools.

use agent_core::Agent;
use agent_core::testing::ScriptedModel;
use agent_examples::analyst;
use serde_json::json;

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
