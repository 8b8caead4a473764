//! The same work through rig, rmcp and llm-tool, each as its own documentation has it.

mod llm_tool_calls;
mod rig_calls;
pub mod rig_runs;
mod rmcp_calls;

use bench_work::Contender;
use bench_work::calls::Call;

pub fn callers(call: Call) -> [Contender; 3] {
    [llm_tool_calls::caller(call), rig_calls::caller(call), rmcp_calls::caller(call)]
}
