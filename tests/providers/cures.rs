//! Refusals that name their own cure, in the providers' own words.

use std::sync::{Arc, Mutex};

use agent_core::message::{Media, Message, ToolResult};
use agent_core::model::{
    Caching, Declaration, DeltaSink, Model, ModelError, ModelErrorKind, Reasoning, Reply, Request, Settings,
    ToolChoice,
};
use agent_core::provider::HttpModel;
use serde_json::{Value, json};

use crate::support::server::{Answer, Server};
use crate::support::{Api, Listener, Say, rules};

const DONE: &[Say<'_>] = &[Say::Text("Done")];

fn refusal(wording: &str) -> Answer {
    Answer::json(400, &json!({"error": {"message": wording}}))
}

/// One model, and a conversation with it.
struct Talk {
    api: Api,
    server: Server,
    model: HttpModel,
    messages: Vec<Message>,
    settings: Settings,
    choice: ToolChoice,
}

impl Talk {
    async fn new(api: Api, model: &str, settings: Settings) -> Self {
        let server = Server::start([]).await;
        let model = server.model(model).max_retries(0).build().unwrap();
        Self { api, server, model, messages: vec![Message::user("Go")], settings, choice: ToolChoice::Auto }
    }

    /// Asks with these refusals waiting, and then `says`. Gives the bodies that were sent.
    async fn ask(
        &self,
        refusals: &[&str],
        says: Option<&[Say<'_>]>,
    ) -> (Result<Reply, ModelError>, Vec<Value>) {
        refusals.iter().for_each(|wording| self.server.answer(refusal(wording)));
        says.into_iter().for_each(|says| self.server.answer(self.api.says(says)));
        let schema = json!({"type": "object", "properties": {}, "additionalProperties": false});
        let tools = [Declaration::new("look", "Look.", schema)];
        let listener = Listener::default();
        let mut request = Request::new(&self.messages, &self.settings);
        request.tools = &tools;
        request.tool_choice = &self.choice;
        request.deltas = Some(&listener as &dyn DeltaSink);
        let before = self.server.received().len();
        let outcome = self.model.respond(request).await;
        (outcome, self.server.received().drain(before..).map(|request| request.body).collect())
    }

    /// The last body of a request that succeeds after these refusals.
    async fn sent_after(&self, refusals: &[&str]) -> Value {
        let (outcome, mut bodies) = self.ask(refusals, Some(DONE)).await;
        assert_eq!((outcome.unwrap().text().as_str(), bodies.len()), ("Done", refusals.len() + 1));
        rules::assert_history(self.api, bodies.last().unwrap());
        bodies.pop().unwrap()
    }

    /// Adds a turn of the model's that ends with the call `id`, whose result has `media`.
    async fn turn(&mut self, id: &str, signature: Option<&str>, media: &[Media]) {
        let thought = signature.map(|signature| Say::Thought("Hm", signature));
        let says: Vec<_> = thought.into_iter().chain([Say::Call(id, "look", "{}")]).collect();
        let reply = self.ask(&[], Some(&says)).await.0.unwrap();
        let mut result = ToolResult::new(reply.tool_calls().next().unwrap(), "Seen");
        result.media = media.into();
        self.messages.extend([Message::Assistant(reply.parts), Message::ToolResults(vec![result])]);
    }
}

#[tokio::test]
async fn a_refused_setting_is_changed_once_and_remembered() {
    let new = Settings::new;
    let off = || new().reasoning(Reasoning::Off);
    let warm = || new().temperature(0.5).top_p(0.5);
    let claude = "anthropic/claude-opus-4-7";
    let profile = "bedrock/arn:aws:bedrock:eu-north-1:1:application-inference-profile/abc";
    let none = "Unsupported value: 'none' is not supported with the 'gpt-5' model. Supported values are:";
    let gone = Value::Null;
    #[rustfmt::skip]
    let cases = [
        (Api::Anthropic, claude, new(), "The compiled grammar is too large.", "/tools/0/strict", gone.clone()),
        (Api::Anthropic, claude, new(), "Grammar compilation timed out.", "/tools/0/strict", gone.clone()),
        (Api::Bedrock, "bedrock/us.anthropic.claude-fable-5", new(), "The model returned the following errors: tools.0.custom.strict: Extra inputs are not permitted", "/toolConfig/tools/0/toolSpec/strict", gone.clone()),
        (Api::Chat, "openai-chat/deepseek-v4-pro", new(), "Thinking mode does not support this tool_choice", "/tool_choice", gone.clone()),
        (Api::Bedrock, "bedrock/us.meta.llama4", new(), "This model doesn't support the toolConfig.toolChoice.any field. Remove toolConfig.toolChoice.any and try again.", "/toolConfig/toolChoice", gone.clone()),
        (Api::Anthropic, claude, warm(), "`temperature` is deprecated for this model.", "/temperature", gone.clone()),
        (Api::Anthropic, claude, warm(), "`temperature` may only be set to 1 when thinking is enabled.", "/temperature", gone.clone()),
        (Api::Anthropic, claude, warm(), "`temperature` and `top_p` cannot both be specified for this model. Please use only one.", "/top_p", gone.clone()),
        (Api::Bedrock, "bedrock/us.anthropic.claude-opus-4-7", warm(), "The model returned the following errors: `top_p` is deprecated for this model.", "/inferenceConfig/topP", gone.clone()),
        (Api::Responses, "openai/gpt-5", warm(), "Unsupported parameter: 'top_p' is not supported with this model.", "/top_p", gone.clone()),
        (Api::Chat, "openai-chat/gpt-5", warm(), "Unsupported value: 'temperature' does not support 0.5 with this model. Only the default (1) value is supported.", "/temperature", gone.clone()),
        (Api::Bedrock, profile, new().caching(Caching::Short), "You invoked an unsupported model or your request did not allow prompt caching.", "/messages/0/content/1", gone.clone()),
        (Api::Bedrock, profile, new().caching(Caching::Long), "messages.0.content.0.text.cache_control.ephemeral.ttl: Extra inputs are not permitted", "/messages/0/content/1/cachePoint", json!({"type": "default"})),
        (Api::Chat, "openai-chat/gpt-5.6-terra", new(), TOOLS_WITH_REASONING, "/reasoning_effort", json!("none")),
        (Api::Responses, "openai/gpt-5", off(), &format!("{none} 'minimal', 'low', 'medium', and 'high'."), "/reasoning/effort", json!("minimal")),
        (Api::Chat, "openai-chat/o3", off(), NO_NONE, "/reasoning_effort", json!("low")),
        (Api::Responses, "openai/gpt-5.2-pro", off(), &format!("{none} 'medium', 'high', and 'xhigh'."), "/reasoning/effort", json!("medium")),
        (Api::Responses, "openai/gpt-5-pro", off(), &format!("{none} 'high'."), "/reasoning/effort", json!("high")),
        (Api::Responses, "openai/gpt-4.1", off(), "Unsupported parameter: 'reasoning.effort' is not supported with this model.", "/reasoning", gone.clone()),
        (Api::Gemini, "gemini/gemini-2.5-pro", off(), "Budget 0 is invalid. This model only works in thinking mode.", "/generationConfig/thinkingConfig/thinkingBudget", json!(128)),
        (Api::Chat, "openai-chat/mistral-small", new(), r#"{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}"#, "/stream_options", gone.clone()),
        (Api::Chat, "openai-chat/gpt-4o", new(), "Unrecognized request argument supplied: store", "/store", gone.clone()),
        (Api::Chat, "openai-chat/desk", new().max_tokens(9), "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "/max_completion_tokens", json!(9)),
    ];
    for (api, model, settings, wording, pointer, cured) in cases {
        if !Api::all().any(|built| built == api) {
            continue;
        }
        let mut talk = Talk::new(api, model, settings).await;
        talk.choice = ToolChoice::Required;
        let field = |body: &Value| body.pointer(pointer).cloned().unwrap_or_default();

        // A cure that did not help is not tried a second time, and not remembered.
        let (outcome, bodies) = talk.ask(&[wording, wording], None).await;
        assert_eq!((outcome.unwrap_err().status(), bodies.len()), (Some(400), 2), "{wording}");
        let (outcome, bodies) = talk.ask(&[wording], Some(DONE)).await;
        assert!(outcome.is_ok() && field(&bodies[0]) != cured, "{wording}");
        assert_eq!(field(&bodies[1]), cured, "{wording}");
        assert_eq!(talk.sent_after(&[]).await, bodies[1], "{wording}");
    }
}

const TOOLS_WITH_REASONING: &str = "Function tools with reasoning_effort are not supported for gpt-5.6-terra in \
    /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
const NO_NONE: &str = "Unsupported value: 'reasoning_effort' does not support 'none' with this model. \
    Supported values are: 'low', 'medium', and 'high'.";

#[tokio::test]
async fn strict_mode_or_reasoning_that_the_host_asked_for_is_never_taken_away() {
    let talk = Talk::new(Api::Anthropic, "anthropic/claude-opus-5", Settings::new().strict_tools(true)).await;
    let (outcome, bodies) = talk.ask(&["The compiled grammar is too large."], None).await;
    assert_eq!((outcome.unwrap_err().kind(), bodies.len()), (ModelErrorKind::BadRequest, 1));

    let thinking = Settings::new().reasoning(Reasoning::High);
    for (settings, refusals) in
        [(thinking, &[TOOLS_WITH_REASONING][..]), (Settings::new(), &[TOOLS_WITH_REASONING, NO_NONE])]
    {
        let (outcome, bodies) =
            Talk::new(Api::Chat, "openai-chat/gpt-6-astra", settings).await.ask(refusals, None).await;
        let error = outcome.unwrap_err().to_string();
        assert!(error.ends_with("use \"openai/gpt-6-astra\"") && bodies.len() == refusals.len(), "{error}");
    }
}

#[tokio::test]
async fn what_is_refused_beside_thinking_is_still_sent_without_it() {
    let warm = Settings::new().temperature(0.5);
    let mut talk =
        Talk::new(Api::Anthropic, "anthropic/claude-haiku-4-5", warm.clone().reasoning(Reasoning::Low)).await;
    talk.sent_after(&["`temperature` may only be set to 1 when thinking is enabled."]).await;
    talk.settings = warm;
    assert_eq!(talk.sent_after(&[]).await["temperature"], 0.5);
}

#[tokio::test]
async fn refused_reasoning_is_left_out_from_then_on_and_new_reasoning_is_not() {
    let bound = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    for (api, wording) in [
        (Api::Anthropic, bound),
        (Api::Bedrock, bound),
        (Api::Chat, bound),
        (Api::Responses, "The encrypted content for item rs_1 could not be verified."),
        (Api::Responses, "Container is expired."),
        (Api::Gemini, "Corrupted thought signature."),
    ] {
        if !Api::all().any(|built| built == api) {
            continue;
        }
        let mut talk = Talk::new(api, api.model_string(), Settings::new()).await;
        talk.turn("a", Some("b2xk"), &[]).await;
        assert!(talk.sent_after(&[]).await.to_string().contains("b2xk"));
        let cured = talk.sent_after(&[wording]).await.to_string();
        assert!(!cured.contains("b2xk") && !cured.contains("fc_a") && cured.contains("Seen"), "{cured}");
        talk.turn("b", Some("bmV3"), &[]).await;
        let later = talk.sent_after(&[]).await.to_string();
        assert!(!later.contains("b2xk") && later.contains("bmV3"), "{later}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_only_to_the_host_that_encrypted_it() {
    let mut talk = Talk::new(Api::Responses, "openai/m", Settings::new()).await;
    talk.turn("a", Some("b2xk"), &[]).await;
    talk.model = HttpModel::builder("openai/m")
        .base_url(talk.server.url.replace("127.0.0.1", "localhost"))
        .build()
        .unwrap();
    assert!(!talk.sent_after(&[]).await.to_string().contains("b2xk"));
}

#[tokio::test]
async fn every_turn_gets_reasoning_content_once_one_has_it_or_the_server_asks() {
    let thoughts = |body: Value| -> Vec<Value> {
        let turns = Api::Chat.turns(&body).iter().filter(|turn| turn["role"] == "assistant");
        turns.map(|turn| turn["reasoning_content"].clone()).collect()
    };
    let mut talk = Talk::new(Api::Chat, "openai-chat/deepseek-v4-pro", Settings::new()).await;
    talk.turn("a", None, &[]).await;
    assert_eq!(thoughts(talk.sent_after(&[]).await), [Value::Null]);
    let wording = "The `reasoning_content` in the thinking mode must be passed back to the API.";
    assert_eq!(thoughts(talk.sent_after(&[wording]).await), [" "]);

    talk.model = talk.server.model("openai-chat/deepseek-v4-pro").build().unwrap();
    talk.server.answer(Answer::json(
        200,
        &json!({"choices": [{"message": {"reasoning_content": "Hm", "content": "So"}}]}),
    ));
    let reply = talk.ask(&[], None).await.0.unwrap();
    talk.messages.extend([Message::Assistant(reply.parts), Message::user("On")]);
    assert_eq!(thoughts(talk.sent_after(&[]).await), [" ", "Hm"]);
}

#[tokio::test]
async fn a_refused_image_gives_way_to_a_note_the_newest_first() {
    let wording = "messages.4.content.0.tool_result.content.1.image.source.base64: image exceeds 5 MB maximum: 8388608 bytes > 5242880 bytes";
    for api in Api::all() {
        for (refusals, shown) in [(&[wording][..], [true, false]), (&[wording, wording], [false, false])] {
            let mut talk = Talk::new(api, api.model_string(), Settings::new()).await;
            talk.turn("a", None, &[Media::new("image/png", *b"old")]).await;
            talk.turn("b", None, &[Media::new("image/png", *b"new")]).await;
            let cured = talk.sent_after(refusals).await;
            let text = cured.to_string();
            assert_eq!(["b2xk", "bmV3"].map(|image| text.contains(image)), shown, "{text}");
            assert!(text.contains("cannot be shown, since the provider refused it"));
            assert_eq!(talk.sent_after(&[]).await, cured);
        }
    }
}

#[tokio::test]
async fn a_cure_is_traced_whether_it_is_learned_or_known() {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    // One for a thread alone can miss an event that another test's thread was the first to reach.
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt().with_writer(move || writer.clone()).with_thread_names(true).init();
    let mut talk =
        Talk::new(Api::Anthropic, "anthropic/claude-opus-5-5", Settings::new().temperature(0.5)).await;
    talk.choice = ToolChoice::Required;
    talk.sent_after(&["`temperature` is deprecated for this model."]).await;
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let thread = std::thread::current();
    let warnings: Vec<_> =
        log.lines().filter(|line| line.contains("WARN") && line.contains(thread.name().unwrap())).collect();
    for cure in ["leaving it to the model whether to call a tool", "leaving out temperature"] {
        assert!(warnings.iter().any(|line| line.contains(cure)), "{warnings:?}");
    }
}
