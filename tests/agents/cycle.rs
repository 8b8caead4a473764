use std::time::Duration;

use agent_core::agent::{RunErrorKind, Stop};
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Finish, ModelError, ModelErrorKind, Reply, ToolChoice};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, ToolContext, tool, tools};
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn parallel_calls_overlap_and_their_results_keep_call_order() {
    let model = ScriptedModel::new().calls([work(300), work(10), work(100)]).text("done");
    let (builder, bench) = bench(&model);
    let result = builder.build().unwrap().run("go").await.unwrap();
    assert_eq!(bench.log()[3..], ["end 10", "end 100", "end 300"]);
    assert!(model.requests()[1].results().iter().map(|result| &result.text).eq(["300", "10", "100"]));
    assert_eq!(
        (result.metrics.total_cycles, result.tool_calls[2].iteration, result.stop),
        (2, 1, Stop::Finished)
    );
    let table = result.metrics.to_string();
    assert!(
        table.ends_with(
            "tool  calls  successes  errors       time\nwork      3          3       0   410.00ms"
        ),
        "{table}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_history_keeps_no_spare_room() {
    let mut parts = Vec::with_capacity(100);
    parts.push(Part::ToolCall(ToolCall::new("1", "work", r#"{"ms":1}"#)));
    let model = ScriptedModel::new().reply(Reply::new(parts)).text("done");
    let result = bench(&model).0.build().unwrap().run("go").await.unwrap();
    let [_, Message::Assistant(parts), Message::ToolResults(results), _] = result.conversation.messages()
    else {
        panic!("{:?}", result.conversation)
    };
    assert_eq!((parts.capacity(), results.capacity()), (1, 1));
}

struct Counter(u32);

#[tool]
impl Counter {
    /// Read, slowly.
    #[tool(read_only)]
    async fn get(&self, ms: u64) -> u32 {
        sleep(Duration::from_millis(ms)).await;
        self.0
    }

    /// Write.
    #[tool]
    fn set(&mut self, to: u32) {
        self.0 = to;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_runs_after_the_earlier_calls_on_its_state_and_before_the_later_ones() {
    let get = |ms| ("get", format!(r#"{{"ms":{ms}}}"#));
    let set = |to| ("set", format!(r#"{{"to":{to}}}"#));
    for _ in 0..20 {
        let model =
            ScriptedModel::new().calls([get(3), set(1), get(0), get(2), set(2), set(3), get(0)]).text("done");
        let result = Agent::builder(model)
            .tools(tools![Counter = Counter(0)])
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap();
        assert_eq!(outcomes(&result), ["0", "null", "1", "1", "null", "null", "3"]);
    }
}

/// Look.
#[tool(read_only)]
async fn look(ok: bool) -> Result<f64, &'static str> {
    if ok { Ok(1.5) } else { Err("too dark") }
}

/// Leap.
#[tool(after = look)]
async fn leap() -> &'static str {
    "leapt"
}

#[tokio::test]
async fn after_waits_for_a_success_in_an_earlier_cycle_of_the_conversation() {
    let yes = ("look", r#"{"ok":true}"#);
    let no = ("look", r#"{"ok":false}"#);
    let leaping = ("leap", "{}");
    for hides in [false, true] {
        let model = ScriptedModel::new()
            .calls([no])
            .calls([leaping, yes, leaping])
            .calls([yes])
            .text("ready")
            .calls([leaping])
            .text("done");
        let builder = Agent::builder(model.clone()).tools(tools![look, leap]);
        let agent = if hides { builder.hide_locked_tools() } else { builder }.build().unwrap();
        let first = agent.run("go").await.unwrap();
        assert_eq!(outcomes(&first), ["failed", "not_available", "1.5", "not_available", "1.5"]);
        let requests = model.requests();
        assert!(requests[2].results()[0].text.contains("Call look first"));
        assert_eq!(requests[2].results()[1].text, "1.5\nYou can now call leap.");
        assert_eq!(requests[3].results()[0].text, "1.5");
        assert!(requests.iter().map(|request| request.tools.len()).eq(if hides {
            [1, 1, 2, 2]
        } else {
            [2; 4]
        }));

        let mut restored =
            serde_json::from_str(&serde_json::to_string(&first.conversation).unwrap()).unwrap();
        assert_eq!(outcomes(&agent.run("now").continuing(&mut restored).await.unwrap()), ["leapt"]);
    }
}

#[tokio::test]
async fn a_reply_that_was_cut_off_runs_no_call() {
    let mut cut = Reply::new(vec![call("work", r#"{"ms":1}"#), call("work", r#"{"ms":"#)]);
    cut.finish = Finish::Length;
    let model = ScriptedModel::new().reply(cut).text("shorter");
    let (builder, bench) = bench(&model);
    let agent = builder.build().unwrap();
    let mut result = agent.run("go").await.unwrap();
    assert_eq!((result.stop, bench.log().len()), (Stop::OutputLength, 0));
    assert_eq!(agent.run("again").continuing(&mut result.conversation).await.unwrap().output, "shorter");
    assert_valid(&model.requests()[1].messages);
}

#[tokio::test]
async fn a_paused_reply_is_continued_as_one_turn() {
    let mut paused = Reply::new(vec![Part::Text("Searching. ".into())]);
    paused.finish = Finish::Paused;
    let result = agent(&ScriptedModel::new().reply(paused).text("Found.")).run("go").await.unwrap();
    assert_eq!((result.output.as_str(), result.conversation.messages().len()), ("Searching. Found.", 2));
}

/// Tell the ids.
#[tool]
async fn ids(ctx: &ToolContext) -> [String; 3] {
    [ctx.run_id().unwrap().into(), ctx.call_id().unwrap().into(), ctx.idempotency_key()]
}

#[tokio::test]
async fn a_call_id_is_kept_once_in_a_short_history_and_in_a_long_one() {
    for (cycles, calls_each) in [(1, 40), (40, 1), (12, 3)] {
        let reply = |cycle: usize| {
            let id = |call: usize| format!("c{}", (cycle * calls_each + call) % 20);
            Reply::new(
                (0..calls_each).map(|call| Part::ToolCall(ToolCall::new(id(call), "ids", "{}"))).collect(),
            )
        };
        let model = (0..cycles).map(reply).fold(ScriptedModel::new(), ScriptedModel::reply).text("done");
        let result = Agent::builder(model).tools(tools![ids]).build().unwrap().run("go").await.unwrap();
        let ids: Vec<_> = result.tool_calls.iter().map(|call| call.id.as_str()).collect();
        assert!(ids.iter().take(20).zip(0..).all(|(id, number)| *id == format!("c{number}")), "{ids:?}");
        assert_eq!(std::collections::HashSet::<_>::from_iter(&ids).len(), cycles * calls_each);
    }
}

#[tokio::test]
async fn missing_and_repeated_call_ids_are_replaced() {
    let turn =
        || Reply::new(["c1", "c1", ""].map(|id| Part::ToolCall(ToolCall::new(id, "ids", "{}"))).into());
    let model = ScriptedModel::new().reply(turn()).reply(turn()).text("done");
    let result = Agent::builder(model).tools(tools![ids]).build().unwrap().run("go").await.unwrap();
    let mut distinct = std::collections::HashSet::new();
    for call in &result.tool_calls {
        let [run, id, key]: [String; 3] = call.outcome.as_ref().unwrap().decode().unwrap();
        assert!(run == result.run_id && id == call.id && distinct.insert(id) && distinct.insert(key));
    }
    assert_eq!((result.tool_calls[0].id.as_str(), distinct.len()), ("c1", 12));
}

struct User(&'static str);

/// Say who calls.
#[tool]
async fn whoami(#[context] user: &User) -> &'static str {
    user.0
}

#[tokio::test]
async fn a_run_that_cannot_work_fails_before_the_first_request() {
    let model = ScriptedModel::new().call("whoami", "{}").text("done");
    let agent = Agent::builder(model.clone()).tools(tools![whoami]).build().unwrap();
    let runs = [
        (agent.run("go"), "whoami"),
        (agent.run(" ").with(User("ann")), "empty"),
        (agent.run("go").with(User("ann")).tool_choice(ToolChoice::Tool("sail".into())), "sail"),
    ];
    for (run, word) in runs {
        let error = run.await.unwrap_err();
        assert!(*error.kind() == RunErrorKind::Setup && error.to_string().contains(word), "{error}");
    }
    assert!(model.requests().is_empty());
    assert_eq!(outcomes(&agent.run("go").with(User("ann")).await.unwrap()), ["ann"]);
}

#[tokio::test]
async fn a_failed_run_gives_what_it_did_and_can_go_on() {
    let down = ModelError::new(ModelErrorKind::Unavailable, "down");
    let model =
        ScriptedModel::new().reply(costing(9, call("work", r#"{"ms":1}"#))).fail(down.clone()).text("back");
    let agent = agent(&model);
    let error = agent.run("go").await.unwrap_err();
    assert_eq!((error.kind(), error.partial().metrics.usage.input_tokens), (&RunErrorKind::Model(down), 9));
    let mut conversation = error.partial().conversation.clone();
    assert_eq!(agent.run("").continuing(&mut conversation).await.unwrap().output, "back");
    assert_eq!(model.requests()[1], model.requests()[2]);
}

#[tokio::test]
async fn tool_choice_is_enforced_and_a_forced_one_holds_until_a_call() {
    let named = ToolChoice::Tool("work".into());
    let expected = [
        (ToolChoice::None, ["forbidden", "forbidden"], ToolChoice::None),
        (ToolChoice::Required, ["1", "failed"], ToolChoice::Auto),
        (named, ["1", "forbidden"], ToolChoice::Auto),
    ];
    for (choice, results, later) in expected {
        let model = ScriptedModel::new().calls([work(1), ("fail", "{}".into())]).text("done");
        assert_eq!(outcomes(&agent(&model).run("go").tool_choice(choice.clone()).await.unwrap()), results);
        assert!(model.requests().iter().map(|request| &request.tool_choice).eq(&[choice, later]));
    }
}

/// Give a long text.
#[tool(max_result = "300B")]
async fn saga() -> String {
    (0..200).map(|n| format!("港{n} ")).collect()
}

#[tokio::test]
async fn the_model_pages_through_a_result_that_was_cut() {
    let model = ScriptedModel::new().call("saga", "{}").text("long");
    let agent = Agent::builder(model.clone()).tools(tools![saga]).build().unwrap();
    let mut conversation = agent.run("go").await.unwrap().conversation;
    let mut read = String::new();
    assert_eq!((model.requests()[0].tools.len(), model.requests()[1].tools[1].as_str()), (1, "read_result"));
    loop {
        let [.., Message::ToolResults(results), _] = conversation.messages() else { panic!("no page") };
        assert!(results[0].text.len() <= 300);
        let (page, advice) = results[0].text.split_once("\n[cut: ").unwrap_or((&results[0].text, ""));
        read += page;
        let [.., id, "and", "offset", offset] =
            advice.trim_end_matches(']').split(' ').collect::<Vec<_>>()[..]
        else {
            break;
        };
        let _ =
            model.clone().call("read_result", format!(r#"{{"id":"{id}","offset":{offset}}}"#)).text("more");
        agent.run("read on").continuing(&mut conversation).await.unwrap();
    }
    assert_eq!(read, saga().await);

    let mut restored = serde_json::from_str(&serde_json::to_string(&conversation).unwrap()).unwrap();
    let _ = model.call("read_result", r#"{"id":"r1","offset":0}"#).text("gone");
    let result = agent.run("again").continuing(&mut restored).await.unwrap();
    assert!(result.tool_calls[0].to_string().contains("no longer kept"));
}

#[test]
fn a_program_without_a_runtime_can_wait_from_any_thread() {
    let run = || {
        outcomes(
            &agent(&ScriptedModel::new().calls([work(2), work(1)]).text("done")).run("go").wait().unwrap(),
        )
    };
    std::thread::scope(|threads| {
        for thread in [threads.spawn(run), threads.spawn(run)] {
            assert_eq!(thread.join().unwrap(), ["2", "1"]);
        }
    });
    assert_eq!(tokio::runtime::Runtime::new().unwrap().block_on(async { run() }), ["2", "1"]);
}
