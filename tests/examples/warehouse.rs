use agent_core::testing::ScriptedModel;
use agent_core::{Agent, Catalog, ToolError, ToolOutput};
use agent_examples::warehouse::domain::Staff;
use agent_examples::warehouse::{self, InMemory, Sqlite, Warehouse};
use agent_tools::mcp::{Remote, Server};
use serde_json::{Value, json};

fn stocked(mut service: Box<dyn Warehouse>) -> Catalog {
    warehouse::add_sample_data(&mut *service).unwrap();
    warehouse::catalog(service)
}

fn both() -> [Catalog; 2] {
    [stocked(Box::new(InMemory::default())), stocked(Box::new(Sqlite::open(":memory:").unwrap()))]
}

fn ada() -> Staff {
    Staff("ada".into())
}

fn item(sku: &str, name: &str, bin: &str, crates: u32) -> Value {
    json!({ "sku": sku, "name": name, "bin": bin, "crates": crates })
}

/// The result, or the kind of the error.
fn summary(outcome: &Result<ToolOutput, ToolError>) -> Value {
    match outcome {
        Ok(output) => serde_json::from_str(output.as_str()).unwrap(),
        Err(error) => error.kind().as_str().into(),
    }
}

/// Calls of every tool, in order, each with the summary of its outcome.
fn a_day_of_work() -> Vec<(&'static str, Value, Value)> {
    let net = |bin, crates| item("NET-3", "Net", bin, crates);
    let new_net = json!({ "sku": "NET-3", "name": "Net", "bin": "C1" });
    let small = json!({ "id": 1, "sku": "NET-3", "crates": 5, "due": "2030-05-17" });
    let large = json!({ "id": 2, "sku": "NET-3", "crates": 90, "due": "2030-06-01" });
    let history = json!([{ "change": 20, "by": "ada" }, { "change": -5, "by": "ada" }]);
    let items = json!([net("A2", 15), item("ROP-1", "Rope", "A1", 40), item("TAR-2", "Tar", "A2", 7)]);
    vec![
        ("add_item", new_net.clone(), net("C1", 0)),
        ("add_item", new_net, json!("conflict")),
        ("adjust_stock", json!({ "sku": "NET-3", "change": 20 }), net("C1", 20)),
        ("move_item", json!({ "sku": "NET-3", "bin": "A2" }), net("A2", 20)),
        ("move_item", json!({ "sku": "NET-3", "bin": "Z0" }), json!("invalid_input")),
        ("move_item", json!({ "sku": "NET-9", "bin": "A2" }), json!("not_found")),
        ("find_item", json!({ "sku": "net" }), json!("invalid_input")),
        ("items_in", json!({ "bin": "A1" }), json!([items[1]])),
        ("place_order", json!({ "sku": "NET-3", "crates": 5, "due": "2030-05-17" }), small.clone()),
        ("place_order", json!({ "sku": "NET-3", "crates": 90, "due": "2030-06-01" }), large.clone()),
        ("place_order", json!({ "sku": "NET-3", "crates": 1, "due": "2030-02-30" }), json!("invalid_input")),
        ("orders_due", json!({ "day": "2030-05-17" }), json!([small])),
        ("open_orders", json!({}), json!([small, large])),
        ("ship_order", json!({ "order": 1 }), net("A2", 15)),
        ("ship_order", json!({ "order": 1 }), json!("not_found")),
        // An order that cannot be shipped stays open.
        ("ship_order", json!({ "order": 2 }), json!("conflict")),
        ("cancel_order", json!({ "order": 2 }), large),
        ("open_orders", json!({}), json!([])),
        ("history", json!({ "sku": "NET-3" }), history),
        ("find_item", json!({ "sku": "NET-3" }), net("A2", 15)),
        ("list_items", json!({}), items),
    ]
}

