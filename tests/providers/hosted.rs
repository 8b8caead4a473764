//! Tools that the provider runs.

use agent_core::message::{Message, Native, Part};
use agent_core::model::{HostedTool, Model, Request, Settings, ToolChoice, WebAccess};
use agent_core::{Agent, tool, tools};
use serde_json::{Value, json};

use crate::requests::send;
use crate::support::server::{Answer, Server};
use crate::support::{Api, End, Say, items, rules};

/// Search the notes.
#[tool]
fn web_search() {}

/// Read the tide.
#[tool]
fn tide() {}

/// Each hosted tool that a provider has, and a word of its declaration.
fn offered() -> Vec<(Api, &'static str, HostedTool, &'static str)> {
    let own = |api: Api, tool, word| (api, api.model_string(), tool, word);
    let domains = WebAccess::new().allowed_domains(["example.com"]);
    let mut all = vec![
        own(Api::Responses, HostedTool::WebSearch(domains.clone()), "example.com"),
        own(Api::Responses, HostedTool::CodeInterpreter, "code_interpreter"),
        own(Api::Responses, HostedTool::file_search(["vs_1"]), "vs_1"),
        (Api::Chat, "openai-chat/gpt-4o-search-preview", HostedTool::web_search(), "web_search_options"),
        own(Api::Anthropic, HostedTool::WebSearch(domains.max_uses(2)), "max_uses"),
        own(Api::Anthropic, HostedTool::web_fetch(), "web_fetch"),
        own(Api::Anthropic, HostedTool::CodeInterpreter, "code_execution"),
        own(Api::Gemini, HostedTool::web_search(), "googleSearch"),
        own(Api::Gemini, HostedTool::CodeInterpreter, "codeExecution"),
        (
            Api::Bedrock,
            "bedrock/us.amazon.nova-2-lite-v1:0",
            HostedTool::CodeInterpreter,
            "nova_code_interpreter",
        ),
    ];
    all.retain(|(api, ..)| Api::all().any(|built| built == *api));
    all
}

pub async fn samples() -> Vec<(Api, Value)> {
    let mut all = Vec::new();
    for (api, model, tool, _) in offered() {
        all.push((
            api,
            send(api, model, &Settings::new().hosted_tool(tool), &ToolChoice::Auto, false).await.body,
        ));
    }
    all
}

#[tokio::test]
async fn a_hosted_tool_is_declared_beside_ours() {
    for ((api, body), (.., word)) in samples().await.into_iter().zip(offered()) {
        assert!(
            body.to_string().contains(word) && api.declarations(&body)[0].to_string().contains("chart_draw"),
            "{body}"
        );
    }
}

#[tokio::test]
async fn one_that_the_provider_lacks_is_an_error_when_the_agent_is_built() {
    let server = Server::start([]).await;
    let limited = HostedTool::WebSearch(WebAccess::new().allowed_domains(["example.com"]));
    for (model, tool, words) in [
        ("openai/m", HostedTool::web_fetch(), "hosted tool web_fetch"),
        ("ollama/m", HostedTool::web_search(), "hosted tool web_search"),
        ("anthropic/m", HostedTool::file_search(["vs_1"]), "hosted tool file_search"),
        ("anthropic/m", HostedTool::web_search(), "the tool \"web_search\" has the name"),
        ("gemini/m", limited, "web_search with these limits"),
        ("gemini/gemini-2.5-pro", HostedTool::CodeInterpreter, "cannot mix"),
        #[cfg(feature = "bedrock")]
        ("bedrock/m", HostedTool::web_search(), "hosted tool web_search"),
    ] {
        let agent = Agent::builder(server.model(model).build().unwrap()).tools(tools![web_search]);
        let error = agent.settings(Settings::new().hosted_tool(tool)).build().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_paused_turn_is_continued_and_nothing_runs_here() {
    let search =
        json!({"type": "server_tool_use", "id": "srv_1", "name": "tide", "input": {"query": "Oslo"}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []});
    let server = Server::start([
        Answer::json(200, &json!({"content": [search], "stop_reason": "pause_turn"})),
        Answer::json(
            200,
            &json!({"content": [found, {"type": "text", "text": "High"}], "stop_reason": "end_turn"}),
        ),
    ])
    .await;
    let agent = Agent::builder(Api::Anthropic.model(&server)).tools(tools![tide]);
    let result = agent
        .settings(Settings::new().hosted_tool(HostedTool::web_search()))
        .build()
        .unwrap()
        .run("Go")
        .await
        .unwrap();
    assert!(result.output == "High" && result.tool_calls.is_empty());
    assert_eq!(
        items(&server.last().body["messages"])[1..],
        [json!({"role": "assistant", "content": [search]})]
    );
}

#[tokio::test]
async fn citations_reach_the_result() {
    let url = "https://example.com/tides";
    for api in Api::all() {
        let mut reply = api.whole(&[Say::Text("High")], End::Stop);
        let cited = json!({"url": url, "title": "Tides"});
        match api {
            Api::Responses => reply["output"][0]["content"][0]["annotations"] = json!([cited]),
            Api::Chat => reply["choices"][0]["message"]["annotations"] = json!([{"url_citation": cited}]),
            Api::Anthropic => reply["content"][0]["citations"] = json!([cited]),
            Api::Gemini => {
                reply["candidates"][0]["groundingMetadata"] =
                    json!({"groundingChunks": [{"web": {"uri": url, "title": "Tides"}}]})
            }
            Api::Bedrock => {
                let citations = json!([{"title": "Tides", "location": {"web": {"url": url}}}]);
                reply["output"]["message"]["content"][0] =
                    json!({"citationsContent": {"content": [{"text": "High"}], "citations": citations}});
            }
        }
        let server = Server::start([Answer::json(200, &reply)]).await;
        let result = Agent::builder(api.model(&server)).build().unwrap().run("Go").await.unwrap();
        let citations: Vec<_> =
            result.citations.iter().map(|cited| (cited.source.as_str(), cited.title.as_deref())).collect();
        assert_eq!((result.output.as_str(), citations), ("High", vec![(url, Some("Tides"))]), "{api:?}");
    }
}

#[tokio::test]
async fn a_paused_turn_that_is_given_up_does_not_spoil_the_conversation() {
    let search = Part::Native(Native::new("anthropic", json!({"type": "server_tool_use", "id": "srv_1"})));
    for parts in [vec![search.clone()], vec![Part::Text("Searching.".into()), search]] {
        let server = Server::start([Api::Anthropic.says(&[])]).await;
        let messages = [Message::user("One"), Message::Assistant(parts), Message::user("Two")];
        Api::Anthropic.model(&server).respond(Request::new(&messages, &Settings::new())).await.unwrap();
        rules::assert_history(Api::Anthropic, &server.last().body);
        assert!(!server.last().text.contains("srv_1") && server.last().text.contains("Two"));
    }
}
