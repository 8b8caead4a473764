//! Forms and approvals from our server to our client's approver.

use std::sync::Arc;

use agent_core::tool::{Decision, PendingCall, ToolErrorKind};
use agent_tools::mcp::Remote;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{FIXTURE, listening, soon};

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
