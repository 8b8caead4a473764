use std::sync::Arc;

use agent_core::tool::ToolErrorKind::{Conflict, InvalidInput, NotFound};
use agent_core::tools;
use agent_tools::memory::Memory;
use agent_tools::time::current_time;
use serde_json::json;

use crate::{call_as, ok, refused, text};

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

#[test]
fn each_owner_has_their_own_notes_also_once_they_are_restored() {
    let memory = Arc::new(Memory::from_iter([("old", "nobody's")]));
    let first = tools![Memory = memory.clone()];
    call_as("ada", &first, "memory_set", &json!({"key": "pin", "value": "1234"})).unwrap();
    // Neither another owner nor a caller with none can plant a note under the name that Ada's is saved by.
    let saved_as = memory.entries().into_keys().find(|key| key != "old").unwrap();
    ok(&first, "memory_set", json!({"key": saved_as, "value": "planted"}));
    call_as("bo", &first, "memory_set", &json!({"key": saved_as, "value": "planted"})).unwrap();
    assert!(!format!("{memory:?}").contains("1234"));

    let pin = json!({"key": "pin"});
    for catalog in [first, tools![Memory = memory.entries().into_iter().collect::<Memory>()]] {
        assert_eq!(call_as("bo", &catalog, "memory_get", &pin), Err(NotFound));
        assert_eq!(call_as("bo", &catalog, "memory_delete", &pin), Ok(json!(false)));
        assert_eq!(call_as("ada", &catalog, "memory_get", &pin), Ok(json!("1234")));
        assert_eq!(call_as("ada", &catalog, "memory_list", &json!({})), Ok(json!(["pin"])));
        assert_eq!(ok(&catalog, "memory_list", json!({})), json!(["old", saved_as]));
    }
    let shared = tools![Memory = Memory::new().shared()];
    call_as("ada", &shared, "memory_set", &json!({"key": "pin", "value": "1"})).unwrap();
    assert_eq!(call_as("bo", &shared, "memory_get", &pin), Ok(json!("1")));
}
