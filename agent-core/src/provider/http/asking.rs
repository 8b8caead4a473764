//! Asks until there is a reply: with a cure after a refusal that names one, and again after a passing failure.

use bytes::Bytes;
use reqwest::Method;

use super::report::Failed;
use super::{HttpModel, credentials, receive, retry};
use crate::model::dialect::Wire;
use crate::model::{DeltaSink, ModelError, ModelErrorKind, Reply, Request};
use crate::provider::cures::Treatment;
use crate::provider::fallback::Watched;
use crate::provider::wire::{Failure, Json, restore_names};

/// A request as it goes on the wire.
struct Encoded<'a> {
    treatment: Treatment<'a>,
    wires: Vec<&'a Wire>,
    body: Bytes,
}

impl HttpModel {
    pub(super) async fn ask(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let treatment = self.memory.treatment(request, self.api.foresee(request.settings));
        let mut encoded = self.encode(&request, treatment)?;
        let sink = request.deltas.map(Watched::new);
        let mut retries = 0;
        loop {
            let mut post =
                reqwest::Request::new(Method::POST, self.urls[usize::from(sink.is_some())].clone());
            *post.headers_mut() = self.headers_with(request.settings)?;
            *post.body_mut() = Some(encoded.body.clone().into());
            let watched = Request { deltas: sink.as_ref().map(|sink| sink as &dyn DeltaSink), ..request };
            let mut failed = match self.attempt(post, &watched).await {
                Ok(mut reply) => {
                    self.memory.keep(&encoded.treatment);
                    restore_names(&mut reply, request.tools, &encoded.wires);
                    return Ok(reply);
                }
                Err(failed) => failed,
            };
            if Watched::has_sent(&sink) {
                return Err(self.report(failed, request.settings));
            }
            if let Some((cured, cure)) = self.cure(&request, &encoded, &failed.failure) {
                let error = self.report(failed, request.settings);
                tracing::warn!(%error, cure, "asking again, with the change that the refusal calls for");
                encoded = cured;
                continue;
            }
            failed.needs_responses = encoded.treatment.needs_responses(&failed.failure);
            let wait = retry::wait(&failed.failure, retries, &self.limits);
            let error = self.report(failed, request.settings);
            let Some(wait) = wait else { return Err(error) };
            tracing::info!(%error, ?wait, "retrying a model request");
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    fn encode<'a>(&self, request: &Request<'a>, treatment: Treatment<'a>) -> Result<Encoded<'a>, ModelError> {
        let treated = treatment.apply(self.api.media_limits());
        let wires = self.api.dialect().wires(request.tools, self.is_strict(&treated.settings))?;
        let sent = Request {
            messages: &treated.messages,
            settings: &treated.settings,
            tool_choice: treated.tool_choice,
            ..*request
        };
        let write = |body: &mut Json| self.api.encode(&sent, &wires, treated.cures, body);
        let body = Json::body(request, write)?;
        Ok(Encoded { treatment, wires, body })
    }

    /// The first cure that `failure` asks for and that changes the request, and what it does.
    fn cure<'a>(
        &self,
        request: &Request<'a>,
        refused: &Encoded<'a>,
        failure: &Failure,
    ) -> Option<(Encoded<'a>, &'static str)> {
        refused.treatment.next(failure).find_map(|(treatment, cure)| {
            let cured = self.encode(request, treatment).ok()?;
            (cured.body != refused.body).then_some((cured, cure))
        })
    }

    async fn attempt(&self, mut post: reqwest::Request, request: &Request<'_>) -> Result<Reply, Failed> {
        let mut secrets = Vec::new();
        if let Some(source) = &self.token {
            let limit = self.limits.response_timeout;
            let late = format!("timed out: no token came in {limit:?} (the response_timeout)");
            let added = tokio::time::timeout(limit, credentials::add_token(source, post.headers_mut())).await;
            secrets.push(added.map_err(|_| Failure::new(ModelErrorKind::Timeout, late))??);
        }
        #[cfg(feature = "bedrock")]
        if let Some(aws) = &self.aws {
            secrets.extend(Box::pin(aws.prepare(&mut post)).await?);
        }
        receive::exchange(self, post, request).await.map_err(|failed| Failed { secrets, ..failed })
    }
}

#[cfg(all(test, feature = "openai", feature = "anthropic", feature = "gemini"))]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::message::{Content, Media, Message, Native, Part, ToolCall, ToolResult};
    use crate::model::{Declaration, LastSent, Settings};

    const MODELS: [&str; 7] = [
        "openai/m",
        "openai-chat/m",
        "anthropic/m",
        "gemini/m",
        "gemini/gemini-3.8-flash",
        "ollama/m",
        "openai-chat/other",
    ];

