use agent_core::tool::ToolErrorKind;
use agent_examples::shop::{Customer, Shop};
use serde_json::{Value, json};

#[tokio::test]
#[ignore = "downloads the embedding model"]
async fn the_shop_searches_by_meaning_and_checks_what_it_changes() {
    let catalog = agent_core::tools![Shop = Shop::with_sample_data().await.unwrap()];
    let call = async |customer, name, arguments: Value| {
        let outcome = catalog.call(name, &arguments.to_string()).with(Customer(customer)).await;
        outcome.map(|output| output.decode::<Value>().unwrap()).map_err(|error| error.kind())
    };
    let found = call(1, "semantic_search", json!({ "query": "Something cozy for winter" })).await.unwrap();
    assert_eq!((&found[0]["name"], found.as_array().unwrap().len()), (&json!("Merino wool sweater"), 5));
    assert!(
        ["cozy", "winter"].iter().all(|word| !include_str!("../../examples/shop/shop.sql").contains(word))
    );
    assert_eq!(
        call(1, "semantic_search", json!({ "query": "pan", "limit": "five" })).await,
        Err(ToolErrorKind::InvalidInput)
    );
    assert_eq!(call(1, "check_stock", json!({ "product_id": 1 })).await.unwrap()["in_stock"], 12);
    assert_eq!(call(1, "check_stock", json!({ "product_id": 99 })).await, Err(ToolErrorKind::NotFound));

    for text in ["Allergic to peanuts", "Wears size 42 sneakers'); DROP TABLE memories; --"] {
        call(1, "store_memory", json!({ "text": text })).await.unwrap();
    }
    assert!(
        call(1, "recall_memories", json!({ "query": "footwear" })).await.unwrap()[0]
            .as_str()
            .unwrap()
            .contains("42")
    );
    assert_eq!(call(2, "recall_memories", json!({ "query": "footwear" })).await, Ok(json!([])));

    let refund =
        async |amount| call(1, "process_refund", json!({ "order_id": 1001, "amount": amount })).await.err();
    assert_eq!(
        [refund(89.01).await, refund(80.0).await, refund(10.0).await],
        [Some(ToolErrorKind::InvalidInput), None, Some(ToolErrorKind::InvalidInput)]
    );
    let cancel = async |order| call(1, "cancel_order", json!({ "order_id": order })).await.err();
    assert_eq!(
        [cancel(1001).await, cancel(1002).await, cancel(1003).await],
        [Some(ToolErrorKind::Conflict), None, Some(ToolErrorKind::NotFound)]
    );
}
