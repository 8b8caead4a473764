//! Attachments that a provider would refuse as they are.

use agent_core::message::{Content, Media, Message, Part, ToolCall, ToolResult};
use agent_core::model::{Declaration, Model, Request, Settings};
use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::{Api, rules};

fn png(side: u32, bytes: usize) -> Media {
    let mut image =
        [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice(), &1u32.to_be_bytes(), &side.to_be_bytes()].concat();
    image.resize(bytes, 0);
    Media::new("image/png", image)
}

fn jpeg(side: u16) -> Vec<u8> {
    [b"\xff\xd8\xff\xe0\0\x04JF\xff\xc0\0\x11\x08\0\x01".as_slice(), &side.to_be_bytes()].concat()
}

/// The request that has a result with `media`, and then `more`.
async fn body(api: Api, model: &str, media: Vec<Media>, more: &[Message]) -> Value {
    let call = ToolCall::new("a", "look", "{}");
    let mut result = ToolResult::new(&call, "Seen");
    result.media = media;
    let start = [
        Message::user("Go"),
        Message::Assistant(vec![Part::ToolCall(call)]),
        Message::ToolResults(vec![result]),
    ];
    let messages = [&start, more].concat();
    let tools = [Declaration::new("look", "Look.", json!({"type": "object"}))];
    let settings = Settings::new();
    let mut request = Request::new(&messages, &settings);
    request.tools = &tools;
    let server = Server::start([api.says(&[])]).await;
    server.model(model).build().unwrap().respond(request).await.unwrap();
    rules::assert_history(api, &server.last().body);
    server.last().body
}

async fn notes(api: Api, media: Vec<Media>) -> usize {
    body(api, api.model_string(), media, &[]).await.to_string().matches("cannot be shown").count()
}

#[tokio::test]
async fn an_image_goes_under_the_type_that_its_bytes_have() {
    for api in Api::all() {
        for label in ["image/png", "image/jpg", "application/octet-stream"] {
            let text = body(api, api.model_string(), vec![Media::new(label, jpeg(9))], &[]).await.to_string();
            assert!(
                text.contains("jpeg") && !text.contains("png") && !text.contains("cannot be shown"),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn what_is_past_a_published_limit_gives_way_to_a_note() {
    for api in Api::all() {
        let is_limited = usize::from(matches!(api, Api::Anthropic | Api::Bedrock));
        assert_eq!(notes(api, vec![png(8000, 99), Media::new("image/jpeg", jpeg(8000))]).await, 0);
        assert_eq!(
            notes(api, vec![png(8001, 99), Media::new("image/jpeg", jpeg(8001))]).await,
            2 * is_limited
        );
        assert_eq!(notes(api, [vec![png(2000, 99); 20], vec![png(2001, 99)]].concat()).await, is_limited);
        assert_eq!(notes(api, vec![Media::new("image/png", [])]).await, 1);
    }
    assert_eq!(notes(Api::Anthropic, vec![png(9, 8 << 20)]).await, 1);
}

#[tokio::test]
async fn an_attachment_that_failed_its_prompt_does_not_fail_the_next() {
    let zip = Message::User(vec![Content::Media(Media::new("application/zip", *b"ZIP"))]);
    for api in Api::all() {
        let body =
            body(api, api.model_string(), Vec::new(), &[zip.clone(), Message::user("Never mind")]).await;
        assert!(body.to_string().contains("application/zip file that cannot be shown"), "{body}");
    }
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn each_maker_on_bedrock_gets_media_where_it_takes_them() {
    let pdf = || Media::new("application/pdf", *b"%PDF-1");
    assert_eq!(notes(Api::Bedrock, vec![png(9, 4 << 20)]).await, 1);
    assert_eq!(notes(Api::Bedrock, vec![pdf(); 7]).await, 2);

    let prompt = [Message::user("And?")];
    let document = [Message::User(vec![Content::Media(pdf())])];
    for (model, media, more, turns) in [
        ("us.anthropic.claude-opus-5", vec![pdf(), png(9, 99)], &prompt[..], 3),
        ("us.anthropic.claude-opus-5", vec![], &document, 5),
        ("us.meta.llama4", vec![png(9, 99)], &[], 3),
        ("us.meta.llama4", vec![], &prompt, 5),
        ("us.writer.palmyra-x5", vec![], &prompt, 5),
        ("us.amazon.nova-pro", vec![png(9, 99)], &document, 3),
        ("us.amazon.nova-pro", vec![pdf()], &[], 5),
        ("us.mistral.pixtral-large", vec![png(9, 99)], &[], 5),
        ("qwen.qwen3-vl", vec![png(9, 99)], &[], 5),
        ("moonshotai.kimi-k2.5", vec![png(9, 99)], &[], 5),
    ] {
        let count = media.len();
        let body = body(Api::Bedrock, &format!("bedrock/{model}"), media, more).await;
        assert_eq!(Api::Bedrock.turns(&body).len(), turns, "{model}: {body}");
        let inside = body["messages"][2].to_string().matches("\"bytes\"").count();
        assert!(
            turns == 3 || inside == 0 && body.to_string().matches("\"bytes\"").count() >= count,
            "{body}"
        );
    }
}
