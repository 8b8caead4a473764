//! Forms and approvals from our server to our client's approver.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Decision, PendingCall, ToolErrorKind};
use agent_core::{Agent, ToolContext, ToolError, tool, tools};
use agent_tools::mcp::{Remote, Server};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{FIXTURE, app, listening, mount, soon};

/// Charge, and then ask twice.
#[tool]
async fn charge(ctx: &ToolContext, #[context] charges: &AtomicU32) -> Result<String, ToolError> {
    let number = charges.fetch_add(1, Ordering::Relaxed) + 1;
    let name: String = ctx.ask("Whose name?").await?;
    let copies: u8 = ctx.ask("How many copies?").await?;
    Ok(format!("charge {number}: {copies} for {name}"))
}

/// Ask which size.
#[tool(read_only)]
async fn size(ctx: &ToolContext) -> Result<u8, ToolError> {
    ctx.ask("Which size?").await
}

/// The server of those two, under each revision.
async fn shops() -> [Remote; 2] {
    let shop =
        async || Remote::url(mount(app(Server::new(tools![charge, size]).with(AtomicU32::new(0)))).await);
    [shop().await, shop().await.legacy()]
}

#[tokio::test]
async fn what_a_body_did_before_its_forms_is_done_once() {
    for remote in shops().await {
        let tools = remote.catalog().await.unwrap();
        let answer = async |call: PendingCall| {
            Decision::answer(if call.form.unwrap().message.contains("name") { "Ada" } else { "2" })
        };
        assert_eq!(
            soon(tools.call("charge", "{}").approve(answer)).await.unwrap().as_str(),
            "charge 1: 2 for Ada"
        );
    }
}

#[tokio::test]
async fn a_saved_run_waits_for_the_question_of_a_trusted_read_and_of_no_write() {
    for remote in shops().await {
        let tools = remote.trust_annotations().catalog().await.unwrap();
        let model = ScriptedModel::new().calls([("charge", "{}"), ("size", "{}")]).text("done");
        let agent = Agent::builder(model).tools(tools).build().unwrap();
        let runs = Runs::new(MemoryStore::new());
        let waiting = soon(agent.run("go").saved_in(&runs)).await.unwrap();
        let [pending] = &waiting.pending[..] else { panic!("{waiting:?}") };
        assert_eq!(pending.name, "size");
        runs.decide(&waiting.run_id, &pending.id, Decision::answer("42")).await.unwrap();
        let calls = soon(agent.resume(&runs, &waiting.run_id)).await.unwrap().tool_calls;
        assert!(calls[0].outcome.as_ref().unwrap_err().message().contains("no answer"), "{calls:?}");
        assert_eq!(calls[1].outcome.as_ref().unwrap().as_str(), "42");
    }
}

#[tokio::test]
async fn the_command_call_says_that_it_cannot_answer_a_form() {
    let output =
        tokio::process::Command::new(FIXTURE).args(["call", "deliver", "--yes"]).output().await.unwrap();
    let error = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["error"];
    assert!(error["kind"] == "forbidden" && error["message"].as_str().unwrap().contains("`run`"), "{error}");
}

#[tokio::test]
async fn the_approver_of_a_call_answers_its_servers_questions_on_both_transports_and_revisions() {
    let (_server, url) = listening(FIXTURE, None).await;
    for remote in [Remote::command(FIXTURE).arg("mcp"), Remote::url(url)] {
        for remote in [remote.clone(), remote.legacy()] {
            let tools = remote.catalog().await.unwrap();
            let release = || tools.call("release", r#"{"lot": 4}"#);
            let if_shown =
                async |call: PendingCall| !call.is_question && call.reason.unwrap().contains(r#"{"lot":4}"#);
            assert_eq!(soon(release().approve(if_shown)).await.unwrap().as_str(), "released 4");
            let declined = soon(release().approve(async |_| false)).await.unwrap_err();
            assert!(declined.message().contains("declined"), "{declined}");
            assert_eq!(soon(release()).await.unwrap_err().kind(), ToolErrorKind::Forbidden);

            let fill_in = async |call: PendingCall| {
                let form = call.form.unwrap();
                assert_eq!(
                    form.schema["properties"]["speed"]["oneOf"][1],
                    json!({ "const": "Fast", "title": "By air." })
                );
                // Only the server knows that a size is at most 255.
                let sizes = if form.message.contains("255") { "[1, 2]" } else { "[300]" };
                Decision::answer(json!({ "port": "OSL", "speed": "Fast", "sizes": sizes }).to_string())
            };
            let delivery = soon(tools.call("deliver", "{}").approve(fill_in)).await.unwrap();
            let expected = json!({ "port": "OSL", "speed": "Fast", "note": null, "sizes": [1, 2] });
            assert_eq!(delivery.decode::<Value>().unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn a_question_that_could_be_about_either_of_two_calls_is_put_to_nobody() {
    let tools = Remote::command(FIXTURE).arg("mcp").legacy().catalog().await.unwrap();
    let begun = Arc::new(Notify::new());
    let signal = begun.clone();
    let nap = tools.call("nap", r#"{"millis": 3600000}"#).owned_by("bo").approve(async |_| true);
    let release = async {
        begun.notified().await;
        tools.call("release", r#"{"lot": 4}"#).owned_by("ada").approve(async |_| true).await
    };
    tokio::select! {
        outcome = nap.on_progress(move |_| signal.notify_one()).into_future() => panic!("{outcome:?}"),
        outcome = soon(release) => assert_eq!(outcome.unwrap_err().kind(), ToolErrorKind::Forbidden),
    }
}
