use std::path::Path;
use std::sync::Arc;

use agent_core::eval::Call;
use agent_core::model::Model;
use agent_core::testing::ScriptedModel;
use serde_json::{Value, json};

use crate::cases::{self, Case};
use crate::score::is_right;
use crate::trial;

fn judge(schema: &Value, accepted: &[Value], sent: &[Value]) -> bool {
    let accepted: Vec<_> = accepted.iter().map(|lists| json!({"name": "f", "arguments": lists})).collect();
    let tools = json!([{"name": "f", "description": "", "input_schema": schema}]);
    let case: Case =
        serde_json::from_value(json!({"id": "", "messages": [], "tools": tools, "accepted": accepted}))
            .unwrap();
    let calls: Vec<_> = sent.iter().map(|sent| Call::new("f", sent.clone())).collect();
    let misnamed: Vec<_> = calls.iter().map(|call| Call::new("F", call.arguments.clone())).collect();
    assert!(!is_right(&case, &misnamed));
    is_right(&case, &calls)
}

#[test]
fn values_match_by_their_kind() {
    for (kind, accepted, sent, expected) in [
        ("string", json!(["x", "New York, N.Y. 'a'"]), json!("new_york/ny-\"A\"*^"), true),
        ("string", json!(["New York"]), json!("New York!"), false),
        ("string", json!(["5"]), json!(5), false),
        ("integer", json!([5]), json!("5"), false),
        ("integer", json!([5]), json!(5.0), false),
        ("integer", json!([9_007_199_254_740_993_u64]), json!(9_007_199_254_740_992_u64), false),
        ("number", json!([5.0]), json!(5), true),
        ("number", json!([5]), json!(5.0), true),
        ("number", json!([5.5]), json!(5), false),
        ("boolean", json!([true]), json!(1), false),
        ("boolean", json!([true, ""]), Value::Null, false),
        ("array", json!([["a b", 1]]), json!(["AB", 1]), true),
        ("array", json!([[1, 2]]), json!([2, 1]), false),
        ("array", json!([[1, 2]]), json!([1]), false),
        ("array", json!([[{"a": [1, 2], "b": [3, ""]}]]), json!([{"a": 2}]), true),
        ("array", json!([[{"a": [1, 2], "b": [3, ""]}]]), json!([{"b": 3}]), false),
        ("object", json!([{"a": [1]}]), json!({"a": 1, "c": 1}), false),
    ] {
        let schema = json!({"properties": {"x": {"type": kind}}});
        assert_eq!(
            judge(&schema, &[json!({"x": accepted})], &[json!({"x": sent})]),
            expected,
            "{accepted} {sent}"
        );
    }
}

#[test]
fn a_key_may_be_missing_only_if_its_list_and_the_schema_both_allow_it() {
    let required = json!({"required": ["x"]});
    assert!(judge(&json!({}), &[json!({"x": [1, ""]})], &[json!({})]));
    assert!(!judge(&json!({}), &[json!({"x": [1]})], &[json!({})]));
    assert!(!judge(&required, &[json!({"x": [1, ""]})], &[json!({})]));
    let nested = json!({"properties": {"list": {"items": required}}});
    assert!(!judge(&nested, &[json!({"list": [[{"x": [1, ""]}]]})], &[json!({"list": [{}]})]));
}

#[test]
fn calls_pair_off_in_any_order_even_where_the_first_fit_is_the_wrong_partner() {
    let judge = |sent: &[u32]| {
        let sent: Vec<_> = sent.iter().map(|x| json!({"x": x})).collect();
        judge(&json!({}), &[json!({"x": [1, 2]}), json!({"x": [1]})], &sent)
    };
    assert!(judge(&[1, 2]) && judge(&[2, 1]) && judge(&[1, 1]));
    assert!(!judge(&[2, 2]) && !judge(&[1]) && !judge(&[1, 2, 1]) && !judge(&[]));
}

#[tokio::test]
#[ignore = "needs ../shared/bfcl"]
async fn every_reference_answer_is_right_at_every_stage() {
    let path = Path::new("../../shared/bfcl/cases.jsonl");
    let cases = cases::read(path).unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    assert_eq!(cases.len(), 604);
    for (case, line) in cases.iter().zip(text.lines()) {
        let calls = serde_json::from_str::<Value>(line).unwrap()["calls"].take();
        let calls: Vec<Call> = serde_json::from_value(calls).unwrap();
        assert!(!is_right(case, &calls[1..]), "{}", case.id);
        let model = ScriptedModel::new().calls(calls.iter().map(|call| (&*call.name, &call.arguments)));
        let outcome = trial::run(case, &(Arc::new(model) as Arc<dyn Model>), 1, None).await.unwrap();
        assert!(
            outcome.right_as_sent && outcome.right_after_coercion && outcome.right_after_retry,
            "{}",
            case.id
        );
    }
}
