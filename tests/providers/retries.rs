//! Which failures are tried again, on the same model or the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agent_core::agent::Stop;
use agent_core::message::Message;
use agent_core::model::ModelErrorKind;
use agent_core::provider::{HttpModel, IntoModel};
use agent_core::tool::Cancel;
use agent_core::{Agent, tool, tools};
use serde_json::json;

use crate::support::server::{Answer, Server, closed_port};
use crate::support::{Api, End, Listener, Say, ask, ask_streamed};

const HELLO: &[Say<'_>] = &[Say::Text("Hello")];

#[derive(Default)]
struct Bell(AtomicUsize);

#[tool]
impl Bell {
    /// Ring the bell.
    #[tool]
    fn ring(&self) -> usize {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}

fn failing(status: u16) -> Answer {
    Answer::json(status, &json!({"error": {"message": "No"}}))
}

#[tokio::test]
async fn a_retry_waits_as_asked_and_reruns_no_tool() {
    let check = |api: Api| async move {
        let answers = [
            api.says(&[Say::Call("a", "ring", "{}")]),
            failing(429).header("retry-after", "2"),
            api.says(HELLO),
        ];
        let server = Server::start(answers).await;
        let bell = Arc::new(Bell::default());
        let agent = Agent::builder(api.builder(&server).build().unwrap())
            .tools(tools![Bell = bell.clone()])
            .build()
            .unwrap();
        assert_eq!(agent.run("Go").await.unwrap().output, "Hello");
        let [_, refused, again] = server.received().try_into().unwrap();
        assert!(again.at - refused.at >= Duration::from_secs(2));
        assert_eq!((again.text, bell.0.load(Ordering::Relaxed)), (refused.text, 1));
    };
    futures_util::future::join_all(Api::all().map(check)).await;
}

#[tokio::test]
async fn attempts_and_waiting_are_capped_and_some_failures_are_final() {
    let no_credit =
        Answer::json(429, &json!({"error": {"code": "insufficient_quota", "message": "No credit"}}));
    let delayed =
        Answer::json(429, &json!({"error": {"message": "No", "details": [{"retryDelay": "3600s"}]}}));
    let waits = ["3600", "1e400", "Fri, 31 Dec 9999 23:59:59 GMT"]
        .map(|wait| failing(429).header("retry-after", wait));
    for api in Api::all() {
        let server = Server::start(vec![failing(529); 5]).await;
        assert_eq!(ask(&api.hasty_model(&server), None).await.unwrap_err().status(), Some(529));
        assert_eq!(server.received().len(), 3);

        for answer in
            [failing(400), failing(401), no_credit.clone(), delayed.clone()].into_iter().chain(waits.clone())
        {
            let server = Server::start([answer, api.says(HELLO)]).await;
            ask(&api.builder(&server).build().unwrap(), None).await.unwrap_err();
        }
    }
}

#[tokio::test]
async fn cancelling_interrupts_the_wait() {
    for api in Api::all() {
        let server = Server::start([failing(429).header("retry-after", "50"), api.says(HELLO)]).await;
        let agent = Agent::builder(api.builder(&server).build().unwrap()).build().unwrap();
        let cancel = Cancel::new();
        let (result, ()) = tokio::join!(agent.run("Go").cancel_on(&cancel).into_future(), async {
            while server.received().is_empty() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            cancel.cancel();
        });
        assert_eq!((result.unwrap().stop, server.received().len()), (Stop::Cancelled, 1));
    }
}

#[tokio::test]
async fn an_overload_inside_a_stream_is_retried_only_before_any_text() {
    for api in Api::all() {
        let server =
            Server::start([Answer::chunks([api.overload_event()]), api.answer(HELLO, End::Stop, true)]).await;
        let listener = Listener::default();
        assert_eq!(ask(&api.hasty_model(&server), Some(&listener)).await.unwrap().text(), "Hello");
        assert_eq!(listener.text(), "Hello");

        let mut events = api.events(&[Say::Text("Half"), Say::Text("More")], End::Stop);
        events.insert(3, api.overload_event());
        let server = Server::start([Answer::chunks([events.concat()]), api.says(HELLO)]).await;
        let agent = Agent::builder(api.hasty_model(&server)).build().unwrap();
        let error = agent.run("Go").stream().finish().await.unwrap_err();
        assert!(error.to_string().contains("Overloaded"), "{error}");
        let partial = error.partial();
        assert!(
            partial.output.starts_with('H')
                && matches!(partial.conversation.messages()[1], Message::Assistant(_))
        );
        assert_eq!(partial.conversation.window(), [Message::user("Go")]);
        assert_eq!(server.received().len(), 1);
    }
}

#[tokio::test]
async fn a_list_of_models_falls_back_in_order() {
    let (url, _held) = closed_port();
    let down = HttpModel::builder("ollama/down").base_url(url).max_retries(0).build().unwrap();
    let first = Server::start([]).await;
    let second = Server::start([]).await;
    let models = [down, Api::Anthropic.model(&first), Api::Gemini.model(&second)].into_model().unwrap();

    first.answer(failing(529));
    second.answer(Api::Gemini.says(HELLO));
    assert_eq!(ask(&*models, None).await.unwrap().text(), "Hello");

    first.answer(failing(401));
    second.answer(failing(429));
    let error = ask(&*models, None).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::RateLimit);
    assert!(
        ["ollama/down", "anthropic/", "gemini/"].iter().all(|name| error.to_string().contains(name)),
        "{error}"
    );

    // Neither a request that is wrong nor one that has been partly answered goes further.
    first.answer(failing(400));
    first.answer(Answer::chunks(Api::Anthropic.events(HELLO, End::Stop)[..3].to_vec()));
    assert_eq!(ask(&*models, None).await.unwrap_err().kind(), ModelErrorKind::BadRequest);
    assert_eq!(ask_streamed(&*models).await.unwrap_err().kind(), ModelErrorKind::BadResponse);
    assert_eq!(second.received().len(), 2);
    assert!(Vec::<&str>::new().into_model().is_err());
}
