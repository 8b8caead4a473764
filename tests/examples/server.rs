use agent_core::BoxFuture;
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Delta, Model, ModelError, Reply, Request};
use agent_examples::server::router;
use tokio::sync::watch;

/// Asks for the balance and repeats it. Told to stall, it holds a receiver until it is dropped.
struct Teller(watch::Sender<()>);

impl Model for Teller {
    fn name(&self) -> &str {
        "teller"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            Ok(Reply::new(vec![match request.messages.last().unwrap() {
                Message::ToolResults(results) => Part::Text(results[0].text.clone()),
                prompt if *prompt == Message::user("stall") => {
                    let _held = self.0.subscribe();
                    request.deltas.unwrap().send(Delta::Text("one moment".into())).await;
                    std::future::pending().await
                }
                _ => Part::ToolCall(ToolCall::new("c1", "get_balance", "{}")),
            }]))
        })
    }
}

pub async fn post(url: &str, token: &str, prompt: &'static str) -> reqwest::Response {
    reqwest::Client::new().post(format!("{url}/chat")).bearer_auth(token).body(prompt).send().await.unwrap()
}

#[tokio::test]
async fn each_user_has_their_own_identity_and_a_disconnect_cancels_the_run() {
    let stalled = watch::Sender::new(());
    let url = crate::serve(router(Teller(stalled.clone())).unwrap()).await;
    let ask = async |(token, balance)| {
        let events = post(&url, token, "Balance?").await.text().await.unwrap();
        assert!(events.contains(&format!(r#"data: {{"type":"text","data":"{balance} EUR"}}"#)), "{events}");
    };
    futures_util::future::join_all([("demo-1", 120), ("demo-2", 75)].repeat(5).into_iter().map(ask)).await;
    assert_eq!(post(&url, "guess", "Balance?").await.status(), 401);

    let mut response = post(&url, "demo-1", "stall").await;
    response.chunk().await.unwrap().unwrap();
    assert_eq!(stalled.receiver_count(), 1);
    drop(response);
    tokio::time::timeout(std::time::Duration::from_secs(60), stalled.closed()).await.unwrap();
}
