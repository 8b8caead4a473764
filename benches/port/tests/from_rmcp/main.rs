//! Sends the same arguments to rmcp's tools, through its own client, and to their ports.

mod after;
mod before;
mod requests;

use std::collections::BTreeSet;

use agent_core::{Catalog, tools};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

/// The text of a result or of an error.
type Outcome = Result<String, String>;

struct Both {
    rmcp: RunningService<RoleClient, ()>,
    ports: Catalog,
}

impl Both {
    async fn start() -> Self {
        let (server, client) = tokio::io::duplex(4096);
        tokio::spawn(async { before::Harbour.serve(server).await.unwrap().waiting().await });
        Self { rmcp: ().serve(client).await.unwrap(), ports: tools![after::Harbour = after::Harbour] }
    }

    /// The outcome in rmcp, and that of the port.
    async fn call(&self, name: &'static str, arguments: &Value) -> (Outcome, Outcome) {
        let request = CallToolRequestParams::new(name).with_arguments(arguments.as_object().unwrap().clone());
        let result = self.rmcp.call_tool(request).await.unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        let theirs = if result.is_error == Some(true) { Err(text) } else { Ok(text) };
        let ours = self.ports.call(name, &arguments.to_string()).await;
        (theirs, ours.map(|output| output.to_string()).map_err(|error| error.message().to_owned()))
    }
}

fn shipment(speed: Value) -> Value {
    json!({ "to": { "city": "Oslo" }, "parcels": [{ "kilos": 3 }, { "kilos": 4 }], "speed": speed })
}

#[tokio::test]
async fn the_same_arguments_give_the_same_results() {
    let both = Both::start().await;
    let full_search =
        json!({ "searchText": "Fram", "homePort": "Oslo", "pageSize": 3, "includeRetired": true });
    let calls = [
        ("area", json!({ "width": 6, "depth": 7 })),
        ("search_ships", json!({ "searchText": "Fram" })),
        ("search_ships", json!({ "searchText": "Fram", "homePort": null })),
        ("search_ships", full_search),
        ("quote", shipment(json!("standard"))),
        ("quote", shipment(json!({ "express": { "within_hours": 24 } }))),
        ("quote", json!({ "to": { "city": "Bergen", "country": "NO" }, "parcels": [], "speed": "standard" })),
    ];
    for (name, arguments) in calls {
        let (theirs, ours) = both.call(name, &arguments).await;
        assert!(theirs.is_ok(), "{arguments}: {theirs:?}");
        assert_eq!(theirs, ours, "{arguments}");
    }
}

#[tokio::test]
async fn the_error_of_a_body_has_the_same_text() {
    let too_soon = shipment(json!({ "express": { "within_hours": 1 } }));
    let (theirs, ours) = Both::start().await.call("quote", &too_soon).await;
    assert_eq!(theirs, Err("Nothing arrives in under 12 hours.".into()));
    assert_eq!(theirs, ours);
}

#[tokio::test]
async fn both_refuse_arguments_that_do_not_fit_the_types() {
    let both = Both::start().await;
    let calls = [
        ("area", json!({ "width": 6 })),
        ("area", json!({ "width": -6, "depth": 7 })),
        ("search_ships", json!({ "search_text": "Fram" })),
        ("search_ships", json!({ "searchText": "Fram", "pageSize": 256 })),
        ("quote", shipment(json!("overnight"))),
    ];
    for (name, arguments) in calls {
        let (theirs, ours) = both.call(name, &arguments).await;
        assert!(theirs.is_err() && ours.is_err(), "{arguments}: {theirs:?} {ours:?}");
    }
}

#[tokio::test]
async fn only_a_port_refuses_unknown_keys_aliases_and_broken_constraints() {
    let both = Both::start().await;
    let calls = [
        ("area", json!({ "width": 6, "depth": 7, "height": 2 }), "height: unknown key"),
        ("area", json!({ "width": 1001, "depth": 7 }), "width: expected"),
        ("search_ships", json!({ "q": "Fram" }), "q: unknown key"),
        (
            "quote",
            json!({ "to": { "city": "Oslo", "zip": 1 }, "parcels": [], "speed": "standard" }),
            "zip: unknown key",
        ),
    ];
    for (name, arguments, fault) in calls {
        let (theirs, ours) = both.call(name, &arguments).await;
        assert!(theirs.is_ok(), "{arguments}: {theirs:?}");
        assert!(ours.as_ref().is_err_and(|message| message.contains(fault)), "{arguments}: {ours:?}");
    }
}

#[tokio::test]
async fn only_a_port_takes_a_quoted_number_and_null_for_a_default() {
    let both = Both::start().await;
    for (page_size, expected) in [(json!("3"), "3 of Fram"), (Value::Null, "10 of Fram")] {
        let arguments = json!({ "searchText": "Fram", "pageSize": page_size });
        let (theirs, ours) = both.call("search_ships", &arguments).await;
        assert!(theirs.is_err(), "{arguments}: {theirs:?}");
        assert!(ours.unwrap().starts_with(expected));
    }
}

fn properties(schema: &Value) -> BTreeSet<&String> {
    schema["properties"].as_object().unwrap().keys().collect()
}

fn required(schema: &Value) -> BTreeSet<&str> {
    schema["required"].as_array().unwrap().iter().map(|key| key.as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_schemas_have_the_same_properties_and_require_the_same() {
    let both = Both::start().await;
    let listed = both.rmcp.list_all_tools().await.unwrap();
    assert_eq!((listed.len(), both.ports.len()), (3, 3));
    for tool in listed {
        let theirs = Value::Object((*tool.input_schema).clone());
        let port = both.ports.get(&tool.name).unwrap();
        assert_eq!(properties(&theirs), properties(port.input_schema()), "{}", tool.name);
        assert_eq!(required(&theirs), required(port.input_schema()), "{}", tool.name);
        assert_eq!(tool.description.as_deref(), Some(port.description()));
        assert_eq!(tool.title.as_deref(), port.title());
    }
}
