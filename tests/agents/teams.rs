use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::agent::{AgentBuilder, Event, Limits, Stop};
use agent_core::message::Part;
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, Catalog, tool, tools};

use crate::support::*;

const ASK: &str = r#"{"prompt": "Who?"}"#;

struct User(&'static str);

/// Say who calls.
#[tool(confirmation)]
async fn whoami(#[context] user: &User) -> &'static str {
    user.0
}

fn named(builder: AgentBuilder, name: &str) -> Agent {
    builder.name(name).description("Looks things up.").build().unwrap()
}

#[tokio::test]
async fn usage_values_approval_and_events_pass_through_an_agent_used_as_a_tool() {
    let inner = ScriptedModel::new()
        .reply(costing(5, call("whoami", "{}")))
        .reply(costing(6, Part::Text("Ann.".into())));
    let lookup = named(Agent::builder(inner.clone()).tools(tools![whoami]), "lookup");
    let outer = ScriptedModel::new().reply(costing(100, call("ask_lookup", ASK))).text("done");
    let agent = Agent::builder(outer).tools(Catalog::new().merge(lookup).unwrap()).build().unwrap();
    assert!(agent.run("go").await.unwrap_err().to_string().contains("User"));

    let mut stream = agent.run("go").with(User("ann")).approve(|_| async { true }).stream();
    let mut nested = Vec::new();
    while let Some(event) = stream.next().await {
        if let Event::Nested { agent, event, .. } = event {
            nested
                .push(format!("{agent} {}", serde_json::to_value(event).unwrap()["type"].as_str().unwrap()));
        }
    }
    let result = stream.finish().await.unwrap();
    assert_eq!((outcomes(&result), result.metrics.usage.input_tokens), (vec!["Ann.".into()], 111));
    assert_eq!(inner.requests()[1].results()[0].text, "ann");
    assert_eq!(nested[..3], ["lookup call_started", "lookup call_finished", "lookup cycle_finished"]);
}

#[tokio::test(start_paused = true)]
async fn the_limits_of_a_run_hold_for_all_its_agents_together() {
    for (limits, stop) in [
        (Limits::new().tool_calls(8), Stop::MaxToolCalls),
        (Limits::new().time(Duration::from_millis(35)), Stop::MaxTime),
    ] {
        let inner = (0..99)
            .fold(ScriptedModel::new(), |model, _| model.reply(costing(1, call("work", r#"{"ms":10}"#))));
        let (builder, bench) = bench(&inner);
        let outer = ScriptedModel::new().calls([("ask_busy", ASK); 2]).calls([("ask_busy", ASK)]);
        let result = Agent::builder(outer)
            .tools(Catalog::new().merge(named(builder, "busy")).unwrap().concurrent(|_| true).unwrap())
            .limits(limits)
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(
            (result.stop, bench.log().iter().filter(|line| line.starts_with("end")).count()),
            (stop, 6)
        );
        assert_eq!(result.metrics.usage.input_tokens, inner.requests().len() as u64);
    }
}

#[tokio::test]
async fn depth_is_bounded() {
    let deepest = ScriptedModel::new().text("never");
    let middle = ScriptedModel::new().call("ask_deepest", ASK).text("alone");
    let agent = named(
        Agent::builder(middle.clone()).tools(named(Agent::builder(deepest.clone()), "deepest")),
        "middle",
    );
    let top = Agent::builder(ScriptedModel::new().call("ask_middle", ASK).text("done")).tools(agent);
    assert_eq!(
        outcomes(&top.limits(Limits::new().depth(1)).build().unwrap().run("go").await.unwrap()),
        ["alone"]
    );
    assert!(middle.requests()[1].results()[0].text.contains("too deeply") && deepest.requests().is_empty());
}

#[tokio::test]
async fn an_agent_is_a_tool_like_any_other_and_needs_a_name() {
    let catalog =
        Catalog::new().merge(named(Agent::builder(ScriptedModel::new().text("Ann.")), "lookup")).unwrap();
    assert!(catalog.get("ask_lookup").unwrap().is_read_only());
    assert_eq!(catalog.call("ask_lookup", ASK).await.unwrap().as_str(), "Ann.");
    assert!(
        !Catalog::new()
            .merge(named(bench(&ScriptedModel::new()).0, "writer"))
            .unwrap()
            .get("ask_writer")
            .unwrap()
            .is_read_only()
    );
    let nameless = agent(&ScriptedModel::new());
    assert!(Catalog::new().merge(&nameless).unwrap_err().to_string().contains(".name("));
    assert!(Agent::builder(ScriptedModel::new()).handoff(nameless).build().is_err());
}

#[tokio::test]
async fn a_handoff_passes_the_conversation_on() {
    let second = ScriptedModel::new().calls([work(1)]).text("Refunded.");
    let billing = named(bench(&second).0.system("You bill."), "billing");
    let first = ScriptedModel::new().call("transfer_to_billing", "{}");
    let triage = Agent::builder(first).system("You route.").handoff(billing).build().unwrap();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let listener = move |event: &Event| {
        if let Event::Handoff { agent, .. } = event {
            log.lock().unwrap().push(agent.clone());
        }
    };
    let result = triage.run("Refund me").on_event(listener).await.unwrap();
    assert_eq!(
        (result.output.as_str(), result.handed_to.as_deref(), result.metrics.total_cycles),
        ("Refunded.", Some("billing"), 3)
    );
    let request = &second.requests()[0];
    assert_eq!(
        (request.system.as_str(), request.messages.len(), request.tools.join(" ")),
        ("You bill.", 3, "work fail".into())
    );
    assert_eq!(*heard.lock().unwrap(), ["billing"]);
}
