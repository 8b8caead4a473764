use std::hint::black_box;

use bench_work::Contender;
use bench_work::calls::{self, Call, Order, Shape};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Add {
    a: i64,
    b: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Quote {
    order: Order,
}

#[derive(Deserialize, JsonSchema)]
struct MeasureCode {
    code: String,
}

#[derive(Deserialize, JsonSchema)]
struct Area {
    shapes: Vec<Shape>,
}

struct Tools;

// They give text, which is less work for rmcp than its `Json` wrapper.
#[tool_router]
impl Tools {
    /// Add two integers.
    #[tool]
    async fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    /// Price an order.
    #[tool]
    async fn quote(&self, Parameters(Quote { order }): Parameters<Quote>) -> String {
        serde_json::to_string(&calls::quote(&order)).expect("a quote serialises")
    }

    /// Count the bytes of a code.
    #[tool]
    async fn measure_code(&self, Parameters(MeasureCode { code }): Parameters<MeasureCode>) -> String {
        code.len().to_string()
    }

    /// Add up areas.
    #[tool]
    async fn area(&self, Parameters(Area { shapes }): Parameters<Area>) -> String {
        calls::area(&shapes).to_string()
    }
}

impl ServerHandler for Tools {}

pub fn caller(call: Call) -> Contender {
    // The router wants a peer, though nothing is sent to it.
    let idle = serve_directly::<RoleServer, _, _, _, _>(Tools, tokio::io::duplex(64).0, None);
    let router = Tools::tool_router();
    let peer = idle.peer().clone();
    let work = async move || {
        let arguments = serde_json::from_str(black_box(call.arguments)).expect("the arguments are an object");
        let request = CallToolRequestParams::new(call.tool).with_arguments(arguments);
        let context = RequestContext::new(RequestId::Number(1), peer.clone());
        router.call(ToolCallContext::new(&Tools, request, context)).await
    };
    Contender::new("rmcp", work, |response| match response {
        Ok(CallToolResponse::Complete(result)) => result.content[0].as_text().expect("text").text.clone(),
        other => panic!("rmcp answered {other:?}"),
    })
}
