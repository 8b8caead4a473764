//! A server that is killed. The tests of `agent-postgres` have several servers on one store.

use agent_tests::chat::{Events, Served, of_type, verdict};

use crate::support::Office;

const PAY_SLOWLY: &str = r#"call pay {"euros": 5, "slowly": true}"#;

#[tokio::test]
async fn a_server_that_is_killed_during_an_approved_call_does_not_repeat_it() {
    for resends_approval in [false, true] {
        let office = Office::new();
        let start = async || {
            Served::start(office.command().arg("--store").arg(office.folder.path().join("runs.db"))).await
        };
        let mut server = start().await;
        let asked = server.client.say("1", "u1", PAY_SLOWLY).await;
        let approval = verdict(of_type(&asked, "tool-approval-request"), true);
        server.process.kill().await.unwrap();

        let mut server = start().await;
        let _events = Events::of(server.client.answer("1", approval.clone()).await);
        office.ledger.until("paid 5").await;
        server.process.kill().await.unwrap();

        let Served { client, process: _process, .. } = start().await;
        office.ledger.note("go");
        let response =
            if resends_approval { client.answer("1", approval).await } else { client.pick_up("1").await };
        let events = Events::of(response).all().await;
        assert!(of_type(&events, "tool-output-error")["errorText"].as_str().unwrap().contains("interrupted"));
        assert_eq!(of_type(&events, "finish")["finishReason"], "stop");
        assert_eq!(office.payments(), ["paid 5"]);
    }
}
