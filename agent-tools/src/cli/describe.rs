//! `list` and `schema`.

use agent_core::Catalog;
use agent_core::model::Declaration;
use agent_core::tool::{Confirmation, ToolSpec};
use agent_text::terminal::one_line;
use serde_json::{Value, json};

use super::arguments::Wire;
use super::output::{fail, put, put_json};
use crate::support::mcp_declaration;

pub(super) fn list(catalog: &Catalog) -> u8 {
    let row = |spec: &ToolSpec| {
        let summary = spec.description().split("\n\n").next().unwrap_or_default().replace('\n', " ");
        [signature(spec), effect(spec), summary].map(|cell| one_line(&cell, 100).to_string())
    };
    let heading = ["TOOL", "EFFECT", "DESCRIPTION"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(heading).chain(catalog.specs().map(row)).collect();
    let [tools, effects] =
        [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [tool, effect, summary] in rows {
        put(&format!("{tool:tools$}  {effect:effects$}  {summary}\n"));
    }
    0
}

fn signature(spec: &ToolSpec) -> String {
    let schema = spec.input_schema();
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let parameters: Vec<_> =
        names.map(|name| if is_required(name) { name.clone() } else { format!("{name}?") }).collect();
    format!("{}({})", spec.name(), parameters.join(", "))
}

fn effect(spec: &ToolSpec) -> String {
    let words = [
        (spec.is_read_only(), "read-only"),
        (!spec.is_read_only(), if spec.is_destructive() { "destructive" } else { "may write" }),
        (spec.is_idempotent() && !spec.is_read_only(), "idempotent"),
        (spec.confirmation() != Confirmation::Never, "approval"),
        (spec.is_external(), "external"),
    ];
    words.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect::<Vec<_>>().join(", ")
}

pub(super) fn schema(catalog: &Catalog, wire: Option<Wire>) -> u8 {
    let declared = match wire {
        None => Ok(catalog.specs().map(neutral).collect()),
        Some(Wire::Mcp) => Ok(catalog.specs().map(mcp_declaration::declare).collect()),
        Some(Wire::Provider(dialect)) => {
            let declare = |spec: &ToolSpec| {
                Declaration::new(spec.name(), spec.description(), spec.input_schema().clone())
            };
            dialect.declare(&catalog.specs().map(declare).collect::<Vec<_>>())
        }
    };
    declared.map_or_else(fail, |tools: Vec<Value>| {
        put_json(&tools);
        0
    })
}

fn neutral(spec: &ToolSpec) -> Value {
    let members = [
        ("name", json!(spec.name())),
        ("title", json!(spec.title())),
        ("description", json!(spec.description())),
        ("input_schema", json!(spec.input_schema())),
        ("output_schema", json!(spec.output_schema())),
        ("read_only", json!(spec.is_read_only())),
        ("idempotent", json!(spec.is_idempotent())),
        ("destructive", json!(spec.is_destructive())),
        ("open_world", json!(spec.is_open_world().then_some(true))),
        ("concurrent", json!(spec.is_concurrent().then_some(true))),
        ("external", json!(spec.is_external().then_some(true))),
        ("confirmation", json!(spec.confirmation())),
        ("after", json!(spec.after())),
        ("timeout_seconds", json!(spec.timeout().as_secs_f64())),
        ("retries", json!(spec.retries())),
        ("max_input", json!(spec.max_input())),
        ("max_result", json!(spec.max_result())),
    ];
    members.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
