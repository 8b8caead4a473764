use std::hint::black_box;

use bench_work::Contender;
use bench_work::calls::{self, Call, Order, Shape};
use rig_agent::rig_tool;
use rig_agent::tool::{ToolContext, ToolExecutionError, ToolSet};

/// Add two integers.
#[rig_tool]
pub async fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

/// Price an order.
#[rig_tool]
async fn quote(order: Order) -> Result<calls::Quote, ToolExecutionError> {
    Ok(calls::quote(&order))
}

/// Count the bytes of a code.
#[rig_tool]
async fn measure_code(code: String) -> Result<usize, ToolExecutionError> {
    Ok(code.len())
}

/// Add up areas.
#[rig_tool]
async fn area(shapes: Vec<Shape>) -> Result<f64, ToolExecutionError> {
    Ok(calls::area(&shapes))
}

pub fn caller(call: Call) -> Contender {
    let mut tools = ToolSet::default();
    tools.add_tool(Add);
    tools.add_tool(Quote);
    tools.add_tool(MeasureCode);
    tools.add_tool(Area);
    let work = async move || {
        tools
            .execute(call.tool, black_box(call.arguments), &mut ToolContext::default())
            .await
            .output()
            .render()
    };
    Contender::new("rig", work, |text| text)
}
