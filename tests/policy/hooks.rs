use std::sync::Arc;

use agent_core::agent::{Body, Event, Flow, History, Hook, RequestDraft, RunInfo, Stop};
use agent_core::message::{Content, Message};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Decision, PendingCall, Values};
use agent_core::{Agent, BoxFuture, Catalog, Conversation, ToolContext, ToolError, ToolOutput, tool, tools};
use agent_tools::code_mode::CodeMode;
use serde_json::json;

use crate::support::*;

type Outcome = Result<ToolOutput, ToolError>;

/// The role filter that the first release's manual shows.
struct NoRefunds;

impl Hook for NoRefunds {
    async fn before_model(&self, request: &mut RequestDraft<'_>, _: &RunInfo<'_>) -> Flow {
        request.retain_tools(|name| name != "refund");
        Flow::Continue
    }
}

/// Notes the descriptions that a model is sent.
struct Declared(ScriptedModel, Log);

impl Model for Declared {
    fn name(&self) -> &str {
        "declared"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        request.tools.iter().for_each(|tool| self.1.add(tool.description()));
        self.0.respond(request)
    }
}

#[tokio::test]
async fn what_retain_tools_withholds_is_out_of_reach_of_an_agent_a_script_and_a_search() {
    let (catalog, log) = shop();
    let inner = making([call("refund", "{}")]);
    let model =
        making([ask_clerk(), code("await tools.refund({})"), call("search_tools", r#"{"query":"order"}"#)]);
    let declared = Log::default();
    let builder = Agent::builder(Declared(model.clone(), declared.clone()))
        .tools(&catalog)
        .tools(CodeMode::new(catalog.clone()));
    let builder = builder.tools(clerk(inner.clone(), &catalog).build().unwrap()).search_above(1);
    let agent = builder.always_offer("ask_clerk").always_offer("run_code").hook(NoRefunds).build().unwrap();
    let result = agent.run("go").await.unwrap();
    assert_eq!(outcomes(&result)[..2], ["done", "failed"]);
    assert_eq!(log.take(), [""; 0]);
    let sent = format!("{:?} {:?}", model.requests(), declared.take());
    assert!(!inner.requests()[0].tools.contains(&"refund".into()));
    assert!(sent.contains("Write a note") && !sent.contains("Refund the order"), "{sent}");
}

#[tokio::test]
async fn a_catalogs_hook_knows_its_tools_by_their_first_names_and_covers_no_others() {
    let (catalog, log) = shop();
    let seen = Log::default();
    let noted = seen.clone();
    let hooked = catalog.hook(NoRefunds).hook(before(move |call, run| {
        noted.add(format!("{} {}", call.name, run.tool().unwrap().name()));
        Flow::Continue
    }));
    let all = hooked.prefixed("eu").unwrap().merge(&catalog).unwrap().filter(|_| true).unwrap();
    let model = making([call("eu_refund", "{}"), call("refund", "{}"), call("eu_owner", "{}")]);
    let result = Agent::builder(model).tools(all).build().unwrap().run("go").await.unwrap();
    assert_eq!(outcomes(&result), ["not_found", "null", "nobody"]);
    assert_eq!(log.take(), ["refund"]);
    assert_eq!(seen.take(), ["owner owner"]);
}

#[tokio::test]
async fn a_hook_that_is_met_at_several_levels_counts_as_one() {
    let seen = Log::default();
    let noted = seen.clone();
    let hook = Arc::new(before(move |call, _| {
        noted.add(&call.name);
        Flow::Continue
    }));
    let catalog = shop().0.hook(hook.clone());
    let clerk = clerk(making([call("refund", "{}")]), &catalog).hook(hook.clone()).build().unwrap();
    Agent::builder(making([ask_clerk()])).tools(clerk).hook(hook).build().unwrap().run("go").await.unwrap();
    assert_eq!(seen.take(), ["ask_clerk", "refund"]);
}

#[tokio::test]
async fn every_hook_can_refuse_the_final_arguments_and_is_asked_again_only_for_a_reason() {
    let seen = Log::default();
    let noted = seen.clone();
    let guard = before(move |call, run| {
        noted.add(format!("{} {}", call.arguments, run.is_recheck()));
        if call.arguments.contains("stolen") { Flow::Deny("No.".into()) } else { Flow::Continue }
    });
    let editor = before(|call, _| {
        call.arguments = call.arguments.replace("swap", "stolen");
        Flow::Continue
    });
    let (catalog, log) = shop();
    let catalog = catalog.hook(guard).hook(editor);
    let run = async |tool, arguments, decision: Decision| {
        let outcome =
            catalog.call(tool, arguments).approve(move |_| std::future::ready(decision.clone())).await;
        (outcome.is_ok(), seen.take())
    };
    let (is_ok, lines) = run("read", r#"{"key":"a"}"#, true.into()).await;
    assert!(is_ok && lines == [r#"{"key":"a"} false"#], "{lines:?}");
    let (is_ok, lines) = run("read", r#"{"key":"swap"}"#, true.into()).await;
    assert!(!is_ok && lines == [r#"{"key":"swap"} false"#, r#"{"key":"stolen"} true"#], "{lines:?}");
    let (is_ok, lines) = run("charge", r#"{"card":"a"}"#, Decision::edit(r#"{"card":"stolen"}"#)).await;
    assert!(!is_ok && lines == [r#"{"card":"a"} false"#, r#"{"card":"stolen"} true"#], "{lines:?}");
    // What the person approved is what runs, whatever a hook would now make of it.
    assert!(run("charge", r#"{"card":"a"}"#, Decision::edit(r#"{"card":"swap"}"#)).await.0);
    assert_eq!(log.take(), ["charge swap"]);
}

#[tokio::test]
async fn a_stop_inside_a_sub_agent_ends_the_run_whose_hook_it_is() {
    let stop = || {
        before(|call, _| if call.name == "refund" { Flow::Stop("no refunds".into()) } else { Flow::Continue })
    };
    let inner = || clerk(making([call("refund", "{}")]), &shop().0);
    let outer = || Agent::builder(making([ask_clerk()]));
    let result =
        outer().tools(inner().build().unwrap()).hook(stop()).build().unwrap().run("go").await.unwrap();
    assert_eq!((result.stop, result.reason.as_deref()), (Stop::Hook, Some("no refunds")));
    let result =
        outer().tools(inner().hook(stop()).build().unwrap()).build().unwrap().run("go").await.unwrap();
    assert_eq!((result.stop, outcomes(&result)), (Stop::Finished, vec!["failed".into()]));
}

/// Hides a card number from requests and results.
struct Redactor;

impl Hook for Redactor {
    async fn before_model(&self, request: &mut RequestDraft<'_>, _: &RunInfo<'_>) -> Flow {
        for message in request.messages_mut() {
            if let Message::User(contents) = message
                && let Some(Content::Text(text)) = contents.last_mut()
            {
                *text = text.replace("4111", "[card]");
            }
        }
        Flow::Continue
    }

    async fn after_tool(&self, _: &PendingCall, outcome: &mut Outcome, _: &RunInfo<'_>) -> Flow {
        if let Ok(output) = outcome {
            *output = output.as_str().replace("4111", "[card]").into();
        }
        Flow::Continue
    }
}

struct Always(Flow);

impl Hook for Always {
    async fn before_model(&self, _: &mut RequestDraft<'_>, _: &RunInfo<'_>) -> Flow {
        self.0.clone()
    }
}

#[tokio::test]
async fn the_request_for_a_summary_passes_the_hooks() {
    let model = (0..6).fold(ScriptedModel::new(), |model, _| model.text("noted"));
    let builder = || Agent::builder(model.clone()).history(History::Summary(4));
    let agent = builder().hook(Redactor).build().unwrap();
    let mut conversation = Conversation::new();
    for _ in 0..4 {
        agent.run("My card is 4111.").continuing(&mut conversation).await.unwrap();
    }
    let requests = model.requests();
    assert!(requests.iter().any(|request| request.system.contains("Summarise")));
    assert!(!format!("{requests:?}").contains("4111"));

    for flow in [Flow::Stop("closed".into()), Flow::Ask("closed".into())] {
        let agent = builder().hook(Always(flow)).build().unwrap();
        let result = agent.run("More.").continuing(&mut conversation).await.unwrap();
        assert_eq!((result.stop, model.requests().len()), (Stop::Hook, requests.len()));
    }
}

#[tokio::test]
async fn the_note_about_an_edit_tells_no_values_that_a_hook_may_hide() {
    for is_hooked in [true, false] {
        let model = making([charge("1")]);
        let catalog = if is_hooked { shop().0.hook(Redactor) } else { shop().0 };
        let agent = Agent::builder(model.clone()).tools(catalog).build().unwrap();
        deciding(agent.run("go"), Decision::edit(r#"{"card":"4111"}"#), &Log::default()).await.unwrap();
        let expected = match is_hooked {
            true => "charged [card]\nA person changed the arguments.",
            false => "charged 4111\nA person changed the arguments to {\"card\":\"4111\"}.",
        };
        assert_eq!(model.requests()[1].results()[0].text, expected);
    }
}

struct Censor {
    objection: Flow,
    only_watches: bool,
}

impl Hook for Censor {
    async fn after_model(&self, reply: &mut Reply, _: &RunInfo<'_>) -> Flow {
        if reply.text().contains("4111") { self.objection.clone() } else { Flow::Continue }
    }

    fn only_watches(&self) -> bool {
        self.only_watches
    }
}

async fn streamed(agent: Agent) -> (String, String) {
    let mut stream = agent.run("go").stream();
    let mut text = String::new();
    let mut all = String::new();
    while let Some(event) = stream.next().await {
        all += &json!(event).to_string();
        if let Event::Text(more) = event {
            text += &more;
        }
    }
    (text, all)
}

#[tokio::test]
async fn text_that_a_hook_hides_reaches_no_stream() {
    let censored = async |objection, only_watches| {
        let model = ScriptedModel::new().text("The card is 4111.").text("It is on file.");
        streamed(Agent::builder(model).hook(Censor { objection, only_watches }).build().unwrap()).await
    };
    for (objection, shown) in [(Flow::Deny("No.".into()), "It is on file."), (Flow::Stop("No.".into()), "")] {
        let (text, all) = censored(objection, false).await;
        assert!(text == shown && !all.contains("4111"), "{all}");
    }
    assert_eq!(censored(Flow::Deny("No.".into()), true).await.0, "The card is 4111.It is on file.");

    let clerk = clerk(ScriptedModel::new().text("The card is 4111."), &Catalog::new()).build().unwrap();
    let (_, all) =
        streamed(Agent::builder(making([ask_clerk()])).tools(clerk).hook(Redactor).build().unwrap()).await;
    assert!(all.contains("The card is [card].") && !all.contains("4111"), "{all}");
}

struct Attempt(usize);

/// Succeed at the second attempt, and panic if asked to.
#[tool(idempotent)]
async fn flaky(#[context] attempt: &Attempt, panics: bool) -> Result<usize, ToolError> {
    assert!(!panics, "asked to");
    if attempt.0 < 2 { Err(ToolError::not_available("Later.")) } else { Ok(attempt.0) }
}

struct Counting(Log, std::sync::atomic::AtomicUsize);

impl Hook for Counting {
    async fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> Outcome {
        let number = 1 + self.1.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let outcome = body.with(Attempt(number)).await;
        self.0.add(outcome.as_ref().map_or_else(|error| error.kind().to_string(), ToString::to_string));
        outcome
    }
}

#[tokio::test(start_paused = true)]
async fn around_tool_wraps_each_attempt_and_supplies_values_that_a_run_lacks() {
    let log = Log::default();
    let builder = || {
        Agent::builder(making([call("flaky", r#"{"panics":false}"#), call("flaky", r#"{"panics":true}"#)]))
    };
    let agent = builder().tools(tools![flaky].hook(Counting(log.clone(), 0.into()))).build().unwrap();
    assert_eq!(outcomes(&agent.run("go").await.unwrap()), ["2", "internal"]);
    assert_eq!(log.take(), ["not_available", "2", "internal"]);
    let error = builder().tools(tools![flaky]).hook(NoRefunds).build().unwrap().run("go").await.unwrap_err();
    assert!(error.to_string().contains("Attempt"), "{error}");
}

struct Verdict(Flow);

impl Hook for Verdict {
    async fn after_model(&self, _: &mut Reply, _: &RunInfo<'_>) -> Flow {
        self.0.clone()
    }
}

#[tokio::test]
async fn a_reply_that_a_hook_stops_is_not_the_output() {
    for flow in [Flow::Stop("A card.".into()), Flow::Ask("A card.".into())] {
        let agent = Agent::builder(ScriptedModel::new().text("4111")).hook(Verdict(flow)).build().unwrap();
        let result = agent.run("go").await.unwrap();
        assert_eq!((result.stop, result.output.as_str()), (Stop::Hook, ""));
        assert_eq!(result.conversation.messages().len(), 2);
    }
}

struct Ledger;

/// Book an entry.
#[tool]
async fn book(#[context] _: &Ledger, ctx: &ToolContext) -> String {
    ctx.owner().unwrap_or("nobody").to_owned()
}

struct Stopwatch;

impl Hook for Stopwatch {
    async fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> Outcome {
        body.await
    }

    fn only_watches(&self) -> bool {
        true
    }
}

#[tokio::test]
async fn a_missing_value_fails_the_start_of_a_run_under_a_hook_that_only_watches() {
    let agent = Agent::builder(making([call("book", "{}")])).tools(tools![book]).hook(Stopwatch);
    let error = agent.build().unwrap().run("go").await.unwrap_err();
    assert!(error.to_string().contains("Ledger"), "{error}");
}

#[tokio::test]
async fn values_that_are_given_as_one_value_count() {
    let values = Values::new().with(Ledger).owned_by("ada");
    assert_eq!(tools![book].call("book", "{}").with(values).await.unwrap().as_str(), "ada");
}

#[tokio::test]
async fn a_run_with_an_owner_is_not_saved_among_those_with_none() {
    let runs = Runs::new(MemoryStore::new());
    let agent = Agent::builder(ScriptedModel::new().text("Noted.")).build().unwrap();
    let error =
        agent.run("A secret.").owned_by("ada").saved_in(&runs).in_conversation("main").await.unwrap_err();
    assert!(error.to_string().contains("runs.owned_by("), "{error}");
    assert!(runs.conversation("main").await.unwrap().messages().is_empty());
}