    fn model(name: &str) -> HttpModel {
        HttpModel::builder(name).base_url("http://127.0.0.1:9").api_key("none").build().unwrap()
    }

    fn body(model: &HttpModel, request: Request<'_>) -> Option<Bytes> {
        let treatment = model.memory.treatment(request, Default::default());
        model.encode(&request, treatment).ok().map(|encoded| encoded.body)
    }

    fn cycle(text: &str) -> [Message; 2] {
        let call = ToolCall::new("c", "look", json!({ "a b": text }).to_string());
        [
            Message::Assistant(vec![Part::ToolCall(call.clone())]),
            Message::ToolResults(vec![ToolResult::new(&call, text)]),
        ]
    }

    fn some_messages(random: &mut fastrand::Rng, api: &str) -> Vec<Message> {
        let native = |data| Message::Assistant(vec![Part::Native(Native::new(api, data))]);
        let file = |media_type| Message::User(vec![Content::Media(Media::new(media_type, *b"GIF89a"))]);
        match random.usize(..16) {
            0 => vec![Message::user("And?")],
            1 => vec![Message::Assistant(vec![Part::Text(" ".into())])],
            2 => vec![Message::Assistant(vec![Part::Text("So.".into())])],
            3 => vec![native(json!({ "type": "server_tool_use" }))],
            4 => vec![native(json!({ "reasoning_content": "Hm." }))],
            5 => vec![file("image/png")],
            6 => vec![file("font/woff")],
            7 => vec![Message::ToolResults(Vec::new())],
            _ => cycle(&random.u8(..).to_string()).into(),
        }
    }

    #[test]
    fn a_body_is_the_same_whatever_the_last_one_was() {
        let models = MODELS.map(model);
        let settings = [Settings::new(), Settings::new().body_field("user", "ada")];
        let schema = json!({ "type": "object", "properties": { "a b": { "type": "string" } } });
        let tools = [Declaration::new("look", "Look.", schema)];
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let last_sent = LastSent::default();
            let mut messages = vec![Message::user("Go.")];
            let mut chosen = [random.usize(..), 0, 0, 0];
            for _ in 0..20 {
                let model = &models[chosen[0] % models.len()];
                let mut added = some_messages(&mut random, model.api.native_api());
                match random.usize(..10) {
                    0 => messages.truncate(random.usize(1..=messages.len())),
                    1 => *random.choice(&mut messages).unwrap() = added.remove(0),
                    2 => chosen[random.usize(..4)] = random.usize(..),
                    _ => messages.append(&mut added),
                }
                let mut plain = Request::new(&messages, &settings[chosen[1] % 2]);
                plain.tools = &tools[chosen[2] % 2..];
                plain.system = ["", "Be brief."][chosen[3] % 2];
                let again = Request { last_sent: Some(&last_sent), ..plain };
                assert_eq!(body(model, again), body(model, plain), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_body_is_the_same_whether_it_is_of_the_conversation_a_window_or_an_edited_copy() {
        let settings = Settings::new();
        for (model, seed) in MODELS.map(model).iter().cycle().zip(0..300) {
            let mut random = fastrand::Rng::with_seed(seed);
            let last_sent = LastSent::default();
            let mut conversation = vec![Message::user("Go.")];
            let mut start = 0;
            for _ in 0..20 {
                conversation.append(&mut some_messages(&mut random, model.api.native_api()));
                if random.usize(..6) == 0 {
                    start = random.usize(..conversation.len());
                }
                let mut copy = conversation[start..].to_vec();
                *random.choice(&mut copy).unwrap() = Message::user("Redacted.");
                let messages = if random.usize(..4) == 0 { &copy } else { &conversation[start..] };
                let plain = Request::new(messages, &settings);
                let again = Request { last_sent: Some(&last_sent), conversation: &conversation, ..plain };
                assert_eq!(body(model, again), body(model, plain), "seed {seed}");
            }
        }
    }

    #[test]
    fn what_has_been_sent_is_not_encoded_again() {
        let settings = Settings::new();
        let messages: Vec<_> =
            [Message::user("Go.")].into_iter().chain(cycle("1")).chain(cycle("2")).collect();
        for model in MODELS.map(model) {
            let last_sent = LastSent::default();
            let send = |messages| {
                body(&model, Request { last_sent: Some(&last_sent), ..Request::new(messages, &settings) })
            };
            send(&messages[..3]);
            let mut kept = last_sent.take().unwrap();
            kept.body = Bytes::from_static(b"\"kept\"");
            kept.place = 0..kept.body.len();
            last_sent.put(kept);
            let second = String::from_utf8(send(&messages).unwrap().into()).unwrap();
            assert!(second.contains(r#"["kept",{"#) && !second.contains("Go."), "{second}");
        }
    }
}
