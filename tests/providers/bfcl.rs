//! The tool definitions of the Berkeley Function Calling Leaderboard, through every dialect.

use agent_core::model::{Declaration, Dialect};
use agent_tests::shared;
use serde_json::{Value, json};

use crate::schemas::echo;
use crate::support::{items, rules};

/// Each case's correct calls, and its tools both as written and as a catalog publishes them.
pub fn cases() -> Vec<(Value, Vec<Declaration>)> {
    let mut all = Vec::new();
    for line in std::fs::read_to_string(shared("bfcl/cases.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for is_published in [false, true] {
            let declare = |tool: &Value| {
                let name = tool["name"].as_str().unwrap();
                let description = tool["description"].as_str().unwrap();
                let catalog = echo(name, tool["input_schema"].clone());
                let schema = if is_published {
                    catalog.get(name).unwrap().input_schema()
                } else {
                    &tool["input_schema"]
                };
                Declaration::new(name, description, schema.clone())
            };
            all.push((case["calls"].clone(), items(&case["tools"]).iter().map(declare).collect()));
        }
    }
    assert_eq!(all.len(), 2 * 604);
    all
}

#[test]
#[ignore = "needs ../shared/bfcl"]
fn every_definition_meets_every_providers_rules() {
    let cases = cases();
    for &dialect in Dialect::ALL {
        let mut strict = 0;
        for (_, tools) in &cases {
            for (tool, declaration) in tools.iter().zip(dialect.declare(tools).unwrap()) {
                rules::assert_declaration(dialect, &declaration);
                let count = |schema: &Value| schema["properties"].as_object().map_or(0, |all| all.len());
                assert_eq!(count(rules::schema(&declaration)), count(tool.input_schema()), "{declaration}");
                strict += usize::from(rules::function(&declaration)["strict"] == json!(true));
            }
        }
        assert_eq!(
            strict > 1000,
            matches!(dialect, Dialect::OpenAiStrict | Dialect::Anthropic),
            "{dialect}: {strict}"
        );
    }
}
