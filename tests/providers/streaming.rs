//! Streams that are split, slow, cut, endless or damaged.

use std::time::Duration;

use agent_core::model::{ModelErrorKind, Usage};
use futures_util::FutureExt;
use serde_json::json;

use crate::support::server::{Answer, Server, Step};
use crate::support::{Api, End, Listener, Say, ask, ask_streamed, calls, walk};

const SAYS: &[Say<'_>] = &[
    Say::Text("Tromsø ⚓"),
    Say::Call("a", "moor", r#"{"port":"Tromsø ⚓"}"#),
    Say::Call("b", "sail", r#"{"knots":12}"#),
];

#[tokio::test]
async fn a_stream_split_at_any_byte_equals_the_whole_reply() {
    for api in Api::all() {
        let server = Server::start([api.says(SAYS)]).await;
        let model = api.model(&server);
        let whole = ask(&model, None).await.unwrap();
        assert_eq!(
            calls(&whole),
            [("moor".into(), json!({"port": "Tromsø ⚓"})), ("sail".into(), json!({"knots": 12}))]
        );
        assert_eq!(whole.usage, Usage::new(7, 3));

        let bytes = api.events(SAYS, End::Stop).concat();
        let splits = (1..bytes.len()).map(|at| Answer::chunks(<[_; 2]>::from(bytes.split_at(at))));
        for answer in splits.chain([Answer::chunks(bytes.chunks(1))]) {
            server.answer(answer);
            let listener = Listener::default();
            assert_eq!(ask(&model, Some(&listener)).await.unwrap(), whole, "{api:?}");
            assert_eq!(listener.text(), "Tromsø ⚓");
        }
        assert_eq!(server.received()[1].connection, 0, "{api:?} did not reuse its connection");
    }
}

#[tokio::test]
async fn line_endings_a_byte_order_mark_and_unknown_events_change_nothing() {
    for api in Api::all() {
        let server = Server::start([api.says(SAYS)]).await;
        let model = api.model(&server);
        let whole = ask(&model, None).await.unwrap();
        let mut variants = vec![api.events(SAYS, End::Stop).join(api.keep_alive().as_slice())];
        if let Ok(text) = String::from_utf8(variants[0].clone()) {
            let unknown_fields = text.replace("data: {\"", "data:{\"novel\":[{\"type\":1}],\"");
            let endings = [text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.trim_end().into()];
            variants.extend(
                endings
                    .into_iter()
                    .chain([format!("\u{feff}\n{text}"), unknown_fields])
                    .map(String::into_bytes),
            );
        }
        // A server may also ignore the wish for a stream.
        variants.push(api.whole(SAYS, End::Stop).to_string().into());
        for (bytes, size) in variants.iter().flat_map(|bytes| [(bytes, 1), (bytes, 4096)]) {
            server.answer(Answer::chunks(bytes.chunks(size)));
            let listener = Listener::default();
            assert_eq!(ask(&model, Some(&listener)).await.unwrap(), whole, "{api:?}");
            assert_eq!(listener.text(), whole.text());
        }
    }
}

#[tokio::test]
async fn a_cut_stream_is_never_a_finished_answer() {
    for api in Api::all() {
        let server = Server::start([]).await;
        let model = api.model(&server);
        let events = api.events(SAYS, End::Stop);
        // These two say that the reply is over in their last event but one.
        let needed = events.len() - usize::from(matches!(api, Api::Chat | Api::Bedrock));
        let bytes = events[..needed].concat();
        for length in (0..bytes.len() - 2).rev().step_by(3) {
            let abort = (length % 2 == 0).then_some(Step::Abort);
            server.answer(Answer::steps([Step::Send(bytes[..length].into())].into_iter().chain(abort)));
            let error = ask_streamed(&model).await.unwrap_err();
            assert!(
                error.kind() == ModelErrorKind::BadResponse && error.to_string().contains("cut off"),
                "{length}: {error}"
            );
        }
        for count in 0..needed {
            server.answer(Answer::chunks(events[..count].to_vec()));
            assert!(ask_streamed(&model).await.unwrap_err().to_string().contains("cut off"));
        }
    }
}

#[tokio::test]
async fn keep_alives_do_not_hold_off_the_default_idle_limit() {
    for api in Api::all() {
        let start = api.events(SAYS, End::Stop)[..3].concat();
        let server =
            Server::start([Answer::steps([Step::Send(start), Step::Repeat(api.keep_alive())])]).await;
        let model = api.builder(&server).build().unwrap();
        let listener = Listener::default();
        let skip_ahead = async {
            // Each jump is well under the limit, and keep-alives arrive between the jumps.
            for _ in 0..500 {
                tokio::time::sleep(Duration::from_millis(12)).await;
                if !listener.text().is_empty() {
                    tokio::time::pause();
                    // The clock moves at once. Waiting here would leave it frozen if the test ended meanwhile.
                    let _ = tokio::time::advance(Duration::from_secs(20)).now_or_never();
                    tokio::time::resume();
                }
            }
        };
        let error = tokio::select! {
            outcome = ask(&model, Some(&listener)) => outcome.unwrap_err(),
            () = skip_ahead => panic!("{api:?} waited for ever"),
        };
        assert!(error.kind() == ModelErrorKind::Timeout && error.to_string().contains("300s"), "{error}");
    }
}

#[tokio::test]
async fn a_slow_stream_that_makes_progress_is_left_alone() {
    let slow = |api: Api| async move {
        let events = api.events(&[Say::Text("ab"); 8], End::Stop).into_iter();
        let steps = events.flat_map(|event| [Step::Send(event), Step::Pause(Duration::from_millis(150))]);
        let server = Server::start([Answer::steps(steps)]).await;
        let model = api.builder(&server).idle_timeout(Duration::from_secs(2)).max_retries(0).build().unwrap();
        assert_eq!(ask_streamed(&model).await.unwrap().text(), "ab".repeat(8));
    };
    futures_util::future::join_all(Api::all().map(slow)).await;
}

#[tokio::test]
async fn a_reply_that_never_begins_or_never_ends_is_given_up() {
    for api in Api::all() {
        let endless =
            |start: &[u8]| Answer::steps([Step::Send(start.into()), Step::Repeat(vec![b'a'; 8192])]);
        let first = api.events(SAYS, End::Stop).remove(0);
        let server = Server::start([
            endless(b"{\"a\":\""),
            endless(&first),
            Answer::steps([Step::Repeat(b"\n".into())]),
        ])
        .await;
        let model = api.builder(&server).max_response_bytes(20_000).build().unwrap();
        for _ in 0..2 {
            assert!(ask(&model, None).await.unwrap_err().to_string().contains("larger than 20000 bytes"));
        }
        let model =
            api.builder(&server).response_timeout(Duration::from_millis(100)).max_retries(0).build().unwrap();
        assert_eq!(ask(&model, None).await.unwrap_err().kind(), ModelErrorKind::Timeout);
    }
}

#[tokio::test]
async fn no_damaged_reply_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(32);
    let says = [&[Say::Thought("Hm", "c2ln"), Say::Redacted("c2ln")], SAYS].concat();
    let junk =
        ["null", "-1", "1e999", "18446744073709551615", "\"\"", "[]", "{}", "[null]", "true", "\"\\ud800\""];
    for api in Api::all() {
        let server = Server::start([]).await;
        let model = api.model(&server);
        let whole = api.whole(&says, End::Stop);
        let pieces: Vec<_> = walk("", &whole).iter().map(|(_, value)| value.to_string()).collect();
        let stream = api.events(&says, End::Stop).concat();
        let mut failures = 0;
        for round in 0..600 {
            let mut bytes = if round % 2 == 0 { stream.clone() } else { whole.to_string().into() };
            let piece = random.choice(&pieces).unwrap().as_bytes();
            match bytes.windows(piece.len()).position(|window| window == piece) {
                Some(at) => drop(bytes.splice(at..at + piece.len(), random.choice(junk).unwrap().bytes())),
                None => *random.choice(&mut bytes).unwrap() = random.u8(..),
            }
            server.answer(Answer::chunks([bytes]));
            if let Err(error) = ask_streamed(&model).await {
                assert!(!error.to_string().contains(char::is_control), "{error}");
                failures += 1;
            }
        }
        assert!(failures > 50, "{api:?}: the damage was not noticed");
    }
}
