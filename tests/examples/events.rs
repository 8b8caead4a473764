use std::sync::Arc;

use agent_core::testing::ScriptedModel;
use agent_core::{Agent, tools};
use agent_examples::events::EventLookup;

#[tokio::test]
async fn two_agents_share_one_reading_of_the_file_and_reach_one_method() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy("../examples/events/events.json", &file).unwrap();
    let lookup = Arc::new(EventLookup::load(&file).unwrap());
    file.close().unwrap();
    let catalog = tools![EventLookup = lookup];
    assert!(catalog.specs().map(|spec| spec.name()).eq(["find_events"]));
    for (city, event) in [("Las Vegas", "Jazz"), ("new_york", "Film")] {
        let calls = [
            ("find_events", format!(r#"{{"city": "{city}"}}"#)),
            ("cities", "{}".into()),
            ("load", "{}".into()),
        ];
        let model = ScriptedModel::new().calls(calls).text("done");
        Agent::builder(model.clone()).tools(&catalog).build().unwrap().run("go").await.unwrap();
        let results = model.requests()[1].results().to_vec();
        assert!(
            results[0].text.contains(event)
                && results[1..].iter().all(|result| result.text.contains("not_found"))
        );
    }
}
