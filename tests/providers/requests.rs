//! Addresses, keys, settings and media, as each provider is sent them.

use agent_core::message::{Content, Media, Message, Part, ToolCall, ToolResult};
use agent_core::model::{
    Caching, Declaration, Model, ModelErrorKind, Reasoning, Request, Settings, ToolChoice,
};
use agent_core::provider::HttpModel;
use serde_json::{Value, json};

use crate::support::server::{Received, Server, closed_port};
use crate::support::{Api, KEY, Listener, Say, ask, ask_streamed, rules};

/// Sends a history that has media from the user and from a tool.
pub async fn send(
    api: Api,
    model: &str,
    settings: &Settings,
    choice: &ToolChoice,
    streamed: bool,
) -> Received {
    let image = Media::new("image/png", *b"PNG");
    let pdf = Media::new("application/pdf", *b"PDF").with_name("tides.pdf");
    let call = ToolCall::new("a", "chart.draw", "{}");
    let mut result = ToolResult::new(&call, "");
    result.media = vec![Media::new("image/jpeg", *b"JPG"), Media::new("application/zip", *b"ZIP")];
    let attached = [image, pdf, Media::new("text/csv", *b"port,depth")].map(Content::Media);
    let messages = [
        Message::User([Content::Text("Look".into())].into_iter().chain(attached).collect()),
        Message::Assistant(vec![Part::Text("Drawing.".into()), Part::ToolCall(call)]),
        Message::ToolResults(vec![result]),
    ];
    let schema =
        json!({"type": "object", "properties": {"title": {"type": "string"}}, "additionalProperties": false});
    let tools = [Declaration::new("chart.draw", "Draw a chart.", schema)];
    let listener = Listener::default();
    let mut request = Request::new(&messages, settings);
    request.system = "Be brief.";
    request.tools = &tools;
    request.tool_choice = choice;
    request.deltas = streamed.then_some(&listener);

    let server = Server::start([api.says(&[Say::Text("Done")])]).await;
    let model = server.model(model).build().unwrap();
    model.check(&tools, settings).unwrap();
    model.respond(request).await.unwrap();
    rules::assert_history(api, &server.last().body);
    server.last()
}

async fn body(api: Api, settings: Settings, choice: ToolChoice) -> Value {
    send(api, api.model_string(), &settings, &choice, false).await.body
}

fn everything(api: Api) -> Settings {
    let settings =
        Settings::new().temperature(0.5).top_p(0.25).max_tokens(9000).seed(7).parallel_calls(false);
    let settings = settings.reasoning(Reasoning::Medium).caching(Caching::Long).cache_key("desk");
    if api == Api::Responses { settings } else { settings.stop(["END"]) }
}

/// Requests that between them use every setting and tool choice.
pub async fn samples() -> Vec<(Api, Value)> {
    let mut all = Vec::new();
    for api in Api::all() {
        let newest = api.model_string().replace("sonnet-4", "sonnet-5");
        let reasonings = [Reasoning::Off, Reasoning::Low, Reasoning::High, Reasoning::Budget(2000)];
        let choices =
            [ToolChoice::Auto, ToolChoice::None, ToolChoice::Required, ToolChoice::Tool("chart.draw".into())];
        for (reasoning, choice) in reasonings.into_iter().zip(choices) {
            let thinking = Settings::new().reasoning(reasoning);
            all.push((api, send(api, &newest, &thinking, &choice, true).await.body));
            all.push((
                api,
                body(api, Settings::new().strict_tools(true).caching(Caching::Short), choice).await,
            ));
            all.push((api, body(api, thinking, ToolChoice::Auto).await));
        }
        all.push((api, body(api, everything(api), ToolChoice::Auto).await));
    }
    all
}

