//! rig's agent loop, on the script.

use bench_work::Contender;
use bench_work::script::{PROMPT, SPARE_DESCRIPTION, SYSTEM, Say, Script};
use futures_util::{StreamExt, stream};
use rig_agent::agent::MultiTurnStreamItem;
use rig_agent::tool::{DynamicTool, ToolOutput};
use rig_agent::{Agent, AgentBuilder};
use rig_core::DynModel;
use rig_core::completion::{AssistantContent, CompletionRequest, CompletionResponse, Usage};
use rig_core::driver::{Exchange, Model, Opened, Opening, Transport};
use rig_core::message::{Message, Origin, ToolCall, ToolFunction, ToolName, ToolResultContent, UserContent};
use rig_core::operation::Completion;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::test_utils::{MOCK_API, MOCK_PROVIDER, MockFrame, MockScript};
use serde_json::{Value, json};

use crate::rig_calls::Add;

/// Takes the place of rig's own mock runtime, which keeps every request.
#[derive(Clone)]
struct Scripted(Script);

impl Transport<MockScript> for Scripted {
    fn send(&self, request: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        let said = match self.0.after(last_result(&request).unwrap_or(0)) {
            Say::Add { id, a } => {
                let function = ToolFunction::new(name("add"), json!({"a": a, "b": 1}));
                AssistantContent::ToolCall(ToolCall::from_wire(id, function))
            }
            Say::Answer(text) => AssistantContent::text(text),
        };
        let origin = Origin::new(MOCK_API, MOCK_PROVIDER, "");
        let response = Box::new(CompletionResponse::new(vec![said], Usage::default(), origin, Value::Null));
        let opened =
            Opened::new(stream::iter([Ok(MockFrame::Response(response))])).with_document(Value::Null);
        let latency = self.0.latency;
        if latency.is_zero() {
            return Opening::ready(opened);
        }
        Opening::new(async move {
            tokio::time::sleep(latency).await;
            Ok(opened)
        })
    }
}

fn last_result(request: &CompletionRequest) -> Option<usize> {
    let Message::User { content } = request.chat_history.last()? else { return None };
    let UserContent::ToolResult(result) = content.first()? else { return None };
    match result.content.first()? {
        ToolResultContent::Json { value } => value.as_u64()?.try_into().ok(),
        other => other.as_text()?.parse().ok(),
    }
}

fn name(name: &str) -> ToolName {
    ToolName::new(name).expect("the name is not empty")
}

fn agent(model: impl Into<DynModel<Completion>>, script: Script) -> Agent {
    let spare = script.spare_tools().map(|(tool, schema)| {
        DynamicTool::new(name(&tool), SPARE_DESCRIPTION, schema, |_| {
            Box::pin(async { Ok(ToolOutput::text("")) })
        })
    });
    let builder = AgentBuilder::new(model).preamble(SYSTEM).default_max_turns(script.cycles);
    builder.tool(Add).dynamic_tools(spare.collect()).build()
}

pub fn scripted_agent(script: Script) -> Agent {
    agent(Model::new(MockScript::default(), Scripted(script)), script)
}

pub async fn run(agent: &Agent) -> String {
    agent.prompt(PROMPT).await.expect("the run succeeds").output()
}

async fn run_streamed(agent: &Agent) -> String {
    let mut items = agent.prompt(PROMPT).stream();
    while let Some(item) = items.next().await {
        if let MultiTurnStreamItem::FinalResponse(response) = item.expect("the run succeeds") {
            return response.output();
        }
    }
    panic!("the stream ended without a response")
}

pub fn scripted(script: Script) -> Contender {
    let agent = scripted_agent(script);
    Contender::new("rig", async move || run(&agent).await, |text| text)
}

pub fn over_http(script: Script, base_url: &str, is_streamed: bool) -> Contender {
    let client = OpenAIConfig::new("none").with_base_url(base_url).client();
    let agent = agent(client.chat(script.cycles.to_string()), script);
    let work = async move || if is_streamed { run_streamed(&agent).await } else { run(&agent).await };
    Contender::new("rig", work, |text| text)
}
