//! Loading and generating, on the tiny checkpoint.

use std::fs;

use agent_core::BoxFuture;
use agent_core::message::{Message, Part};
use agent_core::model::{Delta, DeltaSink, Finish, ModelErrorKind, Settings, ToolChoice};
use agent_core::provider::IntoModel;
use futures_util::future::join_all;
use tokio::sync::Notify;

use crate::support::{Chat, Collector, divide};
use crate::tiny;

#[test]
fn a_bad_model_string_shows_the_forms() {
    for rest in ["granite", "a/b/c", "a/", "a/b@", "a/b@../x", "a/..", "a b/c", "~/models", "a/b\nc"] {
        let error = format!("local/{rest}").into_model().err().expect(rest).to_string();
        assert!(error.contains("local/OWNER/NAME") && !error.contains('\n'), "{error}");
    }
    for (text, name) in [("local", "ibm-granite/granite-4.0-350m"), ("local/a/b-1.0@refs/pr/1", "a/b-1.0")] {
        assert_eq!(text.into_model().unwrap().name(), name);
    }
    let relative = "local/./weights".into_model().unwrap();
    assert_eq!(relative.name(), std::env::current_dir().unwrap().join("weights").to_str().unwrap());
}

#[tokio::test]
async fn a_failed_load_names_its_cause_and_can_be_tried_again() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let chat = Chat::new("hi", 2);
    let [(_, config), _, _, (_, weights)] = tiny::files();
    let config = String::from_utf8(config).unwrap();
    let with = |setting: &str| config.replacen('{', &format!("{{{setting},"), 1).into_bytes();
    let edited = |old: &str, new: &str| {
        let at = weights.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
        [&weights[..at], new.as_bytes(), &weights[at + old.len()..]].concat()
    };
    for (file, bytes, cause) in [
        ("config.json", config.replace("granitemoehybrid", "llama").into_bytes(), "\"llama\""),
        ("config.json", with(r#""layer_types": ["mamba"]"#), "Mamba"),
        ("config.json", with(r#""num_local_experts": 8"#), "num_local_experts"),
        ("config.json", with(r#""num_key_value_heads": 0"#), "heads"),
        ("config.json", with(r#""num_key_value_heads": 2"#), "heads"),
        ("config.json", with(r#""shared_intermediate_size": 18446744073709551615"#), "sizes"),
        ("config.json", with(r#""rope_scaling": {"rope_type": "yarn"}"#), "rope_scaling"),
        ("config.json", with(r#""rope_parameters": {"rope_type": "yarn"}"#), "rope_type"),
        ("chat_template.jinja", b"{% if".to_vec(), "syntax"),
        ("tokenizer.json", b"{}".to_vec(), "added_tokens"),
        ("model.safetensors", weights[..weights.len() - 1].to_vec(), "damaged"),
        ("model.safetensors", b"version https://git-lfs".to_vec(), "damaged"),
        ("model.safetensors", Vec::new(), "damaged"),
        ("model.safetensors", edited("[97,4]", "[4,97]"), "shape"),
        ("model.safetensors", edited("q_proj", "x_proj"), "no tensor"),
        ("model.safetensors", edited("F32", "I32"), "I32"),
    ] {
        let path = folder.path().join(file);
        let whole = fs::read(&path).unwrap();
        fs::write(&path, bytes).unwrap();
        let error = chat.ask(&model).await.unwrap_err().to_string();
        assert!(error.contains(file) && error.contains(cause) && !error.contains('\n'), "{error}");
        fs::write(&path, whole).unwrap();
    }
    fs::write(folder.path().join("config.json"), format!("\u{FEFF}{config}\r\n")).unwrap();
    assert_eq!(chat.ask(&model).await.unwrap().text(), "aa");
}

#[tokio::test]
async fn a_token_without_weights_is_an_error() {
    let folder = tiny::folder();
    let path = folder.path().join("tokenizer.json");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(r#""!":0"#, r#""!":500"#)).unwrap();
    let error = Chat::new("hi!", 1).ask(&tiny::model(&folder)).await.unwrap_err();
    assert!(error.to_string().contains("token 500"), "{error}");
}

#[tokio::test]
async fn models_of_one_checkpoint_share_its_weights() {
    let folder = tiny::folder();
    Chat::new("hi", 1).ask(&tiny::model(&folder)).await.unwrap();
    fs::remove_file(folder.path().join("model.safetensors")).unwrap();
    assert_eq!(Chat::new("hi", 1).ask(&tiny::model(&folder)).await.unwrap().text(), "a");
}

#[tokio::test]
async fn concurrent_requests_each_get_their_own_reply() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let chats = [3, 1, 7, 2].map(|length| Chat::new("hi", length));
    let replies = join_all(chats.iter().map(|chat| chat.ask(&model))).await;
    let texts: Vec<_> = replies.into_iter().map(|reply| reply.unwrap().text()).collect();
    assert_eq!(texts, ["aaa", "a", "aaaaaaa", "aa"]);
}

#[tokio::test]
async fn output_is_finite_and_the_same_when_streamed() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let chat = Chat { settings: Settings::new(), ..Chat::new("hi", 0) };
    let deltas = Collector::default();
    let reply = chat.stream(&model, &deltas).await;
    assert_eq!((reply.finish, reply.usage.output_tokens), (Finish::Length, 1024));
    assert_eq!(*deltas.0.lock().unwrap(), ["a"; 1024]);
    assert_eq!(chat.ask(&model).await.unwrap().parts, reply.parts);
}

#[tokio::test]
async fn sampling_settings_are_honoured() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let ask = async |settings: Settings| {
        Chat { settings: settings.max_tokens(12), ..Chat::new("hi", 0) }.ask(&model).await.unwrap()
    };
    let warm = || Settings::new().temperature(0.1);
    assert_eq!(ask(warm().seed(1)).await.parts, ask(warm().seed(1)).await.parts);
    assert_ne!(ask(warm().seed(1)).await.parts, ask(warm().seed(2)).await.parts);
    assert_eq!(ask(warm().top_p(0.001)).await.text(), "a".repeat(12));
    let stopped = ask(Settings::new().stop(["aaa"])).await;
    assert_eq!(
        (stopped.text().as_str(), stopped.finish, stopped.usage.output_tokens),
        ("", Finish::Complete, 3)
    );
}

#[tokio::test]
async fn conversations_that_take_turns_keep_their_caches() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let mut chats = [(Chat::new("one", 3), 0), (Chat::new("two", 3), 0)];
    for _ in 0..4 {
        for (chat, already_read) in &mut chats {
            let reply = chat.ask(&model).await.unwrap();
            assert_eq!(reply.usage.cached_tokens, *already_read);
            *already_read = reply.usage.total_tokens() - 1;
            chat.messages.extend([Message::Assistant(reply.parts), Message::user("more")]);
        }
    }
}

#[tokio::test]
async fn an_oversized_prompt_is_a_context_overflow() {
    let folder = tiny::folder();
    for (length, limit) in [(8191, "8192"), (10_000_000, "262144")] {
        let error = Chat::new(&"x".repeat(length), 1).ask(&tiny::model(&folder)).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
        assert!(error.to_string().contains(limit), "{error}");
    }
}

#[tokio::test]
async fn a_tool_that_is_not_offered_cannot_be_required() {
    let folder = tiny::folder();
    for (choice, tools) in [(ToolChoice::Required, vec![]), (ToolChoice::Tool("add".into()), vec![divide()])]
    {
        let error =
            Chat { choice, tools, ..Chat::new("hi", 1) }.ask(&tiny::model(&folder)).await.unwrap_err();
        assert!(error.to_string().contains("none is offered"), "{error}");
    }
}

/// A reader that takes one delta and never asks for the next.
#[derive(Default)]
struct Stuck(Notify);

impl DeltaSink for Stuck {
    fn send(&self, _: Delta) -> BoxFuture<'_, ()> {
        self.0.notify_one();
        Box::pin(std::future::pending())
    }
}

#[tokio::test]
async fn a_stuck_reader_holds_up_its_own_request_only() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let chat = Chat::new("hi", 5);
    let reader = Stuck::default();
    let other = async {
        reader.0.notified().await;
        chat.ask(&model).await.unwrap()
    };
    tokio::select! {
        _ = chat.stream(&model, &reader) => panic!("the reply overtook its deltas"),
        reply = other => assert_eq!(reply.text(), "aaaaa"),
    }
}

#[tokio::test]
async fn dropping_a_request_stops_its_generation() {
    let folder = tiny::folder();
    let model = tiny::model(&folder);
    let reader = Stuck::default();
    let endless = Chat::new("hi", u32::MAX);
    tokio::select! {
        _ = endless.stream(&model, &reader) => unreachable!(),
        () = reader.0.notified() => {}
    }
    // The cache shows how far it got: had it gone on, its reply would be no prefix of this history.
    let mut next = Chat::new("hi", 1);
    next.messages.push(Message::Assistant(vec![Part::Text("a".repeat(2000))]));
    let cached = next.ask(&model).await.unwrap().usage.cached_tokens;
    assert!(cached > "hi".len() as u64 + 1, "{cached}");
}