#[tokio::test]
async fn settings_go_under_each_providers_names() {
    for api in Api::all() {
        let thinking = json!({"type": "enabled", "budget_tokens": 8192});
        let expected = match api {
            Api::Responses => json!({
                "/temperature": 0.5, "/top_p": 0.25, "/max_output_tokens": 9000, "/reasoning/effort": "medium",
                "/parallel_tool_calls": false, "/prompt_cache_key": "desk", "/instructions": "Be brief.",
            }),
            Api::Chat => json!({
                "/temperature": 0.5, "/top_p": 0.25, "/max_tokens": 9000, "/seed": 7, "/stop": ["END"], "/reasoning_effort": "medium",
                "/parallel_tool_calls": false, "/prompt_cache_key": "desk", "/messages/0/content": "Be brief.",
            }),
            Api::Anthropic => json!({
                "/temperature": 0.5, "/top_p": 0.25, "/max_tokens": 9000, "/stop_sequences": ["END"], "/thinking": thinking,
                "/tool_choice/disable_parallel_tool_use": true, "/cache_control/ttl": "1h", "/system/0/cache_control/ttl": "1h",
            }),
            Api::Gemini => json!({"/systemInstruction/parts/0/text": "Be brief.", "/generationConfig": {
                "temperature": 0.5, "topP": 0.25, "maxOutputTokens": 9000, "seed": 7, "stopSequences": ["END"],
                "thinkingConfig": {"thinkingLevel": "MEDIUM", "includeThoughts": true},
            }}),
            Api::Bedrock => json!({
                "/inferenceConfig": {"temperature": 0.5, "topP": 0.25, "maxTokens": 9000, "stopSequences": ["END"]},
                "/additionalModelRequestFields/thinking": thinking,
                "/system/1/cachePoint": {"type": "default"}, "/messages/2/content/1/cachePoint/type": "default",
            }),
        };
        let body = body(api, everything(api), ToolChoice::Auto).await;
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(body.pointer(pointer), Some(value), "{api:?} {pointer}");
        }
    }
}

#[tokio::test]
async fn a_chosen_tool_is_named_as_it_was_declared() {
    for api in Api::all() {
        let body = body(api, Settings::new(), ToolChoice::Tool("chart.draw".into())).await;
        let pointer = match api {
            Api::Responses | Api::Anthropic => "/tool_choice/name",
            Api::Chat => "/tool_choice/function/name",
            Api::Gemini => "/toolConfig/functionCallingConfig/allowedFunctionNames/0",
            Api::Bedrock => "/toolConfig/toolChoice/tool/name",
        };
        assert_eq!(body.pointer(pointer), Some(&rules::function(&api.declarations(&body)[0])["name"]));
    }
}

#[tokio::test]
async fn claude_thinks_in_the_way_of_its_generation() {
    let low = Settings::new().reasoning(Reasoning::Low);
    let sent = async |model: &str| send(Api::Anthropic, model, &low, &ToolChoice::Required, false).await.body;
    let old = sent("anthropic/claude-sonnet-4-20250514").await;
    assert_eq!((&old["thinking"]["budget_tokens"], &old["max_tokens"]), (&json!(1024), &json!(9216)));
    assert!(old.get("tool_choice").is_none() && old["tools"][0].get("strict").is_none(), "{old}");
    let new = sent("anthropic/claude-opus-4-7").await;
    assert_eq!(
        [&new["thinking"]["type"], &new["output_config"]["effort"], &new["tool_choice"]["type"]],
        ["adaptive", "low", "any"]
    );
}

#[tokio::test]
async fn openai_is_told_to_store_nothing() {
    for (api, model, store) in [
        (Api::Responses, "openai/any", json!(false)),
        (Api::Chat, "openai-chat/gpt-4o", json!(false)),
        (Api::Chat, "openai-chat/llama", json!(null)),
    ] {
        assert_eq!(send(api, model, &Settings::new(), &ToolChoice::Auto, false).await.body["store"], store);
    }
    assert_eq!(
        body(Api::Responses, Settings::new().body_field("store", true), ToolChoice::Auto).await["store"],
        true
    );
}

#[tokio::test]
async fn a_claude_that_may_think_unasked_has_room_to() {
    for api in Api::all().filter(|api| matches!(api, Api::Anthropic | Api::Bedrock)) {
        let (model, pointer) = match api {
            Api::Anthropic => ("anthropic/claude-mythos-preview", "/max_tokens"),
            _ => ("bedrock/us.anthropic.claude-opus-5-5", "/inferenceConfig/maxTokens"),
        };
        for (streamed, tokens) in [(false, 21_333), (true, 64_000)] {
            let body = send(api, model, &Settings::new(), &ToolChoice::Auto, streamed).await.body;
            assert_eq!(body.pointer(pointer), Some(&json!(tokens)));
        }
    }
}

