//! Tools across crates, and beside other crates' macros and types.

use harbour_agents::{master, pilot};
use harbour_tools::{Berths, Clerk};
use runtime::testing::ScriptedModel;
use runtime::{Agent, Catalog, Shared, tool, tools};

async fn shown(catalog: &Catalog, name: &str, arguments: &str) -> String {
    catalog.call(name, arguments).await.unwrap().to_string()
}

#[tokio::test]
async fn two_agents_share_a_librarys_tools_and_state() {
    let berths = Shared::new(Berths::default());
    let assign = r#"{"berth": 4, "ship": "Vega"}"#;
    let model = ScriptedModel::new().call("assign", assign).text("Done.");
    let agent = Agent::builder(model).tools(master(&berths)).build().unwrap();
    agent.run("Berth the Vega.").with(Clerk("Ada".into())).await.unwrap();

    let model = ScriptedModel::new()
        .calls([("occupant", r#"{"berth": 4}"#), ("tide", "{}"), ("assign", assign)])
        .call("clearance", r#"{"tide": 1, "draught": 7}"#)
        .text("Go ahead.");
    let agent = Agent::builder(model).tools(pilot(&berths)).build().unwrap();
    let result = agent.run("Can I come in?").await.unwrap();
    let outputs: Vec<_> =
        result.tool_calls.iter().map(|call| Some(call.outcome.as_ref().ok()?.as_str())).collect();
    assert_eq!(outputs, [Some("Vega, by Ada"), Some("1.0"), None, Some("2.0")]);
}

#[tokio::test]
async fn the_expansion_needs_nothing_from_its_scope() {
    let catalog = harbour_tools::shadowed();
    assert_eq!(shown(&catalog, "echo", r#"{"outcome": 2}"#).await, "3");
    assert_eq!(shown(&catalog, "add", r#"{"marks": [5]}"#).await, "5");
    assert_eq!(shown(&catalog, "read", "{}").await, "5");
    assert_eq!(shown(&harbour_tools::catalog(), "vhf_channel", "{}").await, "12");
}

#[test]
fn the_registry_has_the_functions_of_every_crate_by_name() {
    /// Sound the horn.
    #[tool(register, crate = runtime)]
    fn blast() {}

    assert_eq!(format!("{:?}", Catalog::registered().unwrap()), r#"["blast", "channel"]"#);
}

#[tokio::test]
async fn uuids_dates_and_urls_are_parameters() {
    /// File a manifest.
    #[tool(crate = runtime)]
    fn file(id: uuid::Uuid, day: Option<chrono::NaiveDate>, source: &url::Url) -> String {
        format!("{} {day:?} {}", id.as_u128(), source.path())
    }

    let catalog = tools![file];
    let properties = &catalog.get("file").unwrap().input_schema()["properties"];
    assert_eq!(["id", "day", "source"].map(|name| &properties[name]["format"]), ["uuid", "date", "uri"]);
    let valid = r#"{"id": "00000000-0000-0000-0000-000000000007", "day": "2024-02-29", "source": "https://example.com/a"}"#;
    assert_eq!(shown(&catalog, "file", valid).await, "7 Some(2024-02-29) /a");
    let error = catalog.call("file", &valid.replace("2024", "2023")).await.unwrap_err();
    assert!(error.message().contains("day"), "{error}");
}

#[tokio::test]
async fn other_attribute_macros_go_above_or_below() {
    /// Add one.
    #[tracing::instrument]
    #[tool(crate = runtime)]
    async fn above(#[arg(default = 1)] n: u8) -> u8 {
        n + 1
    }

    /// Add two.
    #[tool(crate = runtime)]
    #[tracing::instrument]
    fn below(#[arg(default = 1)] n: u8) -> u8 {
        n + 2
    }

    #[async_trait::async_trait]
    trait Hail {
        async fn hail(&self, ship: &str) -> String;
    }

    struct Radio;
    struct Lamp;

    #[tool(crate = runtime)]
    #[async_trait::async_trait]
    impl Hail for Radio {
        /// Call a ship.
        #[tracing::instrument(skip(self))]
        #[tool]
        async fn hail(&self, ship: &str) -> String {
            ship.to_uppercase()
        }
    }

    #[async_trait::async_trait]
    #[tool(crate = runtime)]
    impl Hail for Lamp {
        /// Signal a ship.
        #[tool]
        async fn hail(&self, #[arg(default = "All")] ship: &str) -> String {
            ship.to_lowercase()
        }
    }

    let catalog = tools![above, below, Radio as radio = Radio, Lamp as lamp = Lamp];
    assert_eq!(shown(&catalog, "above", "{}").await + &shown(&catalog, "below", "{}").await, "23");
    assert_eq!(shown(&catalog, "radio_hail", r#"{"ship": "Vega"}"#).await, "VEGA");
    assert_eq!(shown(&catalog, "lamp_hail", "{}").await, "all");
}
