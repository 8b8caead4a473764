//! The `serve` command.

use agent_tests::chat::{Events, Served, of_type, text_of, verdict};
use agent_tests::mock_model::{MockModel, calls, text};
use reqwest::Method;
use serde_json::Value;
use tokio::process::Command;

use crate::support::Office;

#[tokio::test]
async fn it_refuses_foreign_hosts_and_origins_on_every_route() {
    let office = Office::new();
    let allowed = ["--allow-origin", "http://localhost:5173", "--allow-host", "chat.test"];
    let Served { client, .. } = &Served::start(office.command().args(allowed)).await;
    for path in ["", "page/main.js", "api/chat", "api/tools"] {
        let get =
            async |name, value| client.request(Method::GET, path).header(name, value).send().await.unwrap();
        for foreign in ["other.example", "localhost.other.example:80", "other.example@localhost", "192.0.2.1"]
        {
            assert_eq!(get("host", foreign).await.status(), 403, "{foreign}");
        }
        for own in ["localhost:1", "[::1]:1", "Chat.test"] {
            assert_eq!(get("host", own).await.status(), 200, "{own}");
        }
        assert_eq!(get("origin", "http://localhost:5174").await.status(), 403);
        assert_eq!(get("origin", "http://localhost:5173").await.status(), 200);
    }
    let preflight = client.request(Method::OPTIONS, "api/chat").header("origin", "http://localhost:5173");
    let preflight = preflight.header("access-control-request-headers", "content-type").send().await.unwrap();
    assert_eq!(preflight.headers()["access-control-allow-origin"], "http://localhost:5173");
    assert_eq!(preflight.headers()["access-control-allow-headers"], "content-type");
}

#[tokio::test]
async fn another_address_than_loopback_needs_a_token() {
    let office = Office::new();
    let refused = office.command().args(["--addr", "0.0.0.0:0"]).kill_on_drop(true).output();
    let refused = tokio::time::timeout(std::time::Duration::from_secs(60), refused).await.unwrap().unwrap();
    assert!(
        !refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("CHAT_BEARER_TOKEN")
    );

    let Served { client, .. } = &Served::start(office.command().env("CHAT_BEARER_TOKEN", "sesame")).await;
    for path in ["api/chat", "api/tools"] {
        for (token, status) in [("guess", 401), ("sesame", 200)] {
            assert_eq!(
                client.request(Method::GET, path).bearer_auth(token).send().await.unwrap().status(),
                status
            );
        }
    }
}

#[tokio::test]
async fn with_no_model_a_turn_says_how_to_name_one() {
    for variables in [vec![], vec![("AGENT_MODEL", "")]] {
        let server = Served::start(harbour().envs(variables)).await;
        let events = server.client.say("1", "u1", "Hello").await;
        assert!(of_type(&events, "error")["errorText"].as_str().unwrap().contains("--model"));
    }
}

fn harbour() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_harbour"));
    command.env_clear().arg("serve");
    command
}

/// Runs `test` on a server that has had one turn, in which its model called `tool`. The mock has a runtime of its
/// own, so it cannot be started or dropped inside another.
fn after_a_call_of(tool: &str, test: impl AsyncFnOnce(Served, Vec<Value>)) {
    let model = MockModel::start([calls(&[(tool, "{}")]), text("It failed.")]);
    let mut command = harbour();
    command
        .env("AGENT_MODEL", "openai-chat/mock")
        .env("OPENAI_BASE_URL", &model.url)
        .env("OPENAI_API_KEY", "test");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let server = Served::start(&mut command).await;
        let events = server.client.say("1", "u1", "Go").await;
        assert_eq!(text_of(&events), "It failed.");
        test(server, events).await;
    });
}

#[test]
fn the_hidden_cause_of_a_turns_call_goes_to_stderr_and_not_to_the_page() {
    after_a_call_of("ledger", async |mut server, events| {
        assert!(!format!("{events:?}").contains("svc_marker"));
        server.process.kill().await.unwrap();
        assert_eq!(server.log.await.unwrap().matches("svc_marker").count(), 1);
    });
}

#[cfg(unix)]
#[test]
fn a_body_that_hangs_in_a_turn_does_not_keep_it_from_ending() {
    after_a_call_of("hang", async |mut server, _| {
        Command::new("kill").arg(server.process.id().unwrap().to_string()).status().await.unwrap();
        let ended = tokio::time::timeout(std::time::Duration::from_secs(60), server.process.wait()).await;
        assert!(ended.expect("the server ends").unwrap().success());
    });
}

#[cfg(unix)]
#[tokio::test]
async fn at_its_end_it_lets_a_turn_finish() {
    let office = Office::new();
    let mut server = Served::start(&mut office.command()).await;
    let asked = server.client.say("1", "u1", r#"call pay {"euros": 5, "slowly": true}"#).await;
    let events =
        Events::of(server.client.answer("1", verdict(of_type(&asked, "tool-approval-request"), true)).await);
    office.ledger.until("paid 5").await;
    Command::new("kill").arg(server.process.id().unwrap().to_string()).status().await.unwrap();
    while server.client.request(Method::GET, "").send().await.is_ok() {}
    office.ledger.note("go");
    assert_eq!(text_of(&events.all().await), "Paid 5.");
    assert!(server.process.wait().await.unwrap().success());
}
