//! Runs the built examples on the model that `AGENT_MODEL` names. `.ci/checks/examples` starts these.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

pub fn example(name: &str) -> Command {
    // This test is in `deps`, beside `examples`.
    let mut command = Command::new(
        std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name),
    );
    command.kill_on_drop(true).stderr(Stdio::inherit());
    command
}

pub async fn printed(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    println!("{printed}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    printed
}

/// Each call as it was printed, without white space.
pub fn calls(printed: &str) -> Vec<String> {
    printed.lines().filter(|line| line.contains(") -> ")).map(|line| line.replace(' ', "")).collect()
}

/// What the model said.
fn answer(printed: &str) -> String {
    let said = printed
        .lines()
        .take_while(|line| !line.starts_with("cycles  "))
        .filter(|line| !line.contains(") -> "));
    said.collect::<String>().replace(',', "")
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn currency() {
    let conversions = [
        (None, "149.5", "37375"),
        (Some("Convert 80 EUR to USD"), "1.08", "86.4"),
        (Some("Convert 12 EUR to JPY"), "161.46", "1937.52"),
    ];
    // llama.cpp runs the model at 8 bits, where the less usual conversions depend on the processor.
    let count = if std::env::var("AGENT_MODEL").is_ok_and(|model| model != "local") { 1 } else { 3 };
    for (prompt, rate, sum) in conversions.into_iter().take(count) {
        let printed = printed(example("currency").args(prompt)).await;
        let [lookup, conversion] = &calls(&printed)[..] else { panic!("not two calls") };
        assert!(lookup.starts_with("get_exchange_rate(") && lookup.ends_with(&format!("->{rate}")));
        assert!(conversion.starts_with("convert_currency(") && conversion.contains(&format!("->{sum}")));
        assert!(answer(&printed).contains(sum) && printed.contains("cycles  3\n"));
    }
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn divide() {
    let printed = printed(&mut example("divide")).await;
    let expected = [
        r#"divide({"a":100,"b":0})->error,invalid_input:cannotdividebyzero"#,
        r#"divide({"a":100,"b":3})->33.333333333333336"#,
    ];
    let mut calls = calls(&printed);
    calls.sort();
    assert_eq!(calls, expected);
    assert!(
        answer(&printed).contains("zero")
            && answer(&printed).contains("33.33")
            && printed.contains("cycles  2\n")
    );
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn weather() {
    let printed = printed(example("weather").env("OPEN_METEO_URL", crate::weather::open_meteo().await)).await;
    let [weather, advice] = &calls(&printed)[..] else { panic!("not two calls") };
    assert!(weather.starts_with(r#"get_weather({"city":"Chicago"})"#));
    assert!(
        [r#""temperature_f":34.5"#, r#""precipitation_mm":1.2"#, "coat", "umbrella"]
            .iter()
            .all(|part| advice.contains(part))
    );
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn events() {
    let [first, second] = &calls(&printed(&mut example("events")).await)[..] else { panic!("not two calls") };
    assert!(first.starts_with("find_events(") && first.contains("Jazz") && second.contains("Film"));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn incidents() {
    let printed = printed(&mut example("incidents")).await;
    assert!(
        calls(&printed)[0].starts_with(r#"read_incident({"incident_id":"INC-104"})->{"outcome":"found""#)
    );
    assert!(answer(&printed).contains("pallet"));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn warehouse() {
    let calls = calls(&printed(example("warehouse").stdin(Stdio::null())).await);
    let shows_the_move =
        |tool| calls.iter().any(|it| it.starts_with(tool) && it.contains(r#""bin":"B2","crates":40"#));
    assert!(shows_the_move("move_item(") && shows_the_move("find_item("));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn shop() {
    let call = calls(&printed(&mut example("shop")).await).remove(0);
    assert!(call.starts_with("semantic_search(") && call.contains(r#"->[{"product_id":1,"#));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn extract() {
    assert!(
        printed(&mut example("extract"))
            .await
            .ends_with("guest: \"Ada Lovelace\"\ncity: \"Lisbon\"\nnights: 3\n")
    );
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn research() {
    let printed = printed(&mut example("research")).await;
    for (specialist, fact) in [("[astronomer]get_radius(", "3390"), ("[historian]get_first_visit(", "1965")] {
        assert!(calls(&printed).iter().any(|call| call.starts_with(specialist) && call.contains(fact)));
        assert!(answer(&printed).contains(fact));
    }
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn server() {
    let mut server = example("server").arg("127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let url = format!("{}/api/chat", line.trim_start_matches("Listening on "));
    let post = |token| {
        reqwest::Client::new().post(&url).bearer_auth(token).json(&turn("What is my balance?")).send()
    };
    assert_eq!(post("guess").await.unwrap().status(), 401);
    let events = post("demo-2").await.unwrap().text().await.unwrap();
    assert!(
        events.contains(r#""output":"75 EUR""#) && events.contains(r#""finishReason":"stop""#),
        "{events}"
    );
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn page() {
    let mut command = example("page");
    let mut server = command.args(["serve", "--addr", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines();
    let url = lines.next_line().await.unwrap().unwrap().rsplit(' ').next().unwrap().to_owned();
    assert!(reqwest::get(&url).await.unwrap().text().await.unwrap().starts_with("<!doctype html>"));
    let ask = reqwest::Client::new()
        .post(format!("{url}api/chat"))
        .json(&turn("Book a berth for the Fram for 3 nights."));
    let events = ask.send().await.unwrap().text().await.unwrap();
    assert!(events.contains("tool-approval-request") && events.contains("Fram, 3 nights"), "{events}");
}

fn turn(text: &str) -> serde_json::Value {
    serde_json::json!({ "id": "1", "message": { "role": "user", "parts": [{ "type": "text", "text": text }] } })
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn refund() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("refund.db");
    let first = printed(example("refund").env("REFUND_STORE", &store)).await;
    assert!(calls(&first).is_empty() && first.contains(r#"refund wants {"order":1001,"euros":40"#));
    let run = first.split_whitespace().last().unwrap();
    let second = printed(example("refund").env("REFUND_STORE", &store).args(["approve", run])).await;
    assert!(calls(&second)[0].ends_with("->Refunded40eurosonorder1001.") && answer(&second).contains("1001"));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn mcp_client() {
    let printed = printed(&mut example("mcp_client")).await;
    assert!(printed.starts_with(r#"tools: ["fahrenheit_to_celsius", "miles_to_km"]"#));
    let was_called =
        |tool, result| calls(&printed).iter().any(|it| it.starts_with(tool) && it.contains(result));
    assert!(was_called("miles_to_km(", "->16.09") && was_called("fahrenheit_to_celsius(", "->100"));
    assert!(answer(&printed).contains("16.09") && answer(&printed).contains("100"));
}

#[tokio::test]
#[ignore = "needs a real model"]
async fn helpdesk() {
    let printed = printed(example("helpdesk").env("DESK_USER", "bo").stdin(Stdio::null())).await;
    assert!(calls(&printed)[0].starts_with(r#"inbox({"queue":"globex-help"})->[{"id":4"#));
}
