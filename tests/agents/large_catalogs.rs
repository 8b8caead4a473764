use std::collections::BTreeMap;

use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{Agent, Catalog};
use serde_json::{Value, json};

use crate::support::outcomes;

fn catalog(specs: impl Iterator<Item = ToolSpec>) -> Catalog {
    let tools = specs.map(|spec| DynamicTool::new(spec, |_: Value, _| async { Ok(ToolOutput::text("ran")) }));
    Catalog::new().merge(tools.collect::<Vec<_>>()).unwrap()
}

fn search(query: &str) -> (&'static str, Value) {
    ("search_tools", json!({ "query": query }))
}

#[tokio::test]
async fn among_a_thousand_tools_the_model_loads_only_what_it_finds() {
    let spec = |name: &str, description: &str| ToolSpec::new(name, description, json!({}));
    let filler = (0..997).map(|n| spec(&format!("gauge_{n}"), &format!("Read gauge number {n}.")));
    let own = [
        spec("help", "Explain."),
        spec("openTill", "Unlock."),
        spec("refund", "Refunds an order.").with_after("openTill"),
    ];
    let model = ScriptedModel::new()
        .calls([("refund", json!({})), search("refunding orders")])
        .calls([("openTill", json!({})), search("gauge_7")])
        .calls([("refund", json!({})), search("zzz")]);
    let model = (0..40)
        .fold(model, |model, n| model.calls([search(&format!("{0}0 {0}1 {0}2 {0}3 {0}4", n + 10))]))
        .text("done");
    let agent =
        Agent::builder(model.clone()).tools(catalog(filler.chain(own))).always_offer("help").build().unwrap();
    let result = agent.run("go").await.unwrap();

    let requests = model.requests();
    let outcomes = outcomes(&result);
    assert_eq!(requests[0].tools, ["help", "search_tools"]);
    assert_eq!(requests[1].tools, ["help", "search_tools", "refund", "openTill"]);
    assert!(requests[2].tools.starts_with(&requests[1].tools) && requests[2].tools[4] == "gauge_7");
    assert_eq!([&outcomes[0], &outcomes[2], &outcomes[4]], ["not_found", "ran", "ran"]);
    assert!(requests[1].results()[0].text.contains("search_tools") && outcomes[5].starts_with("No tool"));
    assert_eq!(requests.iter().map(|request| request.tools.len()).max(), Some(98));
}

/// The query is the user's own message, and a tool is the first definition of its name.
#[tokio::test]
#[ignore = "reads ../shared/bfcl"]
async fn recall_at_5_over_the_bfcl_tools() {
    let cases = std::fs::read_to_string(agent_tests::shared("bfcl/cases.jsonl")).unwrap();
    let cases: Vec<Value> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut specs = BTreeMap::new();
    for tool in cases.iter().flat_map(|case| case["tools"].as_array().unwrap()) {
        let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
        specs.entry(name).or_insert_with(|| ToolSpec::new(name, description, tool["input_schema"].clone()));
    }
    assert_eq!(specs.len(), 862);
    let model = ScriptedModel::new();
    let agent = Agent::builder(model.clone()).tools(catalog(specs.into_values())).build().unwrap();

    let mut wanted = 0;
    let mut found = 0;
    for case in &cases {
        let prompt = case["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        let _ = model.clone().calls([search(&prompt.chars().take(2000).collect::<String>())]).text("done");
        let listed = outcomes(&agent.run("go").await.unwrap()).remove(0);
        let names: std::collections::BTreeSet<_> =
            case["calls"].as_array().unwrap().iter().map(|call| call["name"].as_str().unwrap()).collect();
        wanted += names.len();
        found += names.iter().filter(|name| listed.contains(&format!("\n- {name}: "))).count();
    }
    println!("recall at 5: {found} of {wanted} tools, in {} cases", cases.len());
    assert!(found * 100 >= wanted * 75);
}
