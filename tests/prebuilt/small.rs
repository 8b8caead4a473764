use std::sync::Arc;

use agent_core::tool::ToolErrorKind::{Conflict, Failed, InvalidInput, NotFound};
use agent_core::tools;
use agent_tools::calculator::calculator;
use agent_tools::memory::Memory;
use agent_tools::time::current_time;
use serde_json::json;

use crate::{ok, refused, text};

#[test]
fn arithmetic_is_exact_and_knows_units() {
    let nested = format!("{}1{}", "(1+".repeat(12), ")".repeat(12));
    let cases = [
        ("0.1 + 0.2", "0.3"),
        ("0x1d6 to decimal", "470"),
        ("2^70", "1180591620717411303424"),
        ("5 ft + 3 inches to cm", "160.02 cm"),
        ("15% of 80", "12"),
        ("round(250000 * (0.05/12) / (1 - (1 + 0.05/12)^(-12 * 3)))", "7493"),
        (&["1"; 200].join("+"), "200"),
        (&format!("{}1{}", "(".repeat(499), ")".repeat(499)), "1"),
        ("sqrt(2) to 3 dp", "approx. 1.414"),
        (&nested, "13"),
        (&format!("{}1", "-".repeat(998)), "1"),
    ];
    for (expression, result) in cases {
        assert_eq!(ok(&tools![calculator], "calculator", json!({"expression": expression})), result);
    }
}

#[test]
fn a_runaway_expression_is_stopped() {
    let catalog = tools![calculator];
    let runaways = [
        "9^9^9",
        "100000000!",
        "1/7 to 4000000000 dp",
        "fib 4000000000",
        "1e4000000000",
        "999999999 nCr 5000000",
    ];
    std::thread::scope(|threads| {
        for expression in runaways {
            let catalog = &catalog;
            let arguments = json!({"expression": expression});
            threads.spawn(move || refused(catalog, "calculator", arguments, Failed, "stopped"));
        }
    });
    for level in ["(1+", "1 (", "1/(", "1% (", "(1 2^", "1−("] {
        refused(&catalog, "calculator", json!({"expression": level.repeat(40)}), InvalidInput, "in parts");
    }
    for expression in
        ["(x: x x)(x: x x)", "1 << 99999999999", &"(".repeat(999), "99999d99999", "1/0", "1 kg + 1 m"]
    {
        refused(&catalog, "calculator", json!({"expression": expression}), InvalidInput, "");
    }
}

#[test]
fn the_time_is_told_and_converted() {
    let catalog = tools![current_time];
    let now: jiff::Timestamp = text(&ok(&catalog, "current_time", json!({}))["time"]).parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(now).as_secs().abs() < 600);
    let tokyo =
        json!({"time": "2025-07-02T03:30:00+09:00", "timezone": "Asia/Tokyo", "weekday": "Wednesday"});
    let from_new_york =
        |time| json!({"timezone": "asia/tokyo", "time": time, "from_timezone": "America/New_York"});
    for time in ["2025-07-01 14:30", "2025-07-01T18:30Z", "2025-07-01T20:30[Europe/Oslo]"] {
        assert_eq!(ok(&catalog, "current_time", from_new_york(time)), tokyo);
    }
    assert!(text(&ok(&catalog, "current_time", from_new_york("14:30"))["time"]).ends_with(":30:00+09:00"));
    for time in ["2025-03-09T02:30", "2025-11-02T01:30"] {
        refused(&catalog, "current_time", from_new_york(time), InvalidInput, "clocks change");
    }
    refused(&catalog, "current_time", json!({"timezone": "Mars/Base"}), InvalidInput, "IANA");
    refused(&catalog, "current_time", json!({"time": "2025-07-01 14:30"}), InvalidInput, "from_timezone");
}

#[test]
fn the_memory_keeps_what_it_is_given_up_to_its_limit() {
    let memory = Arc::new((1..1000).map(|n| (n.to_string(), "")).collect::<Memory>());
    let all = tools![Memory = memory.clone()];
    let reader = tools![read_only; Memory::{memory_get, memory_list} = memory.clone()];
    ok(&all, "memory_set", json!({"key": "port", "value": "Oslo"}));
    refused(&all, "memory_set", json!({"key": "more", "value": ""}), Conflict, "full");
    ok(&all, "memory_set", json!({"key": "port", "value": "Bergen"}));
    assert_eq!(ok(&reader, "memory_get", json!({"key": "port"})), "Bergen");
    assert_eq!(ok(&reader, "memory_list", json!({}))[999], "port");
    assert_eq!(ok(&all, "memory_delete", json!({"key": "port"})), true);
    refused(&reader, "memory_get", json!({"key": "port"}), NotFound, "");
    assert_eq!(memory.entries().len(), 999);
}
