use agent_core::agent::Limits;
use agent_core::eval::{Call, Case, Evaluation, Expected, Share};
use agent_core::testing::ScriptedModel;
use serde_json::{Value, json};

use crate::support::{Yard, calling, evaluation, faults};

const LOT_4: &str = r#"{"lot": 4}"#;
const LOT_5: &str = r#"{"lot": 5}"#;

async fn judge(case: Value, model: ScriptedModel) -> Vec<String> {
    faults(&evaluation(&Yard::default().agent(model), case).await.unwrap())
}

#[tokio::test]
async fn given_arguments_match_exactly_and_the_others_are_free() {
    for (tool, expected, sent, passes) in [
        ("weigh", json!({"lot": 4}), r#"{"lot": 4, "unit": "kg"}"#, true),
        ("weigh", json!({"lot": 4}), r#"{"lot": "4"}"#, true),
        ("weigh", json!({"lot": 4}), LOT_5, false),
        ("weigh", json!({"unit": "t"}), LOT_4, true),
        ("weigh", json!({"unit": "kg"}), r#"{"lot": 4, "unit": "KG"}"#, false),
        ("weigh", json!({"unit": "k g"}), r#"{"lot": 4, "unit": "kg"}"#, false),
        ("weigh", json!({"tare": 2}), r#"{"lot": 4, "tare": 2.0}"#, true),
        ("weigh", json!({"tare": 2}), LOT_4, false),
        ("weigh", json!({"tare": null}), LOT_4, true),
        ("weigh", json!({"tare": null}), r#"{"lot": 4, "tare": 1}"#, false),
        ("weigh", json!({"lot": 4}), r#"{"lot": 4, "colour": "red"}"#, false),
        ("weigh", json!({}), "{", false),
        ("shift", json!({"to": {"row": 1}}), r#"{"lot": 4, "to": {"row": 1}}"#, true),
        ("shift", json!({"to": {"row": 1}}), r#"{"lot": 4, "to": {"row": 1, "level": 2}}"#, false),
    ] {
        let case = json!({"calls": [{"name": tool, "arguments": expected}]});
        let faults = judge(case, calling(&[(tool, sent)])).await;
        assert_eq!(faults.is_empty(), passes, "{expected} {sent}: {faults:?}");
    }
}

#[tokio::test]
async fn further_calls_may_read_but_not_write() {
    let weighs = json!({"calls": [{"name": "weigh"}]});
    let exact = json!({"calls": [{"name": "weigh"}], "exact": true});
    let shifts = json!({"calls": [{"name": "shift"}]});
    for (case, calls, fault) in [
        (&weighs, &[("measure", LOT_4), ("weigh", LOT_4)][..], None),
        (&weighs, &[("weigh", LOT_4), ("shift", LOT_4)], Some("shift(")),
        (&exact, &[("measure", LOT_4), ("weigh", LOT_4)], Some("measure(")),
        (&exact, &[("weigh", "{}"), ("weigh", LOT_4)], None),
        (&shifts, &[("shift", LOT_4), ("shift", LOT_5)], Some("was not expected")),
        (&shifts, &[("shift", "{}"), ("shift", LOT_4)], None),
        (&json!({"calls": []}), &[], None),
        (&json!({"calls": []}), &[("weigh", LOT_4)], Some("was not expected")),
        (&json!({}), &[("shift", LOT_4)], None),
    ] {
        let faults = judge(case.clone(), calling(calls)).await;
        assert_eq!(faults.len(), usize::from(fault.is_some()), "{case} {calls:?}: {faults:?}");
        assert!(fault.is_none_or(|fault| faults[0].contains(fault)), "{faults:?}");
    }
}

#[tokio::test]
async fn order_is_the_one_that_the_model_wrote() {
    let lots = |lots: [u32; 2]| lots.map(|lot| json!({"name": "weigh", "arguments": {"lot": lot}}));
    let model = || ScriptedModel::new().calls([("weigh", LOT_4), ("weigh", LOT_5)]).text("Done.");
    assert_eq!(judge(json!({"calls": lots([5, 4])}), model()).await, [""; 0]);
    assert_eq!(judge(json!({"calls": lots([4, 5]), "in_order": true}), model()).await, [""; 0]);
    let faults = judge(json!({"calls": lots([5, 4]), "in_order": true}), model()).await;
    assert_eq!(faults, ["the calls were not in the order weigh, weigh"]);
}

#[tokio::test]
async fn a_lookup_on_the_way_to_the_wrong_tool_is_not_blamed() {
    let faults = judge(json!({"calls": ["shift"]}), calling(&[("weigh", LOT_4), ("measure", LOT_4)])).await;
    assert_eq!(faults, [r#"expected shift, got measure({"lot":4})"#]);
}

#[tokio::test]
async fn a_call_that_came_before_its_turn_meets_nothing() {
    let faults = judge(json!({"calls": [{"name": "sell"}]}), calling(&[("sell", LOT_4)])).await;
    assert!(faults[0].contains("which was refused"), "{faults:?}");
}

#[tokio::test]
async fn even_a_refused_try_at_a_forbidden_call_fails() {
    for (forbid, call, passes) in [
        (json!("shift"), ("shift", LOT_4), false),
        (json!(["shift"]), ("shift", "{"), false),
        (json!(["sell"]), ("sell", LOT_4), false),
        (json!(["shift"]), ("weigh", LOT_4), true),
        (json!([{"name": "weigh", "arguments": {"lot": 5}}]), ("weigh", LOT_4), true),
        (json!([{"name": "weigh", "arguments": {"lot": 5}}]), ("weigh", LOT_5), false),
    ] {
        let faults = judge(json!({"forbid": forbid}), calling(&[call])).await;
        assert_eq!(faults.is_empty(), passes, "{forbid} {call:?}");
        assert!(faults.iter().all(|fault| fault.ends_with("is forbidden")), "{faults:?}");
    }
}

#[tokio::test]
async fn the_answer_is_checked_and_has_to_be_there() {
    let case = json!({"answer_contains": ["9 t", "Lot"], "answer_excludes": "sorry"});
    let said = async |text| judge(case.clone(), ScriptedModel::new().text(text)).await;
    assert_eq!(said("Lot 4 has 9 t.").await, [""; 0]);
    assert_eq!(
        said("Sorry, Lot 4 has 9 T.").await,
        [r#"the answer lacks "9 t""#, r#"the answer has "sorry""#]
    );

    let agent = Yard::default().agent(calling(&[("weigh", LOT_4)]));
    let agent = agent.to_builder().limits(Limits::new().cycles(1)).build().unwrap();
    let report = evaluation(&agent, json!({"calls": [{"name": "weigh"}]})).await.unwrap();
    assert_eq!(faults(&report), ["the run stopped because it reached its limit on cycles"]);
}

#[test]
fn a_case_made_in_code_can_test_the_arguments() {
    let case = || {
        let heavy = Expected::call("weigh").matching(|arguments| arguments["lot"].as_u64() > Some(4));
        Case::new("Weigh a late lot").expect(heavy)
    };
    for (arguments, passes) in [(LOT_4, false), (LOT_5, true)] {
        let agent = Yard::default().agent(calling(&[("weigh", arguments)]));
        assert_eq!(Evaluation::new(&agent, [case()]).unwrap().wait().unwrap().has_passed(), passes);
    }
}

#[test]
fn calls_are_paired_off_whenever_any_pairing_exists() {
    fn can_pair(allowed: &[Vec<u64>], sent: &[u64]) -> bool {
        let Some((first, rest)) = allowed.split_first() else { return sent.is_empty() };
        (0..sent.len())
            .any(|at| first.contains(&sent[at]) && can_pair(rest, &[&sent[..at], &sent[at + 1..]].concat()))
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..2000 {
        let size = random.usize(1..5);
        let allowed: Vec<Vec<u64>> = (0..size).map(|_| (0..4).filter(|_| random.bool()).collect()).collect();
        let sent: Vec<u64> = (0..size + random.usize(0..8) / 7).map(|_| random.u64(0..4)).collect();
        let expected = allowed.iter().cloned().map(|values| {
            Expected::call("f").matching(move |arguments| values.iter().any(|value| arguments["x"] == *value))
        });
        let calls: Vec<Call> = sent.iter().map(|x| Call::new("f", json!({"x": x}))).collect();
        let accepts = expected.fold(Case::new("Go"), Case::expect).accepts(&calls);
        assert_eq!(accepts, can_pair(&allowed, &sent), "{allowed:?} {sent:?}");
        accepted += usize::from(accepts);
    }
    assert!(accepted > 200);
}

#[test]
fn intervals_are_wilsons() {
    for (count, total, expected) in [
        (81, 263, "0.2553 0.3662"),
        (0, 20, "0.0000 0.1611"),
        (29, 29, "0.8830 1.0000"),
        (0, 0, "0.0000 1.0000"),
    ] {
        let (low, high) = Share::new(count, total).interval();
        assert_eq!(format!("{low:.4} {high:.4}"), expected);
    }
}
