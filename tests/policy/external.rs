use std::time::Duration;

use agent_core::agent::{Flow, Hook, Limits, RunInfo, Stop};
use agent_core::store::{MemoryStore, Runs, StoreErrorKind};
use agent_core::tool::{Confirmation, DynamicTool, PendingCall, ToolSpec};
use agent_core::{Agent, Catalog, ToolError, ToolOutput};
use agent_tests::plan::Plan;
use serde_json::{Value, json};

use crate::support::*;

const LOCATE: (&str, &str) = ("locate", r#"{"zoom":"3"}"#);

struct Blur;

impl Hook for Blur {
    async fn after_tool(
        &self,
        _: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        if let Ok(output) = outcome {
            *output = output.as_str().replace("Dock Street", "[street]").into();
        }
        Flow::Continue
    }
}

fn browser(confirmation: Confirmation) -> Catalog {
    let spec =
        ToolSpec::new("locate", "Find the user.", json!({ "properties": { "zoom": { "type": "integer" } } }));
    let spec = spec.external().with_confirmation(confirmation).with_max_result(200);
    let tool = DynamicTool::new(spec, |_: Value, _| async { panic!("the body of an external tool ran") });
    Catalog::new().merge(tool).unwrap().hook(Blur)
}

#[tokio::test]
async fn an_external_call_waits_for_its_result_which_passes_the_hooks_and_the_limit() {
    let agent = Agent::builder(Plan(&[&[LOCATE]])).tools(browser(Confirmation::Always)).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let run = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    let address = || Ok(format!("Dock Street {}", "9".repeat(500)).into());
    assert_eq!(runs.complete(&run, "c", address()).await.unwrap_err().kind(), StoreErrorKind::Refused);
    runs.decide(&run, "c", true).await.unwrap();

    // A callback decides, and cannot give a result.
    let waiting = agent.resume(&runs, &run).approve(|_| async { true }).await.unwrap();
    assert!(waiting.pending[0].is_external && waiting.pending[0].arguments == r#"{"zoom":3}"#);
    assert_eq!(runs.decide(&run, "c", true).await.unwrap_err().kind(), StoreErrorKind::Refused);
    runs.complete(&run, "c", address()).await.unwrap();
    assert_eq!(runs.complete(&run, "c", address()).await.unwrap_err().kind(), StoreErrorKind::NotFound);
    assert!(!format!("{:?}", runs.get(&run).await.unwrap()).contains("Dock"));
    let [shown] = &outcomes(&agent.resume(&runs, &run).await.unwrap())[..] else {
        panic!("one call was made")
    };
    assert!(shown.starts_with("[street] 999") && shown.len() <= 200, "{shown}");
}

#[tokio::test]
async fn an_external_call_can_wait_inside_a_sub_agent_and_can_fail() {
    let inner = making([call(LOCATE.0, LOCATE.1)]);
    let clerk = clerk(inner.clone(), &browser(Confirmation::Never)).build().unwrap();
    let agent = Agent::builder(making([ask_clerk()])).tools(clerk).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let waiting = agent.run("go").saved_in(&runs).await.unwrap();
    runs.complete(&waiting.run_id, &waiting.pending[0].id, Err(ToolError::failed("No signal.")))
        .await
        .unwrap();
    assert_eq!(agent.resume(&runs, &waiting.run_id).await.unwrap().stop, Stop::Finished);
    assert!(inner.requests()[1].results()[0].text.contains("No signal."));
}

#[tokio::test]
async fn an_external_call_that_nobody_completes_may_have_taken_effect_and_one_that_cannot_wait_has_not() {
    let catalog = browser(Confirmation::Never);
    assert_eq!(catalog.call(LOCATE.0, LOCATE.1).await.unwrap_err().kind().as_str(), "not_available");
    let agent = Agent::builder(Plan(&[&[LOCATE]])).tools(catalog).build().unwrap();
    assert_eq!(outcomes(&agent.run("go").await.unwrap()), ["not_available"]);

    let runs = Runs::new(MemoryStore::new());
    let run = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    runs.cancel(&run).await.unwrap();
    assert_eq!(outcomes(&runs.get(&run).await.unwrap()), ["interrupted"]);
    let expiring = agent.run("go").saved_in(&runs).limits(Limits::new().decision_time(Duration::ZERO));
    assert_eq!(outcomes(&expiring.await.unwrap()), ["interrupted"]);
}

#[cfg(feature = "temporal")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Temporal server"]
async fn temporal_has_the_same_rules_for_edits_always_owners_and_external_calls() {
    use agent_core::tool::Decision;
    use agent_temporal::Error::Refused;

    const CALLS: &[(&str, &str)] =
        &[("charge", r#"{"card":"1"}"#), ("charge", r#"{"card":"2"}"#), ("owner", "{}"), LOCATE];
    let (catalog, log) = shop();
    let agent = Agent::builder(Plan(&[CALLS, &[("charge", r#"{"card":"3"}"#)]]));
    let agent = agent.tools(catalog).tools(browser(Confirmation::Never)).build().unwrap();
    let served = crate::paths::temporal::Served::new(agent).await;
    let runs = served.runs.owned_by("ada");
    let run = runs.start("go").await.unwrap();
    let pending = runs.wait(&run).await.unwrap().pending;
    assert_eq!(pending.len(), 2);
    assert!(matches!(
        runs.decide(&run, &pending[0].id, Decision::edit(r#"{"crad":"1"}"#)).await,
        Err(Refused(_))
    ));
    assert!(matches!(runs.decide(&run, &pending[0].id, Decision::defer()).await, Err(Refused(_))));
    assert!(matches!(runs.complete(&run, &pending[0].id, Ok("paid".into())).await, Err(Refused(_))));
    runs.decide(&run, &pending[0].id, Decision::approve().always()).await.unwrap();

    let pending = runs.wait(&run).await.unwrap().pending;
    assert!(matches!(
        runs.complete(&run, &pending[0].id, Ok("x".repeat(3 << 20).into())).await,
        Err(Refused(_))
    ));
    runs.complete(&run, &pending[0].id, Ok("Dock Street 9".into())).await.unwrap();
    let result = runs.wait(&run).await.unwrap();
    assert_eq!(outcomes(&result), ["charged 1", "charged 2", "ada", "[street] 9", "charged 3"]);
    assert_eq!(log.take(), ["charge 1", "charge 2", "charge 3"]);
}