#[tokio::test]
async fn a_manager_gets_the_same_from_both_implementations() {
    for catalog in both() {
        let work = a_day_of_work();
        assert!(catalog.specs().all(|spec| work.iter().any(|(name, ..)| *name == spec.name())));
        let mut model = ScriptedModel::new();
        for (name, arguments, _) in &work {
            model = model.call(name, arguments.to_string());
        }
        let manager = Agent::builder(model.text("Done.")).tools(catalog).build().unwrap();
        let result = manager.run("Work.").with(ada()).approve(|_| async { true }).await.unwrap();
        assert_eq!(result.tool_calls.len(), work.len());
        for (call, (name, arguments, expected)) in result.tool_calls.iter().zip(work) {
            assert_eq!(summary(&call.outcome), expected, "{name} {arguments}");
        }
    }
}

#[tokio::test]
async fn a_clerk_sees_a_change_and_can_make_none() {
    for catalog in both() {
        catalog.call("move_item", r#"{"sku": "ROP-1", "bin": "B2"}"#).await.unwrap();
        let model = ScriptedModel::new()
            .call("move_item", r#"{"sku": "ROP-1", "bin": "C3"}"#)
            .call("find_item", r#"{"sku": "ROP-1"}"#)
            .text("In B2.");
        let clerk = Agent::builder(model).tools(catalog.read_only().unwrap()).build().unwrap();
        let calls = clerk.run("Move the rope.").await.unwrap().tool_calls;
        assert_eq!(summary(&calls[0].outcome), "not_found");
        assert_eq!(summary(&calls[1].outcome), item("ROP-1", "Rope", "B2", 40));
    }
}

#[tokio::test]
async fn a_large_loss_needs_approval_and_shipping_needs_a_look_at_the_orders() {
    for catalog in both() {
        let model = ScriptedModel::new()
            .call("adjust_stock", r#"{"sku": "ROP-1", "change": -11}"#)
            .call("place_order", r#"{"sku": "ROP-1", "crates": 1, "due": "2030-05-17"}"#)
            .call("ship_order", r#"{"order": 1}"#)
            .call("adjust_stock", r#"{"sku": "ROP-1", "change": -10}"#)
            .text("Done.");
        let manager = Agent::builder(model).tools(catalog).build().unwrap();
        let calls = manager.run("Work.").with(ada()).await.unwrap().tool_calls;
        assert_eq!(summary(&calls[0].outcome), "forbidden");
        assert!(calls[2].outcome.as_ref().unwrap_err().message().contains("open_orders"));
        assert_eq!(summary(&calls[3].outcome), item("ROP-1", "Rope", "A1", 30));
    }
}

#[tokio::test]
async fn an_error_of_the_database_reaches_only_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("warehouse.db");
    let catalog = stocked(Box::new(Sqlite::open(&file).unwrap()));
    rusqlite::Connection::open(&file).unwrap().execute_batch("DROP TABLE orders").unwrap();
    let error = catalog.call("open_orders", "{}").await.unwrap_err();
    assert_eq!(error.kind().as_str(), "internal");
    assert!(!error.message().contains("no such table"));
    assert!(error.cause().unwrap().to_string().contains("no such table"));
}

#[tokio::test]
async fn an_mcp_client_lists_and_calls_every_tool() {
    for catalog in both() {
        let server = Server::new(catalog.clone()).with(ada()).approve_all();
        let url = crate::serve(axum::Router::new().route("/mcp", server.route())).await;
        let remote = Remote::url(format!("{url}/mcp")).catalog().await.unwrap();
        assert_eq!(remote.len(), 12);
        for spec in catalog.specs() {
            assert_eq!(remote.get(spec.name()).unwrap().input_schema(), spec.input_schema());
        }
        assert_eq!(remote.get("find_item").unwrap().title(), Some("Stock of an item"));
        for (name, arguments, expected) in a_day_of_work() {
            let outcome = remote.call(name, &arguments.to_string()).await;
            assert_eq!(summary(&outcome), expected, "{name} {arguments} {outcome:?}");
        }
    }
}
