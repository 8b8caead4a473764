//! The `serve` command.

use agent_tests::chat::{Events, Served, of_type, text_of, verdict};
use reqwest::Method;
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
    let server = Served::start(Command::new(env!("CARGO_BIN_EXE_harbour")).env_clear().arg("serve")).await;
    let events = server.client.say("1", "u1", "Hello").await;
    assert!(of_type(&events, "error")["errorText"].as_str().unwrap().contains("--model"));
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
