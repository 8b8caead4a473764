//! Greedy output, compared with that of an independent engine.

use agent_core::model::Reply;
use agent_core::provider::IntoModel;
use serde_json::{Value, json};

use crate::support::{Chat, calls, divide, exchange_rate, weather};

async fn post(path: &str, body: &Value) -> Value {
    let url = std::env::var("LLAMA_URL").expect("LLAMA_URL is the address of llama-server");
    let response = reqwest::Client::new().post(format!("{url}/{path}")).json(body).send().await;
    response.unwrap().error_for_status().unwrap().json().await.unwrap()
}

async fn complete(messages: &[Value], chat: &Chat) -> Value {
    let tools = chat.tools.iter().map(|tool| {
        let function = json!({"name": tool.name(), "description": tool.description(), "parameters": tool.input_schema()});
        json!({"type": "function", "function": function})
    });
    let body = json!({
        "messages": messages, "tools": tools.collect::<Vec<_>>(),
        "parallel_tool_calls": true, "temperature": 0, "max_tokens": 120,
    });
    let mut reply = post("v1/chat/completions", &body).await;
    // That endpoint holds a call to a grammar. Left free, the model may spell the same call otherwise.
    let prompt = post("apply-template", &body).await["prompt"].take();
    let mut free = post("completion", &json!({"prompt": prompt, "temperature": 0, "n_predict": 120})).await;
    reply["usage"]["completion_tokens"] = free["tokens_predicted"].take();
    reply
}

#[tokio::test]
#[ignore = "needs the model and llama.cpp"]
async fn greedy_output_equals_that_of_llama_cpp() {
    let model = "local".into_model().unwrap();
    let cases: [(_, _, _, &[&str]); 5] = [
        ("Never calculate yourself.", "Convert 250 USD to JPY.", vec![exchange_rate()], &["149.5"]),
        ("", "What is the weather in Oslo?", vec![divide(), weather()], &[]),
        ("", "What is 84 divided by 4?", vec![weather(), divide()], &["21"]),
        ("Be brief.", "Get the weather in Paris and in Rome.", vec![weather()], &[]),
        ("", "Is 3 < 5 && 5 > 4? Divide 9 by 2 as well.", vec![divide()], &[]),
    ];
    let mut worded_alike = Vec::new();
    for (system, prompt, tools, results) in cases {
        let mut chat = Chat { system, ..Chat::with_tools(prompt, &tools) };
        let mut messages =
            vec![json!({"role": "system", "content": system}), json!({"role": "user", "content": prompt})];
        messages.retain(|message| message["content"] != "");

        let ours = chat.ask(&model).await.unwrap();
        let theirs = complete(&messages, &chat).await;
        worded_alike.push(compare(&ours, &theirs));
        assert_ne!(ours.tool_calls().count(), 0, "{prompt}");
        if results.is_empty() {
            continue;
        }
        chat.answer(&ours, results);
        let turn = &theirs["choices"][0]["message"];
        messages.push(turn.clone());
        for (index, result) in results.iter().enumerate() {
            messages.push(
                json!({"role": "tool", "tool_call_id": turn["tool_calls"][index]["id"], "content": result}),
            );
        }
        worded_alike.push(compare(&chat.ask(&model).await.unwrap(), &complete(&messages, &chat).await));
    }
    // llama.cpp runs the model at 8 bits, where a near tie between two wordings depends on the processor.
    assert!(worded_alike.iter().filter(|is_alike| **is_alike).count() >= 5, "{worded_alike:?}");
}

/// Asserts that the prompt and the calls are the same, and says whether the wording is too.
fn compare(ours: &Reply, theirs: &Value) -> bool {
    println!("{:?} {:?}", ours.parts, ours.usage);
    let turn = &theirs["choices"][0]["message"];
    let their_calls = turn["tool_calls"].as_array().into_iter().flatten().map(|call| {
        let text = |key: &str| call["function"][key].as_str().unwrap();
        (text("name"), serde_json::from_str::<Value>(text("arguments")).unwrap())
    });
    assert_eq!(ours.usage.input_tokens, theirs["usage"]["prompt_tokens"]);
    assert_eq!(calls(ours), their_calls.collect::<Vec<_>>());
    ours.text() == turn["content"].as_str().unwrap_or_default()
        && ours.usage.output_tokens == theirs["usage"]["completion_tokens"]
}
