use std::sync::{Arc, Mutex};

use agent_core::agent::{Flow, Hook, Limits, RequestDraft, RunInfo, Stop};
use agent_core::message::{Message, Part};
use agent_core::model::Reply;
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Decision, PendingCall, ToolOutput};
use agent_core::{Agent, ToolError, tool, tools};

use crate::support::*;

struct Before(fn(&mut PendingCall) -> Flow);

impl Hook for Before {
    async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
        self.0(call)
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_edits_denies_or_stops_a_call() {
    let model = ScriptedModel::new().calls([1, 2, 3, 4, 5, 6].map(work));
    let (builder, bench) = bench(&model);
    let hook = Before(|call| {
        match call.arguments.as_str() {
            r#"{"ms":2}"# => call.arguments = r#"{"ms":"20"}"#.into(),
            r#"{"ms":3}"# => call.arguments = r#"{"ms":-3}"#.into(),
            r#"{"ms":4}"# => return Flow::Deny("Not four.".into()),
            r#"{"ms":5}"# => return Flow::Stop("five".into()),
            _ => {}
        }
        Flow::Continue
    });
    let result = builder
        .hook(hook)
        .limits(Limits::new().concurrent_calls(1))
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap();
    assert_eq!(outcomes(&result), ["1", "20", "invalid_input", "forbidden", "cancelled", "cancelled"]);
    assert_eq!((result.stop, result.reason.as_deref(), bench.log().len()), (Stop::Hook, Some("five"), 4));
    assert!(format!("{:?}", result.conversation).contains("Not four."));
}

/// Ship cargo.
#[tool(confirmation)]
async fn ship(tonnes: u32) -> u32 {
    tonnes
}

#[tokio::test]
async fn the_approver_sees_what_the_body_gets() {
    let model = ScriptedModel::new().call("ship", r#"{"tonnes": "120"}"#).text("done");
    let lower = Before(|call| {
        call.arguments = call.arguments.replace("80", "40").replace("120", "80");
        Flow::Continue
    });
    let agent = Agent::builder(model).tools(tools![ship]).hook(lower).build().unwrap();
    let run = agent
        .run("go")
        .approve(|call| async move { Decision::from(call.arguments == r#"{"tonnes":80}"#).by("ann") });
    let result = run.await.unwrap();
    assert_eq!(outcomes(&result), ["80"]);
    assert_eq!(result.tool_calls[0].decided.as_ref().unwrap().decision.decided_by(), Some("ann"));
}

#[derive(Default)]
struct Editor(Arc<Mutex<Vec<String>>>);

impl Hook for Editor {
    async fn before_model(&self, request: &mut RequestDraft<'_>, run: &RunInfo<'_>) -> Flow {
        if run.cycle() == 1 {
            request.retain_tools(|name| name != "fail");
            request.system_mut().push_str(run.get::<&str>().unwrap());
            request.messages_mut().push(Message::user("a reminder"));
        }
        if run.cycle() == 4 { Flow::Stop("enough".into()) } else { Flow::Continue }
    }

    async fn after_model(&self, reply: &mut Reply, _: &RunInfo<'_>) -> Flow {
        reply.parts.retain(|part| !matches!(part, Part::Reasoning(_)));
        if reply.text().contains("rude") { Flow::Deny("Be polite.".into()) } else { Flow::Continue }
    }

    async fn after_tool(
        &self,
        call: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        self.0.lock().unwrap().push(format!("{} {}", call.id, outcome.is_ok()));
        match outcome.as_ref().map(ToolOutput::as_str) {
            Ok("7") => *outcome = Ok("redacted".into()),
            Ok("8") => return Flow::Deny("Classified.".into()),
            _ => {}
        }
        Flow::Continue
    }
}

#[tokio::test(start_paused = true)]
async fn hooks_shape_requests_replies_and_results() {
    let rude = Reply::new(vec![Part::Reasoning("private".into()), Part::Text("rude".into())]);
    let rude_call = Reply::new(vec![Part::Text("rude".into()), call("work", r#"{"ms":9}"#)]);
    let first = [("fail", "{}".into()), work(7), work(8), ("work", "{}".into())];
    let model = ScriptedModel::new().calls(first).reply(rude).reply(rude_call);
    let editor = Editor::default();
    let seen = editor.0.clone();
    let result = bench(&model).0.hook(editor).build().unwrap().run("go").with("tenant 1").await.unwrap();
    assert_eq!(outcomes(&result), ["not_found", "redacted", "forbidden", "invalid_input", "forbidden"]);
    assert_eq!(*seen.lock().unwrap(), ["call_4 false", "call_2 true", "call_3 true"]);
    assert_eq!((result.stop, result.reason.as_deref()), (Stop::Hook, Some("enough")));

    let requests = model.requests();
    assert_eq!(
        (requests[0].tools.len(), requests[0].system.as_str(), requests[0].messages.len()),
        (1, "tenant 1", 2)
    );
    assert_eq!(
        (requests[1].tools.len(), requests[1].system.as_str(), requests[1].messages.len()),
        (2, "", 3)
    );
    assert_eq!(
        requests[2].messages[3..],
        [
            Message::Assistant(vec![Part::Text("rude".into())]),
            Message::user("That answer was refused. Be polite.")
        ]
    );
}
