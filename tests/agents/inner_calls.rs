use agent_core::agent::{Flow, Hook, Limits, RunInfo};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, PendingCall, ToolOutput, ToolSpec};
use agent_core::{Agent, Catalog, tool, tools};
use serde_json::{Value, json};

use crate::support::outcomes;

/// Look.
#[tool]
async fn look(#[context] user: &u32) -> u32 {
    *user
}

/// Leap.
#[tool(after = look)]
async fn leap() -> u8 {
    2
}

/// Pay.
#[tool(confirmation)]
async fn pay() {}

/// Pry.
#[tool]
async fn pry() {}

/// Calls each of `names`, and gives the outputs and the kinds of the errors.
fn batch(catalog: Catalog) -> DynamicTool {
    DynamicTool::new(
        ToolSpec::new("batch", "Call tools.", json!({})).calling(&catalog),
        move |arguments: Value, ctx| {
            let catalog = catalog.clone();
            async move {
                let mut seen = Vec::new();
                for name in arguments["names"].as_str().unwrap().split(' ') {
                    seen.push(
                        ctx.call(&catalog, name, "{}")
                            .await
                            .map_or_else(|error| error.kind().to_string(), |it| it.to_string()),
                    );
                }
                Ok(ToolOutput::text(seen.join(" ")))
            }
        },
    )
}

struct NoPrying;

impl Hook for NoPrying {
    async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
        if call.name == "pry" { Flow::Deny(String::new()) } else { Flow::Continue }
    }
}

#[tokio::test]
async fn calls_that_a_tool_makes_meet_the_runs_order_hooks_approval_and_limit() {
    let names = |names: &str| json!({ "names": names });
    let model = ScriptedModel::new()
        .call("batch", names("leap look leap pry pay"))
        .call("batch", names("leap leap leap"))
        .text("done");
    let agent =
        Agent::builder(model).tools(batch(tools![look, leap, pay, pry])).hook(NoPrying).build().unwrap();
    assert!(agent.run("go").await.unwrap_err().to_string().contains("u32"));
    let result = agent.run("go").with(7u32).limits(Limits::new().tool_calls(9)).await.unwrap();
    assert_eq!(outcomes(&result), ["not_available 7 2 forbidden forbidden", "2 2 cancelled"]);

    let direct = Catalog::new().merge(batch(tools![look, pay])).unwrap();
    let arguments = names("look pay").to_string();
    assert_eq!(
        direct.call("batch", &arguments).with(7u32).approve(|_| async { true }).await.unwrap().as_str(),
        "7 null"
    );
}
