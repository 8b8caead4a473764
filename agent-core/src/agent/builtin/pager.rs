//! Reads on in a result that was cut: `read_result`.

use std::future::ready;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::json;

use crate::catalog::Entry;
use crate::tool::{DynamicTool, Role, ToolContext, ToolError, ToolOutput, ToolSpec, cut};

#[derive(Deserialize)]
struct Page {
    id: String,
    offset: usize,
}

pub(in crate::agent) fn entry() -> &'static Arc<Entry> {
    static ENTRY: LazyLock<Arc<Entry>> = LazyLock::new(|| {
        let schema = json!({
            "properties": {
                "id": { "type": "string", "description": "The id that the cut result gave." },
                "offset": { "type": "integer", "minimum": 0, "description": "The byte to read from." },
            },
            "required": ["id", "offset"],
        });
        // A page is as large as its own tool allows, so this tool needs no limit of its own.
        let spec = ToolSpec::new(cut::PAGER, "Read more of a result that was cut.", schema)
            .read_only()
            .with_max_result(usize::MAX);
        let tool = DynamicTool::new(spec, |page, ctx| ready(read(&page, &ctx))).with_role(Role::BuiltIn);
        Arc::new(Entry::new(Arc::new(tool)).expect("the pager's schema is valid"))
    });
    &ENTRY
}

fn read(Page { id, offset }: &Page, ctx: &ToolContext) -> Result<ToolOutput, ToolError> {
    let (whole, page_size) = ctx.run()?.full_result(id).ok_or_else(gone)?;
    if *offset >= whole.len() {
        return Err(ToolError::invalid_input(format!("The result has only {} bytes.", whole.len())));
    }
    Ok(ToolOutput::text(cut::page(&whole, whole.floor_char_boundary(*offset), page_size, Some(id))))
}

pub(in crate::agent) fn gone() -> ToolError {
    ToolError::not_found("That result is no longer kept. Call its tool again, asking for less.")
}