#[tokio::test]
async fn a_gemini_without_a_number_is_taken_for_a_new_one() {
    let sent = send(Api::Gemini, "gemini/gemini-helium", &Settings::new(), &ToolChoice::Auto, false).await;
    assert!(sent.text.contains("skip_thought_signature_validator"));
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn bedrock_has_cache_points_only_for_the_models_that_take_them() {
    let settings = Settings::new().caching(Caching::Long);
    for (model, mark) in [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", json!({"type": "default", "ttl": "1h"})),
        ("us.amazon.nova-pro-v1:0", json!({"type": "default"})),
        ("us.meta.llama4", json!(null)),
    ] {
        let sent = send(Api::Bedrock, &format!("bedrock/{model}"), &settings, &ToolChoice::Auto, false).await;
        assert_eq!(sent.body["system"][1]["cachePoint"], mark, "{model}");
    }
}

#[tokio::test]
async fn media_is_sent_inlined_mentioned_or_refused() {
    for api in Api::all() {
        let text = body(api, Settings::new(), ToolChoice::Auto).await.to_string();
        assert!(
            ["UE5H", "UERG", "SlBH", "port,depth", "application/zip file"]
                .iter()
                .all(|word| text.contains(word)),
            "{text}"
        );

        let server = Server::start([]).await;
        let messages = [Message::User(vec![Content::Media(Media::new("application/zip", *b"ZIP"))])];
        let error = api.model(&server).respond(Request::new(&messages, &Settings::new())).await.unwrap_err();
        assert!(error.to_string().contains("\"application/zip\"") && server.received().is_empty(), "{error}");
    }
}

#[tokio::test]
async fn extra_headers_and_fields_are_merged_in() {
    let settings = Settings::new()
        .temperature(0.5)
        .top_p(0.5)
        .header("X-Trace", "7")
        .body_field("labels", json!({"a\"": 1}));
    let settings = settings
        .body_field("generationConfig", json!({"topK": 3, "topP": null}))
        .body_field("systemInstruction", ());
    let sent = send(Api::Gemini, "gemini/m", &settings, &ToolChoice::Auto, false).await;
    assert_eq!(sent.body["generationConfig"], json!({"temperature": 0.5, "topK": 3}));
    assert_eq!((&sent.body["labels"], sent.headers["x-trace"].as_str()), (&json!({"a\"": 1}), "7"));
    assert!(!sent.text.contains("systemInstruction"));
}

#[tokio::test]
async fn settings_that_could_never_be_sent_are_refused_in_advance() {
    let server = Server::start([]).await;
    for (api, settings, named) in [
        (Api::Chat, Settings::new().temperature(f64::NAN), "temperature"),
        (Api::Gemini, Settings::new().header("x-a", "one\r\nx-b: two"), "\"x-a\""),
        (Api::Responses, Settings::new().stop(["END"]), "stop sequences"),
        (Api::Anthropic, Settings::new().reasoning(Reasoning::High).max_tokens(100), "max_tokens"),
    ] {
        let error = api.model(&server).check(&[], &settings).unwrap_err();
        assert!(
            error.kind() == ModelErrorKind::Configuration && error.to_string().contains(named),
            "{error}"
        );
    }
}

#[tokio::test]
async fn routes_follow_the_base_url_and_keep_its_query() {
    for api in Api::all() {
        let bedrock = "model/us.anthropic.claude-sonnet-4-20250514-v1%3A0/converse";
        let (header, routes) = match api {
            Api::Responses => ("authorization", ["responses?v=1".into(), "responses?v=1".into()]),
            Api::Chat => ("authorization", ["chat/completions?v=1".into(), "chat/completions?v=1".into()]),
            Api::Anthropic => ("x-api-key", ["v1/messages?v=1".into(), "v1/messages?v=1".into()]),
            Api::Gemini => (
                "x-goog-api-key",
                ["generateContent?v=1", "streamGenerateContent?v=1&alt=sse"]
                    .map(|m| format!("v1beta/models/gemini-3-flash:{m}")),
            ),
            Api::Bedrock => ("authorization", [format!("{bedrock}?v=1"), format!("{bedrock}-stream?v=1")]),
        };
        let server = Server::start([api.says(&[]), api.says(&[])]).await;
        let model = api.builder(&server).base_url(format!("{}/base/?v=1", server.url)).build().unwrap();
        ask(&model, None).await.unwrap();
        ask_streamed(&model).await.unwrap();
        for (request, route) in server.received().iter().zip(routes) {
            assert_eq!(request.target, format!("/base/{route}"));
            assert!(request.headers[header].ends_with(KEY));
        }
    }
}

#[tokio::test]
async fn a_proxy_carries_the_request() {
    let (url, _held) = closed_port();
    let proxy = Server::start([Api::Chat.says(&[Say::Text("Hi")])]).await;
    let model = HttpModel::builder("openai-chat/m").base_url(&url).proxy(&proxy.url).build().unwrap();
    assert_eq!(ask(&model, None).await.unwrap().text(), "Hi");
    assert_eq!(proxy.last().target, format!("{url}/chat/completions"));
}
