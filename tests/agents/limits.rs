use std::time::Duration;

use agent_core::agent::{Limits, Stop};
use agent_core::testing::ScriptedModel;
use agent_core::tool::Cancel;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_limit_stops_an_endless_model_and_leaves_a_valid_history() {
    let expected = [
        (Limits::new(), "work", Stop::MaxCycles, 50),
        (Limits::new(), "fail", Stop::MaxFailures, 20),
        (Limits::new().cycles(3), "work", Stop::MaxCycles, 3),
        (Limits::new().tool_calls(4), "work", Stop::MaxToolCalls, 5),
        (Limits::new().failures_in_a_row(2), "unknown", Stop::MaxFailures, 2),
        (Limits::new().tokens(25), "work", Stop::MaxTokens, 3),
        (Limits::new().time(Duration::from_millis(3500)), "work", Stop::MaxTime, 4),
    ];
    for (limits, tool, stop, cycles) in expected {
        let arguments = if tool == "work" { r#"{"ms":1000}"# } else { "{}" };
        let model =
            (0..60).fold(ScriptedModel::new(), |model, _| model.reply(costing(10, call(tool, arguments))));
        let (builder, bench) = bench(&model);
        let result = builder.build().unwrap().run("go").limits(limits).await.unwrap();
        assert_eq!(
            (result.stop, result.metrics.total_cycles, model.requests().len()),
            (stop, cycles, cycles)
        );
        assert_eq!(
            (result.metrics.usage.input_tokens, result.tool_calls.len()),
            (10 * cycles as u64, cycles)
        );
        assert!(stop != Stop::MaxToolCalls || bench.log().len() == 2 * 4);
        assert_valid(result.conversation.messages());
    }
}

#[tokio::test(start_paused = true)]
async fn no_more_calls_run_at_once_than_allowed() {
    let model = ScriptedModel::new().calls([work(30), work(10), work(11)]).text("done");
    let (builder, bench) = bench(&model);
    builder.limits(Limits::new().concurrent_calls(2)).build().unwrap().run("go").await.unwrap();
    assert_eq!(bench.log(), ["begin 30", "begin 10", "end 10", "begin 11", "end 11", "end 30"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_after_a_cancel_during_the_first_of_two_calls() {
    let model = ScriptedModel::new().calls([work(100), work(1)]).text("never");
    let (builder, bench) = bench(&model);
    let cancel = Cancel::new();
    let run = builder.limits(Limits::new().concurrent_calls(1)).build().unwrap().run("go").cancel_on(&cancel);
    let (result, ()) = tokio::join!(run.into_future(), async {
        sleep(Duration::from_millis(50)).await;
        cancel.cancel();
    });
    let result = result.unwrap();
    sleep(Duration::from_secs(1)).await;
    assert_eq!(
        (result.stop, bench.log(), model.requests().len()),
        (Stop::Cancelled, vec!["begin 100".into()], 1)
    );
    assert_eq!(outcomes(&result), ["interrupted", "cancelled"]);
    assert_valid(result.conversation.messages());
}

#[tokio::test]
async fn a_run_that_ends_leaves_the_hosts_switch_alone() {
    let cancel = Cancel::new();
    agent(&ScriptedModel::new().text("done")).run("go").cancel_on(&cancel).await.unwrap();
    assert!(!cancel.is_cancelled());
}
