use agent_core::agent::{Flow, Limits, RunErrorKind, Stop};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Decision, PendingCall};
use agent_core::{Agent, Catalog, Conversation};
use agent_tools::code_mode::CodeMode;

use crate::paths::mcp::Stateless;
use crate::support::*;

fn asking_about(card: &'static str) -> impl agent_core::agent::Hook {
    before(
        move |call, _| {
            if call.arguments.contains(card) { Flow::Ask("A new card.".into()) } else { Flow::Continue }
        },
    )
}

#[tokio::test]
async fn always_covers_later_calls_on_every_path_in_the_conversation_but_no_hooks_question() {
    let (catalog, log) = shop();
    let model = ScriptedModel::new().calls([charge("1")]).text("done");
    let model =
        model.calls([charge("2"), code("await tools.charge({card: '3'})"), ask_clerk(), charge("new")]);
    let agent = Agent::builder(model.text("done").calls([charge("5")]).text("done"));
    let agent = agent.tools(&catalog).tools(CodeMode::new(catalog.clone())).hook(asking_about("new"));
    let agent = agent.tools(clerk(making([charge("4")]), &catalog).build().unwrap()).build().unwrap();
    let asked = Log::default();
    let first = deciding(agent.run("go"), Decision::approve().always(), &asked).await.unwrap();

    let saved = serde_json::to_string(&first.conversation).unwrap();
    let mut conversation: Conversation = serde_json::from_str(&saved).unwrap();
    deciding(agent.run("more").continuing(&mut conversation), false.into(), &asked).await.unwrap();
    deciding(agent.run("in another conversation"), false.into(), &asked).await.unwrap();
    assert_eq!(log.take(), ["charge 1", "charge 2", "charge 3", "charge 4"]);
    assert_eq!(asked.take(), [r#"{"card":"1"}"#, r#"{"card":"new"}"#, r#"{"card":"5"}"#]);
}

#[tokio::test]
async fn always_covers_the_calls_that_wait_beside_it_and_lasts_in_a_saved_conversation() {
    let (catalog, log) = shop();
    let model = making([charge("1"), charge("2"), charge("3")]).calls([charge("4")]).text("done");
    let agent = Agent::builder(model).tools(catalog).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let run = agent.run("go").saved_in(&runs).in_conversation("c").await.unwrap().run_id;
    runs.decide(&run, "call_1", Decision::edit(r#"{"card":"one"}"#).always()).await.unwrap();
    runs.decide(&run, "call_3", false).await.unwrap();
    assert_eq!(agent.resume(&runs, &run).await.unwrap().stop, Stop::Finished);
    assert_eq!(agent.run("more").saved_in(&runs).in_conversation("c").await.unwrap().stop, Stop::Finished);
    assert_eq!(log.take(), ["charge one", "charge 2", "charge 4"]);
}

#[tokio::test]
async fn an_edit_that_makes_a_hook_ask_is_put_to_a_person_again_with_the_reason() {
    let (catalog, log) = shop();
    let agent =
        Agent::builder(making([charge("1")])).tools(catalog).hook(asking_about("new")).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let run = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&run, "call_1", Decision::edit(r#"{"card":"new"}"#)).await.unwrap();
    let again = agent.resume(&runs, &run).await.unwrap();
    assert_eq!(again.pending[0].reason.as_deref(), Some("A new card."));
    runs.decide(&run, "call_1", true).await.unwrap();
    let result = agent.resume(&runs, &run).await.unwrap();
    assert_eq!(log.take(), ["charge new"]);
    assert_eq!(
        result.tool_calls[0].decided.as_ref().unwrap().decision.edited_arguments(),
        Some(r#"{"card":"new"}"#)
    );
}

#[tokio::test]
async fn defer_suspends_a_saved_run_and_forbids_a_call_that_cannot_wait() {
    let (catalog, log) = shop();
    let script = code("return await tools.charge({card: '1'}).catch(e => e.kind)");
    let agent = || {
        Agent::builder(making([script.clone(), charge("2")]))
            .tools(&catalog)
            .tools(CodeMode::new(catalog.clone()))
    };
    let unsaved =
        deciding(agent().build().unwrap().run("go"), Decision::defer(), &Log::default()).await.unwrap();
    assert_eq!(outcomes(&unsaved), ["forbidden", "forbidden"]);

    let agent = agent().build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let waiting =
        deciding(agent.run("go").saved_in(&runs), Decision::defer(), &Log::default()).await.unwrap();
    assert_eq!((waiting.stop, outcomes(&waiting)), (Stop::Suspended, vec!["forbidden".into()]));
    assert!(runs.decide(&waiting.run_id, "call_2", Decision::defer()).await.is_err());
    runs.decide(&waiting.run_id, "call_2", true).await.unwrap();
    agent.resume(&runs, &waiting.run_id).await.unwrap();
    assert_eq!(log.take(), ["charge 2"]);
}

#[tokio::test]
async fn who_decided_about_an_inner_call_is_recorded() {
    let (catalog, _) = shop();
    let clerk = clerk(making([charge("2")]).calls([charge("3")]).text("done"), &catalog).build().unwrap();
    let scripted = CodeMode::new(catalog.merge(&clerk).unwrap());
    let script = code("await tools.charge({card: '1'}); await tools.ask_clerk({prompt: 'Go.'})");
    let agent = Agent::builder(making([script, ask_clerk()])).tools(scripted).tools(clerk).build().unwrap();
    let runs = Runs::new(MemoryStore::new());
    let run = deciding(agent.run("go").saved_in(&runs), Decision::approve().by("bo"), &Log::default());
    let result = run.await.unwrap();
    for result in [runs.get(&result.run_id).await.unwrap(), result] {
        let decisions = result.tool_calls.iter().flat_map(|call| &call.inner_decisions);
        let shown = decisions
            .map(|it| format!("{} {} {:?}", it.call.id, it.call.arguments, it.decided.decision.decided_by()));
        assert_eq!(
            shown.collect::<Vec<_>>(),
            [
                r#"call_1/1 {"card":"1"} Some("bo")"#,
                r#"call_1/2/call_1 {"card":"2"} Some("bo")"#,
                r#"call_2/call_2 {"card":"3"} Some("bo")"#
            ]
        );
    }
}

#[tokio::test]
async fn the_question_of_a_script_expires() {
    let script = code("return await tools.charge({card: '1'}).catch(e => e.message)");
    let limits = Limits::new().decision_time(std::time::Duration::from_millis(20));
    let agent =
        Agent::builder(making([script])).tools(CodeMode::new(shop().0)).limits(limits).build().unwrap();
    let result = agent.run("go").approve(|_: PendingCall| std::future::pending::<bool>()).await.unwrap();
    assert!(outcomes(&result)[0].contains("expired"), "{result:?}");
}

#[tokio::test]
async fn over_mcp_with_no_session_an_inner_approval_repeats_nothing_and_covers_one_call() {
    let (catalog, log) = shop();
    let client = Stateless::serving(Catalog::new().merge(CodeMode::new(catalog)).unwrap()).await;
    let (tool, arguments) = code(
        "await tools.refund(); const charge = card => tools.charge({card}).catch(e => e.kind);
         return [await charge('1'), await charge('1'), ...await Promise.all([charge('2'), charge('2')])]",
    );
    let mut answers = [true, false, true, true].into_iter();
    let seen = client.call_tool(tool, &arguments, |_| answers.next().unwrap()).await;
    assert_eq!(seen.text, r#"["charged 1","forbidden","charged 2","charged 2"]"#);
    assert_eq!(
        (log.take(), answers.next()),
        (["refund", "charge 1", "charge 2", "charge 2"].map(String::from).into(), None)
    );
}

#[tokio::test]
async fn an_mcp_form_shows_the_reason_and_the_preview() {
    let client = Stateless::serving(shop().0.hook(asking_about("new"))).await;
    let shows = |form: &str| form.starts_with("A new card.") && form.ends_with("-\n+new");
    assert_eq!(
        client.call_tool("replace", r#"{"key":"a","text":"new"}"#, shows).await.outcome(),
        Ok("null".into())
    );
}

#[tokio::test]
async fn a_call_knows_its_owner_on_every_path_and_a_saved_run_has_that_of_its_runs() {
    let (catalog, _) = shop();
    assert_eq!(catalog.call("owner", "{}").owned_by("ada").await.unwrap().as_str(), "ada");
    let inner = making([call("owner", "{}")]);
    let model = making([charge("1"), call("owner", "{}"), code("return tools.owner()"), ask_clerk()]);
    let agent = Agent::builder(model).tools(&catalog).tools(CodeMode::new(catalog.clone()));
    let agent = agent.tools(clerk(inner.clone(), &catalog).build().unwrap()).build().unwrap();
    let runs = Runs::new(MemoryStore::new()).owned_by("ada");
    let error = agent.run("go").owned_by("bo").saved_in(&runs).await.unwrap_err();
    assert_eq!(*error.kind(), RunErrorKind::Setup);

    let run = agent.run("go").saved_in(&runs).await.unwrap().run_id;
    runs.decide(&run, "call_1", true).await.unwrap();
    assert_eq!(outcomes(&agent.resume(&runs, &run).await.unwrap())[1..3], ["ada", "ada"]);
    assert_eq!(inner.requests()[1].results()[0].text, "ada");
}
