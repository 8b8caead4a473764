use std::hint::black_box;

use bench_work::Contender;
use bench_work::calls::{self, Call, Order, Shape};
use llm_tool::{ToolContext, ToolError, ToolRegistry, llm_tool};

/// Add two integers.
#[llm_tool]
async fn add(
    /// One.
    a: i64,
    /// The other.
    b: i64,
) -> Result<i64, ToolError> {
    Ok(a + b)
}

/// Price an order.
#[llm_tool]
async fn quote(
    /// The order.
    order: Order,
) -> Result<calls::Quote, ToolError> {
    Ok(calls::quote(&order))
}

/// Count the bytes of a code.
#[llm_tool]
async fn measure_code(
    /// The code.
    code: String,
) -> Result<usize, ToolError> {
    Ok(code.len())
}

/// Add up areas.
#[llm_tool]
async fn area(
    /// The shapes.
    shapes: Vec<Shape>,
) -> Result<f64, ToolError> {
    Ok(calls::area(&shapes))
}

pub fn caller(call: Call) -> Contender {
    let tools = ToolRegistry::new().with_tool(Add).with_tool(Quote).with_tool(MeasureCode).with_tool(Area);
    let context = ToolContext::new();
    let work = async move || tools.dispatch_str(call.tool, black_box(call.arguments), &context).await;
    Contender::new("llm-tool", work, |output| output.expect("the call succeeds").content().to_owned())
}
